"""A paper's tables as measured here, with the paper's own figures beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from howsure.metrics import Estimate
from howsure.report.formats import UNDEFINED, Style, interval, percent


@dataclass(frozen=True)
class Figure:
    """A cell with a number. Shares are fractions, the paper's too, and `style` prints both."""

    measured: Estimate | float | None = None
    paper: float | None = None
    style: Style = percent
    remark: str = ""

    @property
    def estimate(self) -> Estimate:
        if isinstance(self.measured, Estimate):
            return self.measured
        return Estimate(math.nan if self.measured is None else self.measured, math.nan, math.nan)

    def lines(self) -> list[str]:
        """The value, then whichever of the interval, the paper's figure and the remark it has."""
        value, low, high = self.estimate
        details = [
            f"({interval(self.estimate, self.style)})" if math.isfinite(high - low) else "",
            "" if self.paper is None else f"[paper: {self.style(self.paper)}]",
            self.remark,
        ]
        return [UNDEFINED if math.isnan(value) else self.style(value), *filter(None, details)]


Cell = Figure | str


class Row(NamedTuple):
    label: str
    cells: Sequence[Cell]

    def lines(self) -> list[list[str]]:
        """The lines of the label and of each cell."""
        cells = (self.label, *self.cells)
        return [cell.lines() if isinstance(cell, Figure) else [cell] for cell in cells]


@dataclass(frozen=True)
class Table:
    """`name` is its key in CSV and JSON. `columns` heads the labels first, then the cells."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""

    def __post_init__(self) -> None:
        if any(len(row.cells) != len(self.columns) - 1 for row in self.rows):
            raise ValueError(f"Each row of {self.name} needs a cell for each of {self.columns[1:]}")

    def holds_prose(self, column: int) -> bool:
        """Text reads best from the left, and numbers from the right."""
        return not column or all(isinstance(row.cells[column - 1], str) for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {
                "label": row.label,
                "cells": dict(zip(self.columns[1:], map(fields, row.cells), strict=True)),
            }
            for row in self.rows
        ]
        return {"title": self.title, "note": self.note, "rows": rows}


class Bars(NamedTuple):
    """How many rows have each whole number, from 0 up. Only the page draws it."""

    title: str
    x_title: str
    counts: Sequence[int]


def fields(cell: Cell) -> dict[str, Any]:
    """The same five keys for any cell, with None for what it lacks."""
    figure = cell if isinstance(cell, Figure) else Figure(remark=cell)
    numbers = {**figure.estimate._asdict(), "paper": figure.paper}
    return {
        name: float(number) if number is not None and math.isfinite(number) else None
        for name, number in numbers.items()
    } | {"text": figure.remark or None}
