"""One calibrator at work. A request keeps the one that it began with, across a swap."""

import asyncio
from typing import NamedTuple

from howsure.analysis import Stored
from howsure.data.questions import Question
from howsure.runs.answerer import Answer
from howsure.runs.answering import CalibratedModel
from howsure.runs.asking import Outcome
from howsure.server.replies import Rating
from howsure.signals import Call


class Rated(NamedTuple):
    """A rating, with what it rests on."""

    stored: Stored
    question: Question
    outcome: Outcome
    rating: Rating


class Rater:
    def __init__(self, model: CalibratedModel) -> None:
        self.model = model
        self._waiting: list[tuple[Question, Outcome, asyncio.Future[Answer]]] = []

    async def rate(self, question: Question, call: Call) -> Rated:
        """Answers that end together are rated together, which costs little more than one."""
        outcome = await self.model.outcome(question, call)
        loop = asyncio.get_running_loop()
        promise: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((question, outcome, promise))
        if len(self._waiting) == 1:
            loop.call_soon(self._rate_waiting)
        answer = await promise
        rating = Rating(
            probability=answer.probability, abstain=answer.abstain, warnings=answer.warnings
        )
        return Rated(self.model.stored, question, outcome, rating)

    def _rate_waiting(self) -> None:
        (questions, outcomes, promises), self._waiting = zip(*self._waiting, strict=True), []
        try:
            answers = self.model.rated(questions, outcomes)
        except Exception as error:
            for promise in promises:
                if not promise.done():
                    promise.set_exception(error)
            return
        for promise, answer in zip(promises, answers, strict=True):
            if not promise.done():
                promise.set_result(answer)
