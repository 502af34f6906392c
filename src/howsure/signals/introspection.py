"""A trained adapter's probabilities for the five classes of the second paper."""

import json

import numpy as np

from howsure.grading.classes import CLASSES, COUNTS, SAMPLES
from howsure.models.protocol import INTROSPECTION as NAME
from howsure.models.protocol import Reply
from howsure.prompts import rating_request
from howsure.signals.protocol import Attempt, Call, Need, Signal, Values

# The first is the expected share of samples that are right.
COLUMNS = NAME, *(f"{NAME}_{name}" for name in CLASSES[5].names)


def chances_in(rating: Reply) -> np.ndarray:
    """The probability of each count of right samples, from 0 to 10."""
    return np.array(json.loads(rating.text))


async def _gather(attempt: Attempt, call: Call) -> Values:
    chances = chances_in(await call(rating_request(attempt.question, attempt.answer)))
    values = chances @ COUNTS / SAMPLES, *CLASSES[5].summed(chances)
    return {name: round(float(value), 6) for name, value in zip(COLUMNS, values, strict=True)}


INTROSPECTION = Signal(NAME, COLUMNS, _gather, needs=Need.ADAPTER)
