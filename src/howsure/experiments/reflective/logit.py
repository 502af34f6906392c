"""The paper's fit: statsmodels' Logit with its defaults.

It equals `calibration.equations` wherever the likelihood has a maximum. Where a category is all
right or all wrong it has none: statsmodels then predicts 0 or 1, and howsure adds a weak penalty.
"""

import warnings

import numpy as np
import pandas as pd

from howsure.calibration.equations import EquationModel, Terms


def fit_and_predict(
    signals: np.ndarray, categories: pd.Series | None, correct: np.ndarray, trains: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The probabilities of the rows that don't train, and whether the fit converged."""
    from statsmodels.discrete.discrete_model import Logit

    level = _levels(categories, trains)
    terms = Terms.of(signals[trains])
    # An offset for every level takes the place of the intercept.
    offsets = np.eye(level.max() + 1)[level[trains]]
    design = np.column_stack([offsets, terms.design(signals[trains])])
    kept = _independent_columns(design)
    with warnings.catch_warnings(action="ignore"):  # about convergence, which the tables report
        # The covariance isn't needed, and can't be had without a maximum.
        fit = Logit(correct[trains], design[:, kept]).fit(disp=0, cov_params_func=lambda *_: None)
    coefficients = np.zeros(design.shape[1])
    coefficients[kept] = fit.params
    by_level, weights = np.split(coefficients, [offsets.shape[1]])
    probability = EquationModel(terms, weights, by_level).predict(signals[~trains], level[~trains])
    return probability, bool(fit.mle_retvals["converged"])


def _levels(categories: pd.Series | None, trains: np.ndarray) -> np.ndarray:
    """Each row's category as a number, and -1 for one that no training row has."""
    if categories is None:
        return np.zeros(len(trains), dtype=int)
    names = categories.astype("string").fillna("")
    return pd.Index(sorted(set(names[trains]))).get_indexer(names)


def _independent_columns(design: np.ndarray) -> list[int]:
    """statsmodels refuses a column that adds nothing, such as a confidence that is always 9."""
    kept: list[int] = []
    for column in range(design.shape[1]):
        if np.linalg.matrix_rank(design[:, [*kept, column]]) > len(kept):
            kept.append(column)
    return kept
