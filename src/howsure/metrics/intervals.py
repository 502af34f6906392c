"""95% intervals for scores, by a bootstrap that resamples whole groups of rows."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from howsure.metrics.scores import Z_95, Metric, accuracy, brier_skill, checked, ece, wilson

RESAMPLES = 1000
# Past this many groups, they are pooled at random. The variance of a sum stays the same.
MAX_BLOCKS = 1000
# About how many parameters a calibrator spends on noise.
FITTED_PARAMETERS = 5


class Estimate(NamedTuple):
    """A figure and its 95% interval. The ends are NaN where the rows can't give one."""

    value: float
    low: float
    high: float


def estimate(
    metric: Metric,
    correct: ArrayLike,
    probability: ArrayLike,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> Estimate:
    """A score with its interval. Rows with the same value in `groups` are resampled together."""
    correct, probability = checked(correct, probability)
    bootstrap = _Bootstrap(len(correct), groups, seed)
    if metric is ece:
        gaps, noise = bootstrap.bin_gaps(correct, probability)
        value = float(np.abs(gaps).sum())
        # Noise inflates ECE, by no more than the ECE of the noise alone.
        errors = -_ece_of_noise(noise), abs(np.quantile(np.sign(gaps) @ noise, 0.025))
    else:
        value, deviations = bootstrap.deviations(metric, correct, probability)
        errors = _central_range(deviations)
    if metric is brier_skill:
        # A fit that happened to find nothing gives near-constant probabilities, whose resamples
        # barely vary. A fit on another sample would move the skill by this much.
        least = Z_95 * 2 * np.sqrt(FITTED_PARAMETERS) / bootstrap.n_groups
        errors = np.minimum(errors[0], -least), np.maximum(errors[1], least)
    return Estimate(value, *np.clip(value + np.array(errors), *metric.bounds).tolist())


def share(hits: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """How many are true. Wilson's interval holds it open where few or all are."""
    hits = np.asarray(hits, dtype=float)
    if not hits.size:
        return Estimate(np.nan, np.nan, np.nan)
    value, *resampled = estimate(accuracy, hits, hits, groups)
    low, high = wilson(value, len(hits))
    return Estimate(value, float(np.fmin(low, resampled[0])), float(np.fmax(high, resampled[1])))


def mean(values: ArrayLike) -> Estimate:
    """Values that are all alike get no interval, as their resamples would claim certainty."""
    values = np.asarray(values, dtype=float)
    if len(np.unique(values)) < 2:
        return Estimate(float(values[0]) if values.size else np.nan, np.nan, np.nan)
    terms = np.stack([np.ones_like(values), values])
    return estimate_from_terms(terms, accuracy.from_sums, None)


def estimate_from_terms(
    terms: np.ndarray, combine: Callable[[np.ndarray], np.ndarray], groups: ArrayLike | None
) -> Estimate:
    """Any function of sums over rows, given as in `Metric`."""
    observed, resampled = _Bootstrap(terms.shape[1], groups, seed=0).sums(terms)
    value = float(combine(observed))
    with np.errstate(divide="ignore", invalid="ignore"):
        below, above = _central_range(combine(resampled) - value)
    return Estimate(value, value + below, value + above)


def paired_difference(
    metric: Metric,
    correct_a: ArrayLike,
    probability_a: ArrayLike,
    correct_b: ArrayLike,
    probability_b: ArrayLike,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> Estimate:
    """The score of a minus that of b, where row i of each is the same question."""
    a, b = checked(correct_a, probability_a), checked(correct_b, probability_b)
    if len(a[0]) != len(b[0]):
        raise ValueError(f"Both sides need the same rows; they have {len(a[0])} and {len(b[0])}.")
    bootstrap = _Bootstrap(len(a[0]), groups, seed)
    value_a, deviations_a = bootstrap.deviations(metric, *a)
    value_b, deviations_b = bootstrap.deviations(metric, *b)
    below, above = _central_range(deviations_a - deviations_b)
    difference = value_a - value_b
    return Estimate(difference, difference + below, difference + above)


def ece_by_chance(
    correct: ArrayLike, probability: ArrayLike, groups: ArrayLike | None = None, seed: int = 0
) -> float:
    """The ECE that perfectly calibrated probabilities would stay under, 19 times in 20.

    An ECE is above this exactly when its interval from `estimate` leaves out zero.
    """
    correct, probability = checked(correct, probability)
    _, noise = _Bootstrap(len(correct), groups, seed).bin_gaps(correct, probability)
    return _ece_of_noise(noise)


class _Bootstrap:
    """One set of resamples, which can be applied to several scores of the same rows."""

    def __init__(self, rows: int, groups: ArrayLike | None, seed: int) -> None:
        group = np.arange(rows) if groups is None else _number_groups(groups, rows)
        self.n_groups = int(group.max()) + 1
        block_of_group, self.counts = _resamples(self.n_groups, seed)
        self.block = block_of_group[group]

    def sums(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums of the terms as observed, shape (d,), and in each resample, (d, RESAMPLES)."""
        by_block = np.stack([np.bincount(self.block, term) for term in terms])
        return terms.sum(axis=1), by_block @ self.counts

    def deviations(
        self, metric: Metric, correct: np.ndarray, probability: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The score, and how far from it each resample's score is."""
        observed, resampled = self.sums(metric.terms(correct, probability))
        value = float(metric.from_sums(observed))
        deviations = metric.from_sums(resampled) - value
        if metric.measures_separation:
            deviations *= _refitting_factor(correct, probability, self.n_groups)
        return value, deviations

    def bin_gaps(
        self, correct: np.ndarray, probability: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's signed part of the ECE, and its sampling error in each resample."""
        observed, resampled = self.sums(ece.terms(correct, probability))
        gaps = observed[1:] / observed[0]
        noise = resampled[1:] / resampled[0] - gaps[:, None]
        return gaps, noise * _refitting_factor(correct, probability, self.n_groups)


@lru_cache(maxsize=2)
def _resamples(n_groups: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's block, and how often each block is drawn. A report asks for the same often."""
    random, blocks = np.random.default_rng(seed), min(n_groups, MAX_BLOCKS)
    block_of_group = random.permutation(n_groups) % blocks
    draws = random.integers(blocks, size=(blocks, RESAMPLES))
    cells = (draws * RESAMPLES + np.arange(RESAMPLES)).ravel()
    counts = np.bincount(cells, minlength=draws.size).reshape(draws.shape).astype(float)
    # A single group says nothing about how groups vary.
    return block_of_group, counts if blocks > 1 else np.full(counts.shape, np.nan)


def _refitting_factor(correct: np.ndarray, probability: np.ndarray, n_groups: int) -> float:
    """How much wider an interval must be because the probabilities were cross-fitted.

    Each fold's labels also shape the other folds' probabilities, which resampling can't see. That
    doubles the variance of a score when all the spread in the probabilities is fitted noise, and
    adds next to nothing when the spread is real.
    """
    fitted_noise = FITTED_PARAMETERS * correct.var() / n_groups
    spread = probability.var()
    return float(np.sqrt(1 + (fitted_noise / spread if spread > fitted_noise else 1)))


def _ece_of_noise(noise: np.ndarray) -> float:
    return float(np.quantile(np.abs(noise).sum(axis=0), 0.95))


def _central_range(deviations: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the resamples in which the score is defined, stretched to include zero."""
    defined = deviations[~np.isnan(deviations)]
    if not defined.size:
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return min(low, 0.0), max(high, 0.0)


def _number_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    """Groups as 0, 1, 2 and so on. A row without a group is a group of its own."""
    group = pd.Series(groups).factorize()[0]
    if len(group) != rows:
        raise ValueError(f"Give one group a row; there are {len(group)} for {rows} rows.")
    alone = group < 0
    return np.where(alone, group.max() + np.cumsum(alone), group)
