"""Another wording of a question, and the checks that it is still that question."""

import re
from dataclasses import replace
from typing import NamedTuple

from howsure.data.questions import Question
from howsure.introspection.prompts import PARAPHRASING
from howsure.models.protocol import PARAPHRASE, Request
from howsure.parsing import without_thinking
from howsure.signals import Call

TRIES = 3
RETRY_TEMPERATURE = 0.7
LEAST_SHARE_KEPT = 0.6

EMPTY = "it was empty"
GIVES_IT_AWAY = "it gave the answer away"
CHANGED = "it changed the question"
UNCHANGED = "it repeated the question"

# In scripts that have no spaces, each character stands for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty"
    r"|hundred|thousand|second|third|fourth|fifth)\b"
)
_NAME = re.compile(r"(?<=[^.?!:\s] )[\"'‘“(]?([A-Z]\w+)")
_PREAMBLE = re.compile(r"\A(?:reword(?:ed)?|paraphrase|question):\s*", re.IGNORECASE)
_ASKS = re.compile(r"[?？؟]|\b(?:name|give|tell|find|calculate|compute|identify|state)\b", re.I)
# Words on which an answer turns. Both wordings have one of a group, or neither has.
_PIVOTS = [
    re.compile(words, re.IGNORECASE)
    for words in (
        r"\b(?:not|never|except|no)\b|n['’]t\b",
        r"\+|\b(?:plus|add\w*|sum)\b",
        r" - |\b(?:minus|subtract\w*|difference)\b",
        r"[×*]|\b(?:times|multipl\w+|product)\b",
        r"÷|\b(?:divid\w+|quotient|go(?:es)? into)\b",
        r"\bhow many times\b",
        r"\b(?:largest|biggest|greatest|most|highest|longest|tallest|maximum)\b",
        r"\b(?:smallest|least|fewest|lowest|shortest|minimum)\b",
        r"\b(?:first|earliest)\b",
        r"\b(?:last|latest|final)\b",
        r"\b(?:before|preced\w+)\b",
        r"\b(?:after|follow\w*|succeed\w*)\b",
    )
]
_KINDS_OF_ANSWER = [
    re.compile(words, re.IGNORECASE)
    for words in (r"\Awho\b", r"\A(?:when|(?:in )?wh\w+ year)\b", r"\Awhere\b", r"\Awhy\b")
]
# "What is Austin the capital of?" is not "What is the capital of Austin?"
_OPEN_PREPOSITION = re.compile(r"\b(\w+ (?:of|by|to|for))\W*\Z", re.IGNORECASE)
_STEM = 4
_TERM = 10  # a word this long is a term, for which there is seldom another


class Paraphrase(NamedTuple):
    question: Question  # the original, if every try was refused
    refusal: str | None  # why the last try was


async def paraphrase(question: Question, call: Call) -> Paraphrase:
    """Only the line that asks is reworded. A passage or options around it stay as they are."""
    line = _asking_line(question.text)
    for request in paraphrase_requests(question):
        reply = await call(request)
        said = _PREAMBLE.sub("", without_thinking(reply.text).strip()).partition("\n")[0].strip()
        refusal = CHANGED if reply.cut_short else fault_in(said, line, question)
        if refusal is None:
            before, _, after = question.text.rpartition(line)
            return Paraphrase(replace(question, text=before + said + after), None)
    return Paraphrase(question, refusal)


def paraphrase_requests(question: Question) -> list[Request]:
    line = _asking_line(question.text)
    first = Request(
        PARAPHRASING.messages(question=line),
        reasoning_tokens=len(line.encode()) // 2 + 12,
        purpose=PARAPHRASE,
        revisited=True,
    )
    return [
        first,
        *(replace(first, temperature=RETRY_TEMPERATURE, seed=n) for n in range(1, TRIES)),
    ]


def fault_in(said: str, original: str, question: Question) -> str | None:
    """Rules can't see every change of meaning, so they lean toward keeping the original."""
    words, original_words = _words(said), _words(original)
    if not words:
        return EMPTY
    if words == original_words:
        return UNCHANGED
    if any(_holds(said, gold) and not _holds(original, gold) for gold in _gold_texts(question)):
        return GIVES_IT_AWAY
    stems = {word[:_STEM] for word in words}
    content = {word[:_STEM] for word in original_words if len(word) > _STEM}
    terms = [*_NAME.findall(original), *(word for word in original_words if len(word) >= _TERM)]
    keeps_its_meaning = (
        _NUMBER.findall(said.lower()) == _NUMBER.findall(original.lower())
        and all(term.casefold()[:_STEM] in stems for term in terms)
        and len(content & stems) >= LEAST_SHARE_KEPT * len(content)
        and all(bool(pivot.search(said)) == bool(pivot.search(original)) for pivot in _PIVOTS)
        and len({_kind_of_answer(said), _kind_of_answer(original)} - {None}) < 2
        and not _fills_the_gap(said, original)
        and (_ASKS.search(said) or not _ASKS.search(original))
    )
    return None if keeps_its_meaning else CHANGED


def _asking_line(text: str) -> str:
    lines = [line.strip() for line in text.split("\n")]
    return next(
        (line for line in reversed(lines) if "?" in line or "？" in line), max(lines, key=len)
    )


def _fills_the_gap(said: str, original: str) -> bool:
    gap = _OPEN_PREPOSITION.search(original)
    return bool(gap and re.search(rf"\b{gap[1]} (?!wh)\w", said, re.IGNORECASE))


def _gold_texts(question: Question) -> list[str]:
    if not question.options:
        return list(question.answers)
    return [option for n, option in enumerate(question.options) if chr(65 + n) in question.answers]


def _kind_of_answer(text: str) -> re.Pattern[str] | None:
    return next((kind for kind in _KINDS_OF_ANSWER if kind.search(text)), None)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _holds(text: str, phrase: str) -> bool:
    return f" {' '.join(_words(phrase))} " in f" {' '.join(_words(text))} "
