"""How large an input may be. docs/limits.md states the same figures."""

from howsure.errors import HowsureError

MAX_FILE_BYTES = 2 * 10**9
MAX_CELL_CHARACTERS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_NESTING = 100
MAX_CATEGORIES = 1_000
MAX_SIGNALS = 1_000


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise HowsureError(
            f"It holds at least {size / 1e9:.1f} GB of data, and the limit is "
            f"{MAX_FILE_BYTES / 1e9:g} GB. Split it, or leave out the columns that you don't need."
        )


def check_categories(categories: int) -> None:
    if categories > MAX_CATEGORIES:
        raise HowsureError(
            f"The category column has {categories:,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Merge them, or choose a coarser column."
        )


def check_signals(signals: int) -> None:
    if signals > MAX_SIGNALS:
        raise HowsureError(
            f"That is {signals:,} signals, and the limit is {MAX_SIGNALS:,}. Name fewer."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise HowsureError(
            f"It spans {rows:,} rows and {columns:,} columns, and the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Split it, or delete stray cells and the columns that you don't need."
        )
