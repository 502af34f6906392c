"""Callers' tables, labels and groups as the arrays that the methods work on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, column_or_1d

# Squares of anything larger overflow. Such a value, like infinity, counts as missing.
LARGEST_SIGNAL = 1e100


@dataclass(frozen=True)
class Features:
    """Signals, shape (n, k) with NaN where missing, and each row's category.

    A signal whose cells are arrays is NaN in `signals`. `vectors` has its cells, by position.
    """

    signals: np.ndarray
    categories: pd.Categorical
    vectors: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_records(
        cls, rows: Sequence[Mapping[str, Any]], names: list[str], categories: pd.Categorical
    ) -> Self:
        """For a single row, a DataFrame would take longer to make than its probability."""
        signals, vectors = np.full((len(rows), len(names)), np.nan), {}
        for position, name in enumerate(names):
            cells = [row.get(name) for row in rows]
            if any(isinstance(cell, np.ndarray) for cell in cells):
                vectors[position] = np.fromiter(cells, object)
            else:
                signals[:, position] = np.array(cells, dtype=float)
        return cls(_without_overflows(signals), categories, vectors)

    def __len__(self) -> int:
        return len(self.signals)

    def take(self, index: np.ndarray) -> "Features":
        vectors = {column: cells[index] for column, cells in self.vectors.items()}
        return Features(self.signals[index], self.categories[index], vectors)


@dataclass(frozen=True)
class Labelled:
    """Features with outcomes (1.0 or 0.0), group numbers, and whether each is a random draw."""

    features: Features
    correct: np.ndarray
    groups: np.ndarray
    drawn: np.ndarray

    def __len__(self) -> int:
        return len(self.correct)

    def take(self, index: np.ndarray) -> "Labelled":
        rest = self.correct[index], self.groups[index], self.drawn[index]
        return Labelled(self.features.take(index), *rest)


@dataclass(frozen=True)
class Columns:
    """The columns seen in fitting. Later tables are matched by name if they were `named`."""

    names: list[str]
    category: str | None
    named: bool

    @classmethod
    def of(cls, X: Any, category: str | int | None) -> Self:
        named = isinstance(X, pd.DataFrame)
        labels = list(X.columns) if named else list(range(_as_matrix(X).shape[1]))
        names = [str(label) if named else f"x{label}" for label in labels]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"X needs at least one column, and no name twice; it has {names}.")
        if category is not None and category not in labels:
            raise ValueError(f"X has no category column {category!r}. Choose one of {labels}.")
        return cls(names, None if category is None else names[labels.index(category)], named)

    @property
    def signals(self) -> list[str]:
        return [name for name in self.names if name != self.category]

    def read(self, X: Any, needed: Collection[str] | None = None) -> Features:
        """A signal that is not among the `needed` ones may be absent."""
        if isinstance(X, Features):
            return X
        frame = self._as_frame(X)
        if absent := [
            name for name in (self.signals if needed is None else needed) if name not in frame
        ]:
            raise ValueError(f"X lacks the signals {absent}. Add them, or fit again without them.")
        signals, vectors = np.full((len(frame), len(self.signals)), np.nan), {}
        for position, name in enumerate(self.signals):
            if name not in frame:
                continue
            if holds_vectors(column := frame[name]):
                vectors[position] = column.to_numpy()
            else:
                signals[:, position] = _as_signal(column)
        if self.category in frame:
            return Features(signals, _as_categories(frame[self.category]), vectors)
        return Features(signals, pd.Categorical.from_codes(np.full(len(frame), -1), []), vectors)

    def _as_frame(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and self.named:
            frame = X.rename(columns=str)
            if twice := set(frame.columns[frame.columns.duplicated()]) & set(self.names):
                raise ValueError(f"X has {sorted(twice)} more than once. Keep one of each.")
            return frame
        matrix = _as_matrix(X)
        if matrix.shape[1] != len(self.names):
            raise ValueError(
                f"X has {matrix.shape[1]} features, but Calibrator is expecting "
                f"{len(self.names)} features as input: {self.names}."
            )
        return pd.DataFrame(matrix, columns=self.names, dtype=matrix.dtype)


def read_labelled(
    columns: Columns, X: Any, y: ArrayLike, groups: ArrayLike | None, drawn: ArrayLike | None = None
) -> tuple[Labelled, np.ndarray]:
    """The rows, and the two classes of `y`, of which the second means a right answer."""
    features = columns.read(X)
    classes, correct = _as_outcomes(y)
    group = np.arange(len(correct)) if groups is None else pd.Series(groups).factorize()[0]
    if not len(features.signals) == len(correct) == len(group):
        raise ValueError(
            "X, y and groups must be equally long; they have "
            f"{len(features.signals)}, {len(correct)} and {len(group)} rows."
        )
    ungrouped = group < 0
    group[ungrouped] = group.max() + 1 + np.arange(ungrouped.sum())
    mask = np.ones(len(correct), bool) if drawn is None else np.asarray(drawn)
    if mask.dtype != bool or mask.shape != correct.shape:
        raise ValueError(f"drawn needs True or False for each of the {len(correct)} rows.")
    return Labelled(features, correct, group, mask), classes


def holds_vectors(column: pd.Series) -> bool:
    return column.dtype == object and any(isinstance(cell, np.ndarray) for cell in column)


def _as_matrix(X: Any) -> np.ndarray:
    # NumPy would turn the numbers in a mixed list into text.
    cells = np.array(X, dtype=object) if isinstance(X, list) else X
    return check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")


def _as_signal(column: pd.Series) -> np.ndarray:
    try:
        values = column.to_numpy(dtype=float, na_value=np.nan)
    except ValueError as error:
        raise ValueError(
            f"The signal {column.name!r} isn't numeric ({error}). "
            "Convert it, drop it, or name it as the category."
        ) from error
    return _without_overflows(values)


def _without_overflows(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < LARGEST_SIGNAL, values, np.nan)


def _as_categories(column: pd.Series) -> pd.Categorical:
    """Categories as text, which survives JSON: 1, 1.0 and "1" are one, and a blank is missing."""
    codes, values = column.factorize()
    names = pd.Categorical([*map(_category_name, values), None])
    return names[codes]


def _category_name(value: object) -> str | None:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip() or None


def _as_outcomes(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise ValueError("y has missing labels (NaN). Leave those rows out of the fit.")
    kind = type_of_target(labels, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise ValueError(
            f"Only binary classification is supported. The type of the target is {kind}: "
            "give 1 for a right answer and 0 for a wrong one."
        )
    classes, correct = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has {len(classes)} class(es) in {len(labels)} rows. "
            "Label more answers, until there are both right and wrong ones."
        )
    if str(classes[1]).casefold() in ("wrong", "incorrect"):
        raise ValueError(
            f"'{classes[1]}' sorts last, so it would count as the right answers. "
            "Give 1 for a right answer and 0 for a wrong one."
        )
    return classes, correct.astype(float)
