"""The names of a reproduction's models and benchmarks: in its tables, and as folders."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from howsure.data.benchmarks import named_benchmark
from howsure.data.cells import quoted
from howsure.errors import HowsureError


def located(source: str, data: str | Path | None) -> tuple[str, str]:
    """A title, and the source with the folder of local copies filled in."""
    named = named_benchmark(source)
    if named is None:
        return Path(source).stem, source
    title = named.benchmark.title + ("" if named.split == "test" else f" {named.split}")
    return title, source if named.copy or data is None else f"{source}={data}"


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "--", name).strip(".-") or "unnamed"


def check_distinct(names: Iterable[str], what: str) -> None:
    name, times = Counter(name.casefold() for name in names).most_common(1)[0]
    if times > 1:
        raise HowsureError(f"More than one {what} goes by {quoted(name)}. Name each once.")
