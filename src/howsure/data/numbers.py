"""Numbers as people type them: percentages, decimal commas, separators of thousands."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from howsure.data.cells import cell_error, column_text
from howsure.data.questions import Respelled

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
MISSING_WORDS = [
    "",
    "n/a",
    "na",
    "<na>",
    "nan",
    "null",
    "none",
    "-",
    "–",
    "—",
    *_SPREADSHEET_ERRORS,
]
FROM_SEMICOLONS = "howsure_semicolons"
"""In a table's `attrs`. Spreadsheets separate by semicolons where the decimal mark is a comma."""
_TRUTH_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}

# Each style of writing, by its decimal mark. "1,234" and "1.234" fit both.
_POINT_STYLE = r"^[+-]?((\d+|[1-9]\d{0,2}([, ]\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$"
_COMMA_STYLE = r"^[+-]?((\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?|,\d+)(e[+-]?\d+)?$"
_POINT_BEFORE_THREE_DIGITS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_MARK_BEFORE_THREE_DIGITS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_AMBIGUOUS = (
    "where the mark could separate thousands or decimals. "
    "Write 1234 for the whole number, or 1.2340 for the fraction."
)
_NO_NUMBER = "which is not a number. Correct it, or leave the cell blank."
_LONGEST_NUMBER = 1000
_FIRST_ROWS = 1000
_NUMERIC = {"integer", "floating", "mixed-integer-float", "boolean"}


def as_numbers(series: pd.Series) -> pd.Series:
    """Floats, with NaN where the value is missing. "85%" is 0.85."""
    numbers = None
    if pd.api.types.infer_dtype(series) in _NUMERIC:
        with suppress(OverflowError):  # As text, a whole number beyond every float is infinite.
            numbers = series.to_numpy(dtype=float, na_value=np.nan)
    if numbers is None:
        text = column_text(series)
        _check_points(series, text)
        try:
            numbers = _floats(text)
        except pa.ArrowInvalid:
            numbers = _typed_numbers(series, text)
    _refuse(series, np.isinf(numbers), "which is infinite. Give a finite number or leave it blank.")
    return pd.Series(numbers, index=series.index, name=series.name)


def plain_golds(
    golds: list[tuple[str, ...]], gold: pd.Series, options: Sequence[Sequence[str]], *, strict: bool
) -> list[tuple[str, ...]]:
    """Those read from the column `gold`. Where its file has decimal commas, 1.000 is 1000.

    Rows with options stay. Unless `strict`, so do numbers that the column doesn't settle.
    """
    if not gold.attrs.get(FROM_SEMICOLONS):
        return golds
    text = pc.utf8_trim_whitespace(column_text(gold).fill_null(""))
    text = pc.if_else(pa.array(map(bool, options), pa.bool_()), "", text)
    point, comma, doubtful = (
        _flags(pc.match_substring_regex(text, style))
        for style in (_POINT_STYLE, _COMMA_STYLE, _MARK_BEFORE_THREE_DIGITS)
    )
    uses_points, uses_commas = (point & ~comma).any(), (comma & ~point).any()
    if strict and uses_points == uses_commas:
        _refuse(gold, doubtful, _AMBIGUOUS)
    if uses_points or not uses_commas:
        return golds
    rows = zip(golds, comma, text.to_pylist(), _comma_as_point(text).to_pylist(), strict=True)
    return [
        (_respelled(*spellings),) if is_number else some for some, is_number, *spellings in rows
    ]


def _respelled(typed: str, plain: str) -> Respelled:
    gold = Respelled(plain)
    gold.typed = typed
    return gold


def _comma_as_point(text: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")


def _check_points(series: pd.Series, text: pa.Array) -> None:
    """A column of 35, 1.200 and 14.000 may well be counts, as much of Europe writes them."""
    # The first rows usually settle it.
    for cells in (text[:_FIRST_ROWS], text):
        marked = pc.match_substring_regex(cells, "[.,]").fill_null(False)
        if not pc.any(marked).as_py():
            continue
        doubtful = pc.match_substring_regex(cells, _POINT_BEFORE_THREE_DIGITS).fill_null(False)
        if not marked.equals(doubtful):
            return
    if pc.any(pc.utf8_is_digit(text)).as_py():
        _refuse(series, _flags(marked), _AMBIGUOUS)


def _typed_numbers(series: pd.Series, text: pa.Array) -> np.ndarray:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        # Normalising takes quadratic time on a run of accents.
        is_long = pc.greater(pc.utf8_length(text), _LONGEST_NUMBER).fill_null(False)
        _refuse(series, _flags(is_long), _NO_NUMBER)
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\N{MINUS SIGN}", "-")
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text.fill_null("")))
    missing = _flags(pc.is_in(text, pa.array(MISSING_WORDS)))
    percent = _flags(pc.ends_with(text, "%"))
    text = pc.if_else(missing, "0", pc.utf8_rtrim(text, "% "))
    for word, digit in _TRUTH_VALUES.items():
        text = pc.if_else(pc.equal(text, word), digit, text)

    numbers = _floats(_with_decimal_points(series, text))
    if percent.any():
        _refuse(
            series,
            ~percent & (np.abs(numbers) > 1),
            "while other rows have a percent sign. Add the sign, or write a fraction such as 0.85.",
        )
    return np.where(missing, np.nan, np.where(percent, numbers / 100, numbers))


def _with_decimal_points(series: pd.Series, text: pa.Array) -> pa.Array:
    """Rewrite each number as Python does. The rest of the column settles what "1,234" means."""
    point = _flags(pc.match_substring_regex(text, _POINT_STYLE))
    comma = _flags(pc.match_substring_regex(text, _COMMA_STYLE))
    _refuse(series, ~point & ~comma, _NO_NUMBER)

    uses_points, uses_commas = (point & ~comma).any(), (comma & ~point).any()
    if uses_points == uses_commas:
        _refuse(
            series,
            point & comma & _flags(pc.match_substring_regex(text, "[.,]" if uses_commas else ",")),
            _AMBIGUOUS,
        )
    text = pc.replace_substring(text, " ", "")
    return pc.if_else(
        comma if uses_commas else ~point,
        _comma_as_point(text),
        pc.replace_substring(text, ",", ""),
    )


def _floats(text: pa.Array) -> np.ndarray:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)


def _flags(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def _refuse(series: pd.Series, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise cell_error(series, int(bad.argmax()), problem)
