"""Probabilities for labelled rows, each from a model that saw nothing of the row's group."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.calibration.abstention import fit_and_certify, fitting_parts
from howsure.calibration.calibrator import Calibrator, read_for, recipe_for
from howsure.calibration.scorer import Scorer
from howsure.calibration.splits import folds, shuffled_groups

CURVE_POINTS = 6
CURVE_LABELS = (20, 20_000)


def out_of_fold(
    calibrator: Calibrator,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    drawn: ArrayLike | None = None,
) -> np.ndarray:
    """Each row's probability from five folds, with the settings of `calibrator`.

    A certified model is fitted on only part of the rows, and these probabilities show that: the
    rows that certified it get its own, and the rest get those of a twin, fitted on as many of the
    certifying groups. Groups that weren't `drawn`, which both learn from, get the five folds'.
    """
    columns, rows, _ = read_for(calibrator, X, y, groups, drawn)
    recipe, seed = recipe_for(calibrator, columns), calibrator.random_state
    probability, left = np.empty(len(rows)), np.ones(len(rows), bool)
    if calibrator.max_error is not None:
        shipped, certificate = fit_and_certify(recipe, rows, calibrator.max_error, seed)
        if certificate.threshold is not None:
            fitting, twin_fitting = fitting_parts(rows, seed)
            twin = Scorer.fit(recipe, rows.take(twin_fitting))
            probability = np.where(
                fitting, twin.predict(rows.features), shipped.predict(rows.features)
            )
            left = fitting & twin_fitting
    for held_out in folds(rows, seed):
        if (wanted := held_out & left).any():
            scorer = Scorer.fit(recipe, rows.take(~held_out))
            probability[wanted] = scorer.predict(rows.features.take(wanted))
    return probability


def learning_curve(
    calibrator: Calibrator, X: Any, y: ArrayLike, groups: ArrayLike | None = None
) -> dict[int, np.ndarray]:
    """For up to six numbers of labels, each row's probability from a fit on that many.

    The numbers rise to four fifths of the rows, or 20,000. `max_error` plays no part.
    """
    columns, rows, _ = read_for(calibrator, X, y, groups)
    held_outs = folds(rows, calibrator.random_state)
    fewest, most = CURVE_LABELS
    most = min(most, *(int((~held_out).sum()) for held_out in held_outs))
    points = int(np.clip(1 + np.log2(most / fewest), 1, CURVE_POINTS))
    sizes = np.geomspace(most, fewest, points).round().astype(int)[::-1].tolist()

    curve = {size: np.empty(len(rows)) for size in sizes}
    order = np.argsort(shuffled_groups(rows, calibrator.random_state), kind="stable")
    for number, held_out in enumerate(held_outs):
        # Each fold starts elsewhere in the order, or one unlucky handful would train them all.
        training = np.roll(order[~held_out[order]], -number * len(rows) // len(held_outs))
        features = rows.features.take(held_out)
        for size, probability in curve.items():
            scorer = Scorer.fit(recipe_for(calibrator, columns), rows.take(training[:size]))
            probability[held_out] = scorer.predict(features)
    return curve
