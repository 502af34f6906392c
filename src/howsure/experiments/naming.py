"""The names of a reproduction's models, methods and benchmarks: in its tables, and as folders."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from howsure.data.benchmarks import named_benchmark
from howsure.data.cells import quoted
from howsure.data.columns import column_key
from howsure.errors import HowsureError


class Located(NamedTuple):
    title: str
    folder: str
    source: str
    """For `read_questions`, with the folder of local copies filled in."""
    parts: Collection[str] = ()
    """Those of a whole copy of the benchmark."""


def located(source: str, data: str | Path | None) -> Located:
    named = named_benchmark(source)
    if named is None:
        return Located(Path(source).stem, folder_name(Path(source).stem), source)
    benchmark, split = named.benchmark, "" if named.split == "test" else f" {named.split}"
    source = source if named.copy or data is None else f"{source}={data}"
    folder = folder_name(benchmark.name + split)
    return Located(benchmark.title + split, folder, source, benchmark.parts)


def choose_methods(names: str | Iterable[str] | None, known: Collection[str]) -> list[str]:
    """In the order of the table. None stands for all."""
    if names is None:
        return list(known)
    given = names.split(",") if isinstance(names, str) else names
    wanted = {key: name.strip().lower() for name in given if (key := column_key(name))}
    strays = [wanted[key] for key in sorted(wanted.keys() - map(column_key, known))]
    if strays or not wanted:
        problem = f"There is no method {quoted(strays[0])}" if strays else "No method was named"
        raise HowsureError(f"{problem}. Choose among {', '.join(known)}.")
    return [name for name in known if column_key(name) in wanted]


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "--", name).strip(".-") or "unnamed"


def check_distinct(names: Iterable[str], what: str) -> None:
    name, times = Counter(name.casefold() for name in names).most_common(1)[0]
    if times > 1:
        raise HowsureError(f"More than one {what} goes by {quoted(name)}. Name each once.")
