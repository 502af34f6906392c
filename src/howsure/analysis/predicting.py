"""`howsure predict`: a probability for each row of a table of signals."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from howsure.analysis.directory import check_spares_input, check_spares_results
from howsure.analysis.refits import in_use
from howsure.analysis.result import Result
from howsure.analysis.stored import Stored
from howsure.analysis.user_tables import LABEL_NEXT, names_aside, read_user_table
from howsure.data.cells import quoted
from howsure.data.columns import find_column, require_column
from howsure.data.tables import TableSource, write_table
from howsure.data.values import as_labels, as_numbers
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.report.formats import count

ADDED = ["probability", "abstain"]
WARNINGS_LISTED = 5


class Prediction(NamedTuple):
    table: pd.DataFrame
    notes: list[str]


def predict(
    directory: str | Path,
    table: TableSource,
    *,
    out: str | Path | None = None,
    to_label: int | None = None,
) -> pd.DataFrame:
    """The table, in order, plus `probability` and `abstain`. It is also written to `out`.

    With `to_label`, the column `label_next` ranks that many rows by how much a label would help.
    """
    prediction = rate_table(directory, table, out, to_label)
    for note in prediction.notes:
        warnings.warn(note, stacklevel=2)
    return prediction.table


def rate_table(
    directory: str | Path, table: TableSource, out: str | Path | None, to_label: int | None = None
) -> Prediction:
    stored = Stored.load(folder := in_use(directory))
    if out is not None:
        check_spares_input(user_path(out), table)
        check_spares_results(Path(out), user_path(directory))
    frame = read_user_table(table, list(stored.columns)).frame
    features = features_in(frame, stored)
    rating = stored.rate(features)

    aside = names_aside(frame.columns, ADDED)
    rated = frame.rename(columns=aside).join(rating[ADDED])
    if to_label is not None:
        rated[LABEL_NEXT] = _ranked_for_labels(frame, features, Result.load(folder), to_label)
    # A named index has become a column. Any other is the caller's way to line the rows up.
    if isinstance(table, pd.DataFrame) and len(frame.columns) == len(table.columns):
        rated.index = table.index
    if out is not None:
        write_table(rated, out)
    notes = [f"Your column {quoted(old)} is kept as {quoted(new)}." for old, new in aside.items()]
    return Prediction(rated, [*notes, *_doubts(features, stored), *_commonest(rating["warnings"])])


def _ranked_for_labels(
    frame: pd.DataFrame, features: pd.DataFrame, result: Result, rows: int
) -> pd.Series:
    """Rows that were ranked before keep their mark, since they are no random sample either."""
    ranks = pd.Series(pd.NA, frame.index, dtype="Int64")
    if LABEL_NEXT in frame:
        ranks = as_numbers(frame[LABEL_NEXT]).round().astype("Int64")
    is_open = ranks.isna()
    if label := find_column(frame, "correct"):
        is_open &= as_labels(frame[label]).isna()
    if not is_open.any():
        raise HowsureError("Every row has a label or a rank already. Add unlabelled rows.")
    candidates = features[is_open].reindex(columns=list(result.stored.columns))
    try:
        chosen = result.calibrator.rows_to_label(result.evidence.features, candidates, rows)
    except ValueError as error:
        raise HowsureError(str(error)) from error
    first = ranks.fillna(0).max() + 1
    ranks[candidates.index[chosen]] = range(first, first + len(chosen))
    return ranks


def features_in(frame: pd.DataFrame, stored: Stored) -> pd.DataFrame:
    features = {}
    for name in stored.calibrator.signals_in_use_:
        # In our own output, a signal such as `probability` has been set aside under another name.
        column = find_column(frame, stored.columns[name]) or require_column(frame, name)
        features[name] = as_numbers(frame[column])
    if stored.category is not None and (found := find_column(frame, stored.category)):
        features[stored.category] = frame[found]
    return pd.DataFrame(features, index=frame.index)


def _doubts(features: pd.DataFrame, stored: Stored) -> Iterator[str]:
    if stored.category is not None and stored.category not in features:
        yield (
            f"The table has no column {quoted(stored.category)}, so every row gets the average "
            "over categories."
        )
    for name, scale in stored.scales.items():
        if name not in features:
            continue
        if not features[name].count():
            yield f"The signal {quoted(name)} is missing in every row."
        elif len(misfits := scale.misfits(features[name])):
            typical = misfits.quantile(0.5, interpolation="lower")
            yield (
                f"The signal {quoted(name)} was fitted on {scale.low:g} to {scale.high:g}, but has "
                f"values such as {typical:g} in {count(len(misfits), 'row')}. If that is "
                "another scale, those probabilities are wrong: convert the column."
            )


def _commonest(row_warnings: pd.Series) -> Iterator[str]:
    counts = row_warnings.explode().value_counts()
    for warning, rows in counts.head(WARNINGS_LISTED).items():
        yield f"{count(rows, 'row')}: {warning}"
    if (more := len(counts) - WARNINGS_LISTED) > 0:
        yield f"And {count(more, 'more warning')} of this kind."
