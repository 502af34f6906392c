"""Verdicts on answers in any spelling."""

import re
from decimal import Decimal

import pytest

from howsure.grading import chosen_option, is_correct
from tests.fuzz.mutation import fuzzed, mutated

GOLDS = [
    *("Jane Austen", "the Gulf of Mexico", "Tucson, Arizona", "Henry VIII", "yes", "(B)", "%"),
    *("1,200.50", "3 1/2 kg", "-2.5e3", "twenty-one and a half", "two point five million", "45%"),
    *("4 July 1776", "1999-12-31", "03/04/2020", "the 1990s", "two thirds", "$7k"),
]
PLACES = ["Oslo", "Lake Baikal", "12", "the Andes", "1.5", "none of these"]


@pytest.fixture(autouse=True)
def _no_algebra(monkeypatch):
    """It takes seconds to start, and has its own tests."""
    monkeypatch.setattr("howsure.grading.maths._equivalent", lambda answer, gold: False)


@fuzzed(1_500)
def test_thinking_and_repeated_gold_answers_change_no_verdict(random, folder):
    text = random.choice(GOLDS)
    gold = random.choice([text, mutated(text, random)])
    answer = mutated(
        random.choice(["{}", "It is {}, not 7.", "So 3 + 4 = {}"]).format(text), random
    )
    question = random.choice(["", "Who, or how many dozen?", mutated(f"Is it {text}?", random)])
    verdict = is_correct(answer, [gold], question=question)
    assert verdict is is_correct(answer, [gold, " ", gold], question=question)
    assert verdict is is_correct(f"<think>{text}</think>{answer}", [gold], question=question) or (
        answer.strip() == gold.strip()
    )


@fuzzed(1_000)
def test_a_number_is_right_in_any_spelling_and_its_neighbours_are_wrong(random, folder):
    digits, places = random.randrange(1, 10 ** random.randint(1, 9)), random.randint(0, 4)
    number = Decimal(random.choice([digits, -digits])).scaleb(-places)
    spell = random.choice(
        [
            "{:f}".format,
            "{:,f}".format,
            lambda value: f"{value:,f}".replace(",", " ").replace("-", "−"),
            lambda value: f"{value:,f}".translate(str.maketrans(",.", ".,")),
        ]
    )
    said = spell(number)
    # 1,234 and 1.234 are read the English way, and 1,2345 is two numbers.
    if re.fullmatch(r"-?[1-9]\d*[.,]\d{3,}", said):
        said = f"{number:f}"
    said = random.choice(["{}", "It is {}.", "<ANSWER>{} km</ANSWER>"]).format(said)
    assert is_correct(said, [f"{number:f}"]), said
    for other in (-number, number * 10, number * 1000, number + 1):
        assert not is_correct(said, [f"{other:f}"]), (said, other)


@fuzzed(1_000)
def test_the_chosen_option_follows_its_text_or_its_letter(random, folder):
    options = random.sample(PLACES, random.randint(2, len(PLACES)))
    place = random.randrange(len(options))
    form = random.choice(["{0}", "({0}) {1}", "{1}", "I pick {1}.", "The answer is **{0}**."])
    answer = form.format("ABCDEF"[place], options[place])
    assert chosen_option(answer, options) == place
    options[place] = mutated(options[place], random)
    assert chosen_option(mutated(answer, random), options) in (None, *range(len(options)))


@pytest.mark.parametrize(
    ("answer", "gold", "verdict"),
    [
        ("0,125", "0.125", True),
        ("0,125", "125", False),
        ("1.234,5", "1234.5", True),
        ("1,250", "1250", True),
        ("At (1.234,5.678).", "1234.5", False),
    ],
)
def test_decimal_commas(answer, gold, verdict):
    assert is_correct(answer, [gold]) is verdict


def test_long_runs_get_a_verdict():
    """Each of these took minutes."""
    assert is_correct("=" * 20_000, ["=" * 4_000 + " y"]) is False
    assert is_correct("It is Paris.", ["Paris"], question="Z" + "\u0316\u0301" * 200_000 + "?")
    essay = " ".join(f"word{number}" for number in range(20_000))
    assert is_correct(essay, [essay])
    assert not is_correct(essay[:-20], [essay])
