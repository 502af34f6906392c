"""Scores of predicted classes against true ones. Classes are numbered from 0."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from howsure.metrics.intervals import Estimate, estimate_from_terms


def confusion(true: ArrayLike, predicted: ArrayLike, classes: int) -> np.ndarray:
    """A row for each true class, and a column for each predicted one."""
    cells = np.asarray(true) * classes + np.asarray(predicted)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def macro_f1(
    true: ArrayLike,
    predicted: ArrayLike,
    classes: int,
    groups: ArrayLike | None = None,
    *,
    less_that_of: ArrayLike | None = None,
) -> Estimate:
    """The mean F1 of the classes that occur or are predicted, or its paired lead over a rival's."""
    sides = [predicted] if less_that_of is None else [predicted, less_that_of]
    terms = np.concatenate([_f1_terms(true, side, classes) for side in sides])

    def combine(sums: np.ndarray) -> np.ndarray:
        ours, *rivals = map(_mean_f1, np.split(sums, len(sides)))
        return ours - sum(rivals)

    return estimate_from_terms(terms, combine, groups)


def agreement(ratings: Sequence[Sequence[float]]) -> Estimate:
    """Krippendorff's alpha for unordered classes, from each item's ratings by different raters."""
    units = [unit for unit in ratings if len(unit) > 1]
    kinds = sorted({rating for unit in units for rating in unit})
    if len(kinds) < 2:
        return Estimate(np.nan, np.nan, np.nan)
    counts = np.array([[unit.count(kind) for unit in units] for kind in kinds], dtype=float)
    sizes = counts.sum(axis=0)
    disagreeing = (sizes**2 - (counts**2).sum(axis=0)) / (sizes - 1)

    def alpha(sums: np.ndarray) -> np.ndarray:
        total = sums[1:].sum(axis=0)
        return 1 - (total - 1) * sums[0] / (total**2 - (sums[1:] ** 2).sum(axis=0))

    return estimate_from_terms(np.vstack([disagreeing, counts]), alpha, None)


def _f1_terms(true: ArrayLike, predicted: ArrayLike, classes: int) -> np.ndarray:
    """Each class's F1 is the sum of a row of the first half over that of the second."""
    is_true, is_predicted = (np.eye(classes)[:, np.asarray(side)] for side in (true, predicted))
    return np.concatenate([2 * is_true * is_predicted, is_true + is_predicted])


def _mean_f1(sums: np.ndarray) -> np.ndarray:
    hits, cases = np.split(sums, 2)
    return (hits / np.maximum(cases, 1)).sum(axis=0) / (cases > 0).sum(axis=0)
