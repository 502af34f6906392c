"""Figure 4 and Table 6, from the ratings. People and models are never pooled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from howsure import metrics
from howsure.experiments.introspection import paper
from howsure.experiments.introspection.methods import TITLES
from howsure.experiments.review.items import LOSS, SOLUTIONS, TIE, WIN, Item, Pair, Solution
from howsure.experiments.review.ratings import Ratings
from howsure.experiments.tables import Figure, Row, Table
from howsure.report.formats import decimal, whole


def tables_of(
    items: Sequence[Item], raters: Sequence[Ratings], models: Sequence[str]
) -> Iterator[Table]:
    for is_model, suffix, kind in (
        (False, "", "rated by people"),
        (True, "_model", "model-labelled"),
    ):
        panel = [each for each in raters if each.is_model == is_model]
        if panel:
            marks = {x.key: [r.values[x.key] for r in panel if x.key in r.values] for x in items}
            note = f"Raters: {', '.join(each.rater for each in panel)}."
            pairs = [item for item in items if isinstance(item, Pair)]
            yield _helpfulness(pairs, marks, f"figure_4{suffix}", kind, note)
            solutions = [item for item in items if isinstance(item, Solution)]
            yield _steps(solutions, marks, models, f"table_6{suffix}", kind, note)


def _helpfulness(
    pairs: Sequence[Pair], marks: dict[str, list[float]], name: str, kind: str, note: str
) -> Table:
    contests: dict[str, list[list[float]]] = defaultdict(list)
    for pair in pairs:
        contest = f"{pair.cit.model}, {pair.cit.test}: against {TITLES[pair.rival.method]}"
        contests[contest].append(marks[pair.key])
    rows = []
    for contest, units in contests.items():
        values, groups = _flat(units)
        shares = [Figure(metrics.share(values == each, groups)) for each in (WIN, TIE, LOSS)]
        rated = Figure(sum(map(bool, units)), style=whole, remark=f"of {len(units)}")
        rows.append(Row(contest, [rated, *shares, Figure(metrics.agreement(units), style=decimal)]))
    note += (
        " Agreement is Krippendorff's alpha: 1 is perfect, and 0 is chance. It needs two raters. "
        "The paper finds more wins than losses against both."
    )
    columns = ["CIT", "Pairs", "Win", "Tie", "Loss", "Agreement"]
    return Table(name, f"Figure 4: helpfulness, {kind}", columns, rows, note)


def _steps(
    solutions: Sequence[Solution],
    marks: dict[str, list[float]],
    models: Sequence[str],
    name: str,
    kind: str,
    note: str,
) -> Table:
    rows = []
    for model in models:
        for level, (steps, matches) in paper.TABLE_6.items():
            found = [x for x in solutions if (x.cit.model, x.cit.said_class) == (model, level)]
            means = [np.mean(marks[each.key]) for each in found if marks[each.key]]
            short = (
                "" if len(found) == SOLUTIONS else f"the model filled {len(found)} of {SOLUTIONS}"
            )
            cells = [
                Figure(len(means), SOLUTIONS, whole, short),
                Figure(metrics.mean(means), steps / 100),
                Figure(metrics.share([each.cit.matches for each in found]), matches / 100),
            ]
            rows.append(Row(f"{model}: {level}", cells))
    note += " The solutions are those of GSM8K that CIT put in their true class."
    columns = ["Confidence", "Rated", "Right steps", "Lexical match"]
    return Table(name, f"Table 6: right steps by confidence, {kind}", columns, rows, note)


def _flat(units: Sequence[Sequence[float]]) -> tuple[np.ndarray, np.ndarray]:
    """All ratings, and the item of each, as those of one item are not independent."""
    values = np.array([value for unit in units for value in unit])
    return values, np.repeat(np.arange(len(units)), list(map(len, units)))
