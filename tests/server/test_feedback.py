import json
import os
import sqlite3
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import openai
import pytest

import howsure
from howsure.monitoring.log import LOTTERY
from howsure.server import create_app, upkeep
from tests.fake_server import sums
from tests.introspection.conftest import planted, tiny  # noqa: F401
from tests.monitoring.conftest import certified, is_right, weak_model  # noqa: F401
from tests.server.conftest import ask, until


def tell(client, id, correct=True, **fields):
    return client.post("feedback", body={"id": id, "correct": correct, **fields}, cast_to=object)


def metric(client, name):
    lines = httpx2.get(str(client.base_url).replace("v1/", "metrics")).text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"howsure_{name} "))


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    monkeypatch.setattr(upkeep, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(upkeep, "SECONDS_BETWEEN_CHECKS", 0.2)
    monkeypatch.setattr(upkeep, "SHARE_OF_TIME_FOR_CHECKS", 0.3)


def test_feedback_goes_by_the_id_of_a_reply_or_a_stream(fitted, serving):
    client = serving(fitted)
    whole, [chunk, *_] = ask(client), list(ask(client, stream=True))
    assert tell(client, whole.id, audit=True) == {"id": whole.id, "correct": True, "audit": False}
    tell(client, whole.id, False)
    tell(client, chunk.id, False)
    [period] = howsure.drift(fitted).periods["volunteered"]
    assert (period.rows, period.accuracy.value) == (2, 0)
    assert period.probability == whole.howsure["probability"]
    with pytest.raises(openai.NotFoundError):
        tell(client, "chatcmpl-another")
    with pytest.raises(openai.BadRequestError):
        tell(client, whole.id, "no")


def test_a_rated_response_takes_feedback_too(run_on, serving):
    rows = [row | {"response": str(1000 + n + n % 3)} for n, row in enumerate(sums(40))]
    client = serving(run_on(rows, style="brief").directory, audit_rate=1)
    body = {"question": "What is 7 plus 1000?", "response": "1007"}
    rating = client.post("rate", body=body, cast_to=object)
    assert rating["audit"] is tell(client, rating["id"], audit=True)["audit"] is True


def test_audits_are_drawn_at_the_rate_and_prompts_kept_on_request(fitted, serving, tmp_path):
    LOTTERY.seed(0)
    client = serving(fitted, audit_rate=0.5, store_prompts=True)
    replies = [ask(client, f"=1+1 What is {n} plus 1000?") for n in range(80)]
    drawn = [reply.id for reply in replies if reply.howsure["audit"]]
    assert 15 < len(drawn) < 65
    sheet = howsure.draw_audits(fitted, 0, out=tmp_path / "todo.csv")
    assert sheet["id"].tolist() == drawn
    assert sheet["question"].str.startswith("=1+1 What is").all()
    assert "'=1+1" in (tmp_path / "todo.csv").read_text()


def test_keep_zero_stores_nothing(fitted, serving):
    before = set(fitted.iterdir())
    client = serving(fitted, keep=0)
    with pytest.raises(openai.NotFoundError, match="keeps no answers"):
        tell(client, ask(client).id)
    assert set(fitted.iterdir()) == before
    with pytest.raises(howsure.HowsureError, match="--keep is 0"):
        create_app(fitted, keep=0, audit_rate=0.1)


def test_a_locked_log_delays_no_answer_and_loses_none(fitted, serving):
    client = serving(fitted)
    with closing(sqlite3.connect(fitted / "served.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        replies = [ask(client) for _ in range(3)]
    assert all(tell(client, reply.id)["correct"] for reply in replies)


@pytest.mark.skipif(os.name != "posix", reason="SIGKILL")
def test_acknowledged_feedback_survives_a_kill(fitted):
    command = [sys.executable, "-m", "howsure", "serve", fitted, "--port", "0", "--json"]
    acknowledged = []

    def keep_telling():
        while True:
            acknowledged.append(tell(client, ask(client).id)["id"])

    with ThreadPoolExecutor(4) as pool, subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
        try:
            url = json.loads(proxy.stdout.readline())["base_url"]
            client = openai.OpenAI(base_url=url, api_key="any", max_retries=0)
            tellers = [pool.submit(keep_telling) for _ in range(4)]
            until(lambda: len(acknowledged) > 40)
        finally:
            proxy.kill()
    assert all(isinstance(teller.exception(), openai.APIConnectionError) for teller in tellers)
    assert set(acknowledged) <= set(howsure.drift(fitted).history.volunteered["id"])


def test_a_server_raises_the_alarm_and_swaps_under_load(certified, serving, server):  # noqa: F811
    client = serving(certified, audit_rate=1)

    def answer(number):
        category = {"category": ("small", "large")[number % 2]}
        return ask(client, f"What is {number} plus 1000?", extra_body=category)

    def audit(number):
        tell(client, answer(number).id, is_right(number, weak=True), audit=True)

    until(lambda: metric(client, "drift_alarm") == 0)
    server.behave = weak_model
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(audit, range(1000, 1350)))
        until(lambda: metric(client, "drift_alarm") == 1)
        stale, refitting, during = answer(5).howsure, pool.submit(howsure.refit, certified), []
        until(lambda: during.append(answer(5).howsure) or metric(client, "swaps_total") == 1)
    fresh = howsure.load(certified).ask("What is 5 plus 1000?", category="large").probability
    assert refitting.result().result.certified
    assert answer(5).howsure["probability"] == fresh != stale["probability"]
    assert {each["probability"] for each in during} <= {fresh, stale["probability"]}
    until(lambda: metric(client, "drift_alarm") == 0)


def test_a_damaged_calibrator_is_not_taken_up(fitted, serving, caplog):
    client = serving(fitted)
    before = ask(client).howsure
    (fitted / "calibrator.json").write_text("{")
    until(lambda: "The calibrator in use stays" in caplog.text)
    assert ask(client).howsure == before


def test_a_probe_is_refitted_from_the_states_that_were_served(tiny, serving, tmp_path):  # noqa: F811
    questions = planted(30)
    verdicts = [{"id": each["id"], "correct": n % 2} for n, each in enumerate(questions)]
    options = {"style": "brief", "signals": "stated,probe", "verdicts": verdicts}
    howsure.run(questions, model=tiny, out=tmp_path, **options)
    client = serving(tmp_path, audit_rate=1)
    texts = [each["question"] for each in planted(120, start=50)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: ask(client, text), texts))
    # Which half is right can be read in the states, as it can in the probe's old score.
    middle = statistics.median(reply.howsure["probability"] for reply in replies)
    for reply in replies:
        tell(client, reply.id, reply.howsure["probability"] < middle, audit=True)
    result = howsure.refit(tmp_path, since="2000-01-01", with_run=True).result
    assert (result.rows, result.stored.vectors) == (150, ["probe"])
    assert howsure.refit(tmp_path).result.auroc > 0.8
    until(lambda: metric(client, "swaps_total"))
    assert ask(client, texts[0]).howsure["probability"] != replies[0].howsure["probability"]


def test_a_cascade_is_refitted_on_the_signals_that_every_answer_has(run_on, serving, server):
    directory = run_on(sums(300), style="brief", cascade=0.1, keep_signals=True).directory
    client = serving(directory, audit_rate=1)
    server.bodies.clear()
    for number in range(1000, 1200):
        reply = ask(client, f"What is {number} plus 1000?")
        tell(client, reply.id, is_right(number, weak=False), audit=True)
    assert 200 < len(server.bodies) < 400
    assert not howsure.drift(directory).alarms
    result = howsure.refit(directory, force=True).result
    assert "reflected" not in result.calibrator.signals_
    assert "later signals are left out" in result.stored.notes[-1]
    assert howsure.refit(directory, force=True).result.rows == 200
