"""What is compared with the fit, and how the chance of a false alarm is shared out.

Everything that is watched is the share of rows with some event, such as a wrong answer or a signal
under its lower quartile. The fit's own rows bound that share, and later rows are tested against
the bound.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from howsure import metrics
from howsure.analysis import Result
from howsure.analysis.evidence import DRAWN_AT_RANDOM
from howsure.metrics.sequential import Rise, find_rise, upper_bound
from howsure.report.formats import moment, shorten, tick_percent, with_interval

# Each test's chance of ever raising a false alarm. They add up to 5%.
ALPHAS = {
    "error_rate": 0.035,
    "guarantee": 0.005,
    "signals": 0.005,
    "audited_signals": 0.0025,
    "volunteered": 0.0025,
}
# Volunteered verdicts are biased, so they are compared only with their own first ones.
VOLUNTEERED_BASELINE = 200
# A question that comes again this soon, as a retry or a health check does, is no new evidence.
REPEAT_WITHIN_ROWS = 50
_SIGNAL = "signal "


class Traffic(NamedTuple):
    """Tables of `time` (or a row's number), `question_key`, `abstain` and `correct`.

    `latest` and `audits` also have each `signal_column`. `latest` is indexed by its rows' places
    in the whole stream.
    """

    latest: pd.DataFrame
    audits: pd.DataFrame
    volunteered: pd.DataFrame


@dataclass(frozen=True)
class Alarm:
    """`kind` is signals, error_rate, guarantee or volunteered. `share` counts from `began`."""

    kind: str
    subject: str
    began: Any
    raised: Any
    share: metrics.Estimate
    message: str


Condition = Callable[[pd.Series], pd.Series]


class _Event(NamedTuple):
    """A condition on a column, and how often it held in the rows that it is compared with."""

    column: str
    wording: str
    holds: Condition
    hits: int
    rows: int

    @classmethod
    def seen_in(cls, column: pd.Series, wording: str, holds: Condition) -> Self:
        return cls(str(column.name), wording, holds, int(holds(column).sum()), len(column))


@dataclass(frozen=True)
class Baseline:
    """What the answers looked like when the calibrator was fitted."""

    signal_events: list[_Event]
    error: _Event
    max_error: float | None
    calibrator: str

    @classmethod
    def of_fit(cls, result: Result) -> Self:
        drawn = result.evidence.take(result.evidence.drawn)
        if DRAWN_AT_RANDOM in result.answers:
            # Audits are draws from the traffic, where a popular question counts each time.
            independent = drawn.take(~is_repeat(pd.Series(drawn.groups)))
        else:
            independent = drawn.take(np.unique(drawn.groups, return_index=True)[1])
        # A probe's scores are not comparable between fits.
        signals = [n for n in result.calibrator.signals_always_used_ if n not in result.vectors]
        max_error = result.calibrator.max_error if result.certified else None
        features, correct = independent.features[signals], independent.correct
        return cls.of(features, correct, max_error, result.stored.digest)

    @classmethod
    def of(
        cls,
        signals: pd.DataFrame,
        correct: np.ndarray,
        max_error: float | None = None,
        calibrator: str = "",
    ) -> Self:
        """From independent rows."""
        columns = signals.rename(columns=signal_column).items()
        events = [event for _, column in columns for event in _events_of(column)]
        return cls(events, _errors_in(pd.DataFrame({"correct": correct})), max_error, calibrator)

    @property
    def signals(self) -> list[str]:
        return [*dict.fromkeys(each.column.removeprefix(_SIGNAL) for each in self.signal_events)]

    def alarms(self, traffic: Traffic) -> list[Alarm]:
        """Those in force, earliest first, with one for each signal at most."""
        firsts: dict[object, Alarm] = {}
        for alarm in sorted(self._alarms(traffic), key=lambda alarm: alarm.raised):
            firsts.setdefault(alarm.subject if alarm.kind == "signals" else alarm, alarm)
        return list(firsts.values())

    def _alarms(self, traffic: Traffic) -> Iterator[Alarm]:
        latest, audits, volunteered = (rows[~is_repeat(rows["question_key"])] for rows in traffic)
        events, numbers = self.signal_events, latest.index.to_numpy()
        yield from _moves("signals", events, latest, "answers", ALPHAS["signals"], numbers)
        yield from _moves("signals", events, audits, "audits", ALPHAS["audited_signals"])
        reviewed = until_last_verdict(audits)
        yield from _moves("error_rate", [self.error], reviewed, "audits", ALPHAS["error_rate"])
        if self.max_error is not None:
            # As in the certificate, each question counts once.
            is_covered = ~reviewed["abstain"] & ~is_repeat(reviewed["question_key"], np.inf)
            yield from _broken_promise(reviewed[is_covered], self.max_error)
        first, later = (
            volunteered.iloc[:VOLUNTEERED_BASELINE],
            volunteered.iloc[VOLUNTEERED_BASELINE:],
        )
        yield from _moves(
            "volunteered", [_errors_in(first)], later, "volunteered verdicts", ALPHAS["volunteered"]
        )


def signal_column(name: str) -> str:
    """A user's signal may be called `time`, say."""
    return _SIGNAL + name


def until_last_verdict(audits: pd.DataFrame) -> pd.DataFrame:
    """Later audits are still waiting. Earlier ones without a verdict were passed over."""
    reviewed = np.flatnonzero(audits["correct"].notna())
    return audits.iloc[: reviewed[-1] + 1 if len(reviewed) else 0]


def passed_over(audits: pd.DataFrame) -> int:
    return int(until_last_verdict(audits)["correct"].isna().sum())


def is_repeat(questions: pd.Series, within: float = REPEAT_WITHIN_ROWS) -> np.ndarray:
    places = pd.Series(range(len(questions)), questions.index)
    return (places.groupby(questions).diff() <= within).to_numpy()


def _errors_in(rows: pd.DataFrame) -> _Event:
    return _Event.seen_in(rows["correct"], "The answer is wrong", lambda correct: 1 - correct)


def _events_of(column: pd.Series) -> Iterator[_Event]:
    name = f"The {shorten(str(column.name), 70)} is"
    yield _Event.seen_in(column, f"{name} missing", pd.isna)
    if column.count():
        low, middle, high = column.quantile([0.25, 0.5, 0.75], interpolation="nearest")
        # Both sides of the median, since many rows may lie on it.
        sides = ("lt", low), ("lt", middle), ("gt", middle), ("gt", high)
        for side, cut in dict.fromkeys(sides):
            wording = f"{name} {'under' if side == 'lt' else 'over'} {cut:.4g}"
            yield _Event.seen_in(column, wording, methodcaller(side, cut))


def _moves(
    kind: str,
    events: Sequence[_Event],
    rows: pd.DataFrame,
    noun: str,
    alpha: float,
    numbers: np.ndarray | None = None,
) -> Iterator[Alarm]:
    """Each event may rise or fall, and either may mislead in its bound or in its test."""
    for event in events:
        happened, each = event.holds(rows[event.column]).to_numpy(float), alpha / len(events) / 4
        # A missing verdict is neither 1 nor 0, so it counts against a move in either direction.
        for value, hits in ((1, event.hits), (0, event.rows - event.hits)):
            limit = upper_bound(hits, event.rows, each)
            if rise := find_rise(happened == value, limit, each, numbers):
                source = "at first" if kind == "volunteered" else "in the fit"
                usual = f"against {tick_percent(event.hits / event.rows)} {source}"
                yield _alarm(kind, event, rows["time"], happened, rise, noun, usual)


def _broken_promise(accepted: pd.DataFrame, max_error: float) -> Iterator[Alarm]:
    event = _errors_in(accepted)
    wrong = event.holds(accepted["correct"]).to_numpy(float)
    if rise := find_rise(wrong == 1, max_error, ALPHAS["guarantee"]):
        promised = f"against the {100 * max_error:g}% that was certified"
        yield _alarm("guarantee", event, accepted["time"], wrong, rise, "accepted audits", promised)


def _alarm(
    kind: str,
    event: _Event,
    times: pd.Series,
    happened: np.ndarray,
    rise: Rise,
    noun: str,
    against: str,
) -> Alarm:
    onset, detected = rise
    began, raised = times.iloc[onset : detected + 1].agg(["min", "max"]).tolist()
    share = metrics.share(pd.Series(happened[onset:]).dropna())
    shown = with_interval(share, tick_percent)
    message = f"{event.wording} in {shown} of {noun} since {moment(began)}, {against}."
    return Alarm(kind, event.column.removeprefix(_SIGNAL), began, raised, share, message)
