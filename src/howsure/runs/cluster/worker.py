"""What runs on the cluster's nodes: an actor that holds the models, and asks its batches."""

import asyncio
import pickle
import socket
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import ray

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.address import Address
from howsure.models.protocol import SERVER_CONCURRENCY, CallFailed, Model, Reply, Request, Usage
from howsure.runs import loop
from howsure.runs.cluster.keys import adopt
from howsure.runs.ledger import Ledger
from howsure.runs.options import Connection
from howsure.runs.panel import Panel
from howsure.runs.station import Interviewer, LocalStation
from howsure.runs.store import Record, Store


class Share(Connection, frozen=True):
    """One worker's part of a connection. A server's concurrency is divided among them all."""

    workers: int

    def open(self, address: Address, **more: Any) -> Model:
        if address.base_url is None:
            return super().open(address, **more)
        calls = (self.concurrency or SERVER_CONCURRENCY) // self.workers
        return Connection(concurrency=calls, timeout=self.timeout).open(address, **more)


@dataclass(frozen=True, eq=False)
class Orders:
    asker: Interviewer[Any]
    share: Share
    keeper: Any
    """An actor that hands out the driver's keys."""


class Batch(NamedTuple):
    questions: list[Question]
    stored: dict[Request, Reply]


class Made(NamedTuple):
    request: Request
    record: Record
    learned: dict[str, Any]


@dataclass
class Report:
    """Every call of a batch, even where an error cut it short."""

    calls: list[Made] = field(default_factory=list)
    outcomes: list[tuple[Question, Any]] = field(default_factory=list)
    error: str | None = None


def packed(content: Batch | Report) -> pa.Table:
    """A row for Ray Data. These pickles pass between a job's processes, and are never stored."""
    return pa.table({"pickle": pa.array([pickle.dumps(content)], pa.large_binary())})


def unpacked(row: pa.Table) -> Any:
    return pickle.loads(row["pickle"][0].as_py())


class Worker:
    def __init__(self, orders: Orders) -> None:
        self._asker = orders.asker
        # Raised here, it would reach the user as the death of an actor.
        self._error: str | None = None
        adopt(ray.get(orders.keeper.keys.remote()))
        try:
            loop.wait(self._open(orders.share))
        except HowsureError as error:
            self._error = f"On {socket.gethostname()}: {error}"

    def __call__(self, row: pa.Table) -> pa.Table:
        """Several threads are in here at once, so that one slow call leaves no model idle."""
        report = Report()
        if not self._error:
            try:
                loop.wait(self._ask(unpacked(row), report))
            except HowsureError as error:
                self._error = str(error)
        report.error = self._error
        return packed(report)

    def at_station(self, method: str, *arguments: Any) -> Any:
        if self._error:
            raise HowsureError(self._error)
        return loop.wait(getattr(self._station, method)(*arguments))

    async def _open(self, share: Share) -> None:
        setup = self._asker.setup
        panel = await Panel.open(setup, share)
        self._station = LocalStation(self._asker, panel)
        self._slots = asyncio.Semaphore(panel.first.concurrency)
        for identity, model in panel.members(setup):
            if identity.fingerprint not in (None, model.fingerprint):
                raise HowsureError(
                    f"{identity.address.name} has other weights or another chat template than "
                    "this run's. Put the same model on every node."
                )

    async def _ask(self, batch: Batch, report: Report) -> None:
        async def ask(question: Question) -> None:
            async with self._slots:
                report.outcomes.append((question, await self._asker.ask(question, call)))

        with Store(None) as store:
            ledger = Ledger(store, self._asker.setup.part)
            for request, reply in batch.stored.items():
                ledger.add(request, Record(reply, Usage(), 0.0))
            call = partial(ledger.call, partial(self._complete, report))
            await loop.for_each(batch.questions, ask, len(batch.questions))

    async def _complete(self, report: Report, request: Request) -> Reply:
        started = time.monotonic()

        def note(reply: Reply | None, usage: Usage, learned: dict[str, Any]) -> None:
            record = Record(reply, usage, time.monotonic() - started)
            report.calls.append(Made(request, record, learned))

        try:
            reply, learned = await self._station.complete(request)
        except CallFailed as failure:
            note(None, failure.usage, {})
            raise
        note(reply, reply.usage, learned)
        return reply
