"""The scikit-learn classifier around the methods, and its JSON form."""

import json
import uuid
import warnings
from dataclasses import asdict
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from howsure.calibration.abstention import Certificate, eligibility, fit_and_certify
from howsure.calibration.inputs import Columns, Features, Labelled, read_labelled
from howsure.calibration.label_priority import rows_to_label
from howsure.calibration.scorer import METHODS, Recipe, Scorer
from howsure.calibration.spending import Spending

FORMAT_VERSION = 1


class Calibrator(ClassifierMixin, BaseEstimator):
    """Turns signals into the probability that an answer is right.

    Parameters
    ----------
    method
        "auto" (every signal and the category), "platt" or "isotonic" (the first signal), or
        "reflective" (the first two signals, their product and the category).
    category
        The category column's name, or its index in an array. Every other column is a signal.
        An omitted or unseen category gets the average over categories.
    max_error
        If set, `accept` promises with 95% confidence that at most this share of the accepted
        answers are wrong.
    random_state
        Seeds the choice of the rows that certify that promise, and of folds.
    spending
        A `Spending`, for "auto": what signals cost. It then uses only those that earn their calls.

    A signal whose cells are NumPy vectors, such as hidden states, is read by a linear probe.

    Attributes
    ----------
    signals_
        The signals' names, in order.
    signals_in_use_
        Those that a prediction may need, in the order in which a cascade takes them up.
    signals_always_used_
        Those that every prediction needs: all in use, but for a cascade's later ones.
    categories_
        The categories that the model knows, as text.
    certificate_
        A `Certificate`, or None without `max_error` or after a parameter has changed.
    classes_
        The two labels. The second means a right answer.
    """

    def __init__(
        self,
        method: str = "auto",
        category: str | int | None = None,
        max_error: float | None = None,
        random_state: int | None = 0,
        spending: Spending | None = None,
    ) -> None:
        self.method = method
        self.category = category
        self.max_error = max_error
        self.random_state = random_state
        self.spending = spending

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, drawn: ArrayLike | None = None
    ) -> Self:
        """Learn from X, a DataFrame or array of shape (n, k), and y, 1 where the answer was right.

        Rows that share a value in `groups`, such as repeats of a question, count as one piece of
        evidence for `max_error`. If only some rows are a random sample, `drawn` marks those: the
        others are learned from, but are no evidence for it.
        """
        columns, rows, classes = read_for(self, X, y, groups, drawn)
        recipe = recipe_for(self, columns)
        if self.max_error is None:
            return self._adopt(columns, classes, Scorer.fit(recipe, rows), None)
        certified = fit_and_certify(recipe, rows, float(self.max_error), self.random_state)
        return self._adopt(columns, classes, *certified)

    def read(self, X: Any) -> Features:
        """X as the other methods take it. Given this, several of them don't each read X again."""
        check_is_fitted(self)
        return self._columns.read(X, self.signals_in_use_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shape (n, 2): the probabilities that each answer is wrong, and that it is right."""
        check_is_fitted(self)
        right = self._scorer.predict(self._columns.read(X, self.signals_in_use_))
        return np.column_stack([1 - right, right])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def accept(self, X: Any) -> np.ndarray:
        """True where the answer may be given under `max_error`, and everywhere if that is None."""
        return self.rate(X)[1]

    def rate(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each answer's probability of being right, and whether it is accepted, in one pass."""
        certificate = self.certificate_
        features = self._columns.read(X, self.signals_in_use_)
        right = self._scorer.predict(features)
        if certificate is not None and certificate.threshold is not None:
            return right, eligibility(self._scorer, features, right) >= certificate.threshold
        if certificate is None and self.max_error is not None:
            warnings.warn(
                "Parameters changed after the fit, so no answer is accepted. Fit again.",
                stacklevel=3,
            )
        return right, np.full(len(right), self.max_error is None)

    def needs(self, X: Any) -> pd.DataFrame:
        """For each row and signal, whether the row's probability depends on it.

        In a cascade, ask again after fetching each signal, in the order of `signals_in_use_`.
        """
        check_is_fitted(self)
        return pd.DataFrame(self._scorer.used(self._columns.read(X, ())), columns=self.signals_)

    def surprising_gaps(self, X: Any) -> pd.DataFrame:
        """True where a row lacks a signal that it needs, and that no fitted row lacked."""
        check_is_fitted(self)
        gaps = self._scorer.surprising_gaps(self._columns.read(X, ()))
        return pd.DataFrame(gaps, columns=self.signals_)

    def numbers(self, X: Any) -> pd.DataFrame:
        """The signals, with each vector replaced by its probe's score."""
        check_is_fitted(self)
        return pd.DataFrame(self._scorer.numbers(self._columns.read(X, ())), columns=self.signals_)

    def rows_to_label(self, labelled: Any, unlabelled: Any, count: int) -> np.ndarray:
        """Positions of up to `count` rows of `unlabelled` whose labels would help most, best first.

        `labelled` is the X of the fit. The chosen rows are no random sample, so in a fit with
        `max_error`, mark them as not `drawn`.
        """
        check_is_fitted(self)
        if not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"The count must be a whole number from 1 up, not {count!r}.")
        known, unknown = self._columns.read(labelled), self._columns.read(unlabelled)
        return rows_to_label(self._scorer, known, unknown, count, self.random_state)

    @property
    def certificate_(self) -> Certificate | None:
        check_is_fitted(self)
        return self._certificate if self.get_params() == self._fitted_with else None

    def to_dict(self) -> dict[str, Any]:
        """Everything needed to predict and accept, as plain JSON values."""
        certificate = self.certificate_
        return {
            "format_version": FORMAT_VERSION,
            "params": {
                name: value.item() if isinstance(value, np.generic) else value
                for name, value in self.get_params().items()
            }
            | {"spending": self.spending and asdict(self.spending)},
            "columns": asdict(self._columns),
            "classes": self.classes_.tolist(),
            "scorer": self._scorer.to_dict(),
            "certificate": None if certificate is None else asdict(certificate),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The calibrator that `to_dict` described."""
        try:
            version = stored["format_version"]
            if version <= FORMAT_VERSION:
                return cls._restore(stored)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"The calibrator is damaged ({error!r}). Fit it again.") from error
        raise ValueError(
            f"The calibrator has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade howsure."
        )

    def save(self, path: str | Path) -> None:
        """Write JSON. If that fails, any earlier file is left whole."""
        text = json.dumps(self.to_dict(), allow_nan=False)
        scratch = Path(path).with_name(f".{uuid.uuid4().hex}.json")
        try:
            scratch.write_text(text, encoding="utf-8")
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file from `save`, or the calibrator.json of a run."""
        try:
            stored = json.loads(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is damaged or isn't JSON ({error}). Fit again.") from error
        nested = isinstance(stored, dict) and "calibrator" in stored
        return cls.from_dict(stored["calibrator"] if nested else stored)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    @classmethod
    def _restore(cls, stored: dict[str, Any]) -> Self:
        spending = stored["params"]["spending"]
        calibrator = cls(
            **stored["params"] | {"spending": spending and Spending.from_dict(spending)}
        )
        _check_params(calibrator)
        columns, scorer = Columns(**stored["columns"]), Scorer.from_dict(stored["scorer"])
        certificate = Certificate(**stored["certificate"]) if stored["certificate"] else None
        classes = np.array(stored["classes"])
        calibrator._adopt(columns, classes, scorer, certificate)

        # Parts that don't fit together should fail here, not on some later row.
        probe = pd.DataFrame({name: [0.0, np.nan] for name in columns.names})
        if columns.category is not None:
            probe[columns.category] = [scorer.categories[-1] if scorer.categories else None, None]
        scorer.is_familiar(columns.read(probe))
        if not np.isfinite(calibrator.predict_proba(probe)).all() or classes.shape != (2,):
            raise ValueError("its numbers give no probability")
        return calibrator

    def _adopt(
        self,
        columns: Columns,
        classes: np.ndarray,
        scorer: Scorer,
        certificate: Certificate | None,
    ) -> Self:
        self._columns, self._scorer, self._certificate = columns, scorer, certificate
        self._fitted_with = self.get_params()
        self.classes_ = classes
        self.signals_ = columns.signals
        in_use = dict.fromkeys(column for stage in scorer.stages for column in stage.columns)
        self.signals_in_use_ = [self.signals_[column] for column in in_use]
        self.signals_always_used_ = [self.signals_[n] for n in sorted(scorer.stages[0].columns)]
        self.categories_ = scorer.categories
        self.n_features_in_ = len(columns.names)
        return self


def read_for(
    calibrator: Calibrator,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    drawn: ArrayLike | None = None,
) -> tuple[Columns, Labelled, np.ndarray]:
    """Check a calibrator's parameters, and read the columns, rows and classes for its fit."""
    _check_params(calibrator)
    columns = Columns.of(X, calibrator.category)
    return columns, *read_labelled(columns, X, y, groups, drawn)


def recipe_for(calibrator: Calibrator, columns: Columns) -> Recipe:
    return Recipe(calibrator.method, columns.signals, calibrator.spending)


def _check_params(calibrator: Calibrator) -> None:
    method, max_error, seed = calibrator.method, calibrator.max_error, calibrator.random_state
    if method not in list(METHODS):
        raise ValueError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    if max_error is not None and not (isinstance(max_error, Real) and 0 < max_error < 1):
        raise ValueError(f"max_error must be between 0 and 1, as 0.1 for 10%, not {max_error!r}.")
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    if calibrator.spending is not None and method != "auto":
        raise ValueError(f"The method {method} has fixed signals. Use auto with spending.")
