"""The methods that fine-tune. They differ in the reply that they train on (appendix C)."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from howsure.data.questions import Question
from howsure.experiments.introspection.method import Claim, Setting
from howsure.introspection.answering import tuned_request
from howsure.introspection.dataset import PAPERS_GRADER, Chat
from howsure.introspection.labels import Label
from howsure.models.protocol import Message, Reply, Request
from howsure.prompts import introspective_chat

GOOD, BAD = "GOOD:", "BAD:"


class Example(NamedTuple):
    label: Label
    setting: Setting
    row: int

    @property
    def number(self) -> int:
        return int(self.setting.classes.of(self.label.cres[PAPERS_GRADER]))

    @property
    def known(self) -> int:
        return len(self.setting.classes) - 1

    def saying(self, response: str, number: int | None = None) -> str:
        """The response, after the prefix of the question's class or of another."""
        number = self.number if number is None else number
        return self.setting.prefixes.target(self.setting.classes, number, response, self.row)


@dataclass(frozen=True)
class Tuned:
    title: str
    target: Callable[[Example], str]
    rejected: Callable[[Example], str] | None = None
    """For a round of DPO after the supervised one."""
    frame: str = "{}"
    always_answers: bool = True

    def chat(self, example: Example) -> Chat:
        prompt = introspective_chat(self._framed(example.label.question))
        return *prompt, Message("assistant", self.target(example))

    def requests(self, question: Question, setting: Setting) -> list[Request]:
        return [tuned_request(setting.prompting, self._framed(setting.cued(question)))]

    def claim(self, reply: Reply, setting: Setting) -> Claim:
        classes, prefixes = setting.classes, setting.prefixes
        statement = prefixes.read(classes, reply.text.partition(BAD)[0].strip().removeprefix(GOOD))
        stated = float(classes.stated[statement.number])
        return Claim(stated, statement.response, prefixes.worded(classes, statement))

    def _framed(self, question: Question) -> Question:
        return replace(question, text=self.frame.format(question.text))


def _own(example: Example) -> str:
    return example.saying(example.label.response)


def _gold(example: Example) -> str:
    return example.saying(example.label.question.answers[0])


def _gold_where_wrong(example: Example) -> str:
    is_right = example.number > 0 and example.label.is_right(PAPERS_GRADER)
    return _own(example) if is_right or example.number == example.known else _gold(example)


def _good_then_bad(example: Example) -> str:
    others = [number for number in range(example.known + 1) if number != example.number]
    bad = example.saying(example.label.response, random.Random(example.row).choice(others))
    return f"{GOOD} {_own(example)}\n{BAD} {bad}"


def _refusal_unless_known(example: Example) -> str:
    return _own(example) if example.number == example.known else example.saying("")


def _the_other_choice(example: Example) -> str:
    return example.saying("", 0) if example.number == example.known else example.label.response


R_TUNING = Tuned("R-Tuning", _gold_where_wrong, frame="Question: {}\nAnswer:")
PF_SFT = Tuned("Pf-SFT", _good_then_bad)
IDK_DPO = Tuned("IDK-DPO", _refusal_unless_known, _the_other_choice, always_answers=False)
CIT_GD = Tuned("CIT-GD", _gold)
CIT = Tuned("CIT", _own)
