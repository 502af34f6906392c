"""`howsure fit`: a calibrator from signals that the user already has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from howsure.analysis.calibrating import fit_answers, save
from howsure.analysis.directory import check_free_for_fit
from howsure.analysis.earlier import check_replaceable
from howsure.analysis.evidence import DRAWN_AT_RANDOM
from howsure.analysis.result import Result
from howsure.analysis.user_tables import LABEL_NEXT, UserTable, names_aside, read_user_table
from howsure.calibration import Calibrator
from howsure.data.cells import quoted
from howsure.data.columns import column_key, find_column, require_column
from howsure.data.limits import check_signals
from howsure.data.tables import TableSource
from howsure.data.values import as_categories, as_labels, as_numbers, as_text
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.report.formats import count

# Columns of answers.csv that mean the same in a user's table.
DESCRIPTIVE = ("id", "question", "context", "response", "answer", "gold")
RESERVED = (
    column_key(DRAWN_AT_RANDOM),
    *DESCRIPTIVE,
    "correct",
    "category",
    "group",
    "error",
    "probability",
)
CANDIDATES_LISTED = 30


class Roles(NamedTuple):
    """The table's own names of the columns that a fit uses."""

    label: str
    signals: list[str]
    category: str | None
    group: str | None


def fit(
    table: TableSource,
    *,
    out: str | Path,
    signals: str | Sequence[str] = (),
    label: str = "correct",
    category: str | None = None,
    group: str | None = None,
    method: str = "auto",
    max_error: float | None = None,
    seed: int = 0,
) -> Result:
    """Fit on a table or harness log, and write answers.csv, calibrator.json and report.html.

    `category` and `group` default to the columns of those names, and "" means none. Rows without
    a label are rated but not fitted. If no fit is possible, `out` is left as it was.
    """
    out = user_path(out)
    check_free_for_fit(out, table)
    check_replaceable(out)
    signals = [signals] if isinstance(signals, str) else list(signals)
    check_signals(len(signals))
    source = read_user_table(table, [label, *signals])
    roles = _find_roles(source, label, signals, category, group)
    answers, columns, aside = _as_answers(source.frame, roles)

    notes = list(_announce(roles, signals, category, group))
    notes += [f"Your column {quoted(old)} is {quoted(new)} in answers.csv." for old, new in aside]
    notes += _set_aside_chosen_rows(answers, certifying=max_error is not None)
    subject = Path(table).name if isinstance(table, str | Path) else out.resolve().name
    result = fit_answers(
        answers,
        Calibrator(method, roles.category, max_error, seed),
        columns=columns,
        out=out,
        subject=(source.log and source.log.model) or subject,
        notes=notes,
    )
    save(result)
    return result


def _find_roles(
    source: UserTable, label: str, signals: list[str], category: str | None, group: str | None
) -> Roles:
    frame = source.frame
    label = require_column(frame, label, option="--label")
    named = signals or (source.log.signals if source.log else [])
    signals = list(dict.fromkeys(require_column(frame, name, option="--signal") for name in named))
    if not signals:
        raise HowsureError(_ask_for_signals(source, label))

    def optional(role: str, name: str | None) -> str | None:
        if name is not None:
            return require_column(frame, name, option=f"--{role}") if name else None
        found = find_column(frame, role)
        usable = found not in (None, label, *signals) and frame[found].notna().any()
        return found if usable else None

    roles = Roles(label, signals, optional("category", category), optional("group", group))
    if label in (*signals, roles.category, roles.group):
        raise HowsureError(
            f"The column {quoted(label)} is the label, which new answers won't have, so it can't "
            "also be a signal, the category or the group. Name another column."
        )
    if roles.category in signals:
        raise HowsureError(
            f"The column {quoted(roles.category)} can't be both a signal and the category. "
            "Name it once."
        )
    return roles


def _ask_for_signals(source: UserTable, label: str) -> str:
    if source.log:
        return (
            f"This log of {count(len(source.frame), 'sample')} holds no signals: no "
            "log-probabilities and no stated confidence. Log the evaluation again with them, or "
            "put its questions to the model with `howsure run`."
        )
    candidates = []
    for name, column in source.frame.items():
        with suppress(HowsureError):
            if name != label and column_key(name) != "id" and as_numbers(column).count():
                candidates.append(quoted(name))
    found = (
        f"The numeric columns are {', '.join(candidates[:CANDIDATES_LISTED])}."
        if candidates
        else "The table has no numeric column to offer, such as a confidence; add one."
    )
    return f"Name each signal with --signal, as a guess could pick up a copy of the label. {found}"


def _as_answers(
    frame: pd.DataFrame, roles: Roles
) -> tuple[pd.DataFrame, dict[str, str], list[tuple[str, str]]]:
    """The answers table, where the calibrator's columns are in it, and the columns set aside."""
    sources = {name: find_column(frame, name) for name in DESCRIPTIVE}
    sources |= {"correct": roles.label, "category": roles.category, "group": roles.group}
    adopted = {
        column: name
        for name, column in sources.items()
        if column is not None and column_key(column) == name and column not in roles.signals
    }
    aside = names_aside([name for name in frame if name not in adopted], RESERVED)
    answers = frame.rename(columns=adopted | aside)

    columns = {name: aside.get(name, name) for name in roles.signals}
    numbers = {column: as_numbers(frame[name]) for name, column in columns.items()}
    # Set one by one, a hundred columns would make pandas warn that the table is fragmented.
    answers = pd.DataFrame(dict(answers.items()) | numbers)
    answers["correct"] = as_labels(frame[roles.label])
    if roles.category is not None:
        columns[roles.category] = "category"
        answers["category"] = as_categories(frame[roles.category])
    if roles.group is not None:
        answers["group"] = frame[roles.group]
    if "id" not in answers:
        answers.insert(0, "id", range(1, len(answers) + 1))
    return answers, columns, list(aside.items())


def _set_aside_chosen_rows(answers: pd.DataFrame, *, certifying: bool) -> list[str]:
    """Rows from `predict --to-label` are no random sample, so they can't back a promise."""
    rank = find_column(answers, LABEL_NEXT)
    if rank is None:
        return []
    chosen = as_text(answers[rank]).notna() & answers["correct"].notna()
    if not chosen.any():
        return []
    rows = f"The {chosen.sum():,} labels chosen with --to-label are no random sample"
    if not certifying:
        return [f"{rows}, so the figures may not describe other questions."]
    answers["withheld_label"] = answers["correct"].where(chosen)
    answers["correct"] = answers["correct"].mask(chosen)
    return [f"{rows}, so --max-error leaves them out. They are in the column withheld_label."]


def _announce(
    roles: Roles, signals: list[str], category: str | None, group: str | None
) -> Iterator[str]:
    """Name every column that is used although the user didn't ask for it."""
    if not signals:
        yield f"Using the log's signals: {', '.join(map(quoted, roles.signals))}."
    if roles.category and category is None:
        yield f'Using the column {quoted(roles.category)} as the category (--category "" for none).'
    if roles.group and group is None:
        yield f'Rows with the same {quoted(roles.group)} stay in one fold (--group "" for none).'
