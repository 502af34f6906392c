"""Reading numbers, however they are written."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from howsure.grading.spelling import SCALES, plain, with_digits
from howsure.grading.vocabulary import UNITS

_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_LATEX_NOISE = re.compile(
    r"\\(?:text|mathrm)\{|\\[,!]|\\(?=[$%])|\{(?=,\})|(?<=\{,)\}|\^\{?\\circ\}?"
)
_QUANTITY = re.compile(
    rf"""
    (?<![\w.^/]) (?<!\d[:,](?=\d\d\b))
    (?P<minus>(?<![)%])- | \A-[ ] | minus[ ] | negative[ ])?
    (?P<currency>[$€£¥][ ]?)? (?P<late_minus>(?<=[$€£¥])-)?
    (?:
        (?:(?P<whole>\d{{1,9}})[ ](?:and[ ])?)?                     # 3 1/2
        (?P<over>\d{{1,9}}) / (?P<under>[1-9]\d{{0,8}}) (?![\d/])
      | (?P<digits>
            (?:0 | \d{{1,3}}(?:[.]\d{{3}}){{1,9}}) ,\d{{1,40}}+ (?![.,]\d)  # 0,125 and 1.000,5
          | \d{{1,3}} (?:
                (?:,\d\d){{0,3}} (?:,\d{{3}}){{1,20}}               # 1,000,000 and 10,00,000
              | (?:[ ]\d{{3}}){{1,9}} | (?:\.\d{{3}}){{2,9}}        # 1 000 000 and 1.000.000
            ) (?!\d) (?:\.\d{{1,40}})?
          | \d{{1,60}}+ (?:\.\d{{1,40}} | ,\d\d?\b(?!,\d))?         # 3.5 and 3,5
          | \.\d{{1,40}}
        ) (?!:?\d)
        (?:(?:e | [ ]?(?:[x×*]|\\times)[ ]?10\^\{{?) (?P<exponent>[-+]?\d{{1,3}})\b\}}?)?
    )
    (?:[ ]?(?P<scale>{"|".join(SCALES)})\b | (?P<brief_scale>k|bn)\b)?
    (?P<suffix>(?:st|nd|rd|th|'?s)\b)?
    (?:[ ]?(?:°|degrees?\b))?
    (?=(?:[ -]?(?P<unit>[%$€£¥] | per[ ]cent | [a-z](?:\.[a-z]\b)+ | [a-z]++))?)
    """,
    re.VERBOSE,
)
_VARIABLE = re.compile(r"[abnxyz]\b(?!\.m)")
_BRIEF_SCALES = {"k": 10**3, "bn": 10**9}
_QUALIFIER = re.compile(
    r"(?:(?:the|in|on|at|by|about|around|approximately|roughly|nearly|age|c\.|~|[a-z] ?=) ?){0,3}"
)
_UNIT_WORDS = re.compile(r"(?:[ -]?(?:[%$€£¥]|[a-z][a-z./]*+(?:\^[23])?)){0,2}\.?")


class Quantity(NamedTuple):
    value: Fraction
    decimals: int | None
    """The digits after the point; None for a fraction, which is exact."""
    unit: str | None
    suffix: str
    """ "th" for an ordinal, "s" for a decade."""
    start: int
    end: int


@lru_cache(maxsize=1024)
def as_quantity(gold: str) -> Quantity | None:
    """The number that a text consists of, with at most a unit or a counted noun."""
    text, quantities = read_quantities(gold)
    if len(quantities) != 1:
        return None
    quantity = quantities[0]
    rest = text[quantity.end :]
    if not _QUALIFIER.fullmatch(text[: quantity.start]) or not _UNIT_WORDS.fullmatch(rest):
        return None
    # "12 Angry Men", "3M" and "first aid" are names.
    is_counted_noun = not quantity.suffix and rest.startswith(" ") and gold[-len(rest) :].islower()
    return quantity if quantity.unit or is_counted_noun or not rest.strip(". ") else None


@lru_cache(maxsize=1024)
def read_quantities(text: str) -> tuple[str, list[Quantity]]:
    """The text in one spelling, and the numbers in it."""
    text = with_digits(plain(text)).lower().replace("**", "").replace(":00", "")
    if "\\" in text or "{" in text:
        text = _LATEX_NOISE.sub("", _LATEX_FRACTION.sub(r" \1/\2", text).replace("- ", "-")).strip(
            " }"
        )
    matches = _QUANTITY.finditer(text)
    return text, [_quantity(match) for match in matches if not _VARIABLE.match(text, match.end())]


def _quantity(match: re.Match[str]) -> Quantity:
    decimals: int | None = None
    if match["over"]:
        value = int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))
    else:
        whole, _, fraction = _with_decimal_point(match["digits"]).partition(".")
        value, decimals = Fraction(int(whole + fraction), 10 ** len(fraction)), len(fraction)
    if match["exponent"]:
        value, decimals = value * Fraction(10) ** int(match["exponent"]), 0
    if scale := SCALES.get(match["scale"]) or _BRIEF_SCALES.get(match["brief_scale"]):
        value, decimals = value * scale, 0
    if match["minus"] or match["late_minus"]:
        value = -value
    word = (match["currency"] or match["unit"] or "").replace(".", "").replace(" ", "")
    unit = UNITS.get(word) or UNITS.get(word.removesuffix("s"))
    suffix = "" if not match["suffix"] else "s" if match["suffix"].endswith("s") else "th"
    return Quantity(value, decimals, unit, suffix, *match.span())


def _with_decimal_point(digits: str) -> str:
    whole, comma, fraction = digits.partition(",")
    is_continental = "." in whole or whole == "0" or len(fraction) <= 2
    if digits.count(".") > 1 or (comma and fraction.isdigit() and is_continental):
        return digits.replace(".", "").replace(",", ".")
    return digits.replace(",", "").replace(" ", "")
