"""What reading any of the user's files has in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howsure.data.limits import check_bytes
from howsure.errors import HowsureError
from howsure.files import user_path


@contextmanager
def unless_damaged(message: str) -> Iterator[None]:
    """Each library has errors of its own for bytes that it can't read, and Rust's have panics."""
    try:
        yield
    except (HowsureError, MemoryError, PermissionError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise HowsureError(message) from error


@contextmanager
def reading(source: str | Path) -> Iterator[Path]:
    """Yield the path of a file of allowed size, and name that file in whatever goes wrong."""
    path = user_path(source)
    try:
        if path.is_dir():
            raise HowsureError("It is a folder. Name a file in it.")
        if not (size := path.stat().st_size):
            raise HowsureError("It is empty. Export or save it again.")
        check_bytes(size)
        yield path
    except OSError as error:
        cause = error.strerror or error
        raise HowsureError(f"Can't read {source}: {cause}. Check the path.") from error
    except RecursionError as error:
        raise HowsureError(f"Can't read {source}. It is nested too deeply. Flatten it.") from error
    except ValueError as error:
        raise HowsureError(f"Can't read {source}. {error}") from error
