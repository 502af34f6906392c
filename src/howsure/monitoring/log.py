"""served.sqlite: the answers that the proxy rated, and what was later learned of them."""

import base64
import json
import random
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from howsure.analysis.directory import SERVED
from howsure.data.cells import plain
from howsure.database import Database
from howsure.errors import HowsureError
from howsure.versioned import reading_stored

Stream = Literal["latest", "audits", "volunteered"]

LATEST_ANSWERS = 10_000
# Not the shared generator, which the application may have seeded.
LOTTERY = random.Random()
_ROWS_AT_A_TIME = 1_000
_VECTOR_TYPE = "<f2"
_ANSWERS = """
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    time REAL NOT NULL,
    calibrator TEXT NOT NULL,  -- a digest of the one that rated it
    source TEXT NOT NULL,  -- a digest of the model, prompt and signals
    question_key TEXT NOT NULL,
    category TEXT,
    probability REAL NOT NULL,
    abstain INTEGER NOT NULL,
    drawn_at REAL,  -- NULL unless it was drawn for an audit
    audited INTEGER,
    volunteered_at REAL,
    volunteered INTEGER,
    signals TEXT NOT NULL,
    vectors TEXT NOT NULL,
    texts TEXT  -- NULL unless the operator asked for them
"""
# Each stream's verdict, and its rows in an order that later entries only add to.
_STREAMS = {
    "latest": ("NULL", "number > {start} ORDER BY number"),
    "audits": ("audited", "drawn_at IS NOT NULL ORDER BY drawn_at, number"),
    "volunteered": ("volunteered", "volunteered_at IS NOT NULL ORDER BY volunteered_at, number"),
}
_DETAILS = ("id", "time", "calibrator", "source", "question_key", "category", "probability")


class Served(NamedTuple):
    id: str
    time: float
    calibrator: str
    source: str
    question_key: str
    category: str | None
    probability: float
    abstain: bool
    is_audit: bool
    signals: Mapping[str, Any]
    texts: Mapping[str, str | None] | None = None


class Verdict(NamedTuple):
    """`audit` claims that it is a reviewer's, on an answer that was drawn for an audit."""

    id: str
    correct: bool
    audit: bool = False


