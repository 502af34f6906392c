"""`howsure drift`: whether a calibrator still fits the answers that it rates."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from howsure.analysis import Result, findings
from howsure.analysis.directory import SERVED
from howsure.analysis.predicting import features_in
from howsure.analysis.refits import in_use
from howsure.analysis.scores import ENOUGH_LABELS
from howsure.analysis.user_tables import read_user_table
from howsure.data.cells import plain, quoted
from howsure.data.columns import find_column, require_column
from howsure.data.tables import TableSource
from howsure.data.values import as_labels, as_text
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.metrics import Estimate
from howsure.metrics.sequential import last_shift
from howsure.monitoring.alarms import (
    Alarm,
    Baseline,
    Traffic,
    is_repeat,
    passed_over,
    signal_column,
    until_last_verdict,
)
from howsure.monitoring.log import ServedLog, Stream
from howsure.monitoring.periods import Period, periods
from howsure.report.formats import count, moment

Time = str | datetime


@dataclass(frozen=True, repr=False, eq=False)
class Drift:
    """`history` has the rows of any calibrator, and `traffic` those of the one in `folder`."""

    folder: Path
    baseline: Baseline
    history: Traffic
    traffic: Traffic

    @classmethod
    def in_log(
        cls, log: ServedLog, folder: Path, baseline: Baseline, since: datetime | None = None
    ) -> Self:
        def read(stream: Stream, signals: list[str]) -> pd.DataFrame:
            rows = log.read(stream, signals).rename(columns={s: signal_column(s) for s in signals})
            return rows if since is None else rows[rows["time"] >= since]

        signals = baseline.signals
        history = Traffic(read("latest", signals), read("audits", signals), read("volunteered", []))
        own = (rows[rows["calibrator"] == baseline.calibrator] for rows in history)
        return cls(folder, baseline, history, Traffic(*own))

    def __repr__(self) -> str:
        return f"Drift({self.headline!r})"

    @cached_property
    def alarms(self) -> list[Alarm]:
        """Those in force, earliest first."""
        return self.baseline.alarms(self.traffic)

    @cached_property
    def periods(self) -> dict[str, list[Period]]:
        """Of the latest answers, of reviewed audits, and of volunteered verdicts."""
        latest, audits, volunteered = self.history
        return {
            "answers": periods(latest.assign(correct=float("nan"))),
            "audits": periods(audits.dropna(subset="correct")),
            "volunteered": periods(volunteered),
        }

    @property
    def counts(self) -> dict[str, int]:
        latest, audits, volunteered = self.traffic
        reviewed = int(audits["correct"].count())
        return {
            "answers": len(latest),
            "audits": reviewed,
            "audits_waiting": len(audits) - reviewed,
            "volunteered": len(volunteered),
        }

    @cached_property
    def steady_since(self) -> Any:
        """The first alarm's change, or a later one in the audits' error rate. None without any."""
        first = self.alarms[0].began if self.alarms else None
        audits = until_last_verdict(self.traffic.audits).sort_values("time")
        audits = audits if first is None else audits[audits["time"] >= first]
        audits = audits[~is_repeat(audits["question_key"])]
        # Audits that were passed over would pass for a change.
        shift = 0 if audits["correct"].hasnans else last_shift(audits["correct"].to_numpy())
        return audits["time"].tolist()[shift] if shift else first

    @property
    def began(self) -> Any:
        """When the latest change began, or None without an alarm."""
        return self.steady_since if self.alarms else None

    @property
    def headline(self) -> str:
        if self.alarms:
            return f"Alarm: the answers have changed since {moment(self.began)}."
        counts = self.counts
        return (
            f"No alarm, in {count(counts['answers'], 'answer')} and "
            f"{count(counts['audits'], 'audit')}."
        )

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "alarm": bool(self.alarms),
                "alarms": list(map(_as_json, self.alarms)),
                **self.counts,
                "periods": {name: list(map(_as_json, each)) for name, each in self.periods.items()},
                "notes": self.notes,
                "calibrator": self.folder,
            }
        )

    def _notes(self) -> Iterator[str]:
        if self.baseline.error.rows < ENOUGH_LABELS:
            yield (
                f"The fit has only {count(self.baseline.error.rows, 'random label')} to compare "
                "with, so even a large change may raise no alarm."
            )
        if len(self.history.latest) > len(self.traffic.latest):
            yield "Earlier calibrators' answers are in the periods, but raise no alarm."
        if not self.counts["audits"]:
            yield "Without audits, a change in the error rate alone goes unseen."
        if skipped := passed_over(self.traffic.audits):
            yield f"No verdict for {count(skipped, 'earlier audit')}, which delays alarms."


def drift(
    directory: str | Path,
    table: TableSource | None = None,
    *,
    label: str | None = None,
    since: Time | None = None,
) -> Drift:
    """Compare the answers that were served, or those of a table, with the fit's.

    A table has the signals, in order of time. Any labels in it must be a random sample.
    """
    folder = in_use(directory)
    result = Result.load(folder)
    baseline = Baseline.of_fit(result)
    if table is None:
        if label is not None:
            raise HowsureError("--label names a column of a table. Give the table too.")
        with ServedLog.existing(user_path(directory)) as log:
            return Drift.in_log(log, folder, baseline, as_time(since))
    if since is not None:
        raise HowsureError("--since is for served answers. Delete a table's earlier rows instead.")
    traffic = _in_table(table, label, result, baseline)
    return Drift(folder, baseline, traffic, traffic)


def write_report(directory: str | Path) -> Path:
    """Write report.html again, with what is known of any answers that were served."""
    result = Result.load(directory)
    has_served = (result.directory / SERVED).exists()
    findings.write_report(result, drift(directory) if has_served else None)
    return result.report_path


def as_time(given: Time | None) -> datetime | None:
    """One that names no zone is in UTC."""
    if given is None:
        return None
    try:
        time = datetime.fromisoformat(str(given).strip().removesuffix("UTC").strip())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise HowsureError(
            f"--since can't read {quoted(given)}. Write 2027-01-31, or '2027-01-31 14:30', in UTC."
        ) from None


def _in_table(source: TableSource, label: str | None, fit: Result, baseline: Baseline) -> Traffic:
    table = read_user_table(source, list(fit.stored.columns)).frame
    features = features_in(table, fit.stored)
    labels = (
        require_column(table, label, option="--label") if label else find_column(table, "correct")
    )
    questions = find_column(table, "question")
    rows = fit.stored.rate(features).assign(
        time=table.index + 1,
        calibrator=baseline.calibrator,
        question_key=as_text(table[questions]) if questions else None,
        correct=as_labels(table[labels]) if labels else float("nan"),
        **{signal_column(name): features[name] for name in baseline.signals},
    )
    return Traffic(rows, rows.dropna(subset="correct"), rows[:0])


def _as_json(record: Alarm | Period) -> dict[str, Any]:
    def value(field: Any) -> Any:
        if isinstance(field, datetime):
            return field.isoformat()
        return field._asdict() if isinstance(field, Estimate) else field

    return {name: value(field) for name, field in asdict(record).items()}
