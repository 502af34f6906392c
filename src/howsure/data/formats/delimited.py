"""Reading CSV and TSV."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from howsure.data.cells import quoted
from howsure.data.formats.formulas import unguarded
from howsure.data.formats.layout import ROWS_SEARCHED, Header, find_header, under_header
from howsure.data.formats.text import read_text
from howsure.data.limits import MAX_CELLS, MAX_FILE_BYTES, check_shape
from howsure.data.numbers import FROM_SEMICOLONS
from howsure.errors import HowsureError

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([\t !#-~])"?[,;\t]*+(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*+"')
_CHARACTERS_SAMPLED = 200_000
_BLOCK_BYTES = 1 << 25
_CELLS_AT_A_TIME = 1_000_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Source:
    """Delimited text, and the number of the file's lines that came before it."""

    text: str
    separator: str
    lines_before: int = 0

    def lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", self.text))

    def rows(self, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        reader = csv.reader(
            self.lines(), delimiter=self.separator, skipinitialspace=True, strict=strict
        )
        line = self.lines_before + 1
        try:
            for row in reader:
                yield line, row
                line = self.lines_before + reader.line_num + 1
        except csv.Error as error:
            raise HowsureError(
                f"A cell on line {line} starts with a quotation mark but doesn't end with one. "
                'Put the whole cell in quotes and double those inside it: """Emma"" is by whom?"'
            ) from error

    def top(self) -> list[list[str]]:
        return [row for _, row in islice(self.rows(strict=False), ROWS_SEARCHED)]

    def below(self, header: Header) -> "_Source":
        following = next(islice(self.rows(strict=False), header.row + 1, None), None)
        if following is None:
            return replace(self, text="")
        skipped = following[0] - 1
        start = sum(map(len, islice(self.lines(), skipped)))
        return replace(self, text=self.text[start:], lines_before=skipped)


def read(path: Path, expect: Sequence[str]) -> pd.DataFrame:
    csv.field_size_limit(MAX_FILE_BYTES)
    source = _with_separator(read_text(path), expect)
    header = find_header(source.top(), expect)
    if header is None:
        return pd.DataFrame()
    width = len(header.names)
    _check_size(source.text, width)
    body = source.below(header)
    columns = _regular_columns(body, width) or _irregular_columns(body, width, path)
    header = replace(header, names=unguarded(pa.array(header.names)).to_pylist())
    # pandas would join a column's chunks again each time that it takes rows.
    cells = [unguarded(_blank_as_missing(column.combine_chunks())) for column in columns]
    table = under_header(header, pa.table(cells, names=list(map(str, range(width)))).to_pandas())
    if source.separator == ";":
        table.attrs[FROM_SEMICOLONS] = True
    return table


def _check_size(text: str, width: int) -> None:
    lines = text.count("\n") or text.count("\r")
    if lines * width > MAX_CELLS:  # A line that ends inside a cell ends no row.
        unquoted = _QUOTED.sub("", text)
        lines = unquoted.count("\n") or unquoted.count("\r")
    check_shape(lines, width)


def _with_separator(text: str, expect: Sequence[str]) -> _Source:
    if declared := _SEPARATOR_LINE.match(text):
        return _Source(text[declared.end() :], declared[1])

    # csv.Sniffer is misled by titles and decimal commas, and takes quadratic time on quotes.
    def plausibility(separator: str) -> tuple[int, bool, bool, float]:
        rows = _Source(text[:_CHARACTERS_SAMPLED], separator).top()
        if (header := find_header(rows, expect)) is None:
            return 0, True, True, len(text)  # nothing but separators
        width = len(header.names)
        fits = [len(row) >= width and not any(row[width:]) for row in rows[header.row :] if row]
        # The sample may end in the middle of its last row.
        is_clean = header.row == 0 and width > 1 and all(fits[:-1])
        return header.expected, is_clean, not header.has_numbers, fmean(fits) * width

    return _Source(text, max(_SEPARATORS, key=plausibility))


def _regular_columns(body: _Source, width: int) -> list[pa.ChunkedArray] | None:
    """Arrow's fast parse, for text that keeps to RFC 4180. It would misread other quoting."""
    ends = rf"\x{{{ord(body.separator):x}}}\r\n"
    is_tsv = body.separator == "\t"
    padding = "" if is_tsv else " "
    cell = rf'("([^"]|"")*"|[^{padding}"{ends}][^{ends}]*)?'
    data = pa.scalar(body.text, pa.large_string())
    well_quoted = pc.match_substring_regex(data, rf"^{cell}([{ends}]{cell})*$").as_py()
    if not well_quoted and not is_tsv:  # Plain TSV has no quoting, and its quotes are text.
        return None
    names = list(map(str, range(width)))
    try:
        return pyarrow.csv.read_csv(
            data.as_buffer(),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=body.separator, quote_char=well_quoted and '"', newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).columns
    except pa.ArrowInvalid:
        return None


def _irregular_columns(body: _Source, width: int, path: Path) -> list[pa.ChunkedArray]:
    rows = _even_rows(body, width, path)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(rows, _CELLS_AT_A_TIME // width)):
        check_shape(count := count + len(batch), width)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _even_rows(body: _Source, width: int, path: Path) -> Iterator[list[str]]:
    """Rows of the header's width. A row whose cells may have shifted never passes in silence."""
    lengths = set()
    short_lines = []
    too_long = None
    for line, row in body.rows(strict=True):
        if not any(map(str.strip, row)):
            continue
        lengths.add(len(row))
        if len(row) < width:
            short_lines.append(line)
        elif len(row) > width and (too_long is None or any(row[width:])):
            too_long = line, row
        # Blank cells past the header are harmless only if every row has them.
        if too_long and (len(lengths) > 1 or any(row[width:])):
            line, row = too_long
            raise HowsureError(
                f"Line {line} has {len(row)} cells and the header has {width}: "
                f"{quoted(body.separator.join(row))}. Put quotes around any cell that contains "
                f"{body.separator!r}, or name the extra column."
            )
        yield row[:width] + [""] * (width - len(row))
    if short_lines:
        logger.warning(
            "%s: %d row(s) have fewer cells than the header, the first on line %d. "
            "Their last columns are read as blank.",
            path,
            len(short_lines),
            short_lines[0],
        )


def _blank_as_missing(cells: pa.Array) -> pa.Array:
    blank = pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells))
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells
