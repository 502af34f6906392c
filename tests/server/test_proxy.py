import json
import random
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from aiohttp import web

import howsure
from tests.fake_server import completion, error, is_known, is_reflection, last_turn, sums
from tests.introspection.conftest import planted, tiny  # noqa: F401
from tests.server.conftest import ask

TOOL = {"type": "function", "function": {"name": "add", "parameters": {}}}
TURNS = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]


def stream_of(*chunks):
    events = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
    return web.Response(
        text=f": ping\n\n{events}data: [DONE]\n\n", content_type="text/event-stream"
    )


def delta(content, finish_reason=None):
    return {
        "choices": [{"index": 0, "delta": {"content": content}, "finish_reason": finish_reason}]
    }


def test_a_reply_has_no_tags_and_the_probability_that_ask_gives(fitted, serving, server):
    client = serving(fitted)
    reply = ask(
        client, extra_body={"category": "large"}, temperature=0, top_p=0.5, n=1, max_tokens=50
    )
    through_proxy = [*server.bodies]
    server.bodies.clear()
    answer = howsure.load(fitted).ask("What is 77 plus 1000?", category="large")
    assert through_proxy == server.bodies
    assert reply.choices[0].message.content == answer.answer
    assert reply.howsure == {"probability": answer.probability, "abstain": False, "warnings": []}
    assert reply.usage.total_tokens == 220
    assert [model.id for model in client.models.list()] == [client.models.retrieve("fake").id]


@pytest.mark.parametrize("usage", [False, True])
def test_the_last_chunk_of_a_stream_has_the_rating(fitted, serving, usage):
    client = serving(fitted)
    whole = ask(client)
    *earlier, last = chunks = list(
        ask(client, stream=True, stream_options={"include_usage": usage})
    )
    said = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert said == whole.choices[0].message.content
    assert (last.howsure, last.usage) == (whole.howsure, whole.usage if usage else None)
    assert not any(hasattr(chunk, "howsure") for chunk in earlier)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"tools": [TOOL]}, "didn't set tools"),
        ({"temperature": 0.5}, "temperature was 0"),
        ({"stop": ["\n"]}, "didn't set stop"),
        ({"before": [{"role": "system", "content": "Be kind."}]}, "no system prompt"),
        ({"before": TURNS}, "no conversations"),
        ({"question": [{"type": "image_url", "image_url": {"url": "data:,"}}]}, "only text"),
    ],
)
def test_what_was_not_calibrated_passes_through_with_the_reason(
    fitted, serving, server, fields, reason
):
    server.behave = lambda body: completion("As <ANSWER>written</ANSWER>.")
    reply = ask(serving(fitted), model="another", extra_body={"category": "small"}, **fields)
    assert reply.choices[0].message.content == "As <ANSWER>written</ANSWER>."
    assert (reply.howsure["probability"], reply.howsure["abstain"]) == (None, True)
    assert reason in reply.howsure["warnings"][0]
    assert "fake answered" in reply.howsure["warnings"][1]
    fields = dict(fields)
    last = {"role": "user", "content": fields.pop("question", "What is 77 plus 1000?")}
    messages = [*fields.pop("before", []), last]
    assert server.bodies == [{"model": "fake", "temperature": 0, "messages": messages} | fields]


def test_a_cap_that_would_cut_the_reply_is_honoured(fitted, serving, server):
    reply = ask(serving(fitted), max_tokens=3)
    assert "longer than max_tokens" in reply.howsure["warnings"][0]
    assert [body["max_tokens"] for body in server.bodies].count(3) == 1


@pytest.mark.parametrize(
    "calibrated",
    [
        lambda: completion("<ANSWER>5</ANSWER>", model="fake-2"),
        lambda: completion("", refusal="No."),
        lambda: completion("First, we should", finish_reason="length"),
    ],
)
def test_a_call_that_gives_no_calibrated_answer_is_made_again_as_sent(
    fitted, serving, server, calibrated
):
    server.behave = lambda body: calibrated() if len(body["messages"]) > 1 else completion("Plain.")
    reply = ask(serving(fitted))
    assert (reply.choices[0].message.content, reply.howsure["probability"]) == ("Plain.", None)


def test_a_system_prompt_in_the_runs_logs_is_the_one_that_is_rated(run_on, serving):
    system = {"role": "system", "content": "Be kind.\n\nAnd brief."}
    logs = [
        each | {"question": [system, {"role": "user", "content": each["question"]}]}
        for each in sums(40)
    ]
    client = serving(run_on(logs, style="brief").directory)
    reply = client.chat.completions.with_raw_response.create(
        model="fake", messages=logs[0]["question"]
    )
    assert float(reply.headers["X-Howsure-Probability"]) == reply.parse().howsure["probability"]
    for before in ([], [system | {"content": "Be rude."}], [system, *TURNS]):
        assert ask(client, before=before).howsure["probability"] is None


