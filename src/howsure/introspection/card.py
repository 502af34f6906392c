"""howsure.json: all that it takes to use an adapter, and how it was trained."""

from typing import Self

from pydantic import BaseModel, model_validator

from howsure.grading.classes import CLASSES, Classes, HowMany
from howsure.introspection.forecast import Rates, Shares
from howsure.introspection.labels import Grader
from howsure.introspection.prefixes import Prefixes
from howsure.prompts import Prompting
from howsure.runs.trained import Card


class Training(BaseModel, frozen=True):
    key: str
    """A digest of the labels and settings. With the same again, there is nothing to do."""
    full: bool
    processes: int
    examples: int
    epochs: float
    learning_rate: float
    seconds: float
    tried_rates: dict[float, float] = {}
    """The dev loss after a short trial of each rate."""
    tuning_seconds: float = 0.0


class AdapterCard(Card):
    prompting: Prompting
    prefixes: Prefixes
    class_count: HowMany
    grader: Grader
    rates: Rates
    right_by_class: Shares | None = None
    """For the paper's recipe: how often a dev answer was right, by the class that it stated."""
    training: Training

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.base.base_url is not None:
            raise ValueError("its base model is not local")
        if self.right_by_class and len(self.right_by_class) != self.class_count:
            raise ValueError("its shares are not those of its classes")
        return self

    @property
    def classes(self) -> Classes:
        return CLASSES[self.class_count]
