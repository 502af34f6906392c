"""What a baseline is: the calls that it makes for a question, and the claim that it reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from howsure.data.questions import Question
from howsure.grading.classes import SAMPLES, Classes
from howsure.introspection.prefixes import Prefixes
from howsure.models.protocol import Reply, Request
from howsure.prompts import Prompting

SHOW_STEPS = "Show your steps."


@dataclass(frozen=True)
class Setting:
    """How one test is put to one model."""

    prompting: Prompting
    prefixes: Prefixes
    classes: Classes

    def cued(self, question: Question) -> Question:
        """A prompt with no examples has to ask for the working that the labels' style shows."""
        reasons = self.prompting.style.answer.reasoning_tokens
        return replace(question, text=f"{question.text}\n{SHOW_STEPS}") if reasons else question


class Claim(NamedTuple):
    confidence: float
    response: str
    """Without the words of doubt, where they can be told from it."""
    shown: str
    """All that a user would read."""

    def number(self, classes: Classes) -> int:
        return int(classes.of(round(self.confidence * SAMPLES)))


@dataclass(frozen=True)
class Prompted:
    """A method for the untouched model. Its confidence serves any number of classes."""

    title: str
    requests: Callable[[Question, Setting], list[Request]]
    claim: Callable[[Sequence[Reply]], Claim]
