"""Models seen through the store: nothing is paid for twice, and every cost is counted."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from weakref import WeakValueDictionary

from howsure.models.protocol import Call, CallFailed, Reply, Request, Usage
from howsure.runs.budget import Budget
from howsure.runs.store import Record, Store


class NotStored(Exception):
    """The reply would have to be paid for."""

    def __init__(self, failed_before: bool) -> None:
        self.failed_before = failed_before


class Ledger:
    def __init__(self, store: Store, part: Callable[[Request], str]) -> None:
        """`part` gives the name under which the store knows the model that is asked."""
        self._store, self._part = store, part
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._counted: set[int] = set()  # hashes, as a run may have millions of keys
        self._clock = _SharedClock()
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        """By purpose, for all the requests that were used, whenever they were paid for."""
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @property
    def total(self) -> Usage:
        total = Usage()
        for usage in self.usage.values():
            total.add(usage)
        return total

    def stored(self, request: Request) -> Reply | None:
        return _usable(self._store.find(self._part(request), request.key), request)

    async def replay(self, request: Request) -> Reply:
        record = self._used(request)
        if (reply := _usable(record, request)) is None:
            raise NotStored(failed_before=record is not None and record.reply is None)
        return reply

    async def call(self, complete: Call, request: Request) -> Reply:
        key = self._part(request), request.key
        # A repeated question waits for the call in flight, and then finds its reply stored.
        async with self._turns.setdefault(key, asyncio.Lock()):
            try:
                return await self.replay(request)
            except NotStored:
                pass
            started = self._clock.read(change=+1)
            outcome: Reply | CallFailed
            try:
                outcome = await complete(request)
            except CallFailed as failure:
                outcome = failure
            finally:
                seconds = self._clock.read(change=-1) - started
            reply = outcome if isinstance(outcome, Reply) else None
            self._record(request, Record(reply, outcome.usage, seconds))
            if isinstance(outcome, CallFailed):
                raise outcome
            return outcome

    async def call_within(self, budget: Budget, complete: Call, request: Request) -> Reply:
        """For a call that is no part of a question."""
        async with budget.holding(lambda: [] if self.stored(request) else [request]):
            return await self.call(complete, request)

    def add(self, request: Request, record: Record) -> None:
        """A call that was made elsewhere. An earlier reply stays, as others may build on it."""
        earlier = _usable(self._used(request), request)
        self._record(request, record._replace(reply=earlier or record.reply))

    def _used(self, request: Request) -> Record | None:
        """Its cost is counted the first time."""
        key = self._part(request), request.key
        record = self._store.find(*key)
        if record and hash(key) not in self._counted:
            self._count(key, request, record)
        return record

    def _record(self, request: Request, record: Record) -> None:
        key = self._part(request), request.key
        self._store.record(*key, record)
        self._count(key, request, record)

    def _count(self, key: tuple[str, str], request: Request, record: Record) -> None:
        self._counted.add(hash(key))
        self.usage[request.purpose].add(record.usage)
        self.seconds[request.purpose] += record.seconds


def _usable(record: Record | None, request: Request) -> Reply | None:
    reply = record.reply if record else None
    return None if reply and request.states and not reply.states else reply


class _SharedClock:
    """Shares each moment among the calls in flight, so their seconds add up to the time taken."""

    def __init__(self) -> None:
        self._in_flight, self._share, self._last = 0, 0.0, time.monotonic()

    def read(self, change: int) -> float:
        now = time.monotonic()
        if self._in_flight:
            self._share += (now - self._last) / self._in_flight
        self._in_flight, self._last = self._in_flight + change, now
        return self._share
