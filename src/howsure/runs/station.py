"""Where calls are made: a set-up's models, in this process or in a worker's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from howsure.data.cells import quoted
from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.protocol import CallFailed, Reply, Request
from howsure.runs.asking import Outcome
from howsure.runs.panel import Panel
from howsure.runs.setup import Setup
from howsure.signals import Call

T = TypeVar("T", bound=Outcome, covariant=True)


class Interviewer(Protocol[T]):
    """Knows the calls that one question takes."""

    @property
    def setup(self) -> Setup: ...

    async def ask(self, question: Question, call: Call) -> T: ...

    def first_request(self, question: Question) -> Request | None: ...

    def expected(
        self, question: Question, stored: Callable[[Request], Reply | None]
    ) -> list[Request]: ...


class Loaded(NamedTuple):
    fingerprints: list[str | None]  # of `Setup.identities`
    concurrency: int


class Completed(NamedTuple):
    reply: Reply
    learned: dict[str, Any]


class Station(Protocol):
    async def loaded(self) -> Loaded: ...

    async def check_lengths(self, questions: Sequence[Question]) -> None: ...

    async def complete(self, request: Request) -> Completed: ...


@dataclass(frozen=True)
class LocalStation:
    asker: Interviewer[Any]
    panel: Panel

    async def loaded(self) -> Loaded:
        models = [model for _, model in self.panel.members(self.asker.setup)]
        return Loaded([model.fingerprint for model in models], self.panel.first.concurrency)

    async def check_lengths(self, questions: Sequence[Question]) -> None:
        for question in questions:
            try:
                if request := self.asker.first_request(question):
                    self.panel.first.check(request)
            except CallFailed as failure:
                raise HowsureError(
                    f"For the question with id {quoted(question.id)}, {failure}. "
                    "Shorten it, or delete its row."
                ) from None

    async def complete(self, request: Request) -> Completed:
        reply = await self.panel.complete(request)
        return Completed(reply, self.panel.model_for(request).learned())
