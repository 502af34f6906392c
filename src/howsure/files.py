"""Users' paths, and writing a file so that a crash or a full disk leaves the old one whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howsure.errors import HowsureError


def user_path(path: str | Path) -> Path:
    """With ~ filled in. Like a shell, and unlike pathlib, it leaves ~stranger as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise HowsureError(f"Can't write {path}: {error.strerror or error}.") from error
