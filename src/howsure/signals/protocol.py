"""What a signal is: the calls that it needs, and the columns that it reads from them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from howsure.data.questions import Question
from howsure.models.protocol import Call, Reply, Request
from howsure.parsing import ParsedReply, parse_reply, stated_answer, without_thinking
from howsure.prompts import Prompting

Values = Mapping[str, float | np.ndarray | None]
"""A column that is left out or None is missing."""


@dataclass(frozen=True)
class Attempt:
    """A response to a question: the thing whose chance of being right we want.

    Where the question came with its response, `reply` is the model's reading of that.
    """

    question: Question
    prompting: Prompting
    reply: Reply

    @cached_property
    def parsed(self) -> ParsedReply:
        return parse_reply(self.reply.text, cut_short=self.reply.cut_short)

    @property
    def response(self) -> str:
        return self.question.response or self.reply.text

    @cached_property
    def answer(self) -> str:
        """Empty if none could be read."""
        supplied = self.question.response
        return (self.parsed.answer or "") if supplied is None else answer_in(supplied)

    @property
    def shown(self) -> tuple[Question, str, str]:
        """The question, response and answer, as a fresh call is shown them."""
        return self.question, without_thinking(self.response).strip(), self.answer


def answer_in(supplied: str) -> str:
    """A response that was written to another prompt may be all answer."""
    return stated_answer(supplied) or without_thinking(supplied).strip()


class Need(Enum):
    LOGPROBS = "log-probabilities"
    LOCAL_MODEL = "a local model"
    SECOND_MODEL = "another model"
    ADAPTER = "a trained adapter"


@dataclass(frozen=True)
class Signal:
    name: str
    columns: tuple[str, ...]
    gather: Callable[[Attempt, Call], Awaitable[Values]]
    requests: Callable[[Attempt], Sequence[Request]] | None = None
    """The most that `gather` may ask, or None if the signal takes no generation."""
    needs: Need | None = None
