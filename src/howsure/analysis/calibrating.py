"""Fitting a calibrator on an answers table, and writing the three files."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howsure.analysis.directory import ANSWERS, CALIBRATOR, UNFITTED_ANSWERS, remove_results
from howsure.analysis.evidence import Evidence, failed, features_of
from howsure.analysis.findings import write_report
from howsure.analysis.origin import Origin
from howsure.analysis.refits import in_use
from howsure.analysis.result import Result
from howsure.analysis.scale import Scale
from howsure.analysis.stored import Effect, Stored
from howsure.analysis.vectors import Vectors, save_vectors
from howsure.calibration import Calibrator, Spending, category_effects, out_of_fold
from howsure.calibration.inputs import holds_vectors
from howsure.calibration.probe import fit_probe
from howsure.calibration.scorer import COLUMNS_READ
from howsure.data.cells import quoted
from howsure.data.limits import check_categories
from howsure.data.tables import write_table
from howsure.data.values import as_categories
from howsure.errors import HowsureError
from howsure.report.formats import count

logger = logging.getLogger(__name__)

FEWEST_LABELS = 10


def calibrate(answers: pd.DataFrame, *, out: Path, **settings: Any) -> Result:
    """As `calibrated`, and write answers.csv, calibrator.json and report.html.

    If no fit is possible, the answers are written all the same.
    """
    try:
        result = calibrated(answers, out=out, **settings)
    except HowsureError as error:
        path = keep_answers(answers, Path(out))
        raise HowsureError(f"{error} The answers are in {path}.") from error
    save(result)
    return result


def calibrated(
    answers: pd.DataFrame,
    *,
    signals: Sequence[str],
    out: Path,
    method: str = "auto",
    max_error: float | None = None,
    seed: int = 0,
    spending: Spending | None = None,
    origin: Origin | None = None,
) -> Result:
    """Fit on the labelled answers.

    `answers` has `id`, `correct` (1, 0, or NaN for unlabelled) and the signals. A row with an
    `error` gets no probability.
    """
    answers = answers.reset_index(drop=True)
    columns = {name: name for name in signals}
    if "category" in answers:
        answers["category"] = as_categories(answers["category"])
        if answers["category"].notna().any():
            columns["category"] = "category"
    return fit_answers(
        answers,
        Calibrator(method, columns.get("category"), max_error, seed, spending),
        columns=columns,
        out=Path(out),
        subject=origin.model if origin else Path(out).resolve().name,
        notes=origin.notes if origin else [],
        origin=origin,
    )


def keep_answers(answers: pd.DataFrame, out: Path) -> Path:
    """Write answers on which no fit is possible. The results of an earlier fit stay whole."""
    path = out / (UNFITTED_ANSWERS if (out / CALIBRATOR).exists() else ANSWERS)
    unrated = dict.fromkeys([*_vectors_in(answers), "probability"], np.nan)
    write_table(answers.assign(**unrated), path)
    return path


def fit_answers(
    answers: pd.DataFrame,
    calibrator: Calibrator,
    *,
    columns: Mapping[str, str],
    out: Path,
    subject: str,
    notes: Sequence[str],
    origin: Origin | None = None,
) -> Result:
    """Fit `calibrator`, and give each answer a probability that its own label had no part in."""
    vectors = _vectors_in(answers[list(columns.values())])
    evidence = Evidence.of(answers, columns)
    _check_labels(evidence, answers)
    features, correct, groups = evidence.features, evidence.correct, evidence.groups
    categories = 0 if calibrator.category is None else features[calibrator.category].nunique()
    check_categories(categories)

    probability = np.full(len(answers), np.nan)
    try:
        rows = features, correct, groups, evidence.drawn
        probability[features.index] = out_of_fold(calibrator.fit(*rows), *rows)
    except ValueError as error:
        raise HowsureError(str(error)) from error
    if (unlabelled := np.isnan(probability) & ~failed(answers)).any():
        rest = features_of(answers[unlabelled], columns)
        probability[unlabelled] = calibrator.predict_proba(rest)[:, 1]

    if vectors:
        answers = _with_probe_scores(answers, vectors, calibrator, evidence)
        features = features_of(answers, columns).loc[features.index]
    effects = []
    if calibrator.category is not None and categories > 1:
        table = category_effects(features, correct, calibrator.category, groups)
        effects = [Effect.model_validate(row) for row in table.to_dict("records")]
    signals = features[calibrator.signals_].astype(float).replace([np.inf, -np.inf], np.nan)
    # A run's lesser columns, such as the length of a one-letter answer, deserve no remark.
    chosen = signals.filter(list(origin.signals)) if origin and origin.signals else signals
    stored = Stored(
        subject=subject,
        origin=origin,
        notes=[*notes, *_signal_notes(chosen, correct, calibrator.method)],
        vectors=list(vectors),
        answers=len(answers),
        columns=dict(columns),
        scales={name: Scale.of(values) for name, values in signals.items() if values.count()},
        effects=effects,
        calibrator=calibrator,
    )
    return Result(out, answers.assign(probability=probability), stored, vectors)


def save(result: Result) -> None:
    if (refit := in_use(result.directory)) != result.directory:
        logger.warning(f"This fit is now in use, in place of the refit in {refit}.")
    remove_results(result.directory)
    write_table(result.answers, result.directory / ANSWERS)
    save_vectors(result.vectors, result.answers["id"], result.directory)
    result.stored.save(result.directory)
    write_report(result)


def _vectors_in(table: pd.DataFrame) -> Vectors:
    return {str(name): column for name, column in table.items() if holds_vectors(column)}


def _with_probe_scores(
    answers: pd.DataFrame, vectors: Vectors, calibrator: Calibrator, evidence: Evidence
) -> pd.DataFrame:
    """Each vector gives way to a score that its own label had no part in."""
    scores = calibrator.numbers(pd.DataFrame(vectors))[list(vectors)]
    for name in vectors:
        cells = evidence.features[name]
        _, scores.loc[cells.index, name] = fit_probe(
            cells.to_numpy(), evidence.correct, evidence.groups
        )
    return answers.assign(**scores)


def _check_labels(evidence: Evidence, answers: pd.DataFrame) -> None:
    labels, right = len(evidence), int(evidence.correct.sum())
    if labels < FEWEST_LABELS:
        problem = (
            f"A fit needs at least {FEWEST_LABELS} labelled answers, and has {labels} "
            f"(of {count(len(answers), 'row')})."
        )
        if (errors := failed(answers)).any():
            commonest, rows = Counter(answers["error"][errors]).most_common(1)[0]
            problem += f" {count(rows, 'row')} failed with: {commonest.rstrip('.')}."
        raise HowsureError(f"{problem} Add more; a few hundred give useful probabilities.")
    if right in (0, labels):
        outcome, cure = ("right", "harder") if right else ("wrong", "easier")
        raise HowsureError(
            f"All {labels:,} labelled answers are {outcome}, so there is nothing to tell apart. "
            f"Check the labels or gold answers, or add {cure} questions."
        )
    if evidence.n_groups < 2:
        raise HowsureError(
            "All labelled rows share one question or group, so none can be held out for testing. "
            "Add other questions, or correct the group column."
        )


def _signal_notes(signals: pd.DataFrame, correct: np.ndarray, method: str) -> Iterator[str]:
    read = COLUMNS_READ.get(method, signals.shape[1])
    if unused := list(signals.columns[read:]):
        yield f"The method {method} makes no use of {', '.join(map(quoted, unused))}."
    for name, values in signals.items():
        right, wrong = values[correct == 1], values[correct == 0]
        if not values.count():
            yield f"The signal {quoted(name)} is missing in every labelled row."
        elif values.min() == values.max():
            yield f"The signal {quoted(name)} is always {values.min():g}."
        elif min(right.count(), wrong.count()) >= FEWEST_LABELS and (
            right.min() > wrong.max() or wrong.min() > right.max()
        ):
            yield (
                f"The signal {quoted(name)} separates right from wrong perfectly. If it was made "
                "from the labels, the figures say nothing about new answers."
            )
