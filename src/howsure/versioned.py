"""Stored files carry a format version. A newer or a damaged one is named as such, and kept."""

import json
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ValidationError

from howsure.errors import HowsureError
from howsure.files import replacing

T = TypeVar("T", bound=BaseModel)

MAX_STORED_BYTES = 10 * 10**9
_LONGEST_FAULT = 120


class NewerFormat(HowsureError):
    pass


@contextmanager
def reading_stored(path: Path, cure: str) -> Iterator[None]:
    """Whatever goes wrong in the block is damage to `path`, unless it is absent or off limits.

    `cure` says how to make the file again, in words that follow "Restore it, or".
    """
    try:
        yield
    except (NewerFormat, FileNotFoundError, NotADirectoryError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for bytes that it can't read.
        raise HowsureError(
            f"{path} is damaged, or is not howsure's ({_first_fault(error)}). It was left as it "
            f"is. Restore it, or {cure}."
        ) from error


def check_version(path: Path, version: Any, newest: int) -> None:
    if operator.index(version) < 1:
        raise ValueError(f"there is no format {version}")
    if version > newest:
        raise NewerFormat(
            f"{path} has format {version}, and this release reads up to {newest}. Upgrade howsure."
        )


def read_versioned(kind: type[T], path: Path, newest: int, cure: str) -> T:
    with reading_stored(path, cure):
        if path.stat().st_size > MAX_STORED_BYTES:
            raise ValueError(f"it is over the limit of {MAX_STORED_BYTES / 1e9:g} GB")
        content = json.loads(path.read_bytes())
        check_version(path, content["format_version"], newest)
        return kind.model_validate(content)


class Versioned(BaseModel):
    CURE: ClassVar[str]
    """How to make a damaged one again, in words that follow "Restore it, or"."""

    format_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_versioned(cls, path, cls.model_fields["format_version"].default, cls.CURE)

    @classmethod
    def replaceable(cls, path: Path) -> Self | None:
        """The file that is about to be replaced, if any. A damaged or newer one may not be."""
        return cls.read(path) if path.exists() else None

    def write(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.model_dump(mode="json")), encoding="utf-8")


def _first_fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        fault = ": ".join([*map(str, first["loc"]), first["msg"]])
    elif isinstance(error, KeyError):
        fault = f"it lacks {error}"
    else:
        fault = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(fault[:_LONGEST_FAULT].split()).rstrip(".")
