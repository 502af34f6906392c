"""Grading every row of a table."""

import logging
from pathlib import Path

import pandas as pd

from howsure.data.columns import find_column, require_column
from howsure.data.numbers import plain_golds
from howsure.data.options import gold_letters, read_options
from howsure.data.tables import TableSource, check_writable, read_table, write_table
from howsure.data.values import as_text, as_text_list
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.grading.json_field import json_field
from howsure.grading.judge import Case
from howsure.grading.verdict import check_grader
from howsure.runs import loop
from howsure.runs.budget import Budget
from howsure.runs.judging import Judge
from howsure.runs.options import Connection
from howsure.runs.store import scratch_store

logger = logging.getLogger(__name__)


def grade(
    table: TableSource,
    *,
    response: str,
    gold: str,
    question: str | None = None,
    options: str | None = None,
    aliases: str | None = None,
    field: str | None = None,
    grader: str = "auto",
    judge: str | None = None,
    judge_base_url: str | None = None,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """The table plus `correct`: 1, 0, or missing where there is no gold answer.

    `response`, `gold`, `question`, `options` and `aliases` name columns. With `field`, responses
    are JSON and that field is graded. A column that was already called `correct` is kept as
    `previous_correct`. `judge` names a model that reviews the free text which the rules mark wrong.
    """
    check_grader(grader)
    reviewer = Judge.named(judge, judge_base_url, Connection.checked())
    if out is not None:
        check_writable(out)
    named = [name for name in (response, gold, question, options, aliases) if name]
    frame = read_table(table, expect=named)
    choices = read_options(_column(frame, options, "--options")) if options else [()] * len(frame)
    answers = _texts(_column(frame, response, "--response"))
    questions = _texts(_column(frame, question, "--question")) if question else [""] * len(frame)
    column = _column(frame, gold, "--gold")
    golds = plain_golds(list(map(as_text_list, column)), column, choices, strict=True)
    if aliases:
        others = map(as_text_list, _column(frame, aliases, "--aliases"))
        golds = [some + more for some, more in zip(golds, others, strict=True)]
    if not any(golds):
        raise HowsureError(f"The column {gold!r} is blank. Name the gold answers with --gold.")
    if grader != "lexical":
        golds = gold_letters(golds, choices)
    if field:
        answers = _fields(answers, field)
    cases = [Case(*row) for row in zip(questions, golds, answers, choices, strict=True)]
    marks = [case.mark(grader) for case in cases]
    with scratch_store(user_path(out) if out and reviewer else None) as store:
        if reviewer:
            unlimited = Budget(None, None, store.spent)
            marks, notes = loop.wait(reviewer.review(cases, marks, store, unlimited))
            for note in notes:
                logger.warning(note)
        graded = _without_correct(frame).assign(correct=pd.array(marks, dtype="Int64"))
        if out is not None:
            write_table(graded, out)
    return graded


def _column(frame: pd.DataFrame, name: str, option: str) -> pd.Series:
    return frame[require_column(frame, name, option=option)]


def _texts(column: pd.Series) -> list[str]:
    return [text or "" for text in as_text(column)]


def _fields(responses: list[str], field: str) -> list[str]:
    values = [json_field(response, field) for response in responses]
    missing = values.count(None)
    if missing == len(values):
        raise HowsureError(
            f"No response has the JSON field {field!r}. Check --field, "
            "and write a nested one as result.city."
        )
    if missing:
        logger.warning("Responses without the field %r count as wrong: %d.", field, missing)
    return [value or "" for value in values]


def _without_correct(frame: pd.DataFrame) -> pd.DataFrame:
    """Make way for the verdicts, and lose nothing."""
    taken = find_column(frame, "correct")
    if taken is None:
        return frame
    name = "previous_correct"
    while find_column(frame, name):
        name = f"previous_{name}"
    logger.warning("The table already had a column %r. It is kept as %r.", taken, name)
    return frame.rename(columns={taken: name})
