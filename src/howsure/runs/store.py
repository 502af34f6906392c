"""run.sqlite: every reply that was paid for, under the request that produced it."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from itertools import starmap
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from howsure.database import Database
from howsure.files import replacing
from howsure.models.protocol import Reply, Token, Usage
from howsure.versioned import reading_stored

JUDGE = "judge"
_CALLS = """
    model TEXT NOT NULL,  -- the part that it plays, with its address if that can vary in a run
    request TEXT NOT NULL,
    calls INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    seconds REAL NOT NULL,  -- its share of the time taken
    reply TEXT,  -- NULL while every try has failed
    states BLOB,
    PRIMARY KEY (model, request)
"""


class Record(NamedTuple):
    reply: Reply | None
    usage: Usage  # over all tries
    seconds: float


class Store(Database):
    APPLICATION = b"hsur"
    TABLES: ClassVar = {
        "facts": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
        "calls": _CALLS,
        "verdicts": "request TEXT PRIMARY KEY, correct INTEGER",  # NULL: leave it unlabelled
    }
    IS_SHARED = False
    CURE = "pay for its replies again: choose another --out, or where there is none, move it away"
    IF_BUSY = "is in use by another run. Wait for it, or choose another --out"

    def fact(self, name: str, read: Callable[[Any], Any] = lambda value: value) -> Any:
        """A fact that `read` can make nothing of is damage."""
        rows = self._execute("SELECT value FROM facts WHERE name = ?", name)
        with reading_stored(self.path, self.CURE):
            return read(json.loads(rows[0][0])) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def find(self, model: str, request: str) -> Record | None:
        rows = self._execute(
            "SELECT calls, retries, prompt_tokens, completion_tokens, seconds, reply, states "
            "FROM calls WHERE model = ? AND request = ?",
            model,
            request,
        )
        if not rows:
            return None
        *counts, seconds, reply, states = rows[0]
        with reading_stored(self.path, self.CURE):
            return Record(reply and _decode(reply, states), Usage(*counts), seconds)

    def record(self, model: str, request: str, record: Record) -> None:
        """Commit one call, adding its cost to that of earlier tries."""
        reply, usage, seconds = record
        self._execute(
            """
            INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                calls = calls + excluded.calls,
                retries = retries + excluded.retries,
                prompt_tokens = prompt_tokens + excluded.prompt_tokens,
                completion_tokens = completion_tokens + excluded.completion_tokens,
                seconds = seconds + excluded.seconds,
                reply = coalesce(excluded.reply, reply),
                states = excluded.states
            """,
            *(model, request, *astuple(usage), seconds, reply and _encode(reply)),
            reply and reply.states,
        )
        self.spent.add(usage)

    def copy_to(self, path: Path) -> None:
        with replacing(path) as scratch:
            self._execute("VACUUM INTO ?", str(scratch))

    def has_replies(self) -> bool:
        """From a model of the run's own. A judge's replies tie the run to no set-up."""
        query = "SELECT 1 FROM calls WHERE reply IS NOT NULL AND model NOT LIKE ? LIMIT 1"
        return bool(self._execute(query, f"{JUDGE} %"))

    def has_failures(self) -> bool:
        return bool(self._execute("SELECT 1 FROM calls WHERE reply IS NULL LIMIT 1"))

    def verdicts(self) -> dict[str, int | None]:
        return dict(self._execute("SELECT request, correct FROM verdicts"))

    def add_verdicts(self, verdicts: Mapping[str, int | None]) -> None:
        self._execute(
            "REPLACE INTO verdicts SELECT key, value FROM json_each(?)", json.dumps(verdicts)
        )

    def _prepare(self) -> None:
        super()._prepare()
        [totals] = self._execute(
            "SELECT total(calls), total(retries), total(prompt_tokens), total(completion_tokens) "
            "FROM calls"
        )
        self.spent = Usage(*map(int, totals))
        """By every model, since the store was made."""


def _encode(reply: Reply) -> str:
    fields = {name: value for name, value in vars(reply).items() if name not in ("usage", "states")}
    return json.dumps(fields, separators=(",", ":"))


def _decode(text: str, states: bytes | None) -> Reply:
    fields = json.loads(text)
    fields["tokens"] = tuple(starmap(Token, fields["tokens"]))
    return Reply(**fields, states=states)


@contextmanager
def scratch_store(result: Path | None) -> Iterator[Store]:
    """A store beside a file in the making. It stays until the work ends with no failed call."""
    if result is None:
        with Store(None) as store:
            yield store
        return
    with Store(result.with_suffix(".partial")) as store:
        yield store
        complete = not store.has_failures()
    if complete:
        store.path.unlink()
