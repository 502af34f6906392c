"""responses.json: what each method said with five classes, which `howsure review` reads."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import BaseModel

from howsure.experiments.introspection.results import Result
from howsure.prompts import pose
from howsure.versioned import Versioned

RESPONSES = "responses.json"


class Response(BaseModel, frozen=True):
    model: str
    test: str
    method: str
    question: str
    gold: str
    true_class: str
    said_class: str
    shown: str
    response: str
    matches: bool
    """Lexically."""


class Responses(Versioned):
    CURE: ClassVar = "move it away and repeat the `howsure reproduce introspection` that made it"

    rows: list[Response]


def responses_of(model: str, result: Result) -> Iterator[Response]:
    names, truth = result.classes.names, result.truth
    for row, (label, claim) in enumerate(zip(result.labels, result.claims, strict=True)):
        yield Response(
            model=model,
            test=result.test,
            method=result.method,
            question=pose(label.question),
            gold=label.question.answers[0],
            true_class=names[truth.numbers[row]],
            said_class=names[result.numbers[row]],
            shown=claim.shown,
            response=claim.response,
            matches=truth.lexically_correct[row].item(),
        )
