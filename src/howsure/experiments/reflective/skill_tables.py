"""Table 1, its test, the ablation of Table 2, and the figures that they average."""

from collections.abc import Sequence

import numpy as np

from howsure.experiments.reflective import paper
from howsure.experiments.reflective.methods import ABLATIONS, METHODS
from howsure.experiments.reflective.samples import REFLECTED, STATED
from howsure.experiments.reflective.skill import Pool, Summary, hoeffding_margin
from howsure.experiments.tables import Cell, Figure, Row, Table
from howsure.metrics import accuracy, estimate
from howsure.report.formats import count, decimal, percent, points, whole

_SUMMARIES: dict[str, Summary] = {"Mean": np.mean, "Minimum": np.min, "Maximum": np.max}
_COMPARISONS = (("eq9", "eq3"), ("eq9", "eq8"), ("auto_same", "eq9"), ("auto", "eq9"))


def table_1(pool: Pool, methods: Sequence[str]) -> Table:
    columns = [*pool.benchmarks, *_SUMMARIES]
    rows = []
    for name in methods:
        skills = [pool.where(benchmark=benchmark).skill(name) for benchmark in pool.benchmarks]
        skills += [pool.skill(name, summary) for summary in _SUMMARIES.values()]
        published = map(paper.TABLE_1.get(name, {}).get, columns)
        rows.append(Row(METHODS[name].title, list(map(Figure, skills, published))))
    note = (
        "Brier skill on the test rows. A benchmark's figure is the mean over models. The mean, "
        "minimum and maximum are over all pairs of model and benchmark, of which the paper has 12. "
        "Intervals resample the test questions, and take the fit as given."
    )
    return Table("table_1", "Table 1: skill", ["Method", *columns], rows, note)


def gains(pool: Pool, methods: Sequence[str]) -> Table:
    pairs = len(pool.members)
    margins = hoeffding_margin(pairs), hoeffding_margin(pool.test_answers)
    rows = []
    for name, over in _COMPARISONS:
        if name not in methods or over not in methods:
            continue
        published = None
        if name in paper.TABLE_1:
            published = round(paper.TABLE_1[name]["Mean"] - paper.TABLE_1[over]["Mean"], 3)
        clipped = pool.clipped_gain(name, over)
        cells: list[Cell] = [
            Figure(pool.gain(name, over), published, points),
            f"{(pool.skills(name) > pool.skills(over)).sum()} of {pairs}",
            Figure(clipped, style=points),
            *(_verdict(clipped, margin) for margin in margins),
        ]
        rows.append(Row(f"{METHODS[name].title} over {METHODS[over].title.lower()}", cells))
    by_pair, by_answer = (decimal(100 * margin, 1) for margin in margins)
    note = (
        f"Gains are in points of mean skill. Hoeffding's test clips each skill to "
        f"±{percent(paper.SKILL_CLIP, 0)}. Over {count(pairs, 'pair')} of model and benchmark it "
        f"needs a gain of {by_pair}. Counting the {count(pool.test_answers, 'test answer')} as its "
        f"observations, it needs {by_answer}. Only that reading gives the paper's own result, but "
        "one answer's skill isn't bounded by the clip, so trust the interval."
    )
    columns = ["Gain", "Mean", "Pairs won", "Clipped", "Hoeffding by pair", "Hoeffding by answer"]
    return Table("gains", "Table 1: is the gain more than chance?", columns, rows, note)


def ablation(pool: Pool) -> Table:
    several = pool.models if len(pool.models) > 1 else []
    rows = []
    for name, method in ABLATIONS.items():
        cells: list[Cell] = [Figure(pool.where(model=model).skill(name)) for model in several]
        published = paper.ABLATION.get(name)
        cells.append(Figure(pool.skill(name), published))
        behind = None if published is None else round(paper.ABLATION["eq9"] - published, 3)
        cells.append("" if name == "eq9" else Figure(pool.gain("eq9", name), behind, points))
        rows.append(Row(method.title, cells))
    note = (
        f"Brier skill, as the mean over benchmarks. The paper's is of {paper.CASE_STUDY} alone, "
        "and lacks the last two rows, which need no reflection."
    )
    columns = ["Terms", *several, "Mean", "Gain of equation 9"]
    return Table("ablation", "Table 2: the terms of equation 9", columns, rows, note)


def by_pair(pool: Pool, methods: Sequence[str]) -> Table:
    rows = []
    for each in pool.members:
        alone = Pool([each], pool.seed)
        cells = [
            Figure(alone.skill(name), remark="" if each.predictions[name].converged else "diverged")
            for name in methods
        ]
        rows.append(Row(f"{each.sample.model}, {each.sample.benchmark}", cells))
    note = ""
    if not all(each.predictions[name].converged for each in pool.members for name in methods):
        note = (
            "A fit diverges where the training answers of a category, or those that lack a "
            "confidence, are all wrong or all right. statsmodels then predicts 0 or 1 there. "
            "howsure reflective is equation 9 with a weak penalty for that case."
        )
    columns = ["Model and benchmark", *(METHODS[name].title for name in methods)]
    return Table("by_pair", "Skill by model and benchmark", columns, rows, note)


def sizes(pool: Pool) -> Table:
    rows = []
    for sample in (each.sample for each in pool.members):
        right = estimate(accuracy, sample.correct, sample.correct, sample.questions, pool.seed)
        cells = [
            Figure(sample.trains.sum(), style=whole),
            Figure((~sample.trains).sum(), style=whole),
            Figure(right),
            *(Figure(sample.features[name].isna().mean()) for name in (STATED, REFLECTED)),
        ]
        rows.append(Row(f"{sample.model}, {sample.benchmark}", cells))
    columns = ["Model and benchmark", "Train", "Test", "Accuracy", "No stated", "No reflected"]
    note = "A missing confidence stands at the mean, with a term of its own for being missing."
    return Table("sizes", "The answers", columns, rows, note)


def _verdict(gain: float, margin: float) -> str:
    if abs(gain) <= margin:
        return "not significant"
    return "significant" if gain > 0 else "significant loss"
