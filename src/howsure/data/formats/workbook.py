"""Excel workbooks."""

import datetime
import logging
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from howsure.data.cells import cell_error, cell_text, plain
from howsure.data.formats.layout import find_header, under_header
from howsure.data.formats.records import typed
from howsure.data.limits import check_bytes, check_shape
from howsure.data.reading import unless_damaged
from howsure.errors import HowsureError

_MAX_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767
_LARGEST_EXACT_INTEGER = 10**15

_DAMAGED = "It is damaged, has a password or is not a workbook. Save it again as .xlsx or .csv."
_SHARED_TEXT = re.compile(rb"<(?:\w{1,20}:)?si[ />]")
_SHARING_CELL = re.compile(rb't="s"[^<>]{0,200}+>\s{0,200}+<(?:\w{1,20}:)?v>(\d{1,9})')
_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,7})"[^<>/]{0,200}+>')
# XML has no way to hold these characters, so Excel writes _x0007_, and escapes text like that.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

logger = logging.getLogger(__name__)


def read(path: Path, expect: Sequence[str]) -> pd.DataFrame:
    """The first visible sheet with the most expected columns. A sheet of notes is passed over."""
    sheets = [
        (header, rows) for rows in _visible_sheets(path) if (header := find_header(rows, expect))
    ]
    if not sheets:
        return pd.DataFrame()
    header, rows = max(sheets, key=lambda sheet: (sheet[0].expected, sheet[0].filled > 1))
    if sum(other.names == header.names for other, _ in sheets) > 1:
        logger.warning("%s: several sheets have the same columns. Only the first is read.", path)
    body = rows[header.row + 1 :]
    columns = {i: typed([_value(row[i]) for row in body]) for i in range(len(header.names))}
    return under_header(header, pd.DataFrame(columns))


def _visible_sheets(path: Path) -> list[list[list[Any]]]:
    with unless_damaged(_DAMAGED):
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        return [
            _grid(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]


def _grid(sheet: CalamineSheet) -> list[list[Any]]:
    """The sheet's cells. One merged down a column, as categories often are, fills each row."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full grid, so one stray cell in its far corner would fill memory."""
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        lengths, size = _shared_lengths(archive), 0
        for sheet in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
            letters, last_row = set(), 0
            for cell in _FILLED_CELL.finditer(sheet):
                letters.add(cell[1])
                last_row = max(last_row, int(cell[2]))
            check_shape(last_row, max(map(_column_number, letters), default=0))
            size += sum(lengths.get(int(cell[1]), 0) for cell in _SHARING_CELL.finditer(sheet))
            check_bytes(size)


def _shared_lengths(archive: zipfile.ZipFile) -> dict[int, int]:
    """Excel stores each text once, however many cells have it."""
    texts = b"".join(archive.read(name) for name in archive.namelist() if "sharedStrings" in name)
    return dict(enumerate(map(len, _SHARED_TEXT.split(texts)[1:])))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _value(cell: object) -> object:
    if isinstance(cell, str):
        return cell if cell.strip() else None
    if isinstance(cell, float):
        # Excel shows 15 digits, so 0.1 + 0.2 is 0.3 to its users.
        whole = cell.is_integer() and abs(cell) < _LARGEST_EXACT_INTEGER
        return int(cell) if whole else float(f"{cell:.15g}")
    return cell


def write(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > _MAX_ROWS:
        raise HowsureError(
            f"Excel holds {_MAX_ROWS:,} rows and the table has {len(frame):,}. "
            "Write it as .csv or .parquet."
        )
    columns = [[_escaped(name), *_excel_values(column)] for name, column in frame.items()]
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def text_cell(text: str) -> WriteOnlyCell:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # openpyxl takes "=1+1" for a formula and "#N/A" for an error
        return cell

    for row in zip(*columns, strict=True):
        sheet.append([text_cell(value) if isinstance(value, str) else value for value in row])
    book.save(path)


def _excel_values(column: pd.Series) -> list[object]:
    values = [_excel_value(cell) for cell in column.tolist()]
    for position, value in enumerate(values):
        if isinstance(value, str) and len(value.encode("utf-16-le")) > 2 * _MAX_CELL_CHARACTERS:
            raise cell_error(
                column,
                position,
                f"which is longer than the {_MAX_CELL_CHARACTERS:,} characters that Excel allows. "
                "Write the table as .csv, .jsonl or .parquet.",
            )
    return values


def _excel_value(cell: object) -> object:
    value = plain(cell)
    if value is None or isinstance(value, float):
        return value
    if isinstance(value, int) and abs(value) < _LARGEST_EXACT_INTEGER:
        return value
    if isinstance(cell, datetime.date) and getattr(cell, "tzinfo", None) is None:
        return cell
    return _escaped(value)


def _escaped(value: object) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value) or "")
