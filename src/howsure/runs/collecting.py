"""Putting a run's questions to its model, with the store in between."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Generic, TypeVar

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.protocol import Reply, Request
from howsure.runs.asking import Outcome
from howsure.runs.budget import Budget, OverBudget, Plan
from howsure.runs.failures import FailureStreak
from howsure.runs.ledger import Ledger, NotStored
from howsure.runs.loop import for_each
from howsure.runs.options import AskingOptions
from howsure.runs.panel import Panel
from howsure.runs.progress import progress
from howsure.runs.setup import Identity, Setup
from howsure.runs.station import Completed, Interviewer, LocalStation, Station
from howsure.runs.store import Store
from howsure.signals import Call

T = TypeVar("T", bound=Outcome)
Opening = Callable[[Call, Sequence[Question]], Awaitable[None]]
"""Calls that go ahead of the questions. It is given those that are still to be asked."""

SAMPLE_EVERY = 100
MOST_LEFT_IN_FLIGHT = 4_096


class Collector(Generic[T]):
    """Gives each question its outcome: from the store where it can, else from the model."""

    def __init__(self, store: Store, asker: Interviewer[T], options: AskingOptions) -> None:
        self._store, self._asker, self._options = store, asker, options
        self._setup = setup = asker.setup
        self._earlier = store.fact("setup", Setup.model_validate) if store.has_replies() else None
        if self._earlier:
            setup.model = _as_known(setup.model, self._earlier.model)
            setup.second = setup.second and _as_known(setup.second, self._earlier.second)
        self._checked = setup.model_copy(deep=True)
        self.ledger = Ledger(store, setup.part)
        self.budget = Budget(options.budget_calls, options.budget_tokens, store.spent)
        self.outcomes: dict[str, T] = {}
        self._failed_before: set[str] = set()

    async def plan(self, questions: Sequence[Question]) -> Plan:
        if self._earlier and self._setup.model.address != self._earlier.model.address:
            # Without loading it, there is no telling that these are the same weights.
            self._setup.model.fingerprint = None
        self._check_setup()
        pending = await self._replay(questions)
        requests = (request for question in pending for request in self._requests(question))
        return Plan.of(requests, len(pending))

    async def collect(self, questions: Sequence[Question], opening: Opening | None = None) -> None:
        """Fill `outcomes`. Only a budget leaves questions out."""
        self._check_setup()
        async with self._station() as station:
            loaded = await station.loaded()
            # Only loading a local model shows whether its weights are still the same.
            for model, fingerprint in zip(self._setup.identities, loaded.fingerprints, strict=True):
                model.fingerprint = fingerprint
            self._check_setup()
            # The store is read last where it seems to have it all, so that calls resume at once.
            done = await self._seemingly_done(questions)
            await self._collect(station, questions[done:], loaded.concurrency, opening)
            if done:
                await self._collect(station, questions[:done], loaded.concurrency, None)

    async def _collect(
        self,
        station: Station,
        questions: Sequence[Question],
        concurrency: int,
        opening: Opening | None,
    ) -> None:
        pending = await self._replay(questions)
        if self._setup.model.is_local:
            await station.check_lengths(pending)
        self._save_setup()
        with suppress(OverBudget):
            if opening:
                complete = partial(self._complete, station)
                await opening(partial(self.ledger.call_within, self.budget, complete), pending)
            await self._ask_all(station, pending, concurrency)

    async def _seemingly_done(self, questions: Sequence[Question]) -> int:
        """How many at the start are finished, going by a sample of them."""
        row = 0
        for row in range(0, len(questions), SAMPLE_EVERY):
            if (
                await self._replay([questions[row]])
                and questions[row].id not in self._failed_before
            ):
                break
        return max(0, row - MOST_LEFT_IN_FLIGHT)

    @asynccontextmanager
    async def _station(self) -> AsyncIterator[Station]:
        panel = await Panel.open(self._setup, self._options)
        try:
            yield LocalStation(self._asker, panel)
        finally:
            await panel.close()

    async def _replay(self, questions: Sequence[Question]) -> list[Question]:
        """Take what the store holds, and return the other questions, earlier failures last."""
        pending = []
        for row, question in enumerate(questions, 1):
            if row % SAMPLE_EVERY == 0:
                await asyncio.sleep(0)  # Nothing else in here waits, so Ctrl-C would have to.
            try:
                self.outcomes[question.id] = await self._asker.ask(question, self.ledger.replay)
            except NotStored as missing:
                pending.append(question)
                if missing.failed_before:
                    self._failed_before.add(question.id)
        return sorted(pending, key=lambda question: question.id in self._failed_before)

    async def _ask_all(self, station: Station, pending: list[Question], concurrency: int) -> None:
        call = partial(self.ledger.call, partial(self._complete, station))

        async def ask(question: Question) -> None:
            async with self.budget.holding(partial(self._requests, question)):
                outcome = await self._asker.ask(question, call)
            finish(question, outcome)

        with self._finishing(len(pending), concurrency) as finish:
            await for_each(pending, ask, concurrency)

    @contextmanager
    def _finishing(self, total: int, concurrency: int) -> Iterator[Callable[[Question, T], None]]:
        """Yield a function that takes each new outcome."""
        streak = FailureStreak(concurrency)

        def finish(question: Question, outcome: T) -> None:
            self.outcomes[question.id] = outcome
            # Questions that failed before don't count, or they would stop every later run too.
            if question.id not in self._failed_before:
                streak.add(outcome.failure)
            advance()

        with progress("Asking", total, shown=self._options.progress) as advance:
            yield finish

    async def _complete(self, station: Station, request: Request) -> Reply:
        completed = await station.complete(request)
        self._learn(request, completed)
        return completed.reply

    def _learn(self, request: Request, completed: Completed) -> None:
        """Keep what a call shows about the model."""
        self._checked.asked(request).check_server(completed.reply)
        if self._setup.asked(request).learn(*completed):
            self._save_setup()

    def _requests(self, question: Question) -> list[Request]:
        return self._asker.expected(question, self.ledger.stored)

    def _check_setup(self) -> None:
        if self._earlier and (difference := self._setup.difference_from(self._earlier)):
            raise HowsureError(
                f"{self._store.path.parent} holds a run that was made with {difference}. "
                "Repeat it as it was, or choose another --out."
            )

    def _save_setup(self) -> None:
        self._store.set_fact("setup", self._setup.model_dump(mode="json"))


def _as_known(named: Identity, earlier: Identity | None) -> Identity:
    """Until it is loaded, a local model is taken to have the weights that it had."""
    if earlier and (named.address == earlier.address or (named.is_local and earlier.is_local)):
        return earlier.model_copy(update={"address": named.address}, deep=True)
    return named
