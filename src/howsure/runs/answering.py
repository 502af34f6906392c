"""Answering new questions with the model, prompts and calibrator of a finished run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from howsure.analysis.directory import CALIBRATOR, how_to_remake
from howsure.analysis.refits import in_use
from howsure.analysis.stored import Rows, Stored
from howsure.data.cells import plain
from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.parsing import stated_answer
from howsure.runs.answerer import Answer, Answerer
from howsure.runs.asking import Asker, Outcome
from howsure.runs.options import Connection
from howsure.runs.setup import Setup
from howsure.signals import Call, Signal, signals_behind
from howsure.signals.introspection import INTROSPECTION
from howsure.signals.second_opinion import SECOND_OPINION
from howsure.versioned import reading_stored


class _Rating(NamedTuple):
    probability: float
    abstain: bool
    warnings: list[str]


class CalibratedModel(Answerer[Outcome, Answer]):
    def __init__(self, directory: Path, connection: Connection) -> None:
        self.folder = in_use(directory)
        """That of the calibrator, which may be a refit's."""
        self.stored = Stored.load(self.folder)
        setup = _setup_of(self.stored, self.folder)
        signals = signals_behind(self.stored.calibrator.signals_in_use_)
        if SECOND_OPINION not in signals:
            setup.second = None
        if INTROSPECTION not in signals:
            setup.adapter = None
        super().__init__(directory, setup, connection)
        self._asker = Asker(setup, signals, self._is_worth_it)

    def reloaded(self) -> Self:
        """With the calibrator that is in use now, and the same connections or weights."""
        fresh = type(self)(self._directory, self._connection)
        old, new = self.setup, fresh.setup
        has_models = new.second in (None, old.second) and new.adapter in (None, old.adapter)
        if new.difference_from(old) or not has_models:
            raise HowsureError(f"The one in {fresh.folder} has other models or prompts. Restart.")
        fresh._panel = self._panel
        return fresh

    async def outcome(self, question: Question, call: Call) -> Outcome:
        return await self._asker.ask(question, call)

    def _check_kind(self, question: Question) -> None:
        if question.response is not None and not self.setup.supplied:
            raise HowsureError(
                "This calibrator was fitted on the model's own answers, so it can't rate a "
                "supplied response. Make a run on questions with a response column, or leave "
                "the response out (for a file: --column response=)."
            )
        if question.response is None and self.setup.supplied:
            raise HowsureError(
                "This calibrator was fitted on supplied responses, and rates only those. "
                "Give one with --response, or in a response column."
            )

    def _is_worth_it(self, signal: Signal, question: Question, outcome: Outcome) -> bool:
        spending = self.stored.calibrator.spending
        if spending is None or spending.cascade is None:
            return True
        needs = self.stored.calibrator.needs(self._rows([question], [outcome]).features)
        return bool(needs.filter(signal.columns).any(axis=None))

    def _rows(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> Rows:
        categories = [question.category for question in questions]
        return self.stored.read_records([each.signals for each in outcomes], categories)

    def rated(self, questions: Sequence[Question], outcomes: Sequence[Outcome]) -> list[Answer]:
        calibrator, rows = self.stored.calibrator, self._rows(questions, outcomes)
        ratings = map(_Rating._make, self.stored.rate(rows).to_numpy(dtype=object))
        table = plain(calibrator.numbers(rows.features).to_numpy().tolist())
        places = {name: calibrator.signals_.index(name) for name in calibrator.signals_in_use_}
        numbers = [{name: row[place] for name, place in places.items()} for row in table]
        never_unstated = calibrator.surprising_gaps(rows.features).get(
            "stated", [False] * len(table)
        )
        errors = map(_error_of, questions, outcomes, never_unstated)
        return list(map(_answer, questions, outcomes, ratings, numbers, errors))


def _error_of(question: Question, outcome: Outcome, surprisingly_unstated: bool) -> str | None:
    """Such rows were left out of the fit, or never came up in it, so it says nothing of them."""
    is_own = question.response is None and not outcome.error
    if is_own and surprisingly_unstated and stated_answer(outcome.response or "") is None:
        return "the reply has no marked answer and no confidence, unlike any in the run"
    return outcome.error


def _answer(
    question: Question,
    outcome: Outcome,
    rating: _Rating,
    signals: dict[str, float | None],
    error: str | None,
) -> Answer:
    return Answer(
        id=question.id,
        question=question.text,
        answer=outcome.answer,
        probability=None if error else float(rating.probability),
        abstain=bool(error or rating.abstain),
        warnings=[f"No probability, as {error}."] if error else [*rating.warnings],
        error=error,
        response=outcome.response,
        signals=signals,
    )


def _setup_of(stored: Stored, directory: Path) -> Setup:
    if stored.origin is None:
        raise HowsureError(
            f"{directory} was fitted on a table, so it knows no model to ask. "
            "Use `howsure predict`, or make a run with `howsure run`."
        )
    with reading_stored(directory / CALIBRATOR, how_to_remake(directory)):
        return Setup.model_validate(stored.origin.setup)
