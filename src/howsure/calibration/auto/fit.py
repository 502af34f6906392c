"""Fitting: Newton steps for the weights take turns with revisions of their priors."""

import numpy as np

from howsure.calibration.auto.design import Design, Table
from howsure.calibration.auto.gaussian import Posterior, expand_likelihood, solve
from howsure.calibration.auto.model import AutoModel
from howsure.calibration.auto.prior import Prior
from howsure.calibration.auto.shapes import Shapes, learned_shapes

MAX_SIGNALS = 1_000
_EARLY_ROUNDS, _LATE_ROUNDS = 5, 3
_MAX_ROWS_IN_EARLY_ROUNDS = 50_000


def fit_auto(
    signals: np.ndarray, categories: np.ndarray, n_categories: int, correct: np.ndarray
) -> AutoModel:
    """Fit the default calibrator.

    `signals` is (n, k), with NaN for a missing value. `categories` is (n,), with codes below
    `n_categories` or -1 for none. `correct` is (n,), 1 or 0.
    """
    if len(correct) == 0:
        raise ValueError("There are no labelled rows to fit. Label some answers first.")
    if signals.shape[1] > MAX_SIGNALS:
        raise ValueError(
            f"Method auto takes up to {MAX_SIGNALS:,} signals, not {signals.shape[1]:,}. "
            "Choose some, or combine them into fewer."
        )
    signals = np.asarray(signals, dtype=float)
    design = Design(signals, categories, n_categories)
    _, posterior = infer(design, learned_shapes(), signals, categories, correct)
    return design.model(posterior.shared, posterior.local)


def infer(
    design: Design,
    shapes: Shapes,
    signals: np.ndarray,
    categories: np.ndarray,
    correct: np.ndarray,
) -> tuple[Prior, Posterior]:
    """The prior that the labels lead to, and the weights' posterior under it."""
    sample = np.random.default_rng(0).permutation(len(correct))[:_MAX_ROWS_IN_EARLY_ROUNDS]
    table = Table(design, signals[sample], categories[sample], correct[sample])

    prior = Prior(design, shapes)
    likelihood = expand_likelihood(design, table, around=None)
    posterior = solve(likelihood, prior.shared(), prior.local_variance)
    for number in range(1, _EARLY_ROUNDS + _LATE_ROUNDS):
        if number == _EARLY_ROUNDS and len(sample) < len(correct):
            del table  # so that the two are never in memory together
            table = Table(design, signals, categories, correct)
        prior.revise(posterior)
        likelihood = expand_likelihood(design, table, around=posterior)
        posterior = solve(likelihood, prior.shared(), prior.local_variance)
    return prior, posterior
