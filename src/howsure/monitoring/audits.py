"""`howsure audits` and `howsure feedback`: drawing answers for review, and taking verdicts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from howsure.analysis import Stored
from howsure.analysis.refits import Refits
from howsure.data.cells import quoted
from howsure.data.columns import find_column, require_column
from howsure.data.tables import TableSource, check_writable, read_table, write_table
from howsure.data.values import as_labels, as_text
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.monitoring.drift import Time, as_time, drift
from howsure.monitoring.log import ServedLog, Verdict, usable

MOST_AUDITS = 1_000_000
# Not the probability, which would sway the reviewer.
SHOWN = ["id", "time", "category", "context", "question", "response", "answer"]


@dataclass(frozen=True)
class Receipt:
    """How many verdicts were recorded of each kind, and the ids that aren't in the log.

    `unclaimed` counts the volunteered verdicts on answers that still await their audit.
    """

    audits: int
    volunteered: int
    unclaimed: int
    blank: int
    unknown: list[str]


def draw_audits(
    directory: str | Path,
    count: int = 100,
    *,
    since: Time | None = None,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """The audits that await a verdict. Served answers are drawn at random until `count` do.

    They come from after the change that raised an alarm, or else first from after the last audit.
    """
    if not (isinstance(count, int) and 0 <= count <= MOST_AUDITS):
        raise HowsureError(f"--count must be from 0 to {MOST_AUDITS:,}, not {count!r}.")
    if out is not None:
        check_writable(out)
        if user_path(out).exists():
            raise HowsureError(f"{out} exists, and may hold verdicts. Choose another --out.")
    start, found = as_time(since), drift(directory)
    start = start or found.began
    earliest = start or found.steady_since or Refits.of(user_path(directory)).since
    source = Stored.load(found.folder).source_digest
    audits = usable(found.history.audits, source, earliest)
    with ServedLog.existing(user_path(directory)) as log:
        lacking = max(0, count - int(audits["correct"].isna().sum()))
        if start is None and len(audits):
            lacking -= log.draw(lacking, source, audits["time"].max())
        log.draw(lacking, source, earliest)
        audits = usable(log.read("audits", whole=True), source, earliest)
    waiting = audits[audits["correct"].isna()]
    if waiting.empty:
        raise HowsureError(
            "No audit is waiting, and there is no answer to draw. "
            "Serve more, or draw from before the last change with --since."
        )
    table = waiting.filter(SHOWN).dropna(axis="columns", how="all").reset_index(drop=True)
    table = table.assign(time=table["time"].dt.strftime("%FT%TZ"), audit=1, correct=None)
    if out is not None:
        write_table(table, out)
    return table


def add_feedback(directory: str | Path, table: TableSource) -> Receipt:
    """Record a table of `id` and `correct`. Only rows that are true in `audit` count as audits."""
    frame = read_table(table, expect=["id", "correct"])
    audit = find_column(frame, "audit")
    rows = pd.DataFrame(
        {
            "id": as_text(frame[require_column(frame, "id")]).fillna(""),
            "correct": as_labels(frame[require_column(frame, "correct")]),
            "audit": as_labels(frame[audit]) == 1 if audit else False,
        }
    )
    judged = rows.dropna().astype({"correct": bool}).drop_duplicates()
    if judged.empty:
        raise HowsureError("The column correct is blank in every row. Put 1 or 0 in it.")
    if len(twice := judged["id"][judged.duplicated(["id", "audit"])]):
        raise HowsureError(f"The id {quoted(twice.iloc[0])} is both right and wrong. Keep one row.")
    verdicts = list(map(Verdict._make, judged.itertuples(index=False)))
    with ServedLog.existing(user_path(directory)) as log:
        recorded, audits = log.judge(verdicts), log.read("audits")
    unknown = [given.id for given, kept in zip(verdicts, recorded, strict=True) if kept is None]
    if len(unknown) == len(verdicts):
        raise HowsureError(
            f"None of these ids, such as {quoted(unknown[0])}, is of an answer kept in {log.path}. "
            "Give the ids of its replies."
        )
    kinds = Counter(kept.audit for kept in recorded if kept)
    unclaimed = int(audits["id"][audits["correct"].isna()].isin(judged["id"]).sum())
    blank = int(rows["correct"].isna().sum())
    return Receipt(kinds[True], kinds[False], unclaimed, blank, unknown)
