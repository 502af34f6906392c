"""Calibration over time: consecutive rows in parts of about equal size."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howsure import metrics

MOST_PERIODS = 8
FEWEST_ROWS = 50


@dataclass(frozen=True)
class Period:
    """`probability` is the mean. The figures that need verdicts are None without them."""

    start: Any
    end: Any
    rows: int
    probability: float
    accepted: float
    accuracy: metrics.Estimate | None = None
    ece: metrics.Estimate | None = None
    error_among_accepted: metrics.Estimate | None = None


def periods(rows: pd.DataFrame) -> list[Period]:
    """A period never spans two calibrators."""
    rows = rows.sort_values("time", kind="stable")
    reigns = rows.groupby("calibrator", sort=False).indices.values()
    size = max(FEWEST_ROWS, len(rows) / MOST_PERIODS)
    return [
        _period(rows.iloc[part])
        for reign in reigns
        for part in np.array_split(reign, max(1, int(len(reign) / size)))
    ]


def _period(rows: pd.DataFrame) -> Period:
    correct, probability, accepted = rows["correct"], rows["probability"], ~rows["abstain"]
    start, end = rows["time"].iloc[[0, -1]].tolist()
    traffic = start, end, len(rows), float(probability.mean()), float(accepted.mean())
    if correct.isna().any():
        return Period(*traffic)
    questions = rows["question_key"]
    return Period(
        *traffic,
        accuracy=metrics.share(correct, questions),
        ece=metrics.estimate(metrics.ece, correct, probability, questions),
        error_among_accepted=metrics.share(1 - correct[accepted], questions[accepted]),
    )
