"""The answers table of a run."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from howsure.data.questions import Question
from howsure.prompts import Prompting, pose
from howsure.runs.asking import Outcome
from howsure.runs.verdicts import reply_key
from howsure.signals import Signal
from howsure.signals.protocol import Values


def answers_table(
    questions: Sequence[Question],
    outcomes: Sequence[Outcome],
    marks: Sequence[bool | None],
    verdicts: Mapping[str, int | None],
    prompting: Prompting,
    signals: Sequence[Signal],
) -> pd.DataFrame:
    """`graded` is the grader's mark, and `correct` the same unless the user has overruled it."""
    keys = [reply_key(question, prompting) for question in questions]
    correct = [verdicts.get(key, mark) for key, mark in zip(keys, marks, strict=True)]
    columns = [column for signal in signals for column in signal.columns]
    values = signals_table([outcome.signals for outcome in outcomes], columns)
    table = pd.DataFrame(
        {
            "id": [question.id for question in questions],
            "category": [question.category for question in questions],
            "group": [question.group for question in questions],
            "question": [pose(question, with_context=False) for question in questions],
            "context": [question.context for question in questions],
            "response": [outcome.response for outcome in outcomes],
            "answer": [outcome.answer for outcome in outcomes],
            "gold": [_listed(question.answers) for question in questions],
            "correct": pd.Series(correct, dtype=float),
            **values.dropna(axis="columns", how="all"),
            "error": [outcome.error for outcome in outcomes],
            "graded": pd.Series(marks, dtype=float),
            "reply_key": keys,
        }
    )
    return table.drop(columns=[name for name in ("group", "context") if not table[name].count()])


def signals_table(rows: Sequence[Values], columns: Sequence[str]) -> pd.DataFrame:
    """Numbers, but for the columns that hold vectors."""
    table = {}
    for name in columns:
        cells = [row.get(name) for row in rows]
        has_vectors = any(isinstance(cell, np.ndarray) for cell in cells)
        table[name] = (
            pd.Series(cells, dtype=object) if has_vectors else np.array(cells, dtype=float)
        )
    return pd.DataFrame(table, index=range(len(rows)))


def _listed(answers: tuple[str, ...]) -> str | None:
    return (
        json.dumps(answers, ensure_ascii=False) if len(answers) > 1 else next(iter(answers), None)
    )
