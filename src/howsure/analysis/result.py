"""What a run or a fit found."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.analysis.directory import ANSWERS, REPORT, how_to_remake
from howsure.analysis.evidence import Evidence, failed
from howsure.analysis.methods import Trial, try_methods
from howsure.analysis.scores import Scores, Verdict, judge, score, scores_to_dict
from howsure.analysis.stored import Stored
from howsure.analysis.vectors import Vectors, load_vectors
from howsure.analysis.worth import Ladder, measure_worth
from howsure.calibration import Calibrator
from howsure.data.cells import plain
from howsure.data.columns import require_column
from howsure.data.tables import read_table
from howsure.data.values import as_categories, as_labels, as_numbers, as_text
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.report.formats import count, percent

# The analyses that fit many models use at most this many labelled rows.
SAMPLE_ROWS = 20_000


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The answers and their calibrator. Every figure is out of sample; skill is a fraction."""

    directory: Path
    answers: pd.DataFrame
    stored: Stored
    vectors: Vectors = field(default_factory=dict)

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        """The result that `howsure run` or `howsure fit` left in a directory."""
        stored = Stored.load(directory)
        path = user_path(directory) / ANSWERS
        readers = {"id": as_text, "correct": as_labels, "probability": as_numbers}
        for name, column in stored.columns.items():
            readers[column] = as_categories if name == stored.category else as_numbers
        try:
            answers = read_table(path, expect=["id", "correct", "probability"])
            for column, read in readers.items():
                answers[column] = read(answers[require_column(answers, column)])
            cls(path.parent, answers, stored)._check()
        except HowsureError as error:
            raise HowsureError(
                f"{path} has changed since the fit. {error} "
                f"To start afresh, {how_to_remake(path.parent)}."
            ) from error
        vectors = load_vectors(stored.vectors, answers["id"], path.parent)
        return cls(path.parent, answers, stored, vectors)

    def __repr__(self) -> str:
        return (
            f"Result({str(self.directory)!r}, rows={self.rows}, accuracy={self.accuracy:.3f}, "
            f"brier_skill={self.brier_skill:.3f}, auroc={self.auroc:.3f}, ece={self.ece:.3f})"
        )

    @property
    def calibrator(self) -> Calibrator:
        return self.stored.calibrator

    @property
    def report_path(self) -> Path:
        return self.directory / REPORT

    @property
    def rows(self) -> int:
        """The number of labelled answers, on which the figures rest."""
        return len(self.evidence)

    @property
    def accuracy(self) -> float:
        return self.scores["accuracy"].value

    @property
    def brier_skill(self) -> float:
        return self.scores["brier_skill"].value

    @property
    def auroc(self) -> float:
        return self.scores["auroc"].value

    @property
    def ece(self) -> float:
        return self.scores["ece"].value

    @property
    def calls_per_question(self) -> float:
        """Zero after `fit`, which calls no model."""
        return self.stored.origin.cost.calls_per_question if self.stored.origin else 0.0

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.answers, self.stored.columns, self.vectors)

    @cached_property
    def sample(self) -> Evidence:
        return self.evidence.sample(SAMPLE_ROWS, self.stored.seed)

    @cached_property
    def probability(self) -> np.ndarray:
        """The out-of-fold probability of each row of `evidence`."""
        return self.answers.loc[self.evidence.features.index, "probability"].to_numpy()

    @cached_property
    def scores(self) -> Scores:
        return score(self.evidence, self.probability, self.stored.seed)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.evidence, self.probability, self.scores)

    @cached_property
    def methods(self) -> list[Trial]:
        on_same_folds = self.sample is self.evidence and not self.certified
        return try_methods(self.sample, self.stored, self.probability if on_same_folds else None)

    @cached_property
    def ladder(self) -> Ladder | None:
        """Skill against cost, for a run whose calibrator could choose among its signals."""
        origin = self.stored.origin
        if not (origin and origin.signals and self.calibrator.method == "auto"):
            return None
        return measure_worth(self.sample, self.stored, origin)

    @cached_property
    def errors(self) -> dict[str, int]:
        """How many rows were left out with each error, commonest first."""
        rows = self.answers[failed(self.answers)]
        return rows["error"].value_counts().to_dict() if len(rows) else {}

    @property
    def unlabelled(self) -> int:
        return len(self.answers) - self.rows - sum(self.errors.values())

    @property
    def certified(self) -> bool:
        """Whether an error limit was asked for, and the labels support it."""
        certificate = self.calibrator.certificate_
        return certificate is not None and certificate.threshold is not None

    @property
    def abstention(self) -> str | None:
        """The certificate in plain words."""
        if (certificate := self.calibrator.certificate_) is None:
            return None
        limit = f"{100 * certificate.max_error:g}%"
        if certificate.threshold is not None:
            return (
                f"Answers with a probability of {certificate.threshold:.3f} or more are accepted, "
                f"which is {percent(certificate.share_answered, 0)} of them. With 95% confidence, "
                f"at most {limit} of those are wrong (certified on "
                f"{count(certificate.rows, 'untouched row')})."
            )
        cure = (
            f"About {certificate.labels_needed:,} labels would be needed."
            if certificate.labels_needed
            else "Even the surest answers are wrong more often than that, so raise --max-error."
        )
        return (
            f"These labels can't certify at most {limit} errors, so every answer abstains. {cure}"
        )

    def to_dict(self) -> dict[str, Any]:
        origin, certificate = self.stored.origin, self.calibrator.certificate_
        return plain(
            {
                "rows": self.rows,
                **scores_to_dict(self.scores),
                "calls_per_question": self.calls_per_question,
                "verdict": self.verdict._asdict(),
                "method": self.calibrator.method,
                "signals": self.calibrator.signals_,
                "signals_in_use": self.calibrator.signals_in_use_,
                "category": self.stored.category,
                "methods": {
                    trial.candidate.name: scores_to_dict(trial.scores) for trial in self.methods
                },
                "methods_rows": len(self.sample),
                "certificate": certificate and asdict(certificate),
                "total_rows": len(self.answers),
                "unlabelled": self.unlabelled,
                "failed": sum(self.errors.values()),
                "errors": self.errors,
                "cost": origin and origin.cost.model_dump(),
                "worth": self.ladder and self.ladder.to_dict(),
                "notes": self.stored.notes,
                "directory": self.directory,
                "report": self.report_path,
            }
        )

    def _check(self) -> None:
        if len(self.answers) < (self.stored.answers or 0):
            raise HowsureError(f"It has {len(self.answers):,} of its {self.stored.answers:,} rows.")
        if len(np.unique(self.evidence.correct)) < 2 or self.evidence.n_groups < 2:
            raise HowsureError("It no longer has both right and wrong answers.")
        if not ((self.probability >= 0) & (self.probability <= 1)).all():
            raise HowsureError("A labelled row has no probability between 0 and 1.")
