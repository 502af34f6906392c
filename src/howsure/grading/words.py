"""Text as a row of comparable words."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from howsure.grading.spelling import plain, with_digits
from howsure.grading.vocabulary import FUNCTION_WORDS, SYNONYMS

# Scripts without spaces are compared a character at a time.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0980-\u0dff])"
_TOKEN = re.compile(
    r"[A-Za-z]++(?=[ ,])"  # Most words, quickly.
    r"|(?:[A-Z]\.){2,8}"
    rf"|{_LETTER}{{1,3}}+\d++[A-Za-z\d]*+"
    rf"|{_LETTER}++(?:'{_LETTER}++)?+(?:(?<!\w\w\w)(?:\+\+?|#|-(?=[.,]?\Z))(?!\w))?"
    r"|(?:(?<![\w)])-)?\d++(?:,\d{3}\b)*+(?:\.\d++)?+(?:(?:st|nd|rd|th|'?s)\b)?"
    rf"|[{_UNSPACED}]|(?<!\b[A-Z])(?<!\b[DJMS][rt])\.|[,;:!?()\n&%<>=×÷\u2200-\u22ff]"
    r"|(?<=\w )[+*](?= \w)"
)
_ROMAN = {
    "x" * tens + ones: str(10 * tens + value)
    for tens in range(4)
    for value, ones in enumerate(["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"])
}
_YEARS = re.compile(r"(1\d|20)(\d\d)[-/](\d\d)(?![\d/-])")
_AMERICA = re.compile(r"\b(?:(?i:united states(?: of america)?)\b|U\. ?S\.(?: ?A\.)?|US\b)")
_BRITAIN = re.compile(r"\bunited kingdom\b", re.IGNORECASE)
_NUMBER = re.compile(r"(-?[\d,.]+)(?:st|nd|rd|th)?")
_PLURAL = re.compile(r"(?<=..[^siu])s$")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ed|e)$|(?<=[a-z]{8})(?:er|on|a|um|al)$|(?<=..[xho])e$")
# A field and those who work in it: architecture, dentistry, mathematician, photographer.
_FIELD = re.compile(r"(?:(?<=.....ct)ur|(?<=....ist)ry|(?<=......ic)ian|(?<=...graph)y)$")
_SPELLINGS = (("our", "or"), ("ph", "f"), ("ae", "e"), ("oe", "e"), ("z", "s"), ("y", "i"))
_DOUBLED = re.compile(r"([a-z])\1")

Span = tuple[int, int]
"""The places of a phrase's first and last word."""

ENDS_SENTENCE = frozenset(".!?\n")
PUNCTUATION = ENDS_SENTENCE | frozenset(",;:()")


class Words:
    """A text's tokens.

    `forms` are in lower case, punctuation among them. `content` holds the stems of the words that
    carry meaning, and `places` says where each of those stands among the forms.
    """

    def __init__(self, text: str) -> None:
        self.written: list[str] = _TOKEN.findall(_standard(text))
        self.forms = [_form(token) for token in self.written]
        self.places = [
            place
            for place, form in enumerate(self.forms)
            if form not in _WITHOUT_MEANING or (form == "a" and self._is_letter(place))
        ]
        self.content = [stem(self.forms[place]) for place in self.places]

    def form(self, place: int) -> str:
        """The form at a place; beyond either end, a full stop."""
        return self.forms[place] if 0 <= place < len(self.forms) else "."

    def is_capitalised(self, place: int) -> bool:
        return 0 <= place < len(self.forms) and self.written[place][0].isupper()

    def is_name(self, place: int) -> bool:
        return self.is_capitalised(place) and self.forms[place] not in FUNCTION_WORDS

    def find(self, phrase: list[str]) -> Iterator[Span]:
        """Each run of these stems, however spaces divide them."""
        joined = "".join(phrase)
        letters = "".join(self.content)
        if not joined or joined not in letters:
            return
        starts = list(accumulate(map(len, self.content), initial=0))
        ends = {offset: index for index, offset in enumerate(starts)}
        for start, offset in enumerate(starts):
            end = ends.get(offset + len(joined))
            if end is None or not letters.startswith(joined, offset):
                continue
            if self.content[start:end] == phrase or not joined.isdigit():
                first, last = self.places[start], self.places[end - 1]
                if _DIVIDES_A_PHRASE.isdisjoint(self.forms[first:last]):
                    yield first, last

    def _is_letter(self, place: int) -> bool:
        """The "A" of "vitamin A" is no article."""
        return self.form(place + 1) in PUNCTUATION or (
            self.written[place] == "A" and self.form(place - 1) not in PUNCTUATION
        )


_WITHOUT_MEANING = FUNCTION_WORDS | PUNCTUATION

_DIVIDES_A_PHRASE = frozenset(["is", "are", "was", "were", "\n"])

words_of = lru_cache(maxsize=1024)(Words)


def _standard(text: str) -> str:
    text = _YEARS.sub(r"\1\2-\1\3", with_digits(plain(text)))
    return _BRITAIN.sub("UK", _AMERICA.sub("USA", text)) if "U" in text or "nited" in text else text


@lru_cache(maxsize=2**16)
def _form(token: str) -> str:
    if token == "." or token == ",":
        return token
    if number := _NUMBER.fullmatch(token):
        return number[1].replace(",", "")
    form = token.casefold().replace(".", "")
    if form.endswith("n't"):
        return "not"
    form = form.removesuffix("'s") if form[0].isalpha() else form
    form = form.replace("'", "")
    return SYNONYMS.get(form, form)


@lru_cache(maxsize=2**16)
def stem(form: str) -> str:
    """Blind to plurals, tenses and British spelling, but not to Austria and Australia."""
    if form in _ROMAN:
        return _ROMAN[form]
    if not form.isalpha():
        return form
    form = _ENDING.sub("", _PLURAL.sub("", re.sub("(?<=..)ies$", "y", form)))
    form = _FIELD.sub("", form)
    if len(form) >= 6:
        for spelling, replacement in _SPELLINGS:
            form = form.replace(spelling, replacement)
    return _DOUBLED.sub(r"\1", form) if len(form) >= 8 else form
