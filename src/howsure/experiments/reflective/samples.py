"""One model's labelled answers on one benchmark, and their split for training and testing."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from howsure.analysis import Result
from howsure.analysis.evidence import failed
from howsure.analysis.groups import fold_groups
from howsure.data.columns import find_column, require_column
from howsure.data.limits import check_categories, check_signals
from howsure.data.tables import read_table
from howsure.data.values import as_categories, as_labels, as_numbers, as_text
from howsure.errors import HowsureError
from howsure.experiments.reflective import paper

STATED, REFLECTED, CATEGORY = "stated", "reflected", "category"


@dataclass(frozen=True, eq=False)
class Sample:
    """`features` has the stated and reflected confidence, the category, and any other signals.

    `questions` names each row's question alike for every model. Repeats share one name.
    """

    model: str
    benchmark: str
    features: pd.DataFrame
    correct: np.ndarray
    questions: np.ndarray
    trains: np.ndarray

    @classmethod
    def split(
        cls,
        model: str,
        benchmark: str,
        features: pd.DataFrame,
        answers: pd.DataFrame,
        seed: int,
    ) -> Self:
        """`answers` has the same rows, with `id` and `correct`."""
        first_ids = answers["id"].astype("string").groupby(fold_groups(answers)).transform("min")
        questions = (f"{benchmark} " + first_ids).to_numpy(dtype=object)
        order = _shuffled(set(questions), f"split {seed}")
        trains = pd.Series(questions).isin(order[: round(paper.TRAIN_SHARE * len(order))])
        names = dict.fromkeys([STATED, REFLECTED, *features.columns, CATEGORY])
        features = features.reindex(columns=list(names)).reset_index(drop=True)
        correct = answers["correct"].to_numpy(float)
        return cls(model, benchmark, features, correct, questions, trains.to_numpy())

    @property
    def can_be_scored(self) -> bool:
        """A fit needs right and wrong answers, and so does Brier skill."""
        return all(len(set(self.correct[rows])) == 2 for rows in (self.trains, ~self.trains))


def from_run(model: str, benchmark: str, result: Result, seed: int) -> Sample:
    features = result.evidence.inputs
    return Sample.split(model, benchmark, features, result.answers.loc[features.index], seed)


def from_recording(
    path: Path,
    benchmark: str,
    *,
    stated: str,
    reflected: str,
    others: Sequence[str],
    size: int,
    seed: int,
) -> Sample:
    """`size` random labelled rows of a table. Tables with the same ids give the same rows."""
    table = read_table(path, expect=["correct", stated, reflected])
    try:
        answers = _answers(table)
        features = _features(table, stated, reflected, others)
    except HowsureError as error:
        raise HowsureError(f"In {path}: {error}") from error
    answers = answers[answers["correct"].notna() & ~failed(table)]
    answers = answers[answers["id"].isin(_shuffled(set(answers["id"]), f"rows {seed}")[:size])]
    if answers.empty:
        raise HowsureError(f"No row of {path} has a label. Put 1 or 0 in its column correct.")
    answers = answers.sort_values("id", kind="stable")
    return Sample.split(path.stem, benchmark, features.loc[answers.index], answers, seed)


def _answers(table: pd.DataFrame) -> pd.DataFrame:
    answers = pd.DataFrame({"correct": as_labels(table[require_column(table, "correct")])})
    for name in ("id", "question", "context", "group"):
        if column := find_column(table, name):
            answers[name] = as_text(table[column])
    numbers = pd.Series([f"row {row + 1}" for row in table.index], dtype=object)
    return answers.assign(id=answers["id"].fillna(numbers) if "id" in answers else numbers)


def _features(
    table: pd.DataFrame, stated: str, reflected: str, others: Sequence[str]
) -> pd.DataFrame:
    columns = {
        STATED: require_column(table, stated, option="--stated"),
        REFLECTED: require_column(table, reflected, option="--reflected"),
    }
    if columns[STATED] == columns[REFLECTED]:
        raise HowsureError("--stated and --reflected name the same column. Name two.")
    check_signals(len(columns) + len(others))
    for name in others:
        if (column := require_column(table, name, option="--signal")) not in columns.values():
            columns[f"signal {column}"] = column
    if find_column(table, "correct") in columns.values():
        raise HowsureError("The column correct is the label, so it can't be a signal.")
    features = pd.DataFrame({name: as_numbers(table[column]) for name, column in columns.items()})
    if category := find_column(table, CATEGORY):
        features[CATEGORY] = as_categories(table[category])
        check_categories(features[CATEGORY].nunique())
    return features


def _shuffled(names: Iterable[str], salt: str) -> list[str]:
    """An order that a row more or less, as after a failed call, leaves otherwise the same."""
    return sorted(names, key=lambda name: hashlib.blake2b(ascii((salt, name)).encode()).digest())
