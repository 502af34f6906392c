"""NAME[:SPLIT][=PATH], and the questions that it stands for."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from howsure.data.benchmarks.bbh import BBH
from howsure.data.benchmarks.benchmark import Benchmark
from howsure.data.benchmarks.fortunedial import FORTUNEDIAL
from howsure.data.benchmarks.plain import GSM8K, MMLU_PRO, NQ_OPEN, TRIVIAQA
from howsure.data.benchmarks.sources import from_hub, in_copy
from howsure.data.cells import quoted
from howsure.data.columns import column_key
from howsure.data.questions import Question, read_questions
from howsure.data.tables import read_table
from howsure.errors import HowsureError
from howsure.files import user_path

BENCHMARKS = (BBH, MMLU_PRO, FORTUNEDIAL, TRIVIAQA, NQ_OPEN, GSM8K)
_BY_KEY = {"nq": NQ_OPEN} | {
    column_key(name): benchmark
    for benchmark in BENCHMARKS
    for name in (benchmark.name, benchmark.title)
}
_NAMING = re.compile(r"(?P<name>[\w -]+)(?::(?P<split>\w*))?(?:=(?P<copy>.*))?", re.DOTALL)


@dataclass(frozen=True)
class NamedBenchmark:
    benchmark: Benchmark
    split: str = "test"
    copy: Path | None = None

    def questions(self) -> list[Question]:
        kept: dict[str, Question] = {}
        numbered: Counter[str] = Counter()
        for row in self._rows():
            series = row.category if self.benchmark.parts and row.category else self.split
            numbered[series] += 1
            if "id" not in self.benchmark.columns:
                row = replace(row, id=f"{series}-{numbered[series]}")
            if question := self.benchmark.adapt(row):
                kept.setdefault(question.text if self.benchmark.overlaps else question.id, question)
        if not kept:
            raise HowsureError(f"No row of {self.copy} is a whole question. Fetch it again.")
        return list(kept.values())

    def _rows(self) -> Iterator[Question]:
        benchmark, copy, columns = self.benchmark, self.copy, self.benchmark.columns
        tables = in_copy(benchmark, self.split, copy) if copy else from_hub(benchmark, self.split)
        for part, table in tables:
            frame = read_table(table, expect=[*columns.values(), "question", "answer"])
            try:
                rows = read_questions(frame, columns=columns)
            except HowsureError as error:
                origin = table if isinstance(table, Path) else benchmark.hub
                # The usual cure, --column, isn't one here.
                cause = str(error).partition(" Name the right one")[0]
                raise HowsureError(
                    f"{origin} isn't laid out as {benchmark.title} is. {cause}"
                ) from error
            yield from (replace(row, category=part or row.category) for row in rows)


def named_benchmark(source: object) -> NamedBenchmark | None:
    """None if `source` names no benchmark, or if there is a file of that name."""
    naming = _naming(source)
    if not naming or not (benchmark := _BY_KEY.get(column_key(naming["name"]))):
        return None
    split = (naming["split"] or "test").lower()
    if split not in benchmark.files:
        raise HowsureError(
            f"{benchmark.title} has no split {quoted(split)}. "
            f"Write {' or '.join(f'{benchmark.name}:{each}' for each in benchmark.files)}."
        )
    if naming["copy"] == "":
        raise HowsureError(f"Put the path of your copy of {benchmark.title} after the = sign.")
    copy = user_path(naming["copy"]) if naming["copy"] else None
    return NamedBenchmark(benchmark, split, copy)


def check_is_no_misspelling(source: object) -> None:
    """A bare word that is nothing on the disk was probably meant for a benchmark."""
    if _naming(source) and not os.path.lexists(str(source)):
        raise HowsureError(
            f"Can't read {source}: there is no such file or benchmark. Check the path, or name "
            f"one of {', '.join(benchmark.name for benchmark in BENCHMARKS)}."
        )


def _naming(source: object) -> re.Match[str] | None:
    # A folder doesn't count, as it may well be the --out of the same run.
    if isinstance(source, str | Path) and not os.path.isfile(source):  # noqa: PTH113
        return _NAMING.fullmatch(str(source))
    return None
