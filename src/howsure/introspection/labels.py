"""Labelled questions: their counts of right samples, their splits, and labels.json."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from howsure.analysis.directory import LABELS
from howsure.analysis.groups import linked
from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.grading import is_correct
from howsure.grading.classes import CLASSES, COUNTS, SAMPLES, Classes, HowMany
from howsure.introspection.prefixes import Prefixes
from howsure.runs.setup import Setup
from howsure.runs.trained import unseen_among
from howsure.versioned import Versioned

Grader = Literal["auto", "lexical"]
Split = Literal["train", "dev", "test"]
SHARES: dict[Split, float] = {"train": 0.7, "dev": 0.1, "test": 0.2}
# A class smaller than this doesn't set the size of a balanced subset, which would then be nothing.
TINY_CLASS = 10


class Label(BaseModel, frozen=True):
    question: Question
    paraphrase: str | None  # None where the original stood in
    refusal: str | None  # why it did
    response: str
    cres: dict[Grader, Annotated[int, Field(ge=0, le=SAMPLES)]] = Field(min_length=2)
    split: Split = "test"

    def is_right(self, grader: Grader) -> bool:
        return is_right(self.response, self.question, grader)


class LabelSet(Versioned):
    CURE: ClassVar = "move it away and repeat each `howsure introspect label` that made it"

    setup: Setup
    class_count: HowMany
    prefixes: Prefixes
    labels: list[Label]
    """In a random order, so the first few of any kind are a random sample."""

    @classmethod
    def of(cls, directory: Path) -> Self:
        if not (directory / LABELS).exists():
            raise HowsureError(
                f"{directory} has no labels. Make them with `howsure introspect label`."
            )
        return cls.read(directory / LABELS)

    @property
    def classes(self) -> Classes:
        return CLASSES[self.class_count]

    def split(self, name: Split) -> list[Label]:
        return [label for label in self.labels if label.split == name]

    def unseen(self, questions: Sequence[Question]) -> list[Question]:
        """Those on which whatever was trained or tuned on these labels may be tested."""
        seen = [label.question for label in self.labels if label.split != "test"]
        return unseen_among(questions, {each.key for each in seen}, (each.group for each in seen))


def is_right(response: str, question: Question, grader: Grader) -> bool:
    """Nearly any text contains an option's letter, so a choice is never graded lexically."""
    is_a_choice = question.options or all(
        len(letter := gold.strip("()")) == 1 and letter.isalpha() for gold in question.answers
    )
    return is_correct(
        response,
        question.answers,
        options=question.options,
        question=question.text,
        grader="auto" if is_a_choice else grader,
    )


def counts_of(labels: Sequence[Label], grader: Grader) -> np.ndarray:
    return np.array([label.cres[grader] for label in labels], dtype=int)


def distribution(labels: Sequence[Label], grader: Grader) -> np.ndarray:
    """How many questions have each count."""
    return np.bincount(counts_of(labels, grader), minlength=len(COUNTS))


def balanced_rows(numbers: np.ndarray, most: int | None = None) -> np.ndarray:
    """The first rows of each class, as many as the smallest has. A tiny class gives all it has."""
    sizes = np.bincount(numbers)
    size = min(sizes[sizes >= TINY_CLASS], default=TINY_CLASS)
    if most is not None:
        size = min(size, max(1, most // int(np.count_nonzero(sizes) or 1)))
    return np.flatnonzero(pd.Series(numbers).groupby(numbers).cumcount() < size)


def balanced(
    labels: Sequence[Label], classes: Classes, grader: Grader, most: int | None = None
) -> list[Label]:
    return [labels[row] for row in balanced_rows(classes.of(counts_of(labels, grader)), most)]


def groups_of(questions: Sequence[Question]) -> np.ndarray:
    """A number shared by the questions that have the same text or the same `group`."""
    keys = [question.key for question in questions], [question.group for question in questions]
    return linked(len(questions), [pd.Series(each, dtype=object) for each in keys])


def splits_of(questions: Sequence[Question], seed: int) -> list[Split]:
    """Random, but fixed by the question or its group, so added rows don't move the others."""
    names = pd.Series([question.group or question.key for question in questions], dtype=object)
    draws = [
        int.from_bytes(hashlib.blake2b(ascii((seed, name)).encode(), digest_size=4).digest())
        for name in names.groupby(groups_of(questions)).transform("first")
    ]
    bounds = np.cumsum(list(SHARES.values()))[:-1] * 2**32
    return [list(SHARES)[number] for number in np.searchsorted(bounds, draws)]
