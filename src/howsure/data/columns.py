"""Finding a column by name, however its header was typed."""

import difflib
import re

import pandas as pd

from howsure.data.cells import quoted
from howsure.errors import HowsureError
from howsure.parsing.characters import normalised

_MOST_COLUMNS_LISTED = 30


def column_key(name: object) -> str:
    """What "Verbal Conf " and "verbal_conf" have in common."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", normalised("NFKC", str(name)).casefold())


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """The frame's own spelling of `name`, or None."""
    if name in frame.columns:
        return name
    key = column_key(name)
    matches = [column for column in frame.columns if column_key(column) == key]
    if len(matches) > 1:
        raise HowsureError(
            f"The columns {quoted(matches[0])} and {quoted(matches[1])} could both be "
            f"{quoted(name)}. Rename one of them."
        )
    return matches[0] if matches else None


def require_column(frame: pd.DataFrame, name: str, *, option: str | None = None) -> str:
    """As `find_column`, for a column that must be there. `option` is the flag that names it."""
    if (found := find_column(frame, name)) is not None:
        return found
    columns = [str(column) for column in frame.columns]
    listed = ", ".join(map(quoted, columns[:_MOST_COLUMNS_LISTED]))
    if len(columns) > _MOST_COLUMNS_LISTED:
        listed += f" and {len(columns) - _MOST_COLUMNS_LISTED} more"
    similar = difflib.get_close_matches(name, columns, n=1, cutoff=0.75)
    hint = f" Did you mean {quoted(similar[0])}?" if similar else ""
    cure = f"Name the right one with {option}." if option else "Add it, or rename a column."
    raise HowsureError(f"There is no column {quoted(name)}. The columns are {listed}.{hint} {cure}")
