"""One spelling for text that can be written in several: accents, dashes, numbers in words."""

import re

from howsure.parsing.characters import normalised

_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0652\u00ad\u200b\ufeff]")
_SUPERSCRIPTS = re.compile("⁻?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = re.compile("(?=[¼-¾⅐-⅞])")
_PLAIN_FORMS = str.maketrans(
    dict(zip("øØłŁđĐıð’‘`´“”−–‐‑⁄", "oOlLdDid''''\"\"----/", strict=True))
    | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "—": " - ", "♯": "#"}
)

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
_CARDINALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_IRREGULAR = {
    1: "first",
    2: "second",
    3: "third",
    5: "fifth",
    8: "eighth",
    9: "ninth",
    12: "twelfth",
}
_ORDINALS = {
    _IRREGULAR.get(value, re.sub("y$", "ie", word) + "th"): value
    for word, value in _CARDINALS.items()
}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6}
SCALES |= {"billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {w: v for w, v in _ORDINALS.items() if 2 < v < 11}

_CARDINAL, _ORDINAL, _SCALE = ("|".join(words) for words in (_CARDINALS, _ORDINALS, SCALES))
_NUMBER_WORDS = frozenset([*_CARDINALS, *_ORDINALS, *SCALES, "half"])
_LETTERS = re.compile("[a-z]+")
_SPELLED = re.compile(
    rf"\b(?:(?P<parts>{_CARDINAL})[ -](?P<part>{'|'.join(_PARTS)})s?"
    rf"|(?:(?:{_TENS.replace(' ', '|')})[ -])?(?P<ordinal>{_ORDINAL})"
    rf"|(?:{_CARDINAL}|a(?= (?:{_SCALE})\b))"
    rf"(?:(?:[ -]|(?:(?<=hundred)|(?<=thousand)) and | point )(?:{_CARDINAL}|{_SCALE})\b){{0,20}}"
    r"(?P<and_a_half> and a half)?|\A(?:a )?half(?=\.?\Z))\b",
    re.IGNORECASE | re.ASCII,
)
_NO_NUMBER_BEFORE = re.compile(r"(?:\b(?:no|the|which|this|any|per)|\d)[ -]\Z", re.IGNORECASE)


def plain(text: str) -> str:
    """Without accents or typographic variants. Letter case and other scripts' marks stay."""
    if text.isascii():
        return text
    text = _VULGAR_FRACTION.sub(" ", _SUPERSCRIPTS.sub(r"^\g<0>", text))
    text = _ACCENTS.sub("", normalised("NFKD", text))
    return normalised("NFC", text).translate(_PLAIN_FORMS).strip()


def with_digits(text: str) -> str:
    """Write "twenty-one" as "21", "eighth" as "8th" and "two thirds" as "2/3"."""
    if _NUMBER_WORDS.isdisjoint(_LETTERS.findall(text.lower())):
        return text
    return _SPELLED.sub(_as_digits, text)


def _as_digits(match: re.Match[str]) -> str:
    words = _LETTERS.findall(match[0].lower())
    if _is_no_number(words, match):
        return match[0]
    if match["part"] and _CARDINALS[words[0]] < 20:
        return f"{_CARDINALS[words[0]]}/{_PARTS[match['part'].lower()]}"
    if match["part"] or match["ordinal"]:
        return f"{sum(_CARDINALS.get(word, _ORDINALS.get(word, 0)) for word in words)}th"
    if match["and_a_half"]:
        return f"{_cardinal(words[:-3])}.5"
    if words[-1] == "half":
        return "1/2"
    if "point" in words:
        point = words.index("point")
        decimals = "".join(str(_CARDINALS.get(word, f" {word}")) for word in words[point + 1 :])
        return f"{_cardinal(words[:point])}.{decimals}"
    return _cardinal(words)


def _is_no_number(words: list[str], match: re.Match[str]) -> bool:
    """As in "no one", "one of them" and "per second"."""
    if words not in (["one"], ["second"]):
        return False
    before = _NO_NUMBER_BEFORE.search(match.string[max(0, match.start() - 7) : match.start()])
    if words == ["second"]:
        return before is not None and before[0].lower() != "the "
    return before is not None or match.string.startswith(" of ", match.end())


def _cardinal(words: list[str]) -> str:
    numbers: list[int] = []
    total, group, room = 0, 0, 100
    for word in words:
        if word in SCALES:
            group, room = (group or 1) * SCALES[word], 100
            if SCALES[word] >= 1000:
                total, group = total + group, 0
        elif word in _CARDINALS:
            value = _CARDINALS[word]
            if value >= room:
                numbers.append(total + group)
                total, group = 0, 0
            group, room = group + value, 10 if value >= 20 else 0
    numbers.append(total + group)
    is_year = len(numbers) == 2 and 10 <= numbers[0] <= 20 and 10 <= numbers[1] <= 99
    return ("" if is_year else " ").join(map(str, numbers))
