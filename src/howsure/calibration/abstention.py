"""A threshold with a guaranteed error rate, by Learn then Test (Angelopoulos et al. 2021)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri

from howsure.calibration.inputs import Features, Labelled
from howsure.calibration.scorer import Recipe, Scorer
from howsure.calibration.splits import one_of_each_group, shuffled_groups

# The chance that a certificate is false.
ALPHA = 0.05
FITTING_SHARE = 1 / 3
THRESHOLDS = 50
# The chance of a certificate that `labels_needed` aims for.
POWER = 0.8
# A row scored alone can differ in its last bits from the same row scored in a batch.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Certificate:
    """With 95% confidence, at most `max_error` of the answers at or above `threshold` are wrong.

    `rows` is the number of independent, untouched rows that were tested, and `share_answered` the
    share of them accepted. If they can't support the promise, `threshold` is None and
    `labels_needed` estimates how many labels in all would, or is None if even the surest
    answers are wrong too often.
    """

    max_error: float
    threshold: float | None
    rows: int
    share_answered: float
    labels_needed: int | None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError(f"the threshold {self.threshold} is no probability")


def fitting_parts(rows: Labelled, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that the model is fitted on, and of as many other groups for its twin.

    A group with no random draw in it can't be tested, and is in both.
    """
    group = shuffled_groups(rows, seed)
    is_testable = np.bincount(group, rows.drawn) > 0
    part = (np.cumsum(is_testable) - 1) // max(1, int(FITTING_SHARE * is_testable.sum()))
    return ((part == 0) | ~is_testable)[group], ((part == 1) | ~is_testable)[group]


def eligibility(scorer: Scorer, features: Features, probability: np.ndarray) -> np.ndarray:
    """What the threshold is compared with: the probability, or -1 for an unfamiliar row."""
    return np.where(scorer.is_familiar(features), probability, -1)


def fit_and_certify(
    recipe: Recipe, rows: Labelled, max_error: float, seed: int | None
) -> tuple[Scorer, Certificate]:
    """A model frozen on one part of the rows, and its certificate from the rest.

    Without a threshold there is no promise to keep, and the model is fitted on every row.
    """
    fitting, _ = fitting_parts(rows, seed)
    seen, untouched = rows.take(fitting), rows.take(~fitting & rows.drawn)
    # Rows of one group aren't independent evidence, and the binomial test needs that.
    trial = untouched.take(one_of_each_group(untouched, seed))
    scorer = Scorer.fit(recipe, seen)
    thresholds = _testing_order(_forecast(scorer, seen), len(trial), max_error)

    scores = eligibility(scorer, trial.features, scorer.predict(trial.features))
    accepted, wrong = _count_above(thresholds, scores, 1 - trial.correct)
    # Stopping at the first failure lets every test use all of ALPHA.
    passed = np.cumprod(bdtr(wrong, accepted, max_error) <= ALPHA).sum()
    if passed:
        threshold, share = thresholds[passed - 1], accepted[passed - 1] / len(trial)
        return scorer, Certificate(max_error, float(threshold), len(trial), float(share), None)

    scorer = Scorer.fit(recipe, rows)
    labels = int(rows.drawn.sum())
    needed = _labels_needed(_forecast(scorer, rows), max(labels, 1), max(len(trial), 1), max_error)
    return scorer, Certificate(max_error, None, len(trial), 0.0, needed)


class _Forecast(NamedTuple):
    """Falling thresholds, with the share that each should accept and the error rate among those."""

    thresholds: np.ndarray
    coverage: np.ndarray
    risk: np.ndarray


def _forecast(scorer: Scorer, seen: Labelled) -> _Forecast:
    """A guess from the model's own rows. A bad one costs power, never validity."""
    seen = seen.take(seen.drawn) if seen.drawn.any() else seen
    probability = scorer.predict(seen.features)
    levels = np.quantile(probability, np.arange(THRESHOLDS) / THRESHOLDS, method="lower")
    thresholds = np.append(np.unique(levels)[:0:-1] * (1 - ROUNDING), 0)
    # The labels alone are noisy, and the probabilities alone may be off.
    error = 1 - (seen.correct + probability) / 2
    accepted, errors = _count_above(thresholds, probability, error)
    return _Forecast(thresholds, accepted / len(seen), errors / accepted)


def _testing_order(forecast: _Forecast, trial_rows: int, max_error: float) -> np.ndarray:
    """The thresholds from the one likeliest to pass, downwards."""
    accepted = forecast.coverage * trial_rows
    could_pass = accepted >= min(_fewest_rows(max_error), trial_rows)
    margin = (max_error - forecast.risk) * np.sqrt(accepted)
    return forecast.thresholds[np.argmax(np.where(could_pass, margin, -np.inf)) :]


def _labels_needed(
    forecast: _Forecast, labels: int, trial_rows: int, max_error: float
) -> int | None:
    """A power calculation for the most promising threshold, rounded up to two digits."""
    hopeful = forecast.risk < max_error
    if not hopeful.any():
        return None
    # On this scale a share of n rows has a standard error of 1 / sqrt(n), whatever its size.
    gap = 2 * (np.arcsin(np.sqrt(max_error)) - np.arcsin(np.sqrt(forecast.risk[hopeful])))
    accepted = np.maximum(((ndtri(1 - ALPHA) + ndtri(POWER)) / gap) ** 2, _fewest_rows(max_error))
    growth = np.min(accepted / forecast.coverage[hopeful]) / trial_rows
    # These labels have just failed, so a forecast that they suffice is too hopeful.
    needed = labels * max(growth, 1.5)
    unit = 10 ** max(0, int(math.log10(needed)) - 1)
    return math.ceil(needed / unit) * unit


def _fewest_rows(max_error: float) -> float:
    """The accepted rows that it takes to pass, if none of them is wrong."""
    return math.log(ALPHA) / math.log1p(-max_error)


def _count_above(
    thresholds: np.ndarray, scores: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold, the number of rows that score at least that, and their total error."""
    order = np.argsort(-scores)
    accepted = np.searchsorted(-scores[order], -thresholds, side="right")
    return accepted, np.append(0, np.cumsum(errors[order]))[accepted]
