"""Files that a release has stored must open in every later one. Never regenerate these."""

from pathlib import Path

import pytest

import howsure
from howsure.experiments.review import Review
from howsure.introspection.evaluation import Evaluation
from howsure.introspection.labels import LabelSet

FORMAT_1 = Path(__file__).with_name("format_1")


def test_labels_and_evaluations_of_format_1_open():
    labels = {each.question.id: each for each in LabelSet.of(FORMAT_1 / "labels").labels}
    assert (len(labels), labels["q2"].cres["auto"], labels["q2"].response) == (40, 5, "gold")
    [evaluation] = Evaluation.all_in(FORMAT_1 / "labels")
    assert evaluation.natural.adapter.rows == sum(x.split == "test" for x in labels.values())


@pytest.mark.parametrize(
    ("recipe", "name", "probability"),
    [("default", "unknown", 0.017065), ("paper", "known", 0.633333)],
)
def test_an_adapter_of_format_1_answers_as_it_did(monkeypatch, recipe, name, probability):
    pytest.importorskip("peft")
    monkeypatch.chdir(FORMAT_1)
    with howsure.load(f"labels/adapters/{recipe}", device="cpu") as model:
        answer = model.ask("What is the apple code 901?")
    assert (answer.confidence_class, answer.probability) == (
        name,
        pytest.approx(probability, abs=1e-5),
    )
    assert recipe == "default" or answer.response == "I am\N{REPLACEMENT CHARACTER}."
    seen = [each.question for each in LabelSet.of(Path("labels")).split("train")]
    assert model.card.unseen(seen) == []


def test_ratings_of_format_1_still_belong_to_their_items():
    review = Review(FORMAT_1 / "reproduction")
    assert len(review.unrated(review.ratings("a model"))) == 0
    assert len(review.unrated(review.ratings("another"))) == 2
