"""The fitted calibrator: look-up tables and weights, which owe nothing more to the priors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

_MAX_LOG_ODDS = 12
_CELLS_PER_CHUNK = 500_000


def chunks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows that keep a matrix of this width small in memory."""
    step = _CELLS_PER_CHUNK // max(columns, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def look_up(values: np.ndarray, knots: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The table's row for each value: linear between knots, flat beyond them, zero if missing."""
    missing = np.isnan(values)
    values = np.where(missing, knots[0], values).clip(knots[0], knots[-1])
    below = np.searchsorted(knots, values, side="right") - 1
    # np.interp would divide the other way round, which overflows between tiny probabilities.
    fraction = (values - knots[below]) / np.diff(knots, append=np.inf)[below]
    rows = table[below] + fraction[:, None] * np.diff(table, axis=0, append=0)[below]
    rows[missing] = 0
    return rows


@dataclass(frozen=True, eq=False)
class Curve:
    """What one signal contributes, at each of its knots."""

    column: int
    knots: np.ndarray
    score: np.ndarray
    log_odds: np.ndarray
    log_odds_if_missing: float


@dataclass(frozen=True, eq=False)
class AutoModel:
    """Log odds = scale[c] * (intercept[c] + sum of curves + z . slopes[c] + z . pairs . z).

    z holds the curves' scores and c is the category. The last entry of each table by category
    serves code -1. `slopes` and `pairs` are empty when there are too many signals for them.
    """

    curves: list[Curve]
    intercept: np.ndarray
    scale: np.ndarray
    slopes: np.ndarray
    pairs: np.ndarray

    def predict(self, signals: np.ndarray, categories: np.ndarray) -> np.ndarray:
        """Each row's probability of being right, from signals (n, k) and category codes (n,)."""
        log_odds = np.empty(len(signals))
        for rows in chunks(*signals.shape):
            log_odds[rows] = self._log_odds(signals[rows], categories[rows])
        return expit(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS))

    def _log_odds(self, signals: np.ndarray, categories: np.ndarray) -> np.ndarray:
        total = self.intercept[categories]
        scores = np.empty((len(signals), len(self.curves)))
        for j, curve in enumerate(self.curves):
            values = signals[:, curve.column].astype(float)
            table = np.column_stack([curve.score, curve.log_odds])
            scores[:, j], log_odds = look_up(values, curve.knots, table).T
            total += np.where(np.isnan(values), curve.log_odds_if_missing, log_odds)
        if self.slopes.size:
            total += (self.slopes[categories] * scores).sum(axis=1)
        if self.pairs.size:
            # Unlike a BLAS product, einsum rounds a row alike whatever rows come with it.
            total += (np.einsum("ni,ij->nj", scores, self.pairs) * scores).sum(axis=1)
        return total * self.scale[categories]

    def to_dict(self) -> dict[str, Any]:
        """The model as plain JSON values."""
        return {
            "curves": [_plain(vars(curve)) for curve in self.curves],
            **_plain({name: value for name, value in vars(self).items() if name != "curves"}),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The model that `to_dict` described. Raises ValueError if it is damaged."""
        try:
            curves = [_read_curve(curve) for curve in stored["curves"]]
            intercept = _numbers(stored["intercept"], -1)
            with_slopes = len(curves) if np.size(stored["slopes"]) else 0
            with_pairs = len(curves) if np.size(stored["pairs"]) else 0
            return cls(
                curves,
                intercept,
                scale=_numbers(stored["scale"], len(intercept)),
                slopes=_numbers(stored["slopes"], len(intercept), with_slopes),
                pairs=_numbers(stored["pairs"], with_pairs, with_pairs),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"The stored calibrator is damaged ({error}). Fit it again."
            ) from error


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _numbers(stored: Any, *shape: int) -> np.ndarray:
    numbers = np.array(stored, dtype=float).reshape(shape)
    if not np.isfinite(numbers).all():
        raise ValueError("a number is missing")
    return numbers


def _read_curve(stored: dict[str, Any]) -> Curve:
    knots = _numbers(stored["knots"], -1)
    if len(knots) == 0 or (np.diff(knots) <= 0).any():
        raise ValueError("a signal's knots do not rise")
    return Curve(
        int(stored["column"]),
        knots,
        _numbers(stored["score"], len(knots)),
        _numbers(stored["log_odds"], len(knots)),
        float(_numbers(stored["log_odds_if_missing"])),
    )
