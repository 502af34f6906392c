"""From the chances of each count of right samples to a class and a probability."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from howsure.grading.classes import COUNTS, SAMPLES, Classes

Shares = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=3, max_length=11)]
# How many rows' worth of belief that an answer is right about as often as its samples are.
PRIOR_ROWS = 2


class Forecast(NamedTuple):
    """For each row: the class, and the probability that the answer is right."""

    numbers: np.ndarray
    probability: np.ndarray


class Rates(BaseModel, frozen=True):
    """For each count: how common it is, and how often the greedy answer is right with it."""

    frequency: Shares = Field(min_length=len(COUNTS))
    right: Shares = Field(min_length=len(COUNTS))

    @classmethod
    def measured(cls, counts: np.ndarray, correct: np.ndarray) -> Self:
        rows = np.bincount(counts, minlength=len(COUNTS)) + 0.5
        right = shares_right(counts, correct, COUNTS / SAMPLES)
        return cls(frequency=(rows / rows.sum()).tolist(), right=right.tolist())

    def weights(self, classes: Classes, mix: np.ndarray | None) -> np.ndarray:
        """What Bayes' rule multiplies each count's chance by, where the classes come in `mix`."""
        if mix is None:
            return np.ones(len(COUNTS))
        return (mix / classes.summed(np.array(self.frequency)))[classes.of(COUNTS)]

    def forecast(
        self, chances: np.ndarray, classes: Classes, mix: np.ndarray | None = None
    ) -> Forecast:
        """`chances` has shape (rows, 11), at the natural frequencies."""
        chances = chances * self.weights(classes, mix)
        chances /= chances.sum(axis=1, keepdims=True)
        return Forecast(classes.summed(chances).argmax(axis=1), chances @ self.right)


def shares_right(kinds: np.ndarray, correct: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """For each kind of row, drawn toward what it states, and never quite 0 or 1."""
    right = np.bincount(kinds, correct, minlength=len(stated))
    rows = np.bincount(kinds, minlength=len(stated))
    return (right + PRIOR_ROWS * stated.clip(0.05, 0.95)) / (rows + PRIOR_ROWS)
