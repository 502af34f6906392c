"""What every command prints: a result on standard output, the rest on standard error."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' and models' text must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def show(text: str) -> None:
    print(printable(text))


def show_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


@contextmanager
def resumable(work: str, directory: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn(f"Stopped. The {work} so far are in {directory}; the same command resumes.")
        raise


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)
