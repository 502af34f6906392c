import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest

from tests.fake_server import completion, error, is_reflection
from tests.server.conftest import ask, until

KEY = "a-secret-of-some-length"
JSON = {"Content-Type": "application/json"}
CHAT = {"messages": [{"role": "user", "content": "What is 77 plus 1000?"}]}


def post(client, body=CHAT, headers=None):
    content = json.dumps(body) if isinstance(body, dict) else body
    return httpx2.post(
        f"{client.base_url}chat/completions", content=content, headers=JSON | (headers or {})
    )


def test_another_address_needs_a_key_that_is_long_enough(fitted, command, monkeypatch):
    status, _, err = command("serve", fitted, "--host", "0.0.0.0")
    assert (status, "HOWSURE_SERVE_KEY" in err) == (2, True)
    monkeypatch.setenv("HOWSURE_SERVE_KEY", "short")
    assert "at least 16" in command("serve", fitted)[2]


def test_a_key_guards_all_but_health(fitted, serving, server, monkeypatch):
    monkeypatch.setenv("HOWSURE_SERVE_KEY", KEY)
    client = serving(fitted, key=KEY)
    root = str(client.base_url).removesuffix("v1/")
    statuses = [httpx2.get(root + path).status_code for path in ("health", "metrics", "v1/models")]
    assert statuses == [200, 401, 401]
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key=KEY[:-1]))
    assert not server.bodies
    assert ask(client).howsure["probability"]
    assert not any(KEY in str(headers) for headers in server.headers)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.test", "Origin": "http://example.test"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_a_web_page_spends_nothing(fitted, serving, server, headers, status):
    response = post(serving(fitted), headers=headers)
    assert (response.status_code, server.bodies) == (status, [])
    assert "access-control-allow-origin" not in response.headers


def test_bad_requests_get_openais_error_and_cost_nothing(fitted, serving, server):
    client = serving(fitted, max_body=300_000)
    bodies = {
        "{": 400,
        "[]": 400,
        "[" * 200_000: 400,
        json.dumps({"messages": []}): 400,
        json.dumps(CHAT | {"api_base": "http://127.0.0.1:9"}): 400,
        json.dumps(CHAT | {"temperature": float("nan")}): 400,
        json.dumps(CHAT | {"seed": False}): 400,
        json.dumps(CHAT | {"stop": "\ud800"}): 400,
        json.dumps(CHAT | {"user": "x" * 300_000}): 413,
        iter([b" " * 200_000] * 2): 413,
    }
    for body, status in bodies.items():
        response = post(client, body)
        assert response.status_code == status
        assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    rated = json.dumps({"question": "Why?", "response": "So.", "context": "\ud800"})
    assert httpx2.post(f"{client.base_url}rate", content=rated, headers=JSON).status_code == 400
    assert "message" in httpx2.get(f"{client.base_url}nothing").json()["error"]
    assert not server.bodies


def test_the_upstream_key_is_in_no_reply(fitted, serving, server, monkeypatch):
    monkeypatch.setenv("HOWSURE_API_KEY", KEY)
    client = serving(fitted)
    for status, relayed in ((400, 400), (401, 502), (500, 502)):
        server.behave = lambda body, status=status: error(status, f"Not with {KEY}.")
        responses = post(client), post(client, CHAT | {"temperature": 1})
        assert [response.status_code for response in responses] == [relayed] * 2
        assert not any(KEY in response.text for response in responses)
    server.behave = lambda body: completion(f"<ANSWER>{KEY}</ANSWER>")
    assert KEY not in post(client).text + post(client, CHAT | {"temperature": 1}).text
    assert not any(KEY.encode() in path.read_bytes() for path in fitted.iterdir())


def test_a_full_queue_gives_429_and_a_client_that_leaves_frees_its_place(fitted, serving, server):
    client = serving(fitted, max_queue=1)
    server.latency = 60
    with ThreadPoolExecutor(1) as pool:
        impatient = pool.submit(ask, client, timeout=2)
        until(lambda: server.in_flight)
        response = post(client)
        assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
        assert isinstance(impatient.exception(), openai.APITimeoutError)
    until(lambda: not server.in_flight)
    server.latency = 0
    until(lambda: post(client).status_code == 200)


def test_leaving_a_stream_cancels_the_reflection(fitted, serving, server):
    def slow_from_now_on(body):
        server.latency = 60

    server.behave = slow_from_now_on
    with ask(serving(fitted), stream=True) as stream:
        assert next(stream).choices[0].delta.content
        until(lambda: server.in_flight and is_reflection(server.bodies[-1]))
    until(lambda: not server.in_flight)


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM")
def test_sigterm_drains_and_no_prompt_is_kept(fitted, server):
    before = {path: path.read_bytes() for path in fitted.iterdir()}
    command = [sys.executable, "-m", "howsure", "serve", fitted, "--port", "0", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as proxy:
        try:
            url = json.loads(proxy.stdout.readline())["base_url"]
            server.latency = 0.5
            with ThreadPoolExecutor(1) as pool:
                reply = pool.submit(ask, openai.OpenAI(base_url=url, api_key="any", max_retries=0))
                until(lambda: server.in_flight)
                proxy.send_signal(signal.SIGTERM)
                assert reply.result().howsure["probability"]
            assert proxy.communicate(timeout=30) == ("", "")
        finally:
            proxy.kill()
    after = {path: path.read_bytes() for path in fitted.iterdir()}
    log = after.pop(fitted / "served.sqlite")
    assert after == before
    assert reply.result().id.encode() in log
    assert not any(text in log for text in (b"plus", b"ANSWER"))
