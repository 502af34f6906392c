"""The question record. Importing it is cheap, since pandas loads only to read a table."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from howsure.errors import HowsureError

if TYPE_CHECKING:
    from howsure.data.tables import TableSource


class Respelled(str):
    """A gold number as the grader reads it. Answers may spell it as its file did."""

    typed: str

    def within(self, answer: str) -> str:
        return re.sub(rf"(?<![\d.,]){re.escape(self.typed)}(?![.,]?\d)", self, answer)


@dataclass(frozen=True)
class Question:
    text: str
    id: str = ""
    answers: tuple[str, ...] = ()
    """The gold answer, then its aliases. With options, the letters of the right ones."""
    category: str | None = None
    options: tuple[str, ...] = ()
    context: str | None = None
    group: str | None = None
    response: str | None = None
    """One that already exists, to be rated. It is "" where others in its table have one."""
    verdict: bool | None = None
    """Whether that response is right."""

    @property
    def key(self) -> str:
        """A digest that the same question has in any file, however it is spaced or cased."""
        parts = self.text, self.context or "", *sorted(self.options)
        words = [re.findall(r"\w+|[^\w\s?.!,'’\"]", part.casefold()) for part in parts]
        return hashlib.blake2b(ascii(words).encode(), digest_size=8).hexdigest()


def read_questions(
    source: "TableSource", *, columns: Mapping[str, str] | None = None, need_answers: bool = True
) -> list[Question]:
    """The questions in a file, a DataFrame, a list of dicts or a named benchmark.

    A benchmark is named as NAME[:SPLIT][=PATH], such as "gsm8k" or "triviaqa:train=copies".
    A list of questions that were read before comes back as it is.
    `columns` maps our field names to the user's, as in {"question": "input"}.
    """
    from howsure.data.benchmarks import check_is_no_misspelling, named_benchmark
    from howsure.data.question_table import QuestionTable

    if isinstance(source, list) and source and all(isinstance(q, Question) for q in source):
        return list(source)
    if benchmark := named_benchmark(source):
        if columns and any(columns.values()):
            raise HowsureError("A benchmark's columns are known. Leave out --column.")
        return benchmark.questions()
    check_is_no_misspelling(source)
    table = QuestionTable(source, columns or {})
    chats = table.chats()
    options = table.options()
    responses = table.responses(chats)
    verdicts = table.verdicts() if any(responses) else [None] * len(chats)
    has_verdicts = any(verdict is not None for verdict in verdicts)
    fields = zip(
        [chat.question for chat in chats],
        table.ids(),
        table.answers(options, required=need_answers and not has_verdicts),
        table.categories(),
        options,
        table.contexts(chats),
        table.text_of("group"),
        responses,
        verdicts,
        strict=True,
    )
    return [Question(*row) for row in fields]
