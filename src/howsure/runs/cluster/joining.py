"""Connecting to a Ray cluster, or starting one that only this machine can reach."""

import logging
import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
import ray.data
from ray._private.services import get_ray_address_from_environment
from ray.exceptions import AuthenticationError

from howsure.errors import HowsureError

SECONDS_TO_CONNECT = 5
LOG_LEVEL = "RAY_BACKEND_LOG_LEVEL"
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_CORE_NOTE = re.compile(rb"\[[\d :,-]+ [IW] \d+ \d+\] ")


@contextmanager
def joined(address: str | None) -> Iterator[bool]:
    """Yield whether the cluster was started for the purpose. A caller's connection stays open."""
    # Ray Data gathers usage statistics of its own in the driver, and asks a Prometheus for more.
    os.environ.setdefault("RAY_DATA_USAGE_DISABLED", "1")
    with _quietly():
        if ray.is_initialized():
            _check_is_no_client()
            yield False
            return
        # Ray prints its nodes' troubles on standard output, whatever it is told.
        with patch("ray._private.worker.print_to_stdstream"):
            try:
                with _with_quiet_core():
                    is_ours = _connect(address)
                yield is_ours
            finally:
                ray.shutdown()


@contextmanager
def privately() -> Iterator[None]:
    """Nodes that start in this block listen on loopback alone, and contact no other host."""
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps Ray on loopback on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Workers would otherwise give way to every other program on the machine.
        "RAY_worker_niceness": "0",
    }
    with (
        patch.dict(os.environ, settings),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage statistics off, it still asks three clouds' metadata servers.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _connect(address: str | None) -> bool:
    try:
        if address in (None, "auto"):
            address = get_ray_address_from_environment(address, None)  # type: ignore[arg-type]
        if address in (None, "local"):
            with privately():
                ray.init("local", include_dashboard=False, log_to_driver=False)
            return True
        _check_reachable(str(address))
        # By default Ray goes on trying for ten minutes.
        with patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 1):
            ray.init(address, log_to_driver=False)
    except AuthenticationError:
        raise HowsureError(
            f"Ray has no valid token for the cluster at {address}. Put it in RAY_AUTH_TOKEN, or if "
            "the cluster uses none, set RAY_AUTH_MODE=disabled."
        ) from None
    except (OSError, RuntimeError) as error:
        cause = re.split(r"\n|\. ", str(error.__cause__ or error).strip())[0].rstrip(".")
        raise HowsureError(
            f"Can't join Ray at {address or 'this machine'} ({cause}). Run this on a node of the "
            "cluster, with the address that `ray start --head` printed. Or give --ray local."
        ) from error
    return False


def _check_reachable(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if "://" in address or not (host and port):
        raise HowsureError(
            f"The Ray address should look like 10.0.0.5:6379, not {address}. Ray Data doesn't work "
            "through ray:// or the dashboard: run this on a node, or with `ray job submit`."
        )
    with socket.create_connection((host, port), SECONDS_TO_CONNECT) as connection:
        connection.sendall(_GRPC_GREETING)
        if connection.recv(5) == b"HTTP/":
            raise ConnectionError("that is a web server, such as Ray's dashboard")


def _check_is_no_client() -> None:
    if ray.util.client.ray.is_connected():
        raise HowsureError("Ray Data doesn't work through ray://. Run this on a node.")


@contextmanager
def _quietly() -> Iterator[None]:
    """Ray's log files are still written."""
    with ExitStack() as stack:
        for name in ("ray", "ray.data"):
            for handler in logging.getLogger(name).handlers:
                if isinstance(handler, logging.StreamHandler):
                    stack.enter_context(patch.object(handler, "level", logging.CRITICAL))
        yield


@contextmanager
def _with_quiet_core() -> Iterator[None]:
    """Ray's C++ writes straight to standard error, even to say that it was told not to."""
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as terminal:
        os.dup2(held.fileno(), 2)
        try:
            with patch.dict(os.environ, {LOG_LEVEL: os.environ.get(LOG_LEVEL, "fatal")}):
                yield
        finally:
            os.dup2(terminal.fileno(), 2)
            held.seek(0)
            terminal.writelines(line for line in held if not _CORE_NOTE.match(line))
