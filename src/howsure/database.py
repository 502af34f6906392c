"""SQLite files of ours. A foreign, newer or damaged one is named as such, and left as it is."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from howsure.errors import HowsureError
from howsure.versioned import check_version, reading_stored


class Database:
    APPLICATION: ClassVar[bytes]
    """Four letters that mark the kind of file."""
    FORMAT_VERSION: ClassVar[int] = 1
    TABLES: ClassVar[dict[str, str]]
    """Each table's name, with its columns."""
    INDEXES: ClassVar[tuple[str, ...]] = ()
    IS_SHARED: ClassVar[bool]
    """Otherwise it is locked from opening to closing. The lock dies with the process."""
    CURE: ClassVar[str]
    """What to do about a damaged one, in words that follow "Restore it, or"."""
    IF_BUSY: ClassVar[str]
    """Words that follow the file's name."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, nothing is kept."""
        self.path = path = path or Path(":memory:")
        with self._explaining():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                path,
                timeout=10 if self.IS_SHARED else 0.5,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def _prepare(self) -> None:
        if not self.IS_SHARED:
            self._execute("PRAGMA locking_mode = EXCLUSIVE")
        self._execute("BEGIN" if self.IS_SHARED else "BEGIN EXCLUSIVE")
        [(application, version, tables)] = self._execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        self._execute("ROLLBACK")
        if tables:
            self._check(application, version)
        self._execute("PRAGMA journal_mode = WAL")
        # A commit then outlives the process without waiting for the disk.
        self._execute("PRAGMA synchronous = NORMAL")
        if not tables:
            self._create()

    def _check(self, application: int, version: int) -> None:
        """Before anything is written. SQLite itself sees damage only in the pages that it needs."""
        with reading_stored(self.path, self.CURE):
            if application != int.from_bytes(self.APPLICATION):
                raise ValueError("it was not made by howsure")
            check_version(self.path, version, self.FORMAT_VERSION)
            self._database.execute(f"SELECT 1 FROM {', '.join(self.TABLES)} LIMIT 0")
            [(finding,)] = self._database.execute("PRAGMA quick_check(1)")
            if finding != "ok":
                raise ValueError(finding.splitlines()[-1])

    def _create(self) -> None:
        with self._transaction():
            for name, columns in self.TABLES.items():
                self._execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
            for index in self.INDEXES:
                self._execute(f"CREATE INDEX IF NOT EXISTS {index}")
            self._execute(f"PRAGMA application_id = {int.from_bytes(self.APPLICATION)}")
            self._execute(f"PRAGMA user_version = {self.FORMAT_VERSION}")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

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
            is_damaged = code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            if is_unreadable or is_damaged or self.path.is_dir():
                with reading_stored(self.path, self.CURE):
                    raise
            if code.startswith("SQLITE_BUSY"):
                raise HowsureError(f"{self.path} {self.IF_BUSY}.") from error
            raise HowsureError(
                f"{self.path} can't be written ({error}). Check the folder and its free space. "
                "It has lost nothing, so the same command then resumes."
            ) from error
