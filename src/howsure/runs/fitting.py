"""From a run's answers table to its calibrator and report."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from howsure.analysis import Cost, Origin, Result, calibrate
from howsure.analysis.calibrating import keep_answers
from howsure.analysis.directory import ANSWERS
from howsure.analysis.origin import SignalCost, Spend
from howsure.calibration import Price, Spending
from howsure.calibration.scorer import COLUMNS_READ
from howsure.errors import HowsureError
from howsure.models.protocol import ANSWER
from howsure.report.formats import count
from howsure.runs.asking import Asker
from howsure.runs.ledger import Ledger
from howsure.runs.options import RunOptions


def fit_run(
    answers: pd.DataFrame,
    asker: Asker,
    ledger: Ledger,
    options: RunOptions,
    out: Path,
    notes: list[str],
) -> Result:
    origin = _origin(answers, asker, ledger)
    origin.notes = [*notes, *_notes(answers, asker)]
    columns = [column for signal in origin.signals.values() for column in signal.columns]
    if answers["error"].isna().any() and not (columns and answers["correct"].count()):
        path = keep_answers(answers, out)
        raise HowsureError(
            f"The answers are in, but no fit is possible yet. {_cure(columns, path)}."
        )
    return calibrate(
        answers,
        # `ask` pays for every signal that one of the plain methods is given.
        signals=columns[: COLUMNS_READ.get(options.method)],
        out=out,
        method=options.method,
        max_error=options.max_error,
        seed=options.seed,
        spending=_spending(origin, options),
        origin=origin,
    )


def _cure(columns: list[str], path: Path) -> str:
    if not columns:
        return f"No signal could be read in any reply. See {path}, and try another --style"
    then = "repeat this command" if path.name == ANSWERS else "give that file as --verdicts"
    return f"Put 1 or 0 in the column correct of {path}, then {then}"


def _origin(answers: pd.DataFrame, asker: Asker, ledger: Ledger) -> Origin:
    def spend(purpose: str) -> Spend:
        usage, rows = ledger.usage[purpose], len(answers)
        seconds = ledger.seconds[purpose]
        return Spend(calls=usage.calls / rows, tokens=usage.tokens / rows, seconds=seconds / rows)

    total = ledger.total
    signals = {
        signal.name: SignalCost(
            columns=columns, most_calls=asker.most_calls(signal), cost=spend(signal.name)
        )
        for signal in asker.signals
        if (columns := [column for column in signal.columns if column in answers])
    }
    return Origin(
        model=asker.setup.model.address.name,
        setup=asker.setup.model_dump(mode="json"),
        cost=Cost(questions=len(answers), seconds=sum(ledger.seconds.values()), **asdict(total)),
        answer=spend(ANSWER),
        signals=signals,
    )


def _spending(origin: Origin, options: RunOptions) -> Spending | None:
    paid = [signal for signal in origin.signals.values() if signal.most_calls]
    if options.method != "auto" or not paid:
        return None
    first_call = origin.answer.calls > 0
    return Spending(
        tuple(Price(tuple(signal.columns), signal.most_calls) for signal in paid),
        max_calls=None if options.max_calls is None else options.max_calls - first_call,
        cascade=options.cascade,
        # With nothing free, dropping a signal would leave a calibrator that reads no answer.
        drop_useless=not options.keep_signals and len(paid) < len(origin.signals),
    )


def _notes(answers: pd.DataFrame, asker: Asker) -> Iterator[str]:
    model = asker.setup.model
    if asker.setup.supplied:
        yield "The table's own responses were rated (--column response= would ignore them)."
    for signal in asker.signals:
        if not any(column in answers for column in signal.columns):
            yield f"The signal {signal.name} is left out, as no reply gave it."
    if "temperature" in model.learned.get("refused", ()):
        yield "The server refuses a temperature, so it sampled in its own way."
    if len(model.served_by) > 1:
        yield f"The server answered as several models: {', '.join(model.served_by[:5])}."
    if overruled := (answers["correct"].fillna(-1) != answers["graded"].fillna(-1)).sum():
        yield f"Your verdicts label {count(overruled, 'answer')}, in the grader's place."
