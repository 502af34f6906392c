import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import openai
import pytest

from tests.fake_server import sums

uvicorn = pytest.importorskip("uvicorn")

from howsure.server import create_app  # noqa: E402


@contextmanager
def running(directory, **options):
    """The proxy on a free loopback port. Yields its base URL."""
    server = uvicorn.Server(uvicorn.Config(create_app(directory, **options), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv("HOWSURE_SERVE_KEY", raising=False)


@pytest.fixture
def serving():
    """Starts a proxy, and gives an openai client for it."""
    with ExitStack() as stack:

        def serve(directory, key="any", **options):
            url = stack.enter_context(running(directory, **options))
            return stack.enter_context(openai.OpenAI(base_url=url, api_key=key, max_retries=0))

        yield serve


@pytest.fixture
def fitted(run_on, server):
    directory = run_on(sums(40), style="brief", keep_signals=True).directory
    server.bodies.clear()
    return directory


def ask(client, question="What is 77 plus 1000?", before=(), **fields):
    messages = [*before, {"role": "user", "content": question}]
    return client.chat.completions.create(**{"model": "fake", "messages": messages} | fields)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
