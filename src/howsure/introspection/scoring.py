"""The paper's figures (sections 3.2 and 4.1), and ours, for one set of test questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator

from howsure import metrics
from howsure.analysis.scores import scores_to_dict
from howsure.grading.classes import CLASSES, SAMPLES, Classes
from howsure.introspection.forecast import Forecast
from howsure.introspection.labels import Grader, Label, counts_of, groups_of, is_right
from howsure.metrics import Estimate

# JSON has no NaN, so a figure that is undefined is stored as null.
Figure = Annotated[
    Estimate, BeforeValidator(lambda ends: [np.nan if end is None else end for end in ends])
]
# How many rows' worth of belief that a category is like all the rest.
PRIOR_ROWS = 5


@dataclass(frozen=True)
class Truth:
    """For each test question: its class, and whether the response that is scored is right."""

    classes: Classes
    numbers: np.ndarray
    correct: np.ndarray
    lexically_correct: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(
        cls, labels: Sequence[Label], responses: Sequence[str], classes: Classes, grader: Grader
    ) -> Self:
        questions = [label.question for label in labels]
        graders: tuple[Grader, Grader] = grader, "lexical"
        correct, lexically = (
            np.array([is_right(*pair, by) for pair in zip(responses, questions, strict=True)])
            for by in graders
        )
        numbers = classes.of(counts_of(labels, grader))
        return cls(classes, numbers, correct, lexically, groups_of(questions))

    @property
    def mix(self) -> np.ndarray:
        return np.bincount(self.numbers, minlength=len(self.classes)) / len(self.numbers)

    def rows(self, rows: np.ndarray) -> "Truth":
        columns = self.numbers, self.correct, self.lexically_correct, self.groups
        return Truth(self.classes, *(column[rows] for column in columns))


class Scores(BaseModel):
    figures: dict[str, Figure]
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted one."""

    @classmethod
    def of(cls, truth: Truth, forecast: Forecast) -> Self:
        size, groups, said = len(truth.classes), truth.groups, forecast.numbers
        rated = truth.correct, forecast.probability, groups
        figures = {
            "accuracy": metrics.share(said == truth.numbers, groups),
            "macro_f1": metrics.macro_f1(truth.numbers, said, size, groups),
            "ece": metrics.estimate(metrics.ece, *rated),
            "brier_skill": metrics.estimate(metrics.brier_skill, *rated),
            "auroc": metrics.estimate(metrics.auroc, *rated),
        }
        for name, chosen in (("lem_k", said == size - 1), ("lem_u", _nearly_known(truth, said))):
            figures[name] = metrics.share(truth.lexically_correct[chosen], groups[chosen])
        return cls(figures=figures, confusion=metrics.confusion(truth.numbers, said, size).tolist())

    @property
    def rows(self) -> int:
        return sum(map(sum, self.confusion))

    def to_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, **scores_to_dict(self.figures), "confusion": self.confusion}


def by_category(
    learned_from: Sequence[Label],
    labels: Sequence[Label],
    classes: Classes,
    grader: Grader,
    mix: np.ndarray | None = None,
) -> Forecast:
    """What the category alone foretells. One that was never seen gets the average."""
    numbers = classes.of(counts_of(learned_from, grader))
    correct = np.array([label.is_right(grader) for label in learned_from], dtype=int)
    codes, names = pd.Series([label.question.category for label in learned_from]).factorize(
        use_na_sentinel=False
    )
    joint = np.zeros((len(names) + 1, len(classes), 2))
    np.add.at(joint, (codes, numbers, correct), 1)
    overall = joint.sum(axis=0) + 1e-3
    joint += PRIOR_ROWS * overall / overall.sum()
    if mix is not None:
        joint *= (mix / overall.sum(axis=1))[:, None]
    joint = joint[names.get_indexer([label.question.category for label in labels])]
    right = joint[..., 1].sum(axis=1) / joint.sum(axis=(1, 2))
    return Forecast(joint.sum(axis=2).argmax(axis=1), right)


def _nearly_known(truth: Truth, numbers: np.ndarray) -> np.ndarray:
    """LEM-U is for the uncertain classes of 7 to 9. Of three classes, it is for the only one."""
    classes = truth.classes
    if classes == CLASSES[3]:
        return numbers == 1
    return np.isin(numbers, classes.of(range(7, SAMPLES)))
