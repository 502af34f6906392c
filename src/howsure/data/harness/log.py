"""What the harnesses have in common: samples with scores, which become rows with a label."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from howsure.data.cells import quoted
from howsure.data.values import clean_text
from howsure.errors import HowsureError
from howsure.parsing import parse_reply

_CATEGORY_FIELDS = ("category", "subject", "topic", "domain", "subfield", "type")
# Now and then a reply mentions a probability without having been asked for one.
_LEAST_SHARE_STATED = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HarnessLog:
    table: pd.DataFrame
    """`id`, `category`, `question`, `response`, `correct`, the signals and any further scores."""
    signals: list[str]
    model: str | None


@dataclass(frozen=True)
class Sample:
    texts: dict[str, object]
    scores: dict[str, float]
    """In order of preference as the label."""
    signals: dict[str, float]


def category_in(fields: Mapping[str, Any], task: str) -> str:
    values = (fields.get(name) for name in _CATEGORY_FIELDS)
    return next((value for value in values if isinstance(value, str) and value.strip()), task)


def stated_confidence(response: str) -> dict[str, float]:
    confidence = parse_reply(response).confidence
    return {} if confidence is None else {"stated": confidence}


def assemble(samples: Sequence[Sample], model: object) -> HarnessLog:
    if not samples:
        raise HowsureError("The log has no samples. Run the evaluation again with samples logged.")
    texts = pd.DataFrame(
        [{name: clean_text(text) for name, text in sample.texts.items()} for sample in samples],
        dtype=object,
    )
    signals = pd.DataFrame([sample.signals for sample in samples], dtype=float)
    if "stated" in signals and signals["stated"].notna().mean() < _LEAST_SHARE_STATED:
        del signals["stated"]
    labels = _labels(pd.DataFrame([sample.scores for sample in samples], dtype=float))
    return HarnessLog(
        pd.concat([texts, labels, signals], axis="columns"), list(signals), clean_text(model)
    )


def _labels(scores: pd.DataFrame) -> pd.DataFrame:
    """`correct` is the first score that says right or wrong. Each other one keeps its name."""
    verdicts = [name for name, column in scores.items() if _is_verdict(column.dropna())]
    if not verdicts:
        logger.warning("The log has no score that says right or wrong, so no row has a label.")
        return pd.DataFrame({"correct": float("nan")}, index=scores.index)
    first, *others = verdicts
    if partial := scores[first].between(0, 1, inclusive="neither").sum():
        logger.warning("%d partly right answer(s) count as wrong.", partial)
    names = ["correct", *(f"correct:{name}" for name in others)]
    if others:
        logger.warning(
            "The label is the score %s. For another, give --label with one of %s.",
            quoted(first),
            ", ".join(map(quoted, names[1:])),
        )
    return (scores[verdicts] // 1).set_axis(names, axis="columns")


def _is_verdict(scores: pd.Series) -> bool:
    """Unlike a rating, a perplexity or BLEU, a verdict is mostly none, half or full marks."""
    return bool(scores.between(0, 1).all() and scores.isin([0, 0.5, 1]).mean() > 0.5)
