"""Finding the questions that two results share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from howsure.analysis.evidence import Evidence
from howsure.analysis.groups import linked, question_keys, text_keys
from howsure.analysis.result import Result


class Side(NamedTuple):
    evidence: Evidence
    probability: np.ndarray


class Pairs(NamedTuple):
    """Row i of each side is the same question, and both sides have the same groups."""

    matched_by: str
    baseline: Side
    other: Side
    category_mismatch: float
    """The share of pairs whose categories differ, counting only names that both use."""


def pair(baseline: Result, other: Result) -> Pairs:
    """Match labelled rows by question text where both results have it, and otherwise by id."""
    results = (baseline, other)
    tables = [result.answers.loc[result.evidence.features.index] for result in results]
    if _all_have(tables, "question"):
        matched_by, with_context = "question", _all_have(tables, "context")
        keys = [question_keys(table, with_context=with_context) for table in tables]
    else:
        matched_by, keys = "id", [text_keys(table["id"]) for table in tables]

    shared = _matches(*map(_keyed, keys, tables)).sort_values("row_x")
    rows = [shared["row_x"].to_numpy(), shared["row_y"].to_numpy()]
    sides = list(zip(results, rows, strict=True))
    groups = linked(len(shared), [pd.Series(result.evidence.groups[at]) for result, at in sides])
    left, right = (_side(result, at, groups) for result, at in sides)
    mismatch = _category_mismatch(*(table.iloc[at] for table, at in zip(tables, rows, strict=True)))
    return Pairs(matched_by, left, right, mismatch)


def _category_mismatch(left: pd.DataFrame, right: pd.DataFrame) -> float:
    if not _all_have([left, right], "category"):
        return 0.0
    one, other = (text_keys(table["category"]).reset_index(drop=True) for table in (left, right))
    known = (set(one.unique()) & set(other.unique())) - {""}
    comparable = one.isin(known) & other.isin(known)
    return float((one != other)[comparable].sum() / max(comparable.sum(), 1))


def _all_have(tables: list[pd.DataFrame], column: str) -> bool:
    return all(column in table and table[column].notna().any() for table in tables)


def _keyed(keys: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame({"key": keys, "id": text_keys(table["id"]), "row": range(len(keys))})
    return rows[rows["key"] != ""].sort_values("id", kind="stable")


def _matches(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """Equal ids go first, since "Which is true?" may be the text of many different questions."""
    by_id = _one_to_one(left, right, ["key", "id"])
    left, right = left[~left["row"].isin(by_id["row_x"])], right[~right["row"].isin(by_id["row_y"])]
    return pd.concat([by_id, _one_to_one(left, right, ["key"])])


def _one_to_one(left: pd.DataFrame, right: pd.DataFrame, on: list[str]) -> pd.DataFrame:
    """Repeats are numbered, so that each row is paired once."""
    left, right = (rows.assign(repeat=rows.groupby(on).cumcount()) for rows in (left, right))
    return left.merge(right, on=[*on, "repeat"])


def _side(result: Result, rows: np.ndarray, groups: np.ndarray) -> Side:
    evidence = result.evidence.take(rows)
    return Side(replace(evidence, groups=groups), result.probability[rows])
