"""A judge model's second look at the answers that the rules marked wrong."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from howsure.errors import HowsureError
from howsure.grading.judge import Case, judge_request, needs_judge, read_verdict
from howsure.models.address import Address
from howsure.models.protocol import Call, CallFailed
from howsure.runs.budget import Budget, OverBudget
from howsure.runs.failures import FailureStreak
from howsure.runs.ledger import Ledger
from howsure.runs.loop import for_each
from howsure.runs.options import Connection
from howsure.runs.progress import progress
from howsure.runs.setup import Identity
from howsure.runs.store import JUDGE, Store

KEY_VARIABLE = "HOWSURE_JUDGE_API_KEY"


class Review(NamedTuple):
    marks: list[bool | None]
    notes: list[str]


@dataclass(frozen=True)
class Judge:
    address: Address
    connection: Connection
    key_variable: str

    @classmethod
    def named(cls, name: str | None, base_url: str | None, connection: Connection) -> Self | None:
        """Without a URL of its own, it is on the connection's server."""
        if name is None:
            if base_url is not None:
                raise HowsureError("--judge-base-url needs --judge, the name of the model there.")
            return None
        shares_key = connection.base_url and not base_url and KEY_VARIABLE not in os.environ
        address = Address.resolve(name, base_url or connection.base_url)
        return cls(address, connection, "HOWSURE_API_KEY" if shares_key else KEY_VARIABLE)

    async def check(self, store: Store, budget: Budget) -> None:
        """Find a bad name or key before any answer is paid for. A server takes a call for it."""
        if self.address.base_url is None:
            await asyncio.to_thread(self.address.check_local, self.connection.device)
            return
        with suppress(CallFailed, OverBudget):
            async with self.connected(store, budget) as (call, _):
                await call(judge_request(Case("What do bees make?", ["honey"], "Honey")))

    async def review(
        self, cases: Sequence[Case], marks: Sequence[bool | None], store: Store, budget: Budget
    ) -> Review:
        """A mark stays wrong unless the judge says right.

        Dropping the rows that it couldn't judge would leave mostly right ones.
        """
        review = Review(list(marks), [])
        doubted = [n for n, case in enumerate(cases) if marks[n] is False and needs_judge(case)]
        troubles: list[str] = []

        async def review_one(row: int) -> None:
            try:
                verdict = read_verdict(await call(judge_request(cases[row])))
            except (CallFailed, OverBudget) as trouble:
                troubles.append(str(trouble))
                streak.add(str(trouble) if isinstance(trouble, CallFailed) else None)
            else:
                review.marks[row] = bool(verdict)
                if verdict is None:
                    troubles.append("its reply held no verdict")
                streak.add(None)
            advance()

        async with self.connected(store, budget) as (call, concurrency):
            streak = FailureStreak(concurrency)
            with progress("Judging", len(doubted), shown=self.connection.progress) as advance:
                await for_each(doubted, review_one, concurrency)
        if troubles:
            review.notes.append(
                f"The judge gave no verdict on {len(troubles):,} of {len(doubted):,} answers "
                f"({troubles[0]}), so they stay wrong. The same command retries its failed calls."
            )
        return review

    @asynccontextmanager
    async def connected(self, store: Store, budget: Budget) -> AsyncIterator[tuple[Call, int]]:
        model = await asyncio.to_thread(
            self.connection.open, self.address, key_variable=self.key_variable
        )
        label = Identity(address=self.address, fingerprint=model.fingerprint).label
        ledger = Ledger(store, lambda _: f"{JUDGE} {label}")
        try:
            yield partial(ledger.call_within, budget, model.complete), model.concurrency
        finally:
            await model.close()
