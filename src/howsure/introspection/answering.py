"""A model that says how sure it is, and then answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.introspection.card import AdapterCard
from howsure.introspection.forecast import Forecast
from howsure.introspection.prefixes import Statement
from howsure.introspection.sampling import greedy_request, spoken
from howsure.models.protocol import CallFailed, Request
from howsure.prompts import Prompting, introspective_chat, rating_request
from howsure.runs.answerer import Answer, Answerer
from howsure.runs.asking import NO_ANSWER, Outcome
from howsure.runs.options import Connection
from howsure.runs.setup import Identity, Setup
from howsure.signals import Call
from howsure.signals.introspection import chances_in
from howsure.signals.protocol import answer_in

PREFIX_TOKENS = 40


@dataclass(frozen=True)
class WordedAnswer(Answer):
    """`signals` has each class's probability, where the recipe gives them."""

    worded: str | None
    """The prefix, the sub-prefix and the response."""
    confidence_class: str | None

    @property
    def shown(self) -> str:
        return self.worded or ""


@dataclass(slots=True)
class Said(Outcome):
    statement: Statement | None = None  # what a model of the paper's recipe wrote
    chances: np.ndarray | None = None  # of each count, from an adapter of the default recipe


class IntrospectiveModel(Answerer[Said, WordedAnswer]):
    def __init__(self, folder: Path, connection: Connection) -> None:
        self.card = card = AdapterCard.of(folder)
        model = Identity(address=card.base, fingerprint=card.base_fingerprint)
        setup = Setup(model=model, adapter=card.adapter(folder), prompting=card.prompting)
        super().__init__(folder, setup, connection)

    def forecast(self, outcomes: Sequence[Said], mix: np.ndarray | None = None) -> Forecast:
        """For outcomes without a failure. `mix` is the classes' shares, if not the natural ones.

        Under a set mix, the paper's recipe is taken at its word, as the paper takes it.
        """
        card, classes = self.card, self.card.classes
        if card.recipe == "default":
            return card.rates.forecast(np.array([each.chances for each in outcomes]), classes, mix)
        numbers = np.array([each.statement.number for each in outcomes if each.statement])
        shares = card.right_by_class if mix is None and card.right_by_class else classes.stated
        return Forecast(numbers, np.array(shares)[numbers])

    def _check_kind(self, question: Question) -> None:
        if question.response is not None:
            raise HowsureError(
                "An adapter speaks only of the model's own answers. Leave the response out (for "
                "a file: --column response=), or rate responses with `howsure run --adapter`."
            )

    async def outcome(self, question: Question, call: Call) -> Said:
        card = self.card
        try:
            if card.recipe == "paper":
                reply = await call(tuned_request(card.prompting, question))
                statement = card.prefixes.read(card.classes, reply.text)
                return Said(statement.response, answer_in(statement.response), statement=statement)
            response = spoken(await call(greedy_request(card.prompting, question)))
            rating = await call(rating_request(question, answer_in(response)))
            return Said(response, answer_in(response), chances=chances_in(rating))
        except CallFailed as failure:
            return Said(failure=str(failure))

    def rated(self, questions: Sequence[Question], outcomes: Sequence[Said]) -> list[WordedAnswer]:
        return list(map(self._answer, questions, outcomes))

    def _answer(self, question: Question, said: Said) -> WordedAnswer:
        classes = self.card.classes
        error = said.error or (None if said.answer else NO_ANSWER)
        probability = worded = name = None
        if not error:
            [number], [chance] = self.forecast([said])
            statement = said.statement or Statement(number, said.response or "")
            worded = self.card.prefixes.worded(classes, statement)
            probability, name = float(chance), classes.names[number]
        by_class = [] if said.chances is None else classes.summed(said.chances).round(6).tolist()
        return WordedAnswer(
            id=question.id,
            question=question.text,
            answer=said.answer or None,
            probability=probability,
            abstain=bool(error),
            warnings=[f"No probability, as {error}."] if error else [],
            error=error,
            response=said.response,
            signals=dict(zip(classes.names, by_class, strict=False)),
            worded=worded,
            confidence_class=name,
        )


def tuned_request(prompting: Prompting, question: Question) -> Request:
    """Greedy, and held to no form, so that the model writes its own prefix or none."""
    room = prompting.style.answer.reasoning_tokens + prompting.style.answer_tokens + PREFIX_TOKENS
    return Request(introspective_chat(question), reasoning_tokens=room, for_adapter=True)
