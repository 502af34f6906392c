"""Classes of questions, by how many of ten samples were right (CRes, in the second paper)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

SAMPLES = 10
COUNTS = np.arange(SAMPLES + 1)
HowMany = Literal[3, 5, 11]


@dataclass(frozen=True)
class Classes:
    """Numbered from unknown, which is none right, to known, which is all."""

    names: tuple[str, ...]
    lowest_counts: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.names)

    def of(self, counts: ArrayLike) -> np.ndarray:
        return np.searchsorted(self.lowest_counts, counts, side="right") - 1

    def counts_in(self, number: int) -> np.ndarray:
        return COUNTS[self.of(COUNTS) == number]

    def span(self, number: int) -> str:
        first, *others = self.counts_in(number)
        return f"{first}-{others[-1]}" if others else str(first)

    @cached_property
    def stated(self) -> np.ndarray:
        """The confidence that each class stands for: its middle count, as a share."""
        return np.array([np.median(self.counts_in(n)) for n in range(len(self))]) / SAMPLES

    def summed(self, by_count: np.ndarray) -> np.ndarray:
        """From shape (..., 11) to (..., classes)."""
        return np.add.reduceat(by_count, self.lowest_counts, axis=-1)


CLASSES = {
    3: Classes(("unknown", "uncertain", "known"), (0, 1, 10)),
    5: Classes(("unknown", "low", "moderate", "high", "known"), (0, 1, 4, 7, 10)),
    11: Classes(("unknown", *(f"{n} in 10" for n in range(1, 10)), "known"), tuple(range(11))),
}
