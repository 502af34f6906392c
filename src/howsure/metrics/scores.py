"""Scores of probabilities against outcomes.

Each score is a function of a few sums over rows, so that a bootstrap only has to reweight sums.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

BINS = 10
Z_95 = 1.959964


@dataclass(frozen=True)
class Metric:
    """A score, called as `metric(correct, probability)`. NaN where it is undefined.

    `terms` maps outcomes and probabilities to d values a row, shape (d, n). `combine` maps the
    sums of those values to the score, and works on many sets of sums at once. A score that
    `measures_separation` of right from wrong has its interval widened for cross-fitting.
    """

    terms: Callable[[np.ndarray, np.ndarray], np.ndarray]
    combine: Callable[[np.ndarray], np.ndarray]
    measures_separation: bool = False
    bounds: tuple[float, float] = (0.0, 1.0)

    def __call__(self, correct: ArrayLike, probability: ArrayLike) -> float:
        return float(self.from_sums(self.terms(*checked(correct, probability)).sum(axis=1)))

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            value = self.combine(sums)
        return np.where(np.isfinite(value), value, np.nan)


def checked(correct: ArrayLike, probability: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Outcomes and probabilities as float vectors, or a ValueError that says what is wrong."""
    correct, probability = np.asarray(correct, dtype=float), np.asarray(probability, dtype=float)
    if correct.ndim != 1 or correct.shape != probability.shape or not correct.size:
        raise ValueError(
            "Give one outcome and one probability for each of at least one row; "
            f"the shapes are {correct.shape} and {probability.shape}."
        )
    if not ((correct == 0) | (correct == 1)).all():
        raise ValueError("Outcomes must be 1 or 0. Leave out the rows that have no label.")
    if not ((probability >= 0) & (probability <= 1)).all():
        raise ValueError("Probabilities must be between 0 and 1, and none may be missing.")
    return correct, probability


def wilson(share: ArrayLike, rows: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% interval of a share."""
    share, slack = np.asarray(share), Z_95**2 / np.asarray(rows)
    centre = (share + slack / 2) / (1 + slack)
    reach = np.sqrt(slack * share * (1 - share) + slack**2 / 4) / (1 + slack)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)


def equal_mass_bins(probability: np.ndarray) -> np.ndarray:
    """Each row's bin, 0 to 9. Equal probabilities share a bin, so row order doesn't matter."""
    _, level, counts = np.unique(probability, return_inverse=True, return_counts=True)
    return (BINS * _mass_below(counts) // len(probability)).astype(int)[level]


def _mass_below(counts: np.ndarray) -> np.ndarray:
    """For sorted levels, the count below each one, with ties counting half."""
    return np.cumsum(counts) - counts / 2


def _mean_terms(values: np.ndarray) -> np.ndarray:
    return np.stack([np.ones_like(values), values])


def _mean(sums: np.ndarray) -> np.ndarray:
    return sums[1] / sums[0]


def _log_loss_terms(correct: np.ndarray, probability: np.ndarray) -> np.ndarray:
    likelihood = np.where(correct, probability, 1 - probability)
    return _mean_terms(-np.log(np.maximum(likelihood, np.finfo(float).eps)))


def _skill_terms(correct: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return np.stack([correct, 1 - correct, (probability - correct) ** 2])


def _skill(sums: np.ndarray) -> np.ndarray:
    right, wrong, squared_error = sums
    return 1 - squared_error * (right + wrong) / (right * wrong)


def _ece_terms(correct: np.ndarray, probability: np.ndarray) -> np.ndarray:
    terms = np.zeros((1 + BINS, len(correct)))
    terms[0] = 1
    terms[1 + equal_mass_bins(probability), np.arange(len(correct))] = correct - probability
    return terms


def _ece(sums: np.ndarray) -> np.ndarray:
    return np.abs(sums[1:]).sum(axis=0) / sums[0]


def _auroc_terms(correct: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """DeLong's placements: for each row, the share of the other class that it is ordered against.

    Either class's mean placement is the AUROC. Wrong rows' placements are centred, so that they
    add their sampling error without counting the score twice.
    """
    _, level = np.unique(probability, return_inverse=True)
    wrong = 1 - correct
    wrong_below = _mass_below(np.bincount(level, wrong))[level] / max(wrong.sum(), 1)
    right_below = _mass_below(np.bincount(level, correct))[level] / max(correct.sum(), 1)
    centre = wrong @ right_below / max(wrong.sum(), 1)
    return np.stack([correct, correct * wrong_below, wrong, wrong * (centre - right_below)])


def _auroc(sums: np.ndarray) -> np.ndarray:
    return np.clip(_mean(sums[:2]) + _mean(sums[2:]), 0, 1)


accuracy = Metric(lambda correct, _: _mean_terms(correct), _mean)
"""The share of right answers. It ignores the probabilities."""

brier_skill = Metric(_skill_terms, _skill, measures_separation=True, bounds=(-np.inf, 1.0))
"""One minus the Brier score over that of the base rate (Sicilia and Alikhani, equation 2)."""

auroc = Metric(_auroc_terms, _auroc, measures_separation=True)
"""The chance that a right answer has a higher probability than a wrong one; ties count half."""

ece = Metric(_ece_terms, _ece)
"""Expected calibration error: the mean gap between probability and accuracy, in equal-mass bins."""

log_loss = Metric(_log_loss_terms, _mean, bounds=(0.0, np.inf))
"""The mean negative log-likelihood, in nats."""
