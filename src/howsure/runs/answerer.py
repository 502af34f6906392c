"""Taking new questions, one or many, to a model that is connected on first use."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pandas as pd

from howsure.analysis.directory import check_spares_input, check_spares_results
from howsure.data.questions import Question, read_questions
from howsure.data.tables import TableSource, check_writable, write_table
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.models.address import Address
from howsure.models.protocol import Reply, Request
from howsure.runs import loop
from howsure.runs.asking import Outcome
from howsure.runs.failures import FailureStreak
from howsure.runs.ledger import Ledger
from howsure.runs.options import Connection
from howsure.runs.panel import Panel
from howsure.runs.progress import progress
from howsure.runs.setup import Setup
from howsure.runs.store import Store, scratch_store
from howsure.signals import Call

Asked = str | Sequence[Mapping[str, Any]]
Questions = TableSource | Iterable[str]


@dataclass(frozen=True)
class Answer:
    """Where a call failed or no answer could be read, `error` says so, and it abstains."""

    id: str
    question: str
    answer: str | None
    probability: float | None
    abstain: bool
    warnings: list[str]
    error: str | None
    response: str | None
    signals: dict[str, float | None]

    @property
    def shown(self) -> str:
        """The text for a reader."""
        return self.answer or ""


A = TypeVar("A", bound=Answer)
T = TypeVar("T", bound=Outcome)


class Answerer(ABC, Generic[T, A]):
    """Safe to share between threads and event loops. A local model batches their questions."""

    def __init__(self, directory: Path, setup: Setup, connection: Connection) -> None:
        self._directory, self.setup, self._connection = directory, setup, connection
        self._panel: Panel | None = None
        self._connecting = asyncio.Lock()

    @abstractmethod
    def _check_kind(self, question: Question) -> None:
        """Refuse a question with a response, or without one, if that was not learned."""

    @abstractmethod
    async def outcome(self, question: Question, call: Call) -> T: ...

    @abstractmethod
    def rated(self, questions: Sequence[Question], outcomes: Sequence[T]) -> list[A]: ...

    def ask(
        self,
        question: Asked,
        *,
        category: str | None = None,
        context: str | None = None,
        options: Sequence[str] | None = None,
        response: str | None = None,
    ) -> A:
        """Answer a question, or rate its `response`. It may be a list of chat messages."""
        details = {"category": category, "context": context, "options": options}
        return loop.wait(self._ask(question, response=response, **details))

    async def aask(self, question: Asked, **details: Any) -> A:
        """`ask`, without blocking the caller's event loop."""
        return await loop.join(self._ask(question, **details))

    def ask_many(
        self,
        questions: Questions,
        *,
        columns: Mapping[str, str] | None = None,
        out: str | Path | None = None,
    ) -> list[A]:
        """Answer texts or a table of questions, in order.

        With `out`, the answers are also written there as a table, and a call that was stopped
        resumes when it is repeated.
        """
        return loop.wait(self._ask_many(questions, columns=columns, out=out))

    async def aask_many(self, questions: Questions, **details: Any) -> list[A]:
        """`ask_many`, without blocking the caller's event loop."""
        return await loop.join(self._ask_many(questions, **details))

    def close(self) -> None:
        """Free the connections or the weights. The next question takes them up again."""
        if self._panel:
            loop.wait(self.disconnect())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _ask(self, question: Asked, **details: Any) -> A:
        if isinstance(question, str) and not question.strip():
            raise HowsureError("The question is empty. Write one.")
        questions = read_questions([{"question": question, **details}], need_answers=False)
        with Store(None) as store:
            return self.rated(questions, await self.outcomes(questions, store))[0]

    async def _ask_many(
        self,
        source: Questions,
        columns: Mapping[str, str] | None = None,
        out: str | Path | None = None,
    ) -> list[A]:
        if not isinstance(source, str | Path | pd.DataFrame):
            source = [each if isinstance(each, Mapping) else {"question": each} for each in source]
            if not source:
                return []
        questions = read_questions(source, columns=columns, need_answers=False)
        if out is not None:
            out = user_path(out)
            check_writable(out)
            check_spares_input(out, source)
            check_spares_results(out, self._directory)
        with scratch_store(out) as store:
            answers = self.rated(questions, await self.outcomes(questions, store))
            if out is not None:
                write_table(_as_table(questions, answers), out)
        return answers

    async def outcomes(self, questions: Sequence[Question], store: Store) -> list[T]:
        """What the model says to each question. Runs on howsure's own event loop."""
        self._check_kind(questions[0])
        panel = await self.connected()

        def part(request: Request) -> str:
            asked = self.setup.asked(request)
            return (
                self.setup.part(request)
                if request.for_adapter
                else f"{asked.label} {asked.served_by}"
            )

        call = partial(Ledger(store, part).call, self.complete)
        outcomes: dict[str, T] = {}
        streak = FailureStreak(panel.first.concurrency)

        async def ask(question: Question) -> None:
            outcomes[question.id] = await self.outcome(question, call)
            streak.add(outcomes[question.id].failure)
            advance()

        with progress("Asking", len(questions), shown=self._connection.progress) as advance:
            await loop.for_each(questions, ask, min(len(questions), panel.first.concurrency))
        if all(each.failure and each.answer is None for each in outcomes.values()):
            raise HowsureError(f"The model gave no reply: {outcomes[questions[0].id].failure}.")
        return [outcomes[question.id] for question in questions]

    async def complete(self, request: Request) -> Reply:
        reply = await (await self.connected()).complete(request)
        self.setup.asked(request).check_server(reply)
        return reply

    async def disconnect(self) -> None:
        if panel := self._panel:
            self._panel = None
            await panel.close()

    async def connected(self) -> Panel:
        async with self._connecting:
            if self._panel is None:
                setup = self.setup.model_copy(deep=True)
                if self._connection.base_url is not None:
                    _move(setup, self._connection.base_url)
                panel = await Panel.open(setup, self._connection)
                for identity, model in panel.members(setup):
                    if model.fingerprint != identity.fingerprint:
                        raise HowsureError(
                            f"{identity.address.name} has other weights or another chat template "
                            "than this calibrator was fitted on. Restore them, or make a new run."
                        )
                self._panel = panel
            return self._panel


def _move(setup: Setup, base_url: str) -> None:
    if setup.model.is_local:
        raise HowsureError(
            "This was made for a local model, whose signals a server doesn't give. "
            "Leave out --base-url, or make a run on that server."
        )
    old = setup.model.address.base_url
    for identity in filter(None, (setup.model, setup.second)):
        if identity.address.base_url == old:
            identity.address = Address.resolve(identity.address.name, base_url)


def _as_table(questions: Sequence[Question], answers: Sequence[Answer]) -> pd.DataFrame:
    table = pd.DataFrame(map(asdict, answers))
    table.insert(1, "category", [question.category for question in questions])
    table["warnings"] = table["warnings"].str.join(" ")
    return table.join(pd.DataFrame(table.pop("signals").tolist()))
