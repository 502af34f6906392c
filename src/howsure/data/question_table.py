"""Reading each field of the questions from the user's columns."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from howsure.data.cells import quoted
from howsure.data.chats import Chat, read_chat
from howsure.data.columns import column_key, find_column, require_column
from howsure.data.limits import MAX_NESTING
from howsure.data.numbers import plain_golds
from howsure.data.options import Options, gold_letters, options_from_columns, read_options
from howsure.data.tables import TableSource, read_table
from howsure.data.values import as_categories, as_labels, as_text, as_text_list, unpacked
from howsure.errors import HowsureError

_COLUMN_NAMES = {
    "question": ("question", "questions", "messages"),
    "answer": ("answer", "answers"),
    "id": ("id",),
    "category": ("category",),
    "options": ("options", "choices"),
    "aliases": ("aliases", "alias"),
    "context": ("context",),
    "group": ("group",),
    "response": ("response",),
    "correct": ("correct",),
}
# GSM8K and its descendants give a worked solution, then the answer on a line like this.
_FINAL_LINE = re.compile(r"\n#### ([^\n]++)\Z")


class QuestionTable:
    def __init__(self, source: TableSource, columns: Mapping[str, str]) -> None:
        self._chosen = {column_key(field): name for field, name in columns.items()}
        if unknown := self._chosen.keys() - _COLUMN_NAMES.keys():
            raise HowsureError(
                f"Questions have no field {quoted(min(unknown))}. "
                f"Write --column FIELD=NAME, where FIELD is one of {', '.join(_COLUMN_NAMES)}."
            )
        usual = [name for names in _COLUMN_NAMES.values() for name in names]
        self._frame = read_table(source, expect=[*columns.values(), *usual])

    def chats(self) -> list[Chat]:
        column = self._require("question")
        chats = [
            read_chat(cell) or Chat(text or "")
            for cell, text in zip(column, as_text(column), strict=True)
        ]
        questions = [chat.question for chat in chats]
        _refuse_blanks(questions, "question", "Fill it in, or delete the row.")
        return chats

    def contexts(self, chats: Sequence[Chat]) -> list[str | None]:
        pairs = zip(self.text_of("context"), chats, strict=True)
        return ["\n\n".join(filter(None, [text, chat.history])) or None for text, chat in pairs]

    def responses(self, chats: Sequence[Chat]) -> list[str | None]:
        if self._chosen.get("response") == "":
            return [None] * len(chats)
        pairs = zip(self.text_of("response"), chats, strict=True)
        responses = [text or chat.response for text, chat in pairs]
        return [response or "" for response in responses] if any(responses) else responses

    def verdicts(self) -> list[bool | None]:
        labels = as_labels(self._optional("correct"))
        return [None if pd.isna(label) else bool(label) for label in labels]

    def ids(self) -> list[str]:
        rows: dict[str, int] = {}
        for row, given in enumerate(self.text_of("id"), 1):
            if (first := rows.setdefault(given or str(row), row)) != row:
                raise HowsureError(
                    f"Data rows {first} and {row} have the same id, {quoted(given or row)}. "
                    "Give each row its own, or remove the column to have the rows numbered."
                )
        return list(rows)

    def categories(self) -> list[str | None]:
        return as_categories(self._optional("category")).tolist()

    def text_of(self, field: str) -> list[str | None]:
        return as_text(self._optional(field)).tolist()

    def options(self) -> list[Options]:
        column = self._find("options")
        if column is None:
            column = options_from_columns(self._unclaimed())
        return [()] * len(self._frame) if column is None else read_options(column)

    def answers(self, options: Sequence[Options], *, required: bool) -> list[tuple[str, ...]]:
        column = self._require("answer") if required else self._optional("answer")
        golds = plain_golds([_gold(cell) for cell in column], column, options, strict=required)
        if required:
            _refuse_blanks(golds, "answer", "Fill in the right answer, or delete the row.")
        rows = zip(gold_letters(golds, options), self._optional("aliases"), options, strict=True)
        return [
            tuple(dict.fromkeys(gold if has_options or not gold else gold + _aliases(aliases)))
            for gold, aliases, has_options in rows
        ]

    def _unclaimed(self) -> pd.DataFrame:
        """The columns that the user hasn't given to some field."""
        claimed = {find_column(self._frame, name) for name in self._chosen.values()}
        return self._frame.drop(columns=list(claimed - {None}))

    def _find(self, field: str) -> pd.Series | None:
        if field in self._chosen:
            return self._named(self._chosen[field], field) if self._chosen[field] else None
        frame = self._unclaimed()
        found = (find_column(frame, name) for name in _COLUMN_NAMES[field])
        return next((frame[name] for name in found if name), None)

    def _named(self, name: str, field: str) -> pd.Series:
        """A column, or a field inside its objects, as in "answer.value"."""
        outer, _, inner = name.rpartition(".")
        if outer and name.count(".") <= MAX_NESTING and find_column(self._frame, name) is None:
            cells = [_field(cell, inner) for cell in self._named(outer, field)]
            if any(cell is not None for cell in cells):
                return pd.Series(cells, name=name, dtype=object)
        return self._frame[require_column(self._frame, name, option=f"--column {field}=NAME")]

    def _require(self, field: str) -> pd.Series:
        column = self._find(field)
        return self._named(field, field) if column is None else column

    def _optional(self, field: str) -> pd.Series:
        column = self._find(field)
        return pd.Series([None] * len(self._frame)) if column is None else column


def _field(cell: object, name: str) -> object:
    if not isinstance(cell, Mapping):
        return None
    return next((value for key, value in cell.items() if column_key(key) == column_key(name)), None)


def _gold(cell: object) -> tuple[str, ...]:
    if isinstance(cell, Mapping):  # as in TriviaQA and SQuAD
        parts = (as_text_list(_field(cell, name)) for name in ("value", "text", "aliases"))
        return sum(parts, ()) or as_text_list(cell)
    texts = as_text_list(cell)
    return tuple(final[1].strip() if (final := _FINAL_LINE.search(t)) else t for t in texts)


def _aliases(cell: object) -> tuple[str, ...]:
    cell = unpacked(cell)
    return as_text_list(cell.split("|") if isinstance(cell, str) else cell)


def _refuse_blanks(values: Sequence[object], field: str, cure: str) -> None:
    if rows := [row for row, value in enumerate(values, 1) if not value]:
        others = f", nor have {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise HowsureError(f"Data row {rows[0]} has no {field}{others}. {cure}")
