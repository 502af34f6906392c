"""The right half of Table 2: categories, ranked by their effect on being right."""

from collections.abc import Iterator
from statistics import mean

import pandas as pd

from howsure.calibration import category_effects
from howsure.experiments.reflective import paper
from howsure.experiments.reflective.samples import CATEGORY, REFLECTED, STATED, Sample
from howsure.experiments.reflective.skill import Pool
from howsure.experiments.tables import Cell, Figure, Row, Table
from howsure.metrics import Estimate
from howsure.report.formats import signed

_PUBLISHED = paper.HARDEST | paper.EASIEST
_SIDES = dict.fromkeys(paper.HARDEST, "hardest") | dict.fromkeys(paper.EASIEST, "easiest")


def effect_tables(pool: Pool) -> Iterator[Table]:
    for benchmark in pool.benchmarks:
        samples = [
            each.sample
            for each in pool.where(benchmark=benchmark).members
            if each.sample.features[CATEGORY][each.sample.trains].nunique() > 1
        ]
        if samples:
            yield _table(benchmark, samples)


def _table(benchmark: str, samples: list[Sample]) -> Table:
    effects = [_effects(sample, sample.features[CATEGORY]) for sample in samples]
    categories = sorted(
        {category for some in effects for category in some},
        key=lambda name: (mean(some[name].value for some in effects if name in some), name),
    )
    cells: dict[str, list[Cell]] = {
        name: [_ranked(some, name) for some in effects] for name in categories
    }
    columns = ["Category", *(sample.model for sample in samples)]
    note = (
        "The change in the log odds of being right, at equal confidences, against the average "
        "category. It is fitted on the training rows. Rank 1 is the hardest."
    )
    if benchmark == paper.EFFECTS_BENCHMARK:
        columns.append(f"Paper: {paper.CASE_STUDY}")
        for name, row in cells.items():
            row.append(f"{_PUBLISHED[name]}, {_SIDES[name]} four" if name in _SIDES else "")
        gap = mean(paper.HARDEST.values()) - mean(paper.EASIEST.values())
        cells["The paper's hardest minus its easiest"] = [*map(_gap, samples), signed(gap)]
        note += " The paper names no reference, so compare only its order and the last row."
    rows = [Row(*pair) for pair in cells.items()]
    return Table(f"effects {benchmark}", f"Table 2: categories of {benchmark}", columns, rows, note)


def _effects(sample: Sample, categories: pd.Series) -> dict[str, Estimate]:
    """Hardest first. Empty if the rows that have a category can't be told apart."""
    rows = sample.trains & categories.notna().to_numpy()
    if categories[rows].nunique() < 2 or len(set(sample.correct[rows])) < 2:
        return {}
    features = sample.features[[STATED, REFLECTED]].assign(**{CATEGORY: categories})
    table = category_effects(features[rows], sample.correct[rows], CATEGORY, sample.questions[rows])
    return {row.category: Estimate(row.log_odds, row.low, row.high) for row in table.itertuples()}


def _ranked(effects: dict[str, Estimate], category: str) -> Figure:
    if category not in effects:
        return Figure()
    rank = list(effects).index(category) + 1
    return Figure(effects[category], style=signed, remark=f"rank {rank}")


def _gap(sample: Sample) -> Figure:
    """Of two categories, each lies half of their gap from the average."""
    half = _effects(sample, sample.features[CATEGORY].map(_SIDES)).get("hardest")
    return Figure(half and Estimate(*(2 * end for end in half)), style=signed)
