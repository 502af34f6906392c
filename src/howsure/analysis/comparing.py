"""`howsure compare`: several results side by side, each paired with the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from howsure.analysis.directory import check_spares_results
from howsure.analysis.effect_changes import EffectChange, effect_changes
from howsure.analysis.pairing import Pairs, pair
from howsure.analysis.result import SAMPLE_ROWS, Result
from howsure.analysis.scores import HEADLINE_METRICS, Scores, scores_to_dict
from howsure.analysis.stored import EFFECTS_REFERENCE
from howsure.data.cells import plain
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.metrics import paired_difference
from howsure.report.formats import count, percent
from howsure.report.page import write_page

FEWEST_SHARED = 10
# A few questions may have been filed under another category since.
MOST_MISMATCH = 0.25
# What a rise, a fall and no clear change mean.
_IN_WORDS = {
    "accuracy": (
        "It is right more often.",
        "It is right less often.",
        "Its accuracy is not clearly different.",
    ),
    "brier_skill": (
        "Its probabilities tell right from wrong better.",
        "Its probabilities tell right from wrong less well.",
        "Its probabilities are not clearly better or worse.",
    ),
}


@dataclass(frozen=True)
class Difference:
    """One result minus the baseline, on the questions that they share.

    `scores` is empty if they share too few, and `notes` then says so.
    """

    name: str
    matched_by: str
    shared: int
    scores: Scores
    effects: list[EffectChange]
    notes: list[str]

    @property
    def summary(self) -> str:
        """The changes that are beyond chance, in plain words."""
        if not self.scores:
            return "It shares too few questions with the baseline to be compared."
        return " ".join(
            higher if self.scores[name].low > 0 else lower if self.scores[name].high < 0 else same
            for name, (higher, lower, same) in _IN_WORDS.items()
        )

    def to_dict(self) -> dict[str, Any]:
        effects = [
            {**effect._asdict(), "change": value, "low": low, "high": high}
            for effect in self.effects
            for value, low, high in [effect.change]
        ]
        rest = {name: value for name, value in vars(self).items() if name != "scores"}
        return {**rest, "summary": self.summary, **scores_to_dict(self.scores), "effects": effects}


@dataclass(frozen=True)
class Comparison:
    """`results` is keyed by a short name for each directory. The first is the baseline."""

    results: dict[str, Result]
    differences: list[Difference]

    @property
    def baseline(self) -> str:
        return next(iter(self.results))

    def to_dict(self) -> dict[str, Any]:
        runs = [
            {
                "name": name,
                "directory": result.directory,
                "subject": result.stored.subject,
                "rows": result.rows,
                **scores_to_dict(result.scores),
                "calls_per_question": result.calls_per_question,
                "verdict": result.verdict._asdict(),
            }
            for name, result in self.results.items()
        ]
        return plain(
            {
                "runs": runs,
                "baseline": self.baseline,
                "differences": [difference.to_dict() for difference in self.differences],
                "effects_reference": EFFECTS_REFERENCE,
            }
        )


def compare(*directories: str | Path, out: str | Path | None = None) -> Comparison:
    """Compare runs or fits with the first, and write the comparison as a page to `out`."""
    if len(directories) < 2:
        raise HowsureError("A comparison needs two directories or more. The first is the baseline.")
    results = [Result.load(directory) for directory in directories]
    if out is not None:
        out = user_path(out)
        if out.suffix.lower() not in (".html", ".htm"):
            raise HowsureError(f"The comparison is a web page. End the name {out} with .html.")
        for result in results:
            check_spares_results(out, result.directory)

    names = _short_names([result.directory for result in results])
    comparison = Comparison(
        dict(zip(names, results, strict=True)),
        [_difference(names[at], results[0], results[at]) for at in range(1, len(results))],
    )
    if out is not None:
        write_page("comparison.html", out, comparison=comparison, reference=EFFECTS_REFERENCE)
    return comparison


def _short_names(directories: Sequence[Path]) -> list[str]:
    for names in ([path.resolve().name for path in directories], list(map(str, directories))):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(directories, 1)]


def _difference(name: str, baseline: Result, other: Result) -> Difference:
    pairs = pair(baseline, other)
    (before, before_probability), (after, after_probability) = pairs.baseline, pairs.other
    shared, seed = len(before), baseline.stored.seed
    if shared < FEWEST_SHARED:
        note = (
            f"{name} shares {count(shared, 'labelled question') if shared else 'no question'} "
            f"with the baseline (matched by {pairs.matched_by}), so there are no paired intervals. "
            "Ask both models the same questions, with the same --limit and --seed."
        )
        return Difference(name, pairs.matched_by, shared, {}, [], [note])
    if pairs.matched_by == "id" and pairs.category_mismatch > MOST_MISMATCH:
        note = (
            f"In {percent(pairs.category_mismatch, 0)} of the rows of {name}, the same id has "
            "another category in the baseline, so the ids can't be the same questions and there "
            "are no paired intervals. Give both tables a `question` column, or matching ids."
        )
        return Difference(name, pairs.matched_by, 0, {}, [], [note])

    outcomes = after.correct, after_probability, before.correct, before_probability
    scores = {
        figure: paired_difference(metric, *outcomes, before.groups, seed)
        for figure, metric in HEADLINE_METRICS.items()
    }
    effects = []
    if baseline.stored.category and other.stored.category:
        rows = np.random.default_rng(seed).permutation(shared)[:SAMPLE_ROWS]
        columns = baseline.stored.category, other.stored.category
        effects = effect_changes(before.take(rows), after.take(rows), columns, seed)
    notes = list(_caveats(name, pairs, effects, baseline, other))
    return Difference(name, pairs.matched_by, shared, scores, effects, notes)


def _caveats(
    name: str, pairs: Pairs, effects: list[EffectChange], baseline: Result, other: Result
) -> Iterator[str]:
    if pairs.matched_by == "id":
        yield (
            f"{name} is paired with the baseline by id, or by row number where a table had none. "
            "That is right only if equal ids are the same question."
        )
    used, shared = sum(effect.rows for effect in effects), len(pairs.baseline.evidence)
    if effects and used < shared:
        yield (
            f"The effects of {name} rest on {used:,} of the {shared:,} shared questions: at most "
            f"{SAMPLE_ROWS:,}, and only categories that both give to several questions."
        )
    if not effects and (baseline.stored.effects or other.stored.effects):
        yield f"{name} and the baseline share too few categories to compare their effects."
