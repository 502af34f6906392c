"""`howsure serve`: checking the settings, and running the app."""

import logging
import os
import socket
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveInt

from howsure.analysis.directory import SERVED
from howsure.errors import HowsureError, missing_extra
from howsure.files import user_path
from howsure.loading import load
from howsure.monitoring.log import ServedLog
from howsure.runs import loop
from howsure.runs.answering import CalibratedModel
from howsure.runs.options import Connection
from howsure.server.hosts import is_loopback

if TYPE_CHECKING:
    from fastapi import FastAPI

    from howsure.server.recorder import Recorder

logger = logging.getLogger(__name__)

KEY_VARIABLE = "HOWSURE_SERVE_KEY"
SHORTEST_KEY = 16
SECONDS_TO_DRAIN = 120
# Longer than the openai client keeps an idle connection, or it would reuse one that is closing.
SECONDS_KEPT_ALIVE = 75


class ServeOptions(Connection, frozen=True):
    concurrency: int | None = Field(256, ge=1, le=4_096)
    max_queue: PositiveInt = 1_024
    max_body: PositiveInt = 8_000_000
    keep: int = Field(1_000_000, ge=0, le=10**12)
    audit_rate: float = Field(0.0, ge=0, le=1)
    store_prompts: bool = False


def create_app(directory: str | Path, **options: Any) -> "FastAPI":
    """The proxy as an ASGI app. Without HOWSURE_SERVE_KEY, it answers only on loopback."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise missing_extra("The proxy", "serve")
    from howsure.server.app import build_app

    given = ServeOptions.checked(**options)
    model = load(directory, **given.connection)
    if not isinstance(model, CalibratedModel):
        raise HowsureError(
            f"{directory} holds an adapter, not a run. Calibrate it with `howsure run --adapter`, "
            "and serve that."
        )
    limits = given.model_dump(include={"max_queue", "max_body"})
    directory, key = user_path(directory), _key()
    return build_app(directory, model, _recorder(directory, given), key=key, **limits)


def serve(
    directory: str | Path,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    on_start: Callable[[str], None] = print,
    **options: Any,
) -> None:
    """Answer until SIGTERM or Ctrl-C, and then finish the requests that are under way.

    `on_start` is given the base URL, once requests are taken.
    """
    if not (is_loopback(host) or _key()):
        raise HowsureError(
            f"Other machines could reach {host} and spend your tokens. Put a secret in "
            f"{KEY_VARIABLE}, for clients to send as their API key, or leave out --host."
        )
    app = create_app(directory, **options)
    import uvicorn

    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=SECONDS_TO_DRAIN,
    )
    with _listening(host, port) as listener:
        # Here a bad model is one message. Inside uvicorn it would be a traceback.
        loop.wait(app.state.proxy.model.connected())
        shown = f"[{host}]" if ":" in host else host
        on_start(f"http://{shown}:{listener.getsockname()[1]}/v1")
        uvicorn.Server(settings).run([listener])


def _recorder(directory: Path, given: ServeOptions) -> "Recorder | None":
    from howsure.server.recorder import Recorder

    if given.keep and os.access(directory, os.W_OK):
        settings = given.model_dump(include={"keep", "audit_rate", "store_prompts"})
        return Recorder(ServedLog(directory / SERVED), **settings)
    cause = f"{directory} is read-only" if given.keep else "--keep is 0"
    if given.audit_rate or given.store_prompts:
        raise HowsureError(f"--audit-rate and --store-prompts need to keep answers, but {cause}.")
    if given.keep:
        logger.warning(f"{cause}, so there is no feedback, and no watch for drift.")
    return None


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except (OSError, OverflowError) as error:
        raise HowsureError(f"Can't listen on {host}:{port}: {error}. Try another --port.") from None
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key and not (len(key) >= SHORTEST_KEY and key.isascii() and key.isprintable()):
        raise HowsureError(
            f"{KEY_VARIABLE} needs at least {SHORTEST_KEY} printable ASCII characters. "
            "Try the output of `openssl rand -hex 24`."
        )
    return key
