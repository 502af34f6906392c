"""What labelling found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from howsure.grading.classes import Classes
from howsure.introspection.labels import (
    SHARES,
    TINY_CLASS,
    Grader,
    Label,
    LabelSet,
    distribution,
)
from howsure.models.protocol import Usage


@dataclass(frozen=True)
class LabelSummary:
    labelled: LabelSet
    dataset: dict[str, int]
    """The size of each balanced split."""
    usage: Usage
    seconds: float
    notes: list[str]
    report_path: Path

    def to_dict(self) -> dict[str, Any]:
        labels, classes = self.labelled.labels, self.labelled.classes
        cres = distribution(labels, "auto")
        return {
            "rows": len(labels),
            "cres": cres.tolist(),
            "cres_lexical": distribution(labels, "lexical").tolist(),
            "classes": dict(zip(classes.names, classes.summed(cres).tolist(), strict=True)),
            "splits": {split: len(self.labelled.split(split)) for split in SHARES},
            "dataset": self.dataset,
            "paraphrases_replaced": dict(refusals(labels)),
            "prefixes": self.labelled.prefixes.model_dump(),
            "cost": {**asdict(self.usage), "seconds": self.seconds},
            "notes": self.notes,
            "report": str(self.report_path),
        }


def refusals(labels: Sequence[Label]) -> list[tuple[str, int]]:
    """Why originals stood in for paraphrases, the commonest cause first."""
    return Counter(label.refusal for label in labels if label.refusal).most_common()


def thin_classes(labels: Sequence[Label], classes: Classes, grader: Grader) -> list[str]:
    sizes = zip(classes.names, classes.summed(distribution(labels, grader)), strict=True)
    thin = [f"{name} ({size or 'empty'})" for name, size in sizes if size < TINY_CLASS]
    if not thin:
        return []
    return [
        f"Classes with under {TINY_CLASS} questions can't be learned or measured well, and leave "
        f"the balanced set uneven: {', '.join(thin)}. Add questions of that difficulty."
    ]
