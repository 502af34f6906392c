import json

import pandas as pd
import pytest

import howsure
from howsure import HowsureError
from tests.fake_server import FakeServer, completion, error, is_known, last_turn, sums

TRUTH = [float(is_known(n)) for n in range(30)]


def edit(path, row, label):
    table = pd.read_csv(path, dtype=str)
    table.loc[row, "correct"] = label
    table.to_csv(path, index=False, sep=";")


def test_an_edit_to_answers_csv_sticks_and_can_be_taken_back(run_on, server, tmp_path):
    path = run_on(sums(30)).directory / "answers.csv"
    wrong = TRUTH.index(0)
    edit(path, wrong, "Yes")
    assert run_on(sums(30)).answers["correct"].sum() == sum(TRUTH) + 1
    run_on(sums(30)[wrong + 1 :])
    assert run_on(sums(30)).answers.loc[wrong, ["correct", "graded"]].tolist() == [1, 0]
    edit(path, wrong, "0")
    assert run_on(sums(30)).answers["correct"].tolist() == TRUTH
    edit(path, wrong, "")
    assert run_on(sums(30)).rows == 29
    assert len(server.bodies) == 60


def test_a_slip_in_an_edit_is_named_and_nothing_is_overwritten(run_on):
    path = run_on(sums(30)).directory / "answers.csv"
    edit(path, 2, "maybe")
    with pytest.raises(HowsureError, match="maybe"):
        run_on(sums(30))
    assert "maybe" in path.read_text()


@pytest.mark.parametrize("by", ["id", "question"])
def test_verdicts_take_the_place_of_gold_answers(run_on, server, by):
    questions = pd.DataFrame(sums(30)).drop(columns="answer")
    with pytest.raises(HowsureError, match="Put 1 or 0 in the column correct"):
        run_on(questions, no_gold=True)
    verdicts = pd.DataFrame({by: questions[by], "Correct": TRUTH})[:25]
    result = run_on(questions, verdicts=verdicts)
    assert result.answers["correct"][:25].tolist() == TRUTH[:25]
    assert (result.rows, result.unlabelled, len(server.bodies)) == (25, 5, 60)


def test_verdicts_about_other_questions_are_refused(run_on):
    with pytest.raises(HowsureError, match="No verdict is about"):
        run_on(sums(30), verdicts=[{"id": "elsewhere", "correct": 1}])


@pytest.fixture
def judge():
    def lenient_about_2002(body):
        right = json.loads(last_turn(body))["candidate"] in ("2002", "the Big Apple")
        return completion(f"<ANSWER>{'right' if right else 'wrong'}</ANSWER>")

    with FakeServer() as judge:
        judge.behave = lenient_about_2002
        yield judge


def test_a_judge_sees_only_what_the_rules_mark_wrong_and_only_once(run_on, judge, monkeypatch):
    assert not is_known(2)
    monkeypatch.setenv("HOWSURE_API_KEY", "the-answerers-key")
    questions = [row | {"aliases": ["the sum"]} for row in sums(30)]
    for _ in range(2):
        result = run_on(questions, judge="judge", judge_base_url=judge.url)
    assert result.answers["correct"].tolist() == [*TRUTH[:2], 1, *TRUTH[3:]]
    assert len(judge.bodies) == 1 + TRUTH.count(0)
    assert "answerer" not in judge.headers[0]["Authorization"]


def test_grade_takes_a_judge_and_resumes_its_failed_calls(judge, tmp_path):
    table = [{"said": said, "gold": "New York"} for said in ("New York", "the Big Apple", "Oslo")]

    def graded():
        settings = {"judge": "judge", "judge_base_url": judge.url, "out": tmp_path / "graded.csv"}
        return howsure.grade(table, response="said", gold="gold", **settings)["correct"].tolist()

    usual = judge.behave
    judge.behave = lambda body: error(400, "no") if "Oslo" in last_turn(body) else usual(body)
    assert graded() == [1, 1, 0]
    judge.behave, judge.bodies = usual, []
    assert (graded(), len(judge.bodies)) == ([1, 1, 0], 1)
    assert [path.name for path in tmp_path.iterdir()] == ["graded.csv"]


def test_answers_that_the_judge_never_saw_stay_wrong(run_on, judge):
    questions = [row | {"aliases": ["the sum"]} for row in sums(30)]
    result = run_on(questions, judge="judge", judge_base_url=judge.url, budget_calls=61)
    assert result.answers["correct"].tolist() == TRUTH
    assert "they stay wrong" in " ".join(result.stored.notes)


def test_a_judge_is_on_the_same_server_and_is_checked_first(run_on, server):
    server.behave = lambda body: error(404, "no such model") if body["model"] == "typo" else None
    with pytest.raises(HowsureError, match="no model 'typo'"):
        run_on(sums(30), judge="typo")
    assert len(server.bodies) == 1


def test_a_judges_check_does_not_tie_the_directory_to_a_mistyped_model(run_on, server, judge):
    server.behave = lambda body: error(404, "no such model") if body["model"] == "typo" else None
    judging = {"judge": "judge", "judge_base_url": judge.url}
    with pytest.raises(HowsureError, match="no model 'typo'"):
        run_on(sums(30), model="typo", **judging)
    assert run_on(sums(30), **judging).rows == 30


def test_verdicts_outlive_a_run_in_which_their_rows_fail(run_on, server):
    questions = pd.DataFrame(sums(30)).drop(columns="answer")
    run_on(questions, signals="stated", verdicts=questions[["id"]].assign(correct=TRUTH))
    server.behave = lambda body: error(400, "no") if "What is 7 " in last_turn(body) else None
    assert run_on(questions, no_gold=True).rows == 29
    server.behave = lambda body: None
    assert run_on(questions, no_gold=True).answers["correct"].tolist() == TRUTH


def test_a_local_judge_is_checked_first_and_loaded_once(server, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    from howsure.models.local import weights
    from tests.introspection.tiny_model import write_tiny_model

    loads, load = [], weights.load
    monkeypatch.setattr(weights, "load", lambda *given: loads.append(given) or load(*given))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    folder = write_tiny_model(tmp_path / "judge", template=None)
    with pytest.raises(HowsureError, match="no chat template"):
        howsure.run(sums(30), model="fake", judge=str(folder), out=tmp_path / "run")
    assert not server.bodies
    write_tiny_model(folder)
    howsure.run(sums(30), model="fake", judge=str(folder), out=tmp_path / "run")
    assert len(loads) == 1
