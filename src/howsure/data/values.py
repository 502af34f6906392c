"""Labels, text and lists as people type them."""

import ast
import json
import re
import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from howsure.data.cells import SEQUENCES, cell_error, cell_text, column_text
from howsure.data.numbers import MISSING_WORDS, as_numbers
from howsure.parsing.characters import normalised

__all__ = ["as_categories", "as_labels", "as_numbers", "as_text", "as_text_list"]

_RIGHT = ["1", "true", "t", "yes", "y", "correct", "right", "pass", "passed", "✓", "✔", "✅"]
_WRONG = ["0", "false", "f", "no", "n", "incorrect", "wrong", "fail", "failed", "✗", "✘", "❌"]
_LABELS = (
    dict.fromkeys(_RIGHT, 1.0) | dict.fromkeys(_WRONG, 0.0) | dict.fromkeys(MISSING_WORDS, np.nan)
)
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0++(?:e[+-]?0++)?$")

_PYTHON_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d++)?+|True|False"""
# NumPy prints no commas between texts, and Python would join such texts into one.
_PYTHON_LIST = re.compile(rf"""\[\s*+(?:(?:{_PYTHON_ITEM})(?:\s*+,\s*+|\s*+(?=['"\]])))++\]""")


def as_labels(series: pd.Series) -> pd.Series:
    """1 for right, 0 for wrong and NaN for unlabelled. Anything else is an error."""
    codes, spellings = _spellings(series)
    labels = []
    for code, spelling in enumerate(spellings):
        word = _ZERO_DECIMALS.sub("", folded(spelling or ""))
        if word not in _LABELS:
            raise cell_error(
                series,
                int(np.argmax(codes == code)),
                "which is not a label. Write 1 or 0, true or false, yes or no, correct or wrong, "
                "or leave the cell blank.",
            )
        labels.append(_LABELS[word])
    return pd.Series(np.array(labels, dtype=float)[codes], index=series.index, name=series.name)


def as_text(series: pd.Series) -> pd.Series:
    """Each cell as stripped text, or None where it is blank."""
    return _spread(series, *_spellings(series))


def as_categories(series: pd.Series) -> pd.Series:
    """As `as_text`. Names that differ only in how they are typed take the commonest form."""
    codes, spellings = _spellings(series)
    counts: Counter[str] = Counter()
    for spelling, count in zip(spellings, np.bincount(codes), strict=True):
        if spelling is not None:
            counts[spelling] += count
    # The commonest comes last, and so wins.
    commonest = {folded(spelling): spelling for spelling, _ in reversed(counts.most_common())}
    return _spread(series, codes, [name and commonest[folded(name)] for name in spellings])


def as_text_list(cell: object) -> tuple[str, ...]:
    """The items of a list, of a list written out in JSON or Python, or the cell's one text."""
    items = unpacked(cell)
    texts = map(clean_text, items if isinstance(items, list) else [items])
    return tuple(text for text in texts if text is not None)


def clean_text(cell: object) -> str | None:
    """`as_text` for one cell."""
    text = normalised("NFC", cell_text(cell) or "").replace("\N{NO-BREAK SPACE}", " ")
    return text.rstrip("\0").strip() or None


def unpacked(cell: object) -> Any:
    """The flat list that a cell holds or spells out. Any other cell comes back as it is."""
    if isinstance(cell, SEQUENCES):
        return list(cell)
    if not isinstance(cell, str) or not (text := cell.strip()).startswith("["):
        return cell
    try:
        items = json.loads(text, parse_float=str, parse_int=str, strict=False)
    except (ValueError, RecursionError):
        return _python_list(text) or cell
    # "[ ]" and "[[1, 2], [3, 4]]" are answers about brackets and matrices.
    if any(isinstance(item, list | dict) for item in items) or (not items and text != "[]"):
        return cell
    return items


def _python_list(text: str) -> list[str]:
    if not _PYTHON_LIST.fullmatch(text):
        return []
    items = re.findall(_PYTHON_ITEM, text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as LaTeX's \pi
            return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    except (SyntaxError, ValueError):
        return []


def _spellings(series: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    """Each row's place among the distinct cells, and the clean text of those cells."""
    if series.dtype.kind == "f":  # Arrow would write the id 15000000000.0 as 1.5e+10.
        numbers, codes = np.unique(series.to_numpy(na_value=np.nan), return_inverse=True)
        return codes, [clean_text(number) for number in numbers]
    encoded = column_text(series).dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy(), [clean_text(text) for text in encoded.dictionary.to_pylist()]


def _spread(series: pd.Series, codes: np.ndarray, texts: list[str | None]) -> pd.Series:
    cells = np.array(texts, dtype=object)[codes]
    return pd.Series(cells, index=series.index, name=series.name, dtype=object)


def folded(text: str) -> str:
    """What the spellings of one label or category have in common."""
    return " ".join(normalised("NFKC", text).casefold().split()).removesuffix(".")