def test_a_relayed_stream_keeps_its_chunks_and_a_broken_one_is_an_error(fitted, serving, server):
    client = serving(fitted)
    server.behave = lambda body: stream_of(delta("A"), delta("B\u2028\x85C"), delta("", "stop"))
    chunks = list(ask(client, stream=True, temperature=1))
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["A", "B\u2028\x85C", ""]
    assert [hasattr(chunk, "howsure") for chunk in chunks] == [False, False, True]
    server.behave = lambda body: stream_of(delta("A"))
    assert list(ask(client, stream=True, temperature=1))[-1].howsure["probability"] is None
    server.behave = lambda body: web.Response(
        text=f"data: {json.dumps(delta('A'))}\n\n", content_type="text/event-stream"
    )
    with pytest.raises(openai.APIError, match="broke off"):
        list(ask(client, stream=True, temperature=1))


def test_a_run_under_the_applications_prompt_and_settings_rates_its_requests(
    run_on, serving, server
):
    chats = [
        each | {"question": [*TURNS, {"role": "user", "content": each["question"]}]}
        for each in sums(40)
    ]
    settings = {"temperature": 0.7, "top_p": 0.9}
    client = serving(run_on(chats, style="brief", system="Be kind.", **settings).directory)
    system = {"role": "system", "content": "Be  kind.\n"}
    server.bodies.clear()
    assert ask(client, before=[system, *TURNS]).howsure["probability"] is not None
    asked = server.bodies[0]
    assert asked["messages"][0]["content"].startswith("Be kind.\n\nAnswer in as few")
    assert (asked["temperature"], asked["top_p"]) == (0.7, 0.9)
    assert last_turn(asked).startswith("Context: User: Hello\nAssistant: Hi")
    assert "another system prompt" in ask(client, before=TURNS).howsure["warnings"][0]
    assert "top_p was 0.9" in ask(client, before=[system], top_p=1).howsure["warnings"][0]
    with pytest.raises(howsure.HowsureError, match="another --system"):
        run_on(chats, style="brief", **settings)


@pytest.mark.parametrize("status", [400, 401, 500])
def test_the_answer_is_delivered_if_the_reflection_fails(fitted, serving, server, status):
    server.behave = lambda body: error(status, "no") if is_reflection(body) else None
    reply = ask(serving(fitted))
    assert reply.choices[0].message.content == ("1077" if is_known(77) else "2077")
    assert (reply.howsure["probability"], reply.howsure["abstain"]) == (None, True)


def test_nothing_is_lost_when_one_call_in_five_fails(fitted, serving, server):
    client, draw = serving(fitted), random.Random(0)
    server.behave = lambda body: draw.choice([error(500, "x"), server.DROP, *[None] * 8])

    def one(n):
        return ask(client, f"What is {n} plus 1000?", temperature=n % 2)

    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(one, range(60)))
    for n, reply in enumerate(replies):
        assert str(n + (1000 if is_known(n) else 2000)) in reply.choices[0].message.content
        assert (reply.howsure["probability"] is None) == bool(n % 2)
    metrics = httpx2.get(str(client.base_url).replace("v1/", "metrics")).text
    assert 'howsure_answers_total{rating="accept"} 30.0' in metrics
    assert 'howsure_requests_total{path="/v1/chat/completions",status="200"}' in metrics


def test_an_existing_response_is_rated_only_by_a_calibrator_for_those(
    fitted, run_on, serving, tmp_path
):
    asked = {"question": "What is 77 plus 1000?", "response": "1077"}
    with pytest.raises(openai.BadRequestError, match="own answers"):
        serving(fitted).post("/rate", body=asked, cast_to=object)
    logged = [
        each | {"response": str(n + (1000 if is_known(n) else 2000))}
        for n, each in enumerate(sums(40))
    ]
    directory = run_on(logged, style="brief", out=tmp_path / "supplied").directory
    client = serving(directory)
    expected = howsure.load(directory).ask(**asked).probability
    assert client.post("/rate", body=asked, cast_to=object)["probability"] == expected
    assert "/v1/rate" in ask(client).howsure["warnings"][0]


def test_a_local_model_batches_and_answers_the_rest_itself(tiny, serving, tmp_path, monkeypatch):  # noqa: F811
    from howsure.models.local.batches import PackedBatch

    questions = planted(30)
    verdicts = [{"id": each["id"], "correct": n % 2} for n, each in enumerate(questions)]
    howsure.run(
        questions,
        model=tiny,
        style="brief",
        verdicts=verdicts,
        out=tmp_path,
        signals="stated,probe",
    )
    texts = [each["question"] for each in planted(8, start=50)]
    alone = [answer.probability for answer in howsure.load(tmp_path).ask_many(texts)]
    widths, forward = [], PackedBatch.forward
    monkeypatch.setattr(
        PackedBatch,
        "forward",
        lambda self, feeds, *more: widths.append(len(feeds)) or forward(self, feeds, *more),
    )
    client = serving(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: ask(client, text), texts))
    assert [reply.howsure["probability"] for reply in replies] == pytest.approx(alone, abs=1e-3)
    assert max(widths) > 2

    def said(**sampling):
        reply = ask(client, before=TURNS, max_tokens=6, **sampling)
        assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("length", 6)
        return reply.choices[0].message.content

    assert said() == said(temperature=1, top_p=1e-6) != said(temperature=1, seed=1)
    with pytest.raises(openai.BadRequestError, match="can't follow tools"):
        ask(client, tools=[TOOL])
