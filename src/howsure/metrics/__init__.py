"""How good probabilities are: scores, their intervals, and the curves behind them."""

from howsure.metrics.classes import agreement, confusion, macro_f1
from howsure.metrics.curves import (
    BrierDecomposition,
    brier_decomposition,
    reliability_bins,
    risk_coverage,
)
from howsure.metrics.intervals import (
    Estimate,
    ece_by_chance,
    estimate,
    mean,
    paired_difference,
    share,
)
from howsure.metrics.scores import Metric, accuracy, auroc, brier_skill, ece, log_loss

__all__ = [
    "BrierDecomposition",
    "Estimate",
    "Metric",
    "accuracy",
    "agreement",
    "auroc",
    "brier_decomposition",
    "brier_skill",
    "confusion",
    "ece",
    "ece_by_chance",
    "estimate",
    "log_loss",
    "macro_f1",
    "mean",
    "paired_difference",
    "reliability_bins",
    "risk_coverage",
    "share",
]
