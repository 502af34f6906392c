import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, f1_score

from howsure import metrics
from howsure.data.questions import Question
from howsure.grading.classes import CLASSES
from howsure.introspection.forecast import Forecast, Rates
from howsure.introspection.labels import Label
from howsure.introspection.scoring import Scores, Truth, by_category

FIVE = CLASSES[5]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2))
def test_macro_f1_and_the_confusion_matrix_equal_scikit_learns(pairs):
    true, said = zip(*pairs, strict=True)
    value, low, high = metrics.macro_f1(true, said, 5)
    assert value == pytest.approx(f1_score(true, said, average="macro"))
    assert low <= value <= high
    assert (metrics.confusion(true, said, 5) == confusion_matrix(true, said, labels=range(5))).all()
    perfect = metrics.macro_f1(true, true, 5, less_that_of=said)
    assert perfect.value == pytest.approx(1 - value)


def test_the_interval_of_macro_f1_covers_the_truth():
    draw = np.random.default_rng(0)
    covered = 0
    for _ in range(100):
        true = draw.integers(5, size=250)
        said = np.where(draw.random(250) < 0.3, true, draw.integers(5, size=250))
        _, low, high = metrics.macro_f1(true, said, 5)
        covered += low <= 0.3 + 0.7 / 5 <= high
    assert 89 <= covered < 100


def test_a_share_of_all_still_has_an_interval():
    assert metrics.share([True] * 10) == pytest.approx((1, 0.722, 1), abs=1e-3)
    assert np.isnan(metrics.share([]).value)


def test_probabilities_are_calibrated_under_the_mix_that_they_are_set_to():
    draw = np.random.default_rng(0)
    chances = draw.dirichlet([3, 1, 0.5, 0.4, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.5], size=60_000)
    counts = (chances.cumsum(axis=1) < draw.random((60_000, 1))).sum(axis=1)
    correct = draw.random(60_000) < counts / 10
    rates, numbers = Rates.measured(counts, correct), FIVE.of(counts)
    even = np.concatenate([np.flatnonzero(numbers == number)[:3_000] for number in range(5)])
    natural = rates.forecast(chances, FIVE).probability
    reset = rates.forecast(chances[even], FIVE, np.full(5, 0.2)).probability
    assert metrics.ece(correct, natural) < 0.01
    assert (
        metrics.ece(correct[even], reset) < 0.02 < 0.1 < metrics.ece(correct[even], natural[even])
    )


def label(category, count):
    question = Question("Which?", answers=("gold",), category=category)
    response = "gold" if count > 5 else "lead"
    cres = {"auto": count, "lexical": count}
    return Label(question=question, paraphrase=None, refusal=None, response=response, cres=cres)


def test_the_category_alone_follows_the_mix_and_averages_for_a_stranger():
    seen = [label("a", 0)] * 70 + [label("a", 10)] * 30 + [label(None, 0)] * 100
    asked = [label("a", 0), label(None, 0), label("new", 0)]
    natural = by_category(seen, asked, FIVE, "auto")
    assert natural.numbers.tolist() == [0, 0, 0]
    assert natural.probability == pytest.approx([0.3, 0, 0.15], abs=0.01)
    even = by_category(seen, asked, FIVE, "auto", np.array([0.5, 0, 0, 0, 0.5]))
    assert even.numbers[:2].tolist() == [4, 0]
    assert even.probability[2] == pytest.approx(0.5, abs=0.01)


def test_lem_is_the_lexical_match_of_what_was_called_known_or_high():
    responses = ["golden", "lead", "gold", "gold", "lead", "lead"]
    truth = Truth.of([label("a", 10)] * 6, responses, FIVE, "auto")
    figures = Scores.of(truth, Forecast(np.array([4, 4, 3, 3, 3, 1]), np.full(6, 0.5))).figures
    assert (figures["lem_k"].value, figures["lem_u"].value) == pytest.approx((1 / 2, 2 / 3))
    assert figures["accuracy"].value == pytest.approx(2 / 6)
