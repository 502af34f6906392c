"""Numbers as people read them, on a page or in a terminal."""

import math
import re
from collections.abc import Callable
from datetime import datetime

UNDEFINED = "n/a"
# Control characters, and the marks that would reverse the text that follows them.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def decimal(value: float, digits: int = 3, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}" if math.isfinite(value) else UNDEFINED


def percent(fraction: float, digits: int = 1) -> str:
    return f"{fraction:z.{digits}%}" if math.isfinite(fraction) else UNDEFINED


def tick_percent(fraction: float) -> str:
    return percent(fraction, 0)


def whole(number: float) -> str:
    return f"{number:,.0f}"


def signed(value: float, digits: int = 2) -> str:
    return decimal(value, digits, "+")


def points(difference: float) -> str:
    """A difference between two shares, in percentage points."""
    return signed(100 * difference, 1)


Style = Callable[[float], str]


def interval(estimate: tuple[float, float, float], style: Style) -> str:
    _, low, high = estimate
    return f"{style(low)} to {style(high)}" if math.isfinite(high - low) else "no interval"


def with_interval(estimate: tuple[float, float, float], style: Style) -> str:
    return f"{style(estimate[0])} ({interval(estimate, style)})"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = _INVISIBLE.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    return line if len(line) <= length else line[: length - 1] + "…"


# The title of each headline figure, its style, and the style of a change in it.
FIGURES: dict[str, tuple[str, Style, Style]] = {
    "accuracy": ("Accuracy", percent, points),
    "brier_skill": ("Brier skill", percent, points),
    "auroc": ("AUROC", decimal, lambda change: signed(change, 3)),
    "ece": ("ECE", decimal, lambda change: signed(change, 3)),
}


def tick_plain(value: float) -> str:
    return f"{value:g}"


def moment(time: datetime | int) -> str:
    """A time in UTC, or a row's number where a table has no times."""
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if isinstance(time, datetime) else f"row {time:,}"


STREAM_TITLES = {"answers": "Answers", "audits": "Audits", "volunteered": "Volunteered"}
