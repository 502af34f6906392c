"""Unicode normalisation, in time proportional to the text."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks in quadratic time. No script has a run of this length.
_RUN_OF_MARKS = re.compile(r"((?:[^\w\0-\x7f]|[\uff9e\uff9f]){64})")
_SHORT = 200


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    if len(text) <= _SHORT or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _RUN_OF_MARKS.split(text))
