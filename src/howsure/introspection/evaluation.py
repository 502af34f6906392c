"""One adapter's results on one set of questions, as they are kept in DIR/evaluations."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from howsure.analysis.scores import scores_to_dict
from howsure.data.cells import plain
from howsure.grading.classes import CLASSES, Classes, HowMany
from howsure.introspection.card import Training
from howsure.introspection.labels import Grader
from howsure.introspection.scoring import Figure, Scores
from howsure.report.formats import Style, decimal, percent
from howsure.runs.trained import Card, Recipe, adapter_folders
from howsure.versioned import Versioned

EVALUATIONS = "evaluations"
TITLES: dict[str, tuple[str, Style]] = {
    "accuracy": ("Class accuracy (ACC)", percent),
    "macro_f1": ("Macro-F1", percent),
    "ece": ("ECE", decimal),
    "lem_k": ("Right when known (LEM-K)", percent),
    "lem_u": ("Right when nearly (LEM-U)", percent),
    "brier_skill": ("Brier skill", percent),
    "auroc": ("AUROC", decimal),
}


class Comparison(BaseModel):
    """The adapter and the category alone, on the same questions."""

    adapter: Scores
    category: Scores
    lead: dict[str, Figure]

    def to_dict(self) -> dict[str, Any]:
        beside = {"category_alone": self.category.to_dict(), "lead": scores_to_dict(self.lead)}
        return self.adapter.to_dict() | beside


class Evaluation(Versioned):
    CURE: ClassVar = "move it away and repeat the `howsure introspect evaluate` that made it"

    recipe: Recipe
    digest: str
    training: Training
    questions: str | None
    """Their name, or None for the whole test split."""
    grader: Grader
    class_count: HowMany
    balanced: Comparison
    natural: Comparison
    answer_accuracy: dict[str, Figure]
    """`before` and `after` training, and the `change`."""
    same_answers: float
    notes: list[str]

    @classmethod
    def all_in(cls, directory: Path) -> list[Self]:
        """Those of the adapters that are there now. The test split comes first."""
        digests = {Card.of(folder).digest for folder in adapter_folders(directory)}
        found = map(cls.read, (directory / EVALUATIONS).glob("[!.]*.json"))
        current = (each for each in found if each.digest in digests)
        return sorted(current, key=lambda each: (each.questions or "", each.recipe, each.grader))

    @property
    def classes(self) -> Classes:
        return CLASSES[self.class_count]

    @property
    def title(self) -> str:
        return f"The {self.recipe} recipe, on {self.questions or 'the test split'}"

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "recipe": self.recipe,
                "questions": self.questions,
                "grader": self.grader,
                "classes": list(self.classes.names),
                "balanced": self.balanced.to_dict(),
                "natural": self.natural.to_dict(),
                "answer_accuracy": scores_to_dict(self.answer_accuracy),
                "same_answers": self.same_answers,
                "training_seconds": self.training.seconds,
                "notes": self.notes,
            }
        )
