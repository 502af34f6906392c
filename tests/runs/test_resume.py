import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import pytest

import howsure
from howsure import HowsureError
from howsure.runs.store import Store
from tests.fake_server import add, error, sums

resource = pytest.importorskip("resource")
CONCURRENCY = 4


@pytest.fixture
def start(server, tmp_path):
    pd.DataFrame(sums(100)).to_csv(tmp_path / "questions.csv", index=False)
    arguments = f"run questions.csv --model fake --base-url {server.url} --out run"

    def start(prepare=None):
        return subprocess.Popen(
            [sys.executable, "-m", "howsure", *arguments.split(), f"--concurrency={CONCURRENCY}"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
        )

    return start


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_repeats_only_the_calls_in_flight(start, server, run_on, tmp_path, how):
    server.latency = 0.05
    process = start(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while len(server.bodies) < 40 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert (tmp_path / "run" / "run.sqlite-wal").exists() == (how == signal.SIGKILL)
    assert 40 <= len(server.bodies) < 200
    server.latency = 0
    assert run_on(sums(100)).rows == 100
    assert len(server.bodies) <= 200 + CONCURRENCY


def test_a_full_disk_is_explained_and_loses_only_the_calls_in_flight(start, server, run_on):
    process = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    assert "free space" in process.communicate()[1]
    assert (process.returncode, 10 < len(server.bodies) < 200) == (2, True)
    assert run_on(sums(100)).rows == 100
    assert len(server.bodies) <= 200 + CONCURRENCY


def test_a_second_process_is_turned_away(start, server, tmp_path):
    with Store(tmp_path / "run" / "run.sqlite"):
        assert "in use by another run" in start().communicate()[1]
    assert not server.bodies


def test_added_questions_cost_only_their_own_calls(run_on, server):
    first = run_on(sums(30))
    assert run_on(sums(30)).to_dict() == first.to_dict()
    assert run_on(sums(5, start=30) + sums(30)).calls_per_question == 2
    assert len(server.bodies) == 70


def test_a_repeated_question_is_asked_once(run_on, server):
    twins = [question | {"id": None} for question in sums(20) * 2]
    assert (run_on(twins).rows, len(server.bodies)) == (40, 40)


@pytest.mark.parametrize("change", [{"model": "other"}, {"style": "brief"}, {"temperature": 0.7}])
def test_another_model_or_prompt_is_refused_and_the_run_left_whole(run_on, tmp_path, change):
    run_on(sums(20))
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    with pytest.raises(HowsureError, match="holds a run that was made with"):
        run_on(sums(20), **change)
    assert before == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}


def test_another_model_behind_the_same_name_is_refused(run_on, server):
    run_on(sums(20))
    server.behave = lambda body: add(body, model="fake-2")
    with pytest.raises(HowsureError, match="now answers as 'fake-2'"):
        run_on(sums(30))


def test_a_mistyped_model_does_not_claim_the_directory(run_on, server):
    with pytest.raises(HowsureError, match="has no model"):
        run_on(sums(20), base_url=server.url.removesuffix("/v1"))
    assert run_on(sums(20)).rows == 20


def test_a_run_overwrites_neither_a_fit_nor_its_own_input(run_on, tmp_path):
    answers = run_on(sums(30)).answers
    howsure.fit(answers, signals="stated", out=tmp_path / "fit")
    with pytest.raises(HowsureError, match="not from a run"):
        run_on(sums(30), out=tmp_path / "fit")
    with pytest.raises(HowsureError, match="overwrite the input"):
        run_on(tmp_path / "run" / "answers.csv")


def test_a_damaged_or_newer_store_is_left_as_it_is(run_on, tmp_path):
    run_on(sums(20))
    store = tmp_path / "run" / "run.sqlite"
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 99")
    for content, message in [(store.read_bytes(), "Upgrade howsure"), (b"junk" * 999, "damaged")]:
        store.write_bytes(content)
        with pytest.raises(HowsureError, match=message):
            run_on(sums(20))
        assert store.read_bytes() == content


def test_a_failed_refit_leaves_the_earlier_results(run_on, tmp_path):
    run_on(sums(20))
    with pytest.raises(HowsureError, match=r"are wrong.*unfitted-answers\.csv"):
        run_on(sums(20), columns={"answer": "category"})
    assert howsure.Result.load(tmp_path / "run").accuracy > 0


def test_a_long_run_resumes_before_it_reads_its_start(run_on, server, tmp_path, monkeypatch):
    monkeypatch.setattr("howsure.runs.collecting.SAMPLE_EVERY", 10)
    monkeypatch.setattr("howsure.runs.collecting.MOST_LEFT_IN_FLIGHT", 10)
    whole = run_on(sums(100), out=tmp_path / "whole", concurrency=1)
    early = server.bodies[6]
    server.behave = lambda body: error(400, "Not now.") if body == early else None
    run_on(sums(100), limit=80)
    server.behave = lambda body: None
    server.bodies.clear()
    resumed = run_on(sums(100))
    assert (len(server.bodies), server.bodies[-2]) == (42, early)
    pd.testing.assert_frame_equal(resumed.answers, whole.answers)
    assert resumed.calls_per_question == 2
