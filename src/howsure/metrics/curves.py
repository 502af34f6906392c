"""What lies behind the scores: reliability, the parts of the Brier score, risk against coverage."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from howsure.metrics.scores import checked, equal_mass_bins, wilson


class BrierDecomposition(NamedTuple):
    """brier = reliability - resolution + uncertainty. Low reliability is good."""

    brier: float
    reliability: float
    resolution: float
    uncertainty: float


def reliability_bins(correct: ArrayLike, probability: ArrayLike) -> pd.DataFrame:
    """The bins of the ECE, lowest first.

    Columns: `rows`, mean `probability`, `accuracy`, and its 95% Wilson interval `low` to `high`.
    """
    correct, probability = checked(correct, probability)
    frame = pd.DataFrame({"probability": probability, "accuracy": correct})
    grouped = frame.groupby(equal_mass_bins(probability))
    bins = grouped.mean().assign(rows=grouped.size()).reset_index(drop=True)
    low, high = wilson(bins["accuracy"], bins["rows"])
    return bins.assign(low=low, high=high)


def brier_decomposition(correct: ArrayLike, probability: ArrayLike) -> BrierDecomposition:
    """Murphy's three parts of the Brier score, on the bins of the ECE.

    Resolution includes what the probabilities resolve inside a bin, so the parts add up exactly.
    """
    correct, probability = checked(correct, probability)
    bins = reliability_bins(correct, probability)
    brier, uncertainty = float(np.mean((probability - correct) ** 2)), float(correct.var())
    gaps = bins["probability"] - bins["accuracy"]
    reliability = float(np.average(gaps**2, weights=bins["rows"]))
    return BrierDecomposition(brier, reliability, reliability + uncertainty - brier, uncertainty)


def risk_coverage(correct: ArrayLike, probability: ArrayLike) -> pd.DataFrame:
    """A row for each distinct probability, highest first.

    Columns: `threshold`; `coverage`, the share of answers at or above it; `risk`, the share of
    those that are wrong.
    """
    correct, probability = checked(correct, probability)
    thresholds, level, counts = np.unique(-probability, return_inverse=True, return_counts=True)
    accepted, wrong = np.cumsum(counts), np.cumsum(np.bincount(level, 1 - correct))
    return pd.DataFrame(
        {"threshold": -thresholds, "coverage": accepted / len(correct), "risk": wrong / accepted}
    )
