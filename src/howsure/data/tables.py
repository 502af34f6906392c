"""Reading and writing a table in whichever format its suffix names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import pandas as pd

from howsure.data.cells import cell_error, plain, quoted
from howsure.data.formats.records import from_records
from howsure.data.limits import MAX_CELL_CHARACTERS
from howsure.data.reading import reading
from howsure.errors import HowsureError
from howsure.files import replacing, user_path

TableSource: TypeAlias = str | Path | pd.DataFrame | Sequence[Mapping[str, Any]]

# Modules of `formats` by suffix, each imported when a file needs it.
_COMMON = {".json": "records", ".jsonl": "records", ".ndjson": "records", ".parquet": "parquet"}
_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "workbook"),
    **_COMMON,
}
_WRITERS = {".csv": "delimited_writer", ".tsv": "delimited_writer", ".xlsx": "workbook", **_COMMON}


def read_table(source: TableSource, *, expect: Sequence[str] = ()) -> pd.DataFrame:
    """The table in a file, a DataFrame or a list of dicts, with its rows numbered from 0.

    `expect` lists likely column names, which help to find the header, separator and sheet.
    Cells of CSV and TSV files stay text, and only blank ones are missing.
    """
    if isinstance(source, pd.DataFrame):
        return _checked(source)
    if isinstance(source, list | tuple):
        return _checked(from_records(source))
    if not isinstance(source, str | Path):
        raise HowsureError(
            f"A {type(source).__name__} is no table. Give a path, a DataFrame or a list of dicts."
        )
    with reading(source) as path:
        return _checked(_format(path, _READERS).read(path, expect))


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the whole table or nothing. No text in it will run as a spreadsheet's formula."""
    path = user_path(path)
    writer = _format(path, _WRITERS)
    with replacing(path) as scratch:
        writer.write(frame.rename(columns=lambda name: plain(str(name))), scratch)


def check_writable(path: str | Path) -> None:
    """Find what would stop `write_table`, before the table has been paid for."""
    _format(Path(path), _WRITERS)
    if user_path(path).is_dir():
        raise HowsureError(f"{path} is a folder. Name a file, such as answers.csv.")


def _format(path: Path, modules: Mapping[str, str]) -> ModuleType:
    if (module := modules.get(path.suffix.lower())) is None:
        raise HowsureError(
            f"The name {quoted(path.name)} doesn't tell the format. "
            f"End it with one of {', '.join(modules)}."
        )
    return import_module(f"howsure.data.formats.{module}")


def _checked(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.columns.empty:
        raise HowsureError("The table is empty. It needs a header and at least one row.")
    if frame.empty:
        raise HowsureError("The table has a header and no rows. Add rows, or export it again.")
    # A named index, such as the ids, is a column like any other.
    keep_index = all(name is not None and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not keep_index).rename(columns=lambda name: str(name).strip())
    name, count = Counter(frame.columns).most_common(1)[0]
    if count > 1:
        raise HowsureError(f"{count} columns are called {quoted(name)}. Rename all but one.")
    for _, column in frame.items():
        _check_lengths(column)
    return frame


def _check_lengths(column: pd.Series) -> None:
    if isinstance(column.dtype, pd.StringDtype):
        lengths = column.str.len().fillna(0)
    elif column.dtype == object:
        lengths = pd.Series([len(cell) if isinstance(cell, str) else 0 for cell in column.tolist()])
    else:
        return
    if lengths.max() > MAX_CELL_CHARACTERS:
        raise cell_error(
            column,
            int(lengths.argmax()),
            f"which is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it.",
        )