class ServedLog(Database):
    """Any number of servers and commands may have it open."""

    APPLICATION = b"hsrv"
    # Up to the number in `thinned`, only audits and answers with a verdict are left.
    TABLES: ClassVar = {"answers": _ANSWERS, "thinned": "number INTEGER NOT NULL"}
    INDEXES = (
        "audits ON answers (drawn_at) WHERE drawn_at IS NOT NULL",
        "volunteered ON answers (volunteered_at) WHERE volunteered_at IS NOT NULL",
    )
    IS_SHARED = True
    CURE = "move it away, and start without its feedback"
    IF_BUSY = "is locked by another program. Try again"

    @classmethod
    def existing(cls, directory: Path) -> Self:
        if not (directory / SERVED).exists():
            raise HowsureError(
                f"No answers were served from {directory} yet. Start `howsure serve` on it."
            )
        return cls(directory / SERVED)

    @property
    def answers_served(self) -> int:
        return self._execute("SELECT coalesce(max(number), 0) FROM answers")[0][0]

    def add(self, answers: Iterable[Served], keep: int) -> None:
        """Of all but the latest `keep` answers, only audits and those with a verdict stay."""
        rows = list(map(_encoded, answers))
        with self._transaction():
            self._database.executemany(
                f"INSERT INTO answers ({', '.join(_DETAILS)}, abstain, drawn_at, signals, vectors, "
                "texts) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )
            if (cut := self.answers_served - keep) > (thinned := self._thinned()):
                self._execute(
                    "DELETE FROM answers WHERE number > ? AND number <= ? "
                    "AND drawn_at IS NULL AND volunteered_at IS NULL",
                    *(thinned, cut),
                )
                self._execute("REPLACE INTO thinned (rowid, number) VALUES (1, ?)", cut)

    def judge(self, verdicts: Iterable[Verdict]) -> list[Verdict | None]:
        """Each verdict as it now stands on the disk, or None for an id that isn't here."""
        now = time.time()
        self._execute("PRAGMA synchronous = FULL")
        try:
            with self._transaction():
                return [self._judge(verdict, now) for verdict in verdicts]
        finally:
            self._execute("PRAGMA synchronous = NORMAL")

    def draw(self, count: int, source: str, since: datetime | None) -> int:
        """Make audits of up to `count` answers, at random, and say of how many."""
        if not count:
            return 0
        candidates = self._execute(
            "SELECT number FROM answers "
            "WHERE number > ? AND drawn_at IS NULL AND source = ? AND time >= ?",
            *(self._thinned(), source, since.timestamp() if since else 0),
        )
        drawn = LOTTERY.sample(candidates, min(count, len(candidates)))
        self._execute(
            "UPDATE answers SET drawn_at = ? "
            "WHERE number IN (SELECT value FROM json_each(?)) AND drawn_at IS NULL",
            *(time.time(), json.dumps([number for (number,) in drawn])),
        )
        return len(drawn)

    def read(
        self, stream: Stream, signals: Sequence[str] = (), *, whole: bool = False
    ) -> pd.DataFrame:
        """A table with `correct` and those signals. `whole` adds vectors and any texts."""
        verdict, rows = _STREAMS[stream]
        columns = {name: name for name in ("number", *_DETAILS, "abstain")} | {"correct": verdict}
        columns |= dict.fromkeys(signals, "json_extract(signals, ?)")
        columns |= {"vectors": "vectors", "texts": "texts"} if whole else {}
        start = max(self._thinned(), self.answers_served - LATEST_ANSWERS)
        query = (
            f"SELECT {', '.join(columns.values())} FROM answers WHERE {rows.format(start=start)}"
        )
        types = dict.fromkeys(_DETAILS, "str") | {"abstain": "bool"}
        types |= dict.fromkeys(["time", "probability", "correct", *signals], "float")
        with reading_stored(self.path, self.CURE):
            cursor = self._database.execute(query, [f'$."{name}"' for name in signals])
            # As Python objects, all the rows at once would swell a server by ten times as much.
            fetch = partial(cursor.fetchmany, _ROWS_AT_A_TIME)
            parts = chain([fetch()], iter(fetch, []))
            table = pd.concat(
                pd.DataFrame(part, columns=list(columns)).astype(types) for part in parts
            )
            table = table.set_index("number")
            table["time"] = pd.to_datetime((table["time"] * 1e6).astype(int), unit="us", utc=True)
            return _unpacked(table) if whole else table

    def _thinned(self) -> int:
        return self._execute("SELECT coalesce(max(number), 0) FROM thinned")[0][0]

    def _judge(self, verdict: Verdict, now: float) -> Verdict | None:
        update, values = self._database.execute, (verdict.correct, verdict.id)
        audited = "UPDATE answers SET audited = ? WHERE id = ? AND drawn_at IS NOT NULL"
        if verdict.audit and update(audited, values).rowcount:
            return verdict
        volunteered = (
            "UPDATE answers SET volunteered_at = coalesce(volunteered_at, ?), volunteered = ? "
            "WHERE id = ?"
        )
        return (
            verdict._replace(audit=False) if update(volunteered, (now, *values)).rowcount else None
        )


def usable(rows: pd.DataFrame, source: str, since: datetime | None) -> pd.DataFrame:
    """The rows that a refit could learn from."""
    rows = rows[rows["source"] == source]
    return rows if since is None else rows[rows["time"] >= since]


def _encoded(answer: Served) -> tuple[Any, ...]:
    *details, is_audit, signals, texts = answer
    vectors = {
        name: base64.b64encode(value.astype(_VECTOR_TYPE).tobytes()).decode()
        for name, value in signals.items()
        if isinstance(value, np.ndarray)
    }
    numbers = {
        name: float(value)
        for name, value in signals.items()
        if name not in vectors and value is not None and np.isfinite(value)
    }
    return (
        *plain(details),
        answer.time if is_audit else None,
        json.dumps(numbers, separators=(",", ":")),
        json.dumps(vectors),
        texts and json.dumps(texts),
    )


def _unpacked(table: pd.DataFrame) -> pd.DataFrame:
    vectors = [
        {name: np.frombuffer(base64.b64decode(text), _VECTOR_TYPE) for name, text in row.items()}
        for row in map(json.loads, table.pop("vectors"))
    ]
    texts = [json.loads(cell) for cell in table.pop("texts").astype(object).fillna("{}")]
    table = table.assign(**pd.DataFrame(vectors, table.index, dtype=object))
    return table.join(pd.DataFrame(texts, table.index).dropna(axis="columns", how="all"))
