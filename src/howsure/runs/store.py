"""run.sqlite: every reply that was paid for, under the request that produced it."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

from howsure.errors import HowsureError
from howsure.files import replacing
from howsure.models.protocol import Reply, Token, Usage
from howsure.versioned import reading_stored

FORMAT_VERSION = 1
JUDGE = "judge"
_CURE = "pay for its replies again: choose another --out, or where there is none, move it away"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_APPLICATION_ID = int.from_bytes(b"hsur")
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE calls (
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
);
CREATE TABLE verdicts (request TEXT PRIMARY KEY, correct INTEGER);  -- NULL: leave it unlabelled
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Record(NamedTuple):
    reply: Reply | None
    usage: Usage  # over all tries
    seconds: float


class Store:
    """Holds SQLite's exclusive lock from opening to closing. It dies with the process."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, nothing is kept."""
        self.path = path = path or Path(":memory:")
        with self._explaining():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                path, timeout=0.5, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
                self.spent = self._total()
                """By every model, since the store was made."""
            except BaseException:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def fact(self, name: str, read: Callable[[Any], Any] = lambda value: value) -> Any:
        """A fact that `read` can make nothing of is damage."""
        rows = self._execute("SELECT value FROM facts WHERE name = ?", name)
        with reading_stored(self.path, _CURE):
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
        with reading_stored(self.path, _CURE):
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

    def _total(self) -> Usage:
        [totals] = self._execute(
            "SELECT total(calls), total(retries), total(prompt_tokens), total(completion_tokens) "
            "FROM calls"
        )
        return Usage(*map(int, totals))

    def _prepare(self) -> None:
        self._execute("PRAGMA locking_mode = EXCLUSIVE")
        self._execute("BEGIN EXCLUSIVE")
        [(application, version, tables)] = self._execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        self._execute("ROLLBACK")
        if tables and application != _APPLICATION_ID:
            raise HowsureError(f"{self.path} was not made by howsure. Choose another --out.")
        if version > FORMAT_VERSION:
            raise HowsureError(f"{self.path} was made by a newer howsure. Upgrade to use it.")
        if tables:
            self._check_whole()
        self._execute("PRAGMA journal_mode = WAL")
        # A commit then outlives the process without waiting for the disk.
        self._execute("PRAGMA synchronous = NORMAL")
        if not tables:
            self._database.executescript(_SCHEMA)

    def _check_whole(self) -> None:
        """Before anything is written. SQLite itself sees damage only in the pages that it needs."""
        with reading_stored(self.path, _CURE):
            self._database.execute("SELECT 1 FROM facts, calls, verdicts LIMIT 0")
            [(finding,)] = self._database.execute("PRAGMA quick_check(1)")
            if finding != "ok":
                raise ValueError(finding.splitlines()[-1])

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with self._explaining():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "")
            # Text that isn't UTF-8 has no code, and a column that isn't there the general one.
            is_unreadable = code in ("", "SQLITE_ERROR") and not isinstance(error, OSError)
            if is_unreadable or code.startswith(_DAMAGE) or self.path.is_dir():
                with reading_stored(self.path, _CURE):
                    raise
            if code.startswith("SQLITE_BUSY"):
                message = "is in use by another run. Wait for it, or choose another --out"
            else:
                message = (
                    f"can't be written ({error}). Check the folder and its free space; "
                    "the same command then resumes"
                )
            raise HowsureError(f"{self.path} {message}.") from error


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
