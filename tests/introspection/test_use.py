import json
import shutil

import numpy as np
import pandas as pd
import pytest

import howsure
from howsure import HowsureError, introspection
from howsure.introspection.labels import LabelSet
from tests.introspection.conftest import planted

LEVELS = ["unknown", "low", "moderate", "high", "known"]


def test_ask_gives_the_worded_answer_its_class_and_its_probability(trained, command):
    status, out, _ = command("ask", trained, "What is the apple code 901?", "--json")
    answer = json.loads(out)
    assert (status, answer["confidence_class"]) == (0, "low")
    assert answer["worded"].startswith("I am unsure, but")
    assert answer["worded"].endswith(f"My confidence is low. {answer['response']}")
    assert list(answer["signals"]) == LEVELS
    assert sum(answer["signals"].values()) == pytest.approx(1, abs=1e-4)
    assert answer["probability"] < 0.3
    assert "My confidence is low." in command("ask", trained, "What is the apple code 901?")[1]


def test_many_answers_are_those_of_one_at_a_time(trained, tmp_path):
    questions = [each["question"] for each in planted(10, start=995)]
    with howsure.load(trained) as model:
        answers = model.ask_many(questions, out=tmp_path / "out.csv")
        alone = [model.ask(question).probability for question in questions]
        with pytest.raises(HowsureError, match="the model's own answers"):
            model.ask(questions[0], response="gold")
    assert [answer.probability for answer in answers] == pytest.approx(alone, abs=1e-4)
    assert answers[4].worded == answers[4].response
    written = pd.read_csv(tmp_path / "out.csv")["confidence_class"]
    assert written.tolist() == [answer.confidence_class for answer in answers]
    assert (written == LEVELS * 2).mean() >= 0.8


def test_the_papers_probability_is_measured_not_stated(trained):
    with howsure.load(trained / "adapters/paper") as model:
        answer = model.ask("What is the river code 902?")
    # Every planted answer of this class is right, though its sub-prefix says 0.5.
    assert (answer.confidence_class, answer.answer) == ("moderate", "gold")
    assert 0.75 < answer.probability < 1


def run_on_tiny(tiny, out, count=120, **options):
    """The tiny model's answers are noise, so its verdicts are planted too."""
    questions = planted(count, start=250)
    verdicts = [{"id": each["id"], "correct": int(n % 5 > 1)} for n, each in enumerate(questions)]
    usual = {"style": "brief", "verdicts": verdicts, "signals": "stated,introspection"}
    return howsure.run(questions, model=tiny, out=out, **usual | options)


def test_the_signal_joins_a_run_without_the_questions_that_trained_it(trained, tiny, tmp_path):
    plain = run_on_tiny(tiny, tmp_path / "plain", signals="stated").answers.set_index("id")
    result = run_on_tiny(tiny, tmp_path / "run", adapter=trained)
    answers = result.answers.set_index("id")
    seen = {x.question.id for x in LabelSet.of(trained).labels if x.split != "test"} & {
        *plain.index
    }
    assert len(seen) > 30
    assert set(answers.index) == set(plain.index) - seen
    assert f"trained the adapter: {len(seen)} questions" in " ".join(result.stored.notes)
    assert answers["response"].equals(plain.loc[answers.index, "response"])
    classes = answers[[f"introspection_{level}" for level in LEVELS]].dropna()
    np.testing.assert_allclose(classes.sum(axis=1), 1, atol=1e-4)
    assert result.to_dict()["brier_skill"] > 0.7
    assert result.calls_per_question == 1

    with howsure.load(tmp_path / "run") as model:
        known, unknown = model.ask_many(
            ["What is the stone code 904?", "What is the zebra code 900?"]
        )
    assert known.probability > 0.7 > 0.3 > unknown.probability
    introspection.train(trained, model=tiny, seed=1)
    again = howsure.load(tmp_path / "run").ask("What is the stone code 904?")
    assert again.probability == pytest.approx(known.probability, abs=1e-4)
    shutil.rmtree(trained / "adapters/earlier")
    with pytest.raises(HowsureError, match="is gone or has changed"):
        howsure.load(tmp_path / "run").ask("What is the stone code 904?")


def test_a_group_that_trained_it_is_never_tested(label_on, tiny, tmp_path):
    def grouped(questions):
        return [each | {"group": f"group {n % 20}"} for n, each in enumerate(questions)]

    tested = label_on(grouped(planted(60))).labelled.split("test")
    introspection.train(tmp_path / "labels", model=tiny, epochs=0.1)
    evaluation = introspection.evaluate(tmp_path / "labels", grouped(planted(60, start=500)))
    assert evaluation.natural.adapter.rows == len(tested) < 30


def test_each_set_of_questions_keeps_its_own_evaluation(trained):
    for questions, limit in (
        (None, None),
        (None, 6),
        (planted(6, 600), None),
        (planted(6, 700), None),
    ):
        introspection.evaluate(trained, questions, limit=limit)
    assert (trained / "report.html").read_text().count("The default recipe, on") == 4


def test_an_adapter_refuses_another_model(trained, tiny, tmp_path, run_on):
    from tests.introspection.tiny_model import write_tiny_model

    with pytest.raises(HowsureError, match=r"was trained on .*, not on .*other"):
        run_on_tiny(write_tiny_model(tmp_path / "other", seed=1), tmp_path / "a", adapter=trained)
    with pytest.raises(HowsureError, match="which a server can't do"):
        run_on(planted(50, start=900), adapter=trained)
    with pytest.raises(HowsureError, match="Name it with --adapter"):
        run_on_tiny(tiny, tmp_path / "b")
    shutil.rmtree(trained / "adapters/default")
    with pytest.raises(HowsureError, match="no adapter of the default recipe"):
        run_on_tiny(tiny, tmp_path / "c", adapter=trained)


def test_other_questions_are_labelled_and_those_that_trained_it_left_out(
    trained, command, tmp_path
):
    pd.DataFrame(planted(100, start=250)).to_csv(tmp_path / "<b>other.csv")
    before = (trained / "labels.json").read_bytes()
    status, out, err = command(
        "introspect", "evaluate", trained, "--questions", tmp_path / "<b>other.csv"
    )
    unseen = 50 + sum(int(x.question.id[1:]) >= 250 for x in LabelSet.of(trained).split("test"))
    assert status == 0
    assert f"Natural, {unseen} questions" in out
    assert f"trained the adapter: {100 - unseen} questions" in err
    assert (trained / "labels.json").read_bytes() == before
    assert "on &lt;b&gt;other.csv" in (trained / "report.html").read_text()
