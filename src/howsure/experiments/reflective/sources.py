"""Where the answers come from: runs of models on benchmarks, or tables recorded earlier."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from howsure.data.benchmarks import named_benchmark
from howsure.data.cells import quoted
from howsure.data.questions import Question, read_questions
from howsure.experiments.naming import Located, check_distinct, folder_name, located
from howsure.experiments.reflective import paper
from howsure.experiments.reflective.samples import REFLECTED, Sample, from_recording, from_run
from howsure.files import user_path
from howsure.report.formats import count, shorten
from howsure.runs import job
from howsure.runs.budget import Plan

RUNS = "runs"

logger = logging.getLogger(__name__)


class Runs:
    """Each model on each benchmark is an ordinary run, in DIR/runs/MODEL/BENCHMARK."""

    def __init__(
        self,
        models: Sequence[str],
        benchmarks: Sequence[str],
        data: str | Path | None,
        out: Path,
        options: dict[str, Any],
    ) -> None:
        self.notes = [
            f"Each model answered in the {paper.STYLE} style at temperature {paper.TEMPERATURE}. "
            f"Its replies are in the folder {RUNS}."
        ]
        if not benchmarks and data is None:
            benchmarks = [name for name in paper.BENCHMARKS if name != "fortunedial"]
            self.notes.append("FortUneDial is left out, as it needs a local copy (--data).")
        check_distinct(map(folder_name, models), "model")
        places = [located(str(source), data) for source in benchmarks or paper.BENCHMARKS]
        check_distinct((place.folder for place in places), "benchmark")
        read = [(place, read_questions(place.source)) for place in places]
        self.notes += filter(None, (_missing_parts(*each) for each in read))
        self._options = {"style": paper.STYLE, "temperature": paper.TEMPERATURE, **options}
        self._pairs = [
            (model, place.title, rows, out / RUNS / folder_name(model) / place.folder)
            for model in models
            for place, rows in read
        ]

    def plan(self) -> Plan:
        return Plan.total(
            job.plan(rows, model=model, out=out, **self._options)
            for model, _, rows, out in self._pairs
        )

    def samples(self) -> Iterator[Sample]:
        for model, title, rows, out in self._pairs:
            if self._options.get("progress", True):
                logger.warning(f"{model} on {title}")
            result = job.run(rows, model=model, out=out, **self._options)
            remarks = list(result.stored.origin.notes) if result.stored.origin else []
            if errors := result.errors:
                causes = shorten("; ".join(errors), 200)
                remarks.append(f"{count(sum(errors.values()), 'question')} left out ({causes}).")
            self.notes += [f"{model}, {title}: {remark}" for remark in remarks]
            yield from_run(model, title, result, self._options["seed"])


class Recordings:
    """A table's name is its model, and its folder's name is its benchmark."""

    def __init__(self, paths: Sequence[str | Path], **reading: Any) -> None:
        files = [user_path(path).absolute() for path in paths]
        check_distinct((f"{_title(file.parent.name)}/{file.stem}" for file in files), "table")
        self._samples = [from_recording(f, _title(f.parent.name), **reading) for f in files]
        stated, reflected = quoted(reading["stated"]), quoted(reading["reflected"])
        self.notes = [
            f"The signals were recorded earlier. The stated confidence is the column {stated}. "
            + (
                f"The reflected one is {reflected}."
                if reading["reflected"] == REFLECTED
                else f"The column {reflected} stands in for reflection."
            )
        ]
        if others := ", ".join(map(quoted, reading["others"])):
            self.notes.append(f"With all signals, auto also reads {others}.")

    def plan(self) -> Plan:
        return Plan.of([], questions=0)

    def samples(self) -> Iterator[Sample]:
        return iter(self._samples)


def _missing_parts(place: Located, rows: Sequence[Question]) -> str | None:
    parts = sorted({row.category or "" for row in rows})
    if len(parts) >= len(place.parts):
        return None
    return (
        f"{place.title} has only {len(parts)} of its {len(place.parts)} parts here: "
        f"{', '.join(parts)}."
    )


def _title(folder: str) -> str:
    named = named_benchmark(folder) if folder.replace("-", "_").isidentifier() else None
    return named.benchmark.title if named else folder
