"""Everything that the report shows beyond the headline figures."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from howsure import metrics
from howsure.analysis.result import Result
from howsure.analysis.stored import EFFECTS_ASSUMPTIONS, EFFECTS_REFERENCE
from howsure.calibration import learning_curve
from howsure.data.values import as_text_list, clean_text
from howsure.report.page import write_page

MISTAKES_SHOWN = 10
CURVE_POINTS = 200
# An error rate among fewer answers, or an AUROC with fewer of one outcome, is too wild to show.
FEWEST_ROWS = 5
SIGNALS_SHOWN = 30
# A count of tokens may also lie between 0 and 100, and has no face value.
_NAME_OF_A_CONFIDENCE = re.compile("conf|prob|stated|certain|sure|percent|rating", re.IGNORECASE)


class Reliability(NamedTuple):
    bins: pd.DataFrame
    ece: metrics.Estimate
    brier_skill: metrics.Estimate
    out_of: int = 1


class SignalScores(NamedTuple):
    name: str
    missing: float
    auroc: metrics.Estimate | None


class Learning(NamedTuple):
    """The skill for each number of labels, and the paired gain from the last step."""

    skills: dict[int, metrics.Estimate]
    last_gain: metrics.Estimate | None


class CategoryScores(NamedTuple):
    name: str
    rows: int
    probability: float
    accuracy: metrics.Estimate
    auroc: metrics.Estimate | None


def write_report(result: Result, drift: object = None) -> None:
    """`drift` is what monitoring found, for a run that has served answers."""
    correct, probability = result.evidence.correct, result.probability
    groups, seed = result.evidence.groups, result.stored.seed
    write_page(
        "report.html",
        result.report_path,
        result=result,
        drift=drift,
        before=_raw_reliability(result),
        after=Reliability(
            metrics.reliability_bins(correct, probability),
            result.scores["ece"],
            result.scores["brier_skill"],
        ),
        signals=_by_signal(result),
        ladder=result.ladder,
        categories=_by_category(result),
        reference=EFFECTS_REFERENCE,
        assumptions=EFFECTS_ASSUMPTIONS,
        risk=_risk_curve(correct, probability),
        log_loss=metrics.estimate(metrics.log_loss, correct, probability, groups, seed),
        base_log_loss=metrics.log_loss(correct, np.full(len(correct), correct.mean())),
        decomposition=metrics.brier_decomposition(correct, probability),
        learning=_learning(result),
        mistakes=_confident_mistakes(result),
    )


def _raw_reliability(result: Result) -> Reliability | None:
    """The first signal at face value, if it can be read as a probability."""
    if not (signals := result.calibrator.signals_):
        return None
    evidence = result.evidence
    evidence = evidence.take(evidence.features[signals[0]].notna().to_numpy())
    raw = evidence.features[signals[0]].to_numpy(float)
    scales = (1, 10, 100) if _NAME_OF_A_CONFIDENCE.search(signals[0]) else (1,)
    if not len(raw) or raw.min() < 0 or raw.max() > scales[-1]:
        return None
    out_of = next(scale for scale in scales if raw.max() <= scale)
    raw = raw / out_of
    ece, skill = (
        metrics.estimate(metric, evidence.correct, raw, evidence.groups, result.stored.seed)
        for metric in (metrics.ece, metrics.brier_skill)
    )
    return Reliability(metrics.reliability_bins(evidence.correct, raw), ece, skill, out_of)


def _by_signal(result: Result) -> list[SignalScores]:
    """How well each signal ranks the answers that have it. The most telling first."""
    sample, table = result.sample, []
    for name in result.calibrator.signals_[:SIGNALS_SHOWN]:
        ranks = sample.features[name].rank(pct=True).to_numpy(float)
        given = ~np.isnan(ranks)
        auroc = _auroc(
            sample.correct[given], ranks[given], sample.groups[given], result.stored.seed
        )
        table.append(SignalScores(name, 1 - given.mean(), auroc))
    return sorted(table, key=lambda signal: -abs(signal.auroc.value - 0.5) if signal.auroc else 1)


def _auroc(
    correct: np.ndarray, probability: np.ndarray, groups: np.ndarray, seed: int
) -> metrics.Estimate | None:
    if not FEWEST_ROWS <= correct.sum() <= len(correct) - FEWEST_ROWS:
        return None
    return metrics.estimate(metrics.auroc, correct, probability, groups, seed)


def _by_category(result: Result) -> list[CategoryScores]:
    """The least accurate first."""
    if result.stored.category is None:
        return []
    names = result.evidence.features[result.stored.category].fillna("")
    table = [_category_scores(result, *item) for item in names.groupby(names).indices.items()]
    return sorted(table, key=lambda category: category.accuracy.value)


def _category_scores(result: Result, name: str, rows: np.ndarray) -> CategoryScores:
    correct, probability = result.evidence.correct[rows], result.probability[rows]
    resampling = result.evidence.groups[rows], result.stored.seed
    accuracy = metrics.estimate(metrics.accuracy, correct, probability, *resampling)
    # Resampling five right answers finds no doubt at all. Wilson's interval does.
    wilson = metrics.reliability_bins(correct, np.zeros(len(rows))).iloc[0]
    accuracy = accuracy._replace(
        low=min(wilson["low"], accuracy.low), high=max(wilson["high"], accuracy.high)
    )
    auroc = _auroc(correct, probability, *resampling)
    return CategoryScores(name, len(rows), probability.mean(), accuracy, auroc)


def _risk_curve(correct: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    curve = metrics.risk_coverage(correct, probability)
    shares = np.linspace(FEWEST_ROWS / len(correct), 1, CURVE_POINTS).clip(max=1)
    return curve.iloc[np.unique(curve["coverage"].searchsorted(shares))]


def _learning(result: Result) -> Learning:
    sample, seed = result.sample, result.stored.seed
    correct, groups = sample.correct, sample.groups
    curve = learning_curve(result.calibrator, sample.inputs, correct, groups)
    skills = {
        labels: metrics.estimate(metrics.brier_skill, correct, probability, groups, seed)
        for labels, probability in curve.items()
    }
    if len(curve) < 2:
        return Learning(skills, None)
    *_, fewer, most = curve.values()
    gain = metrics.paired_difference(
        metrics.brier_skill, correct, most, correct, fewer, groups, seed
    )
    return Learning(skills, gain)


def _confident_mistakes(result: Result) -> list[dict[str, object]]:
    evidence = result.evidence
    wrong = pd.Series(result.probability, evidence.features.index)[evidence.correct == 0]
    surest = wrong.nlargest(MISTAKES_SHOWN)
    shown = ["id", "category", "question", "answer", "response", "gold"]
    table = result.answers.loc[surest.index].reindex(columns=shown)
    golds = [" | ".join(as_text_list(cell)) for cell in table["gold"]]
    rows = table.assign(gold=golds).to_dict("records")
    return [
        {**{name: clean_text(cell) for name, cell in row.items()}, "probability": probability}
        for row, probability in zip(rows, surest, strict=True)
    ]
