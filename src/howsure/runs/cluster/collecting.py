"""Collecting on a cluster. Workers ask batches of questions, and the driver alone has the store."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.protocol import CallFailed, Reply, Request
from howsure.runs.cluster.crew import BATCHES_AT_ONCE, Crew
from howsure.runs.cluster.worker import Batch, Report
from howsure.runs.collecting import Collector, T
from howsure.runs.ledger import NotStored
from howsure.runs.station import Completed, Station

# Bounds the driver's memory, and the wait for the first call.
QUESTIONS_IN_A_ROUND = 100_000
SMALLEST_FULL_BATCH = 8

Twins = list[Question]
"""The repeats of a question. They go to one worker, so that they are paid for once."""


class ClusterCollector(Collector[T]):
    @asynccontextmanager
    async def _station(self) -> AsyncIterator[Station]:
        # One URL can lead each node to another server, so the first reply binds the rest.
        self._checked = self._setup
        async with Crew.hired(self._asker, self._options) as self._crew:
            yield self._crew

    async def _ask_all(self, _: Station, pending: list[Question], concurrency: int) -> None:
        with self._finishing(len(pending), concurrency * self._crew.size.workers) as finish:
            while groups := self._next_round(pending):
                finished = len(self.outcomes)
                await self._ask_round(await self._batches(groups, concurrency), finish)
                if len(self.outcomes) == finished:
                    raise HowsureError(
                        "The workers make other requests than this machine would. Install the "
                        "same howsure, with the same libraries, on every node."
                    )
                pending = [question for question in pending if question.id not in self.outcomes]

    def _next_round(self, pending: list[Question]) -> list[Twins]:
        """What the budget is sure to cover, which usually leaves some of it for another round."""
        groups = defaultdict(list)
        for each in pending[:QUESTIONS_IN_A_ROUND]:
            groups[each.text, each.context, each.options, each.response].append(each)
        return self.budget.affordable(groups.values(), lambda twins: self._requests(twins[0]))

    async def _ask_round(self, batches: list[Batch], finish: Callable[[Question, T], None]) -> None:
        last = time.monotonic()
        async with aclosing(self._crew.ask(batches)) as reports:
            async for report in reports:
                now = time.monotonic()
                self._store_calls(report, now - last)
                last = now
                for question, outcome in report.outcomes:
                    # Two workers may have had different replies to one request. The stored one
                    # counts, and a question that built on the other waits for the next round.
                    with suppress(NotStored):
                        if not outcome.failure:
                            outcome = await self._asker.ask(question, self.ledger.replay)
                        finish(question, outcome)
                if report.error:
                    raise HowsureError(report.error)

    def _store_calls(self, report: Report, seconds: float) -> None:
        """They share the time since the last report, so that all add up to the time taken."""
        waited = sum(made.record.seconds for made in report.calls) or 1.0
        for request, record, learned in report.calls:
            if record.reply:
                self._learn(request, Completed(record.reply, learned))
            self.ledger.add(request, record._replace(seconds=seconds * record.seconds / waited))

    async def _batches(self, groups: list[Twins], concurrency: int) -> list[Batch]:
        # A worker then holds twice the questions that keep it busy.
        full = max(SMALLEST_FULL_BATCH, 2 * concurrency // BATCHES_AT_ONCE)
        size = min(full, math.ceil(len(groups) / self._crew.size.workers / BATCHES_AT_ONCE))
        return [
            await self._batch([each for twins in groups[start : start + size] for each in twins])
            for start in range(0, len(groups), size)
        ]

    async def _batch(self, questions: list[Question]) -> Batch:
        """With the replies that the store has for them."""
        batch = Batch(questions, {})

        def look_up(request: Request) -> Reply | None:
            if reply := self.ledger.stored(request):
                batch.stored[request] = reply
            return reply

        async def call(request: Request) -> Reply:
            if reply := look_up(request):
                return reply
            raise CallFailed("not stored")

        await asyncio.sleep(0)  # for Ctrl-C
        for question in questions:
            # The first follows the stored replies, and the second sees past a missing one.
            await self._asker.ask(question, call)
            self._asker.expected(question, look_up)
        return batch
