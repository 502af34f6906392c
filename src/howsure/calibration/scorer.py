"""A method together with everything else that is learned from a set of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from howsure.calibration.auto import AutoModel, fit_auto
from howsure.calibration.equations import EquationModel, fit_platt, fit_reflective
from howsure.calibration.inputs import Features, Labelled
from howsure.calibration.isotonic import IsotonicModel, fit_isotonic
from howsure.calibration.probe import Probe, fit_probe
from howsure.calibration.spending import Gate, Spending


class Model(Protocol):
    def predict(self, signals: np.ndarray, categories: np.ndarray) -> np.ndarray: ...

    def to_dict(self) -> dict[str, Any]: ...


class Method(NamedTuple):
    fit: Callable[[np.ndarray, np.ndarray, int, np.ndarray], Model]
    load: Callable[[dict[str, Any]], Model]


METHODS = {
    "auto": Method(fit_auto, AutoModel.from_dict),
    "platt": Method(fit_platt, EquationModel.from_dict),
    "reflective": Method(fit_reflective, EquationModel.from_dict),
    "isotonic": Method(fit_isotonic, IsotonicModel.from_dict),
}
# How many of the leading columns a method reads. Method auto reads them all.
COLUMNS_READ = {"platt": 1, "isotonic": 1, "reflective": 2}


class Recipe(NamedTuple):
    """All that decides a fit, apart from its rows."""

    method: str
    signals: list[str]
    spending: Spending | None = None


@dataclass(frozen=True)
class Stage:
    """A model of some of the signals. Behind a gate, it takes over from the stage before."""

    columns: list[int]
    model: Model
    gate: Gate | None = None

    def predict(self, signals: np.ndarray, codes: np.ndarray) -> np.ndarray:
        every_column = len(self.columns) == signals.shape[1]
        return self.model.predict(signals if every_column else signals[:, self.columns], codes)


@dataclass(frozen=True)
class Scorer:
    """Fitted stages, the categories seen, and for each signal whether it was never missing.

    `probes` turn the signals that are vectors into numbers.
    """

    method: str
    stages: list[Stage]
    probes: dict[int, Probe]
    categories: list[str]
    complete: list[bool]

    @classmethod
    def fit(cls, recipe: Recipe, rows: Labelled) -> Self:
        signals, seen = rows.features.signals, rows.features.categories.remove_unused_categories()
        probes = {}
        for column, vectors in rows.features.vectors.items():
            signals = signals.copy()
            probes[column], signals[:, column] = fit_probe(vectors, rows.correct, rows.groups)
        names, codes = seen.categories.tolist(), seen.codes.astype(np.intp)
        stages = _fit_stages(recipe, signals, codes, len(names), rows.correct)
        return cls(recipe.method, stages, probes, names, (~np.isnan(signals).any(axis=0)).tolist())

    def predict(self, features: Features) -> np.ndarray:
        return self._walk(features)[0]

    def used(self, features: Features) -> np.ndarray:
        """Shape (n, k): the signals that each row's probability rests on."""
        table = np.zeros((len(self.stages), len(self.complete)), dtype=bool)
        for depth, stage in enumerate(self.stages):
            table[depth, stage.columns] = True
        return table[self._walk(features)[1] if self.stages[1:] else np.zeros(len(features), int)]

    def surprising_gaps(self, features: Features) -> np.ndarray:
        complete = np.array(self.complete, dtype=bool)
        return np.isnan(self.numbers(features)) & complete & self.used(features)

    def is_familiar(self, features: Features) -> np.ndarray:
        """False for a missing or unseen category, or a gap in a signal that had none in fitting."""
        intact = np.asarray(~self.surprising_gaps(features).any(axis=1))
        return intact & (self._codes(features) >= 0) if self.categories else intact

    def numbers(self, features: Features) -> np.ndarray:
        """The signals, with each vector replaced by its probe's score."""
        signals = features.signals.copy() if features.vectors else features.signals
        for column in features.vectors.keys() & self.probes.keys():
            signals[:, column] = self.probes[column].score(features.vectors[column])
        return signals

    def to_dict(self) -> dict[str, Any]:
        stages = [
            {**vars(stage), "model": stage.model.to_dict(), "gate": stage.gate and vars(stage.gate)}
            for stage in self.stages
        ]
        probes = {str(column): vars(probe) for column, probe in self.probes.items()}
        return {**vars(self), "stages": stages, "probes": probes}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        load = METHODS[stored["method"]].load
        stages = [
            Stage(stage["columns"], load(stage["model"]), stage["gate"] and Gate(**stage["gate"]))
            for stage in stored["stages"]
        ]
        probes = {int(column): Probe(**probe) for column, probe in stored["probes"].items()}
        return cls(**{**stored, "stages": stages, "probes": probes})

    def _walk(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each row's probability, and the last stage that it reached."""
        signals, codes = self.numbers(features), self._codes(features)
        probability, reached = self.stages[0].predict(signals, codes), np.zeros(len(codes), int)
        for depth, stage in enumerate(self.stages[1:], 1):
            rows = (reached == depth - 1) & (
                stage.gate.opens(probability, codes) if stage.gate else True
            )
            probability[rows], reached[rows] = stage.predict(signals[rows], codes[rows]), depth
        return probability, reached

    def _codes(self, features: Features) -> np.ndarray:
        """Each row's position in `categories`, or -1."""
        given = features.categories
        places = {name: place for place, name in enumerate(self.categories)}
        return np.array([*(places.get(name, -1) for name in given.categories), -1])[given.codes]


def _fit_stages(
    recipe: Recipe, signals: np.ndarray, codes: np.ndarray, n_categories: int, correct: np.ndarray
) -> list[Stage]:
    fit, spending = METHODS[recipe.method].fit, recipe.spending
    if spending is None:
        return [Stage(list(range(signals.shape[1])), fit(signals, codes, n_categories, correct))]

    @cache
    def fitted(*columns: int) -> tuple[Model, np.ndarray]:
        model = fit(signals[:, columns], codes, n_categories, correct)
        return model, model.predict(signals[:, columns], codes)

    def skill(columns: list[int]) -> float:
        return 1 - np.mean((fitted(*columns)[1] - correct) ** 2) / max(correct.var(), 1e-12)

    purchases = list(spending.purchases(recipe.signals, skill, len(correct)))
    if spending.cascade is None:
        return [Stage(purchases[-1], fitted(*purchases[-1])[0])]
    stages = [Stage(purchases[0], fitted(*purchases[0])[0])]
    # Each gate looks to the last stage, or a weak signal would bar the way to a strong one.
    _, last = fitted(*purchases[-1])
    for fewer, more in pairwise(purchases):
        gate = Gate.fit(fitted(*fewer)[1], last, codes, n_categories, spending.cascade)
        stages.append(Stage(more, fitted(*more)[0], gate))
    return stages
