"""The regression's columns, and the way from its weights back to a model."""

from collections.abc import Iterator

import numpy as np

from howsure.calibration.auto import basis
from howsure.calibration.auto.basis import Basis
from howsure.calibration.auto.model import AutoModel, chunks, look_up

# Cost grows with the square of the columns, so wide tables get fewer terms for each signal.
_MAX_SIGNALS_WITH_INTERACTIONS = 16
_MAX_SIGNALS_WITH_CURVES = 48
_MAX_CATEGORY_WEIGHTS = 20_000
_MAX_CELLS_KEPT = 10_000_000
_ROWS_TO_TRUST_A_CATEGORY_MEAN = 8


class Design:
    """The columns for one training table. No label is used.

    Shared columns are each signal's terms, the products of pairs of scores, and a constant.
    Local columns have weights for each category: a constant, then the scores.
    """

    def __init__(self, signals: np.ndarray, categories: np.ndarray, n_categories: int) -> None:
        self.columns = [j for j, column in enumerate(signals.T) if _varies(column)]
        self.bases = [Basis.of(signals[:, j]) for j in self.columns]
        self.n_signals = k = len(self.columns)

        self.terms = np.arange(basis.N_TERMS)
        if k > _MAX_SIGNALS_WITH_CURVES:
            self.terms = np.array([basis.SCORE, basis.MISSING])
        self.interacts = k <= _MAX_SIGNALS_WITH_INTERACTIONS
        self.pairs = np.triu_indices(k if self.interacts else 0, 1)
        # Where each kind of weight lies among the shared ones. The constant comes last.
        self.signal_weights = np.arange(k * len(self.terms)).reshape(k, len(self.terms))
        self.pair_weights = slice(self.signal_weights.size, -1)
        self.n_shared = self.signal_weights.size + len(self.pairs[0]) + 1

        self.slot, self.slot_rows = _slots(categories, n_categories)
        self.n_slots = len(self.slot_rows)
        has_slopes = self.interacts and self.n_slots * (1 + k) <= _MAX_CATEGORY_WEIGHTS
        # A lone category's slopes would be copies of the shared ones, and compete with them.
        self.n_local = 1 + k if has_slopes and np.count_nonzero(self.slot_rows) > 1 else 1

        scores, missing = np.empty((len(signals), k)), np.isnan(signals)[:, self.columns]
        self.category_means = np.empty((self.n_slots, k))
        slots = self.slot[categories]
        for j, (column, signal) in enumerate(zip(self.columns, self.bases, strict=True)):
            score = signal.table[:, [basis.SCORE]]
            scores[:, [j]] = look_up(signals[:, column], signal.knots, score)
            rows = np.bincount(slots, ~missing[:, j], self.n_slots)
            totals = np.bincount(slots, scores[:, j], self.n_slots)
            self.category_means[:, j] = totals / (rows + _ROWS_TO_TRUST_A_CATEGORY_MEAN)
        self.correlation = _correlation(scores)
        self.scaling = _scaling(self.correlation, missing)

    def rows(self, signals: np.ndarray, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shared and the local columns of these rows."""
        n, width = len(signals), len(self.terms)
        shared, local = np.ones((n, self.n_shared)), np.ones((n, 1 + self.n_signals))
        scores, slots = local[:, 1:], self.slot[categories]
        for j, (column, signal) in enumerate(zip(self.columns, self.bases, strict=True)):
            values, mean = signals[:, column], self.category_means[slots, j]
            of_value = look_up(values, signal.knots, signal.table)
            scores[:, j] = of_value[:, basis.SCORE]
            terms = np.column_stack([of_value, np.isnan(values), mean, mean * scores[:, j]])
            shared[:, j * width : (j + 1) * width] = (terms * self.scaling[j])[:, self.terms]
        first, second = self.pairs
        shared[:, self.pair_weights] = scores[:, first] * scores[:, second]
        return shared, local[:, : self.n_local]

    def model(self, shared: np.ndarray, local: np.ndarray) -> AutoModel:
        """Fold the weights, shared (n_shared,) and local (n_slots, n_local), into tables."""
        weights = np.zeros(self.scaling.shape)
        weights[:, self.terms] = shared[self.signal_weights]
        weights *= self.scaling
        curves = [
            signal.curve(column, own)
            for column, signal, own in zip(self.columns, self.bases, weights, strict=True)
        ]
        interacting = self.n_signals if self.interacts else 0
        pairs = np.zeros((interacting, interacting))
        pairs[self.pairs] = shared[self.pair_weights]

        intercept = shared[-1] + local[:, 0] + self.category_means @ weights[:, basis.CATEGORY_MEAN]
        slopes = np.empty((self.n_slots, 0))
        if basis.CATEGORY_MEAN_BY_SCORE in self.terms:
            slopes = self.category_means * weights[:, basis.CATEGORY_MEAN_BY_SCORE]
            slopes[:, : self.n_local - 1] += local[:, 1:]
        return AutoModel(curves, *self._by_category(intercept, slopes), pairs)

    def _by_category(
        self, intercept: np.ndarray, slopes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Intercept, scale and slopes by code. The slot of the rest becomes the average."""
        share = self.slot_rows / self.slot_rows.sum()
        intercept[-1], slopes[-1] = share @ intercept, share @ slopes
        # The probit approximation turns average log odds into the average probability.
        scale = np.ones(self.n_slots)
        scale[-1] = (1 + np.pi / 8 * share @ (intercept - intercept[-1]) ** 2) ** -0.5
        return intercept[self.slot], scale[self.slot], slopes[self.slot]


class Table:
    """Labelled rows in a design's columns, a chunk at a time. A small one is worked out once."""

    def __init__(
        self, design: Design, signals: np.ndarray, categories: np.ndarray, correct: np.ndarray
    ) -> None:
        self._design, self._rows = design, (signals, categories, correct)
        is_small = len(correct) * design.n_shared <= _MAX_CELLS_KEPT
        self._kept = list(self._chunks()) if is_small else None

    def __iter__(self) -> Iterator[tuple[np.ndarray, ...]]:
        """The shared columns, the local ones, the slots and the labels."""
        return iter(self._kept or self._chunks())

    def _chunks(self) -> Iterator[tuple[np.ndarray, ...]]:
        design, (signals, categories, correct) = self._design, self._rows
        for rows in chunks(len(correct), design.n_shared):
            columns = design.rows(signals[rows], categories[rows])
            yield *columns, design.slot[categories[rows]], correct[rows]


def _varies(column: np.ndarray) -> bool:
    missing = np.isnan(column)
    return not missing.all() and bool(missing.any() or column.min() < column.max())


def _correlation(scores: np.ndarray) -> np.ndarray:
    """Between centred columns. It is zero on the diagonal, and for a column that never varies."""
    products = scores.T @ scores
    norms = np.sqrt(products.diagonal()) + 1e-6
    return products / np.outer(norms, norms) * (1 - np.eye(len(norms)))


def _scaling(correlation: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A factor for each term, so that near copies, or signals that fail together, count once."""
    copies = 1 + (correlation**8).sum(axis=1)
    scaling = np.outer(copies**-0.5, np.ones(basis.N_TERMS))
    per_row = missing.sum(axis=1)
    # Zero for a signal that was never missing: the labels can't say what that would mean.
    scaling[:, basis.MISSING] = [rows.sum() / max(per_row[rows].sum(), 1) for rows in missing.T]
    return scaling


def _slots(categories: np.ndarray, n_categories: int) -> tuple[np.ndarray, np.ndarray]:
    """Each code's slot (the last entry serves code -1), and the number of rows in each slot.

    The most common categories get a slot each. The last slot takes the rest.
    """
    rows = np.bincount(categories[categories >= 0], minlength=n_categories)
    common = np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), _MAX_CATEGORY_WEIGHTS)]
    slot = np.full(n_categories + 1, len(common))
    slot[common] = np.arange(len(common))
    return slot, np.bincount(slot[categories], minlength=len(common) + 1)
