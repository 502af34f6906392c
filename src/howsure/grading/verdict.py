"""Choosing the rule that suits a gold answer."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from howsure.data.questions import Respelled
from howsure.errors import HowsureError
from howsure.grading.assertion import listed_items
from howsure.grading.choices import (
    LONGEST_ANSWER,
    chosen_letter,
    chosen_option,
    only_letter,
    options_in,
)
from howsure.grading.dates import as_date, matches_date
from howsure.grading.echo import without_echo
from howsure.grading.free_text import matches_text
from howsure.grading.maths import is_formula, matches_formula
from howsure.grading.numbers import matches_number
from howsure.grading.quantities import as_quantity
from howsure.grading.yes_no import POLARITIES, polarity
from howsure.parsing import stated_answer, without_thinking

GRADERS = ("auto", "lexical")
LONGEST_GOLD = 5_000
"""A longer one has to be repeated exactly. The rules take quadratic time on two long texts."""

_WORKED_SOLUTION_ENDS = re.compile(r"#### ?(\S[^\n]{0,80})\Z")
_CORRECTION = re.compile(r"[.!?]\s(?:But |No, )?(?:[Aa]ctually|[Ww]ait),? ([^\n]{1,200})\Z")
_LEADS_TO_SYMBOLS = re.compile(r"\A[\w' ]{1,80} (?:is|are):? ")
_ASKS_FOR_A_PLACE = re.compile(r"\bwhere\b", re.IGNORECASE)


def is_correct(
    answer: str,
    gold: Sequence[str],
    *,
    options: Sequence[str] = (),
    question: str = "",
    grader: str = "auto",
) -> bool:
    """Whether an answer, or the final answer of a whole reply, is one of the gold answers.

    The question helps to tell an answer from an echo, and may list the options in its text.
    The "lexical" grader asks only whether the text contains a gold answer, in any letter case.
    """
    check_grader(grader)
    for each in gold:
        if isinstance(each, Respelled):
            answer = each.within(answer)
    golds = [
        _final_gold(each) for each in ([gold] if isinstance(gold, str) else gold) if each.strip()
    ]
    if grader == "lexical":
        text = without_thinking(answer).casefold()
        return any(each.casefold() in text for each in golds)
    if answer.strip() in golds:
        return True
    answer = _final_answer(answer)
    if not answer or (" " in answer and answer.rstrip("?.") == question.rstrip("?.")):
        return False
    options = options or options_in(question)
    if right := _gold_options(golds, options):
        chosen = chosen_option(answer, options)
        return chosen is not None and options[chosen].strip() in right
    if options and (letter := only_letter(answer)) and letter in ascii_uppercase[: len(options)]:
        answer = options[ascii_uppercase.index(letter)]
    if _matches_any(answer, golds, question):
        return not _is_scattershot(answer, golds, question)
    alternatives = answer.split(" or ", maxsplit=2)
    return len(alternatives) == 2 and all(
        _matches_any(each, golds, question) for each in alternatives
    )


def check_grader(grader: str) -> None:
    if grader not in GRADERS:
        raise HowsureError(f"There is no grader {grader!r}. Choose from: {', '.join(GRADERS)}.")


def _final_gold(gold: str) -> str:
    gold = gold.strip()
    if "\\boxed{" in gold:
        return stated_answer(gold) or gold
    ending = _WORKED_SOLUTION_ENDS.search(gold)
    return ending[1] if ending else gold


def _final_answer(reply: str) -> str:
    answer = stated_answer(reply)
    if answer is None:
        answer = without_thinking(reply)[-LONGEST_ANSWER:]
        if correction := _CORRECTION.search(answer):
            return correction[1]
    return answer[-LONGEST_ANSWER:]


def _gold_options(golds: list[str], options: Sequence[str]) -> set[str]:
    """The texts of the right options, as a question may list one twice."""
    right = set()
    for gold in golds if options else ():
        index = chosen_option(gold, options)
        if index is not None:
            right.add(options[index].strip())
    return right


def _matches_any(answer: str, golds: list[str], question: str) -> bool:
    exact = answer.casefold().removesuffix(".")
    return any(exact == gold.casefold().removesuffix(".") for gold in golds) or any(
        _matches(answer, gold, question) for gold in golds if len(gold) <= LONGEST_GOLD
    )


def _matches(answer: str, gold: str, question: str) -> bool:
    if (wanted := POLARITIES.get(gold.lower().removesuffix("."))) is not None:
        return polarity(answer) == wanted
    if letter := only_letter(gold):
        return chosen_letter(answer) == letter
    answer = without_echo(answer, gold, question)
    if date := as_date(gold):
        return matches_date(answer, date, question)
    if quantity := as_quantity(gold):
        if is_formula(answer) and "=" not in answer and not as_quantity(answer):
            return matches_formula(answer, gold, question)
        return matches_number(answer, quantity, question)
    if is_formula(gold):
        return matches_formula(answer, gold, question)
    if not any(map(str.isalnum, gold)):
        symbols = _LEADS_TO_SYMBOLS.sub("", answer).removesuffix(".")
        return "".join(symbols.split()) == "".join(gold.removesuffix(".").split())
    return matches_text(answer, gold, question)


def _is_scattershot(answer: str, golds: list[str], question: str) -> bool:
    """Whether the answer is a list of guesses of which few are right. An address is no list."""
    items = listed_items(answer)
    if not items or (len(items) <= 4 and _ASKS_FOR_A_PLACE.search(question)):
        return False
    right = sum(_matches_any(item.strip(), golds, question) for item in items[:50])
    is_a_list_itself = any("," in gold or " and " in gold for gold in golds)
    return 0 < right <= len(items) / 2 and not is_a_list_itself
