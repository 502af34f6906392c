"""The labelled rows of an answers table, in the form that the statistics take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from howsure.analysis.groups import fold_groups
from howsure.analysis.vectors import Vectors
from howsure.data.values import as_labels

DRAWN_AT_RANDOM = "drawn_at_random"
"""Where the answers have this column, only the rows with a 1 in it are a random sample."""


@dataclass(frozen=True)
class Evidence:
    """`features` has the calibrator's columns as numbers, and the index of the answers table."""

    features: pd.DataFrame
    correct: np.ndarray
    groups: np.ndarray
    drawn: np.ndarray
    vectors: Vectors = field(default_factory=dict)

    @classmethod
    def of(
        cls, answers: pd.DataFrame, columns: Mapping[str, str], vectors: Vectors | None = None
    ) -> Self:
        features, correct = features_of(answers, columns), answers["correct"].to_numpy(float)
        drawn = np.ones(len(answers), bool)
        if DRAWN_AT_RANDOM in answers:
            drawn = (as_labels(answers[DRAWN_AT_RANDOM]) == 1).to_numpy()
        everything = cls(features, correct, fold_groups(answers), drawn, vectors or {})
        return everything.take(~failed(answers) & ~np.isnan(everything.correct))

    @property
    def inputs(self) -> pd.DataFrame:
        """What a fit takes: vectors in place of their scores, so that it learns its own probe."""
        return self.features.assign(**self.vectors)

    def __len__(self) -> int:
        return len(self.correct)

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    def take(self, rows: np.ndarray) -> Self:
        arrays = self.correct[rows], self.groups[rows], self.drawn[rows]
        return type(self)(self.features.iloc[rows], *arrays, self.vectors)

    def sample(self, size: int, seed: int) -> Self:
        """About `size` random rows, with the same share right, and at least one of each outcome."""
        if len(self) <= size:
            return self
        random = np.random.default_rng(seed)
        chosen = []
        for outcome in (0, 1):
            rows = np.flatnonzero(self.correct == outcome)
            chosen.append(random.choice(rows, max(1, round(size * len(rows) / len(self))), False))
        return self.take(np.sort(np.concatenate(chosen)))


def features_of(answers: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """`columns` maps each of the calibrator's columns to its name in the answers table."""
    return pd.DataFrame({name: answers[column] for name, column in columns.items()})


def failed(answers: pd.DataFrame) -> np.ndarray:
    """True for the rows that have an error in place of an answer."""
    if "error" not in answers:
        return np.zeros(len(answers), dtype=bool)
    return (answers["error"].astype("string").fillna("") != "").to_numpy(bool)
