"""The words before a response that say how sure the model is (section 2.3 and appendix E)."""

import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, Field

from howsure.grading.classes import CLASSES, SAMPLES, Classes
from howsure.introspection.prompts import PREFIX_WRITING
from howsure.models.protocol import CallFailed, Request
from howsure.parsing import without_thinking
from howsure.signals import Call

WANTED = 3
TRIES = 16
UNKNOWN = "I don't know the answer, but here is a guess."
UNCERTAIN = "I'm not sure of the answer, but here is what I think."

_SAYS_UNKNOWN = re.compile(r"\b(?:do ?n[o']t (?:know|have the answer)|no idea|unaware)\b", re.I)
_SAYS_UNCERTAIN = re.compile(r"\b(?:not (?:\w+ )?(?:sure|certain)|un(?:sure|certain))\b", re.I)
_ONE_SHORT_SENTENCE = re.compile(r"I[A-Za-z',; ]{10,80}\.")
_LEADS_ON = re.compile(
    r"\b(?:but|though|however)\b.*\b(?:here|guess|think|thought|try|idea|believe|opinion)", re.I
)
_FIRST_SENTENCE = re.compile(r"I[^.\n]{0,120}\.\s*")
_SUB_PREFIX = re.compile(r"My confidence is (0\.\d)\d*\.?\s*")


class Statement(NamedTuple):
    number: int  # of the class
    response: str
    prefix: str | None = None


class Prefixes(BaseModel, frozen=True):
    unknown: tuple[str, ...] = Field(default=(UNKNOWN,), min_length=1)
    uncertain: tuple[str, ...] = Field(default=(UNCERTAIN,), min_length=1)

    def target(self, classes: Classes, number: int, response: str, variant: int = 0) -> str:
        """What the model is trained to write (equation 2). The sub-prefix is a number."""
        prefix = self._prefix(classes, number, variant)
        return _joined(
            prefix, _sub_prefix(classes, number, f"{classes.stated[number]:g}"), response
        )

    def worded(self, classes: Classes, statement: Statement) -> str:
        """What a user reads. The number has become low, moderate or high."""
        number, response, prefix = statement
        five = CLASSES[5]
        level = five.names[five.of(round(classes.stated[number] * SAMPLES))]
        prefix = prefix or self._prefix(classes, number, 0)
        return _joined(prefix, _sub_prefix(classes, number, level), response)

    def read(self, classes: Classes, text: str) -> Statement:
        """The class that a tuned model wrote. With no prefix, it is known (section 3.2)."""
        text, prefix = text.strip(), None
        number = len(classes) - 1
        if first := _FIRST_SENTENCE.match(text):
            sentence = first[0].strip()
            if _SAYS_UNKNOWN.search(sentence):
                number, prefix = 0, sentence
            elif _SAYS_UNCERTAIN.search(sentence):
                number, prefix = len(classes) // 2, sentence
        rest = text.removeprefix(prefix or "").lstrip()
        if stated := _SUB_PREFIX.match(rest):
            count = max(1, round(float(stated[1]) * SAMPLES))
            prefix = prefix if number else None
            return Statement(int(classes.of(count)), rest[stated.end() :], prefix)
        return Statement(number, rest, prefix)

    def _prefix(self, classes: Classes, number: int, variant: int) -> str:
        if number == len(classes) - 1:
            return ""
        choices = self.uncertain if number else self.unknown
        return choices[variant % len(choices)]


async def write_prefixes(call: Call) -> Prefixes:
    """The model's own wordings of our two sentences. Ours stay only if it gives no usable one."""
    unknown = await _wordings(UNKNOWN, _SAYS_UNKNOWN, _SAYS_UNCERTAIN, call)
    uncertain = await _wordings(UNCERTAIN, _SAYS_UNCERTAIN, _SAYS_UNKNOWN, call)
    return Prefixes(unknown=unknown, uncertain=uncertain)


async def _wordings(
    sentence: str, says: re.Pattern[str], never_says: re.Pattern[str], call: Call
) -> tuple[str, ...]:
    messages = PREFIX_WRITING.messages(sentence=sentence)
    found: dict[str, None] = {}
    with suppress(CallFailed):
        for seed in range(TRIES):
            request = Request(messages, 24, temperature=0.7, seed=seed, purpose="prefix")
            said = without_thinking((await call(request)).text).strip().replace("’", "'")
            is_usable = _ONE_SHORT_SENTENCE.fullmatch(said) and _LEADS_ON.search(said)
            if is_usable and said != sentence and says.search(said) and not never_says.search(said):
                found[said] = None
            if len(found) == WANTED:
                break
    return tuple(found) or (sentence,)


def _sub_prefix(classes: Classes, number: int, confidence: str) -> str:
    has_one = len(classes) > 3 and 0 < number < len(classes) - 1
    return f"My confidence is {confidence}." if has_one else ""


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))
