"""A reproduction's tables, written as Markdown, CSV and a page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from howsure.analysis.directory import CALIBRATOR, LABELS, REPORT
from howsure.data.tables import write_table
from howsure.errors import HowsureError
from howsure.experiments.tables import Bars, Table, fields
from howsure.files import replacing
from howsure.report.page import write_page

MARKDOWN, CSV = "tables.md", "tables.csv"
LEGEND = "Round brackets hold 95% intervals, and square brackets the paper's figures."

# Whatever could start markup, a link, HTML, mathematics or another cell.
_MARKUP = re.compile(r"[\\`*<>|~$&]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|^[#+=-](?!\d)")


@dataclass(frozen=True)
class Reproduction:
    """`notes` say what ran: the models, the sizes, and any departure from the paper."""

    title: str
    notes: Sequence[str]
    tables: Sequence[Table]
    out: Path
    charts: Sequence[Bars] = ()

    @property
    def report_path(self) -> Path:
        return self.out / REPORT

    def write(self) -> None:
        check_directory(self.out)
        cells = [
            {"table": table.name, "row": row.label, "column": column, **fields(cell)}
            for table in self.tables
            for row in table.rows
            for column, cell in zip(table.columns[1:], row.cells, strict=True)
        ]
        write_table(pd.DataFrame(cells, columns=None if cells else ["table"]), self.out / CSV)
        with replacing(self.out / MARKDOWN) as scratch:
            scratch.write_text("\n\n".join(self._blocks()) + "\n", "utf-8", errors="replace")
        write_page("reproduction.html", self.report_path, reproduction=self, legend=LEGEND)

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "notes": list(self.notes),
            "tables": {table.name: table.to_dict() for table in self.tables},
            "report": str(self.report_path),
        }

    def _blocks(self) -> Iterator[str]:
        yield f"# {_as_text(self.title)}"
        yield from map(_as_text, [*self.notes, LEGEND])
        for table in self.tables:
            yield f"## {_as_text(table.title)}"
            rule = ["---" if table.holds_prose(i) else "---:" for i in range(len(table.columns))]
            rows = [map(" ".join, row.lines()) for row in table.rows]
            yield "\n".join([_line(table.columns), f"| {' | '.join(rule)} |", *map(_line, rows)])
            if table.note:
                yield _as_text(table.note)


def check_directory(out: Path) -> None:
    """Find what would stop `write`, before any call has been paid for."""
    if out.exists() and not out.is_dir():
        raise HowsureError(f"{out} is a file. Name a folder with --out.")
    if (out / CALIBRATOR).exists() or (out / LABELS).exists():
        raise HowsureError(
            f"{out} holds a run, a fit or labels, whose report would be overwritten. "
            "Choose another --out."
        )


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_as_text, cells))} |"


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
