"""`howsure refit`: a new calibrator and certificate from feedback, put in use if they hold up."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count as counting
from pathlib import Path
from typing import Any

import pandas as pd

from howsure import metrics
from howsure.analysis import Cost, Origin, Result
from howsure.analysis.calibrating import calibrated, save
from howsure.analysis.directory import REFITS, REFITS_IN_USE
from howsure.analysis.evidence import DRAWN_AT_RANDOM
from howsure.analysis.refits import Refits, Succession, in_use
from howsure.analysis.scores import ENOUGH_LABELS
from howsure.data.cells import plain
from howsure.data.limits import MAX_CATEGORIES
from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.monitoring.alarms import Baseline, passed_over
from howsure.monitoring.drift import Drift, Time, as_time
from howsure.monitoring.log import ServedLog, usable
from howsure.report.formats import count, moment, points, with_interval

_LOG_ONLY = ["time", "calibrator", "source", "abstain"]


@dataclass(frozen=True)
class Refit:
    """`gain` is the Brier skill over the probabilities that were served, on the same answers."""

    result: Result
    gain: metrics.Estimate
    since: datetime | None

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {
            "gain": plain(self.gain._asdict()),
            "since": self.since and self.since.isoformat(),
        }


def refit(
    directory: str | Path,
    *,
    since: Time | None = None,
    max_error: float | None = None,
    volunteered: bool = False,
    with_run: bool = False,
    force: bool = False,
) -> Refit:
    """Fit on the audits since the last change, and put the result in use, in running servers too.

    `volunteered` and `with_run` add the other verdicts and the run's own answers to the fit, but
    never to the certificate's test. Unless `force` is set, a calibrator that is clearly worse, or
    can't be certified, is not put in use.
    """
    directory = user_path(directory)
    refits, earlier = Refits.of(directory), Result.load(in_use(directory))
    signals = earlier.calibrator.signals_always_used_
    max_error = earlier.calibrator.max_error if max_error is None else max_error
    with ServedLog.existing(directory) as log:
        start = settled = as_time(since) or refits.since
        found = Drift.in_log(log, earlier.directory, Baseline.of_fit(earlier))
        if since is None and found.steady_since:
            # A change's beginning is an estimate. Only what follows its alarm is surely after it.
            start = found.steady_since
            settled = next((each.raised for each in found.alarms if each.raised >= start), start)
        audits, others = (
            usable(log.read(stream, signals, whole=True), earlier.stored.source_digest, start)
            for stream in ("audits", "volunteered")
        )
    _check_audits(audits, others, volunteered=volunteered)
    answers = _as_answers(audits, others if volunteered else others[:0], settled, earlier)
    if with_run:
        columns = [*signals, *answers.columns.intersection(["category"])]
        answers = pd.concat([answers, _answers_of_run(Result.load(directory), columns)])
    elif answers["correct"].nunique() < 2:
        raise HowsureError(
            f"All {len(answers):,} verdicts are the same, so there is nothing to tell apart. "
            "Draw more with `howsure audits`, or add --with-run."
        )

    number = next(n for n in counting(1) if not (directory / REFITS / str(n)).exists())
    result = calibrated(
        answers,
        signals=signals,
        out=directory / REFITS / str(number),
        method=earlier.calibrator.method,
        max_error=max_error,
        seed=earlier.stored.seed,
        origin=_origin(earlier, signals, answers, start),
    )
    outcome = Refit(result, _gain(result), start)
    if not force and (objection := next(_objections(outcome), None)):
        raise HowsureError(f"Nothing was changed. {objection}")
    save(result)
    refits.successions.append(Succession(number=number, since=settled))
    refits.write(directory / REFITS_IN_USE)
    return outcome


def undo_refit(directory: str | Path) -> Path:
    """Put the calibrator before the last refit back in use, and give its folder."""
    refits = Refits.of(directory := user_path(directory))
    if not refits.successions:
        raise HowsureError(f"No refit is in use in {directory}, so there is none to undo.")
    refits.successions.pop()
    refits.write(directory / REFITS_IN_USE)
    return in_use(directory)


def _check_audits(audits: pd.DataFrame, others: pd.DataFrame, *, volunteered: bool) -> None:
    reviewed = int(audits["correct"].count())
    verdicts = len({*audits["id"][audits["correct"].notna()], *others["id"]})
    if (verdicts if volunteered else reviewed) < ENOUGH_LABELS:
        offer = f", or add --volunteered to use all {verdicts:,} verdicts, which may be biased"
        raise HowsureError(
            f"A refit needs {ENOUGH_LABELS} verdicts on answers since the last change, and has "
            f"{count(reviewed, 'audit')} and {len(others):,} volunteered. Draw more with "
            f"`howsure audits`{offer if verdicts >= ENOUGH_LABELS else ''}."
        )
    if skipped := passed_over(audits):
        raise HowsureError(
            f"No verdict was given for {count(skipped, 'audit')}, though later ones have theirs, "
            "so the rest are no random sample. `howsure audits` lists them. Mark as wrong any "
            "that can't be judged."
        )


def _as_answers(
    audits: pd.DataFrame, others: pd.DataFrame, settled: datetime | None, earlier: Result
) -> pd.DataFrame:
    audits = audits.dropna(subset="correct")
    drawn = audits.assign(**{DRAWN_AT_RANDOM: settled is None or audits["time"] >= settled})
    rows = pd.concat([drawn, others.assign(**{DRAWN_AT_RANDOM: False})]).drop_duplicates("id")
    rows = rows.sort_index().astype({DRAWN_AT_RANDOM: int})
    # Clients may send any number of categories, or none. Half of the room is left for the run's.
    commonest = rows["category"].value_counts().index[: MAX_CATEGORIES // 2]
    rows["category"] = rows["category"].where(rows["category"].isin(commonest))
    unused = _LOG_ONLY if earlier.stored.category and len(commonest) else [*_LOG_ONLY, "category"]
    names = {"question_key": "group", "probability": "served_probability"}
    return rows.drop(columns=unused).rename(columns=names)


def _answers_of_run(run: Result, columns: list[str]) -> pd.DataFrame:
    """Grouped by the key of the log, so that a question that was also served stays in one fold."""
    evidence = run.evidence
    texts = run.answers.reindex(evidence.features.index, columns=["question", "context"])
    texts = texts.astype("string").fillna("")
    keys = pd.Series([Question(text, context=context).key for text, context in texts.to_numpy()])
    return evidence.inputs.filter(columns).assign(
        id=run.answers["id"],
        correct=evidence.correct,
        group=keys.groupby(evidence.groups).transform("first").to_numpy(),
        **{DRAWN_AT_RANDOM: 0},
    )


def _origin(
    earlier: Result, signals: list[str], answers: pd.DataFrame, start: datetime | None
) -> Origin:
    origin = earlier.stored.origin or Origin(model=earlier.stored.subject)
    kept = {name: each for name, each in origin.signals.items() if each.columns[0] in signals}
    notes = [f"Refitted on feedback{f', for answers since {moment(start)}' if start else ''}."]
    if others := int((answers[DRAWN_AT_RANDOM] == 0).sum()):
        notes.append(
            f"Fitted on, but left out of any certificate: {count(others, 'answer')} from before "
            "the alarm, or not audited. Any bias in them is in the figures."
        )
    if len(signals) < len(earlier.calibrator.signals_in_use_):
        notes.append("The cascade's later signals are left out, as only some answers have them.")
    cost = Cost(questions=len(answers))
    return origin.model_copy(update={"signals": kept, "notes": notes, "cost": cost})


def _gain(result: Result) -> metrics.Estimate:
    """On the audits alone, if there are enough."""
    evidence, probability = result.evidence, result.probability
    served = result.answers["served_probability"].to_numpy()
    rows = evidence.drawn if evidence.drawn.sum() >= ENOUGH_LABELS / 2 else pd.notna(served)
    correct, groups = evidence.correct[rows], evidence.groups[rows]
    return metrics.paired_difference(
        metrics.brier_skill, correct, probability[rows], correct, served[rows], groups
    )


def _objections(outcome: Refit) -> Iterator[str]:
    if outcome.gain.high < 0:
        yield (
            "The new calibrator is worse than the probabilities that were served: "
            f"{with_interval(outcome.gain, points)} points of skill. Add audits, try --with-run, "
            "or --force it."
        )
    if outcome.result.abstention and not outcome.result.certified:
        yield (
            f"{outcome.result.abstention} Only audits count. --force puts it in use all the same."
        )
