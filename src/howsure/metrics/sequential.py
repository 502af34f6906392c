"""Has an event become commoner than a limit? A test that may be read after every row.

For each row at which a change could have begun, and each of a few sizes of change, take the
likelihood ratio of the rows since then against the limit. While the event's chance stays under the
limit, a weighted mean of those ratios is a supermartingale, so by Ville's inequality it ever
reaches 1 / alpha with a chance of at most alpha.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, entr

ODDS_RATIOS = (1.6, 3.0, 9.0)
# Half of the weight is on changes that begin within this many rows.
MEDIAN_ONSET = 300
# The log of the evidence at which a rise is over: no more than before any row.
CALM = 0.0
# About the chance that `last_shift` finds one in steady rows.
SHIFT_BY_CHANCE = 0.001


class Rise(NamedTuple):
    """Positions among the rows: where the rise most likely began, and where it became clear."""

    onset: int
    detected: int


def upper_bound(hits: int, rows: int, alpha: float) -> float:
    """Clopper and Pearson's: the event's chance is above it with a chance of at most `alpha`."""
    return float(betaincinv(hits + 1, rows - hits, 1 - alpha)) if hits < rows else 1.0


def find_rise(
    hits: np.ndarray, limit: float, alpha: float, numbers: np.ndarray | None = None
) -> Rise | None:
    """The rise above `limit` that is under way at the last row, if there is one.

    A rise ends once later rows have undone all its evidence. Where `hits` is only a part of a
    stream, `numbers` has each row's place in the whole, from 0, so that the parts share one alpha.
    """
    if limit >= 1 or not len(hits):
        return None
    seen = np.arange(len(hits) + 1)
    counts = np.append(0, np.cumsum(hits))
    odds = np.array(ODDS_RATIOS)[:, None]
    log_ratios = counts * np.log(odds) - seen * np.log1p(limit * (odds - 1))
    place = MEDIAN_ONSET + (seen[:-1] if numbers is None else numbers).astype(float)
    starts = np.log(MEDIAN_ONSET / len(odds) / (place * (place + 1))) - log_ratios[:, :-1]
    evidence = np.logaddexp.reduce(log_ratios[:, 1:] + np.logaddexp.accumulate(starts, axis=1))

    last_calm = np.flatnonzero(np.append(True, evidence <= CALM))[-1]
    clear = np.flatnonzero(evidence[last_calm:] >= -np.log(alpha))
    if not len(clear):
        return None
    detected = int(last_calm + clear[0])
    by_onset = log_ratios[:, [detected + 1]] + starts[:, : detected + 1]
    return Rise(int(np.logaddexp.reduce(by_onset).argmax()), detected)


def last_shift(hits: np.ndarray) -> int:
    """In hindsight, the position from which the event's share has been steady, or 0."""
    rows, counts = np.arange(1, len(hits) + 1), np.cumsum(hits)
    if len(hits) < 2:
        return 0
    before = _surprise(counts, rows)
    gain = before[-1] - before[:-1] - _surprise(counts[-1] - counts[:-1], len(hits) - rows[:-1])
    if gain.max() < np.log(len(hits) / SHIFT_BY_CHANCE):
        return 0
    cut = int(gain.argmax()) + 1
    return cut + last_shift(hits[cut:])


def _surprise(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Minus the log likelihood of the rows, under their own share."""
    return rows * (entr(hits / rows) + entr(1 - hits / rows))
