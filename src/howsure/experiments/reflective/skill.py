"""Brier skill over several models and benchmarks, and whether one method has more of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.experiments.reflective import paper
from howsure.experiments.reflective.methods import Prediction
from howsure.experiments.reflective.samples import Sample
from howsure.metrics import Estimate, Metric, brier_skill, estimate, paired_difference

Summary = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Scored:
    """A sample, and each method's probabilities for its test rows."""

    sample: Sample
    predictions: dict[str, Prediction]

    @property
    def correct(self) -> np.ndarray:
        return self.sample.correct[~self.sample.trains]


@dataclass(frozen=True)
class Pool:
    """The bootstrap draws questions, so models that share a question are resampled together."""

    members: Sequence[Scored]
    seed: int

    def where(self, *, model: str | None = None, benchmark: str | None = None) -> Self:
        members = [
            each
            for each in self.members
            if model in (None, each.sample.model) and benchmark in (None, each.sample.benchmark)
        ]
        return type(self)(members, self.seed)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(each.sample.model for each in self.members))

    @property
    def benchmarks(self) -> list[str]:
        return list(dict.fromkeys(each.sample.benchmark for each in self.members))

    @property
    def test_answers(self) -> int:
        return sum(len(each.correct) for each in self.members)

    def skills(self, method: str) -> np.ndarray:
        return np.array(
            [
                brier_skill(each.correct, each.predictions[method].probability)
                for each in self.members
            ]
        )

    def skill(self, method: str, summary: Summary = np.mean) -> Estimate:
        """The mean, or another summary, of the members' skills."""
        return estimate(self._metric(summary), *self._rows(method), self._questions(), self.seed)

    def gain(self, method: str, over: str) -> Estimate:
        rows = *self._rows(method), *self._rows(over)
        return paired_difference(self._metric(np.mean), *rows, self._questions(), self.seed)

    def clipped_gain(self, method: str, over: str) -> float:
        ours, theirs = (
            self.skills(name).clip(-paper.SKILL_CLIP, paper.SKILL_CLIP) for name in (method, over)
        )
        return float((ours - theirs).mean())

    def _rows(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        return (
            np.concatenate([each.correct for each in self.members]),
            np.concatenate([each.predictions[method].probability for each in self.members]),
        )

    def _questions(self) -> np.ndarray:
        return np.concatenate([each.sample.questions[~each.sample.trains] for each in self.members])

    def _metric(self, summary: Summary) -> Metric:
        """Brier skill's sums, kept apart for each member."""
        count = len(self.members)
        member = np.repeat(np.arange(count), [len(each.correct) for each in self.members])
        belongs = member == np.arange(count)[:, None]

        def terms(correct: np.ndarray, probability: np.ndarray) -> np.ndarray:
            return np.concatenate(brier_skill.terms(correct, probability)[:, None] * belongs)

        def combine(sums: np.ndarray) -> np.ndarray:
            by_member = sums.reshape(-1, count, *sums.shape[1:])
            return summary(brier_skill.from_sums(by_member), axis=0)

        return Metric(terms, combine, bounds=brier_skill.bounds)


def hoeffding_margin(observations: int) -> float:
    """What a mean of this many differences of clipped skills must exceed, two-sided."""
    width = 4 * paper.SKILL_CLIP
    return width * math.sqrt(math.log(2 / paper.ALPHA) / (2 * observations))
