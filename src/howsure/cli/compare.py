"""`howsure compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from howsure.cli.output import JsonFlag, show, show_json
from howsure.cli.summary import NAME_WIDTH, show_prose, show_table, warn_prose
from howsure.report.formats import FIGURES, count, interval, shorten, signed, with_interval

if TYPE_CHECKING:
    from howsure.analysis.comparing import Comparison, Difference


def compare(
    directories: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Runs or fits. The first is the baseline."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write the comparison as a page.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare models or versions, with paired intervals."""
    from howsure import analysis

    comparison = analysis.compare(*directories, out=out)
    for difference in comparison.differences:
        for note in difference.notes:
            warn_prose(note)
    if as_json:
        show_json({**comparison.to_dict(), "out": out and str(out)})
        return
    _show_results(comparison)
    for difference in comparison.differences:
        if difference.scores:
            _show_difference(difference, comparison.baseline)
    if out:
        show(f"\nPage: {out}")


def _show_results(comparison: "Comparison") -> None:
    """Results run down the screen, so any number of them fit. Intervals go under the figures."""
    rows = [["", *(title for title, _, _ in FIGURES.values())]]
    for name, result in comparison.results.items():
        figures = [(result.scores[figure], style) for figure, (_, style, _) in FIGURES.items()]
        labels = count(result.rows, "label")
        rows.append([shorten(name, NAME_WIDTH), *(style(value) for (value, *_), style in figures)])
        rows.append([f"  {labels}", *(interval(figure, style) for figure, style in figures)])
    show_table(rows)
    for name, result in comparison.results.items():
        if result.verdict.kind != "trustworthy":
            show_prose(f"{name}: {result.verdict.headline}")


def _show_difference(difference: "Difference", baseline: str) -> None:
    shared = count(difference.shared, "shared question")
    show_prose(f"\n{difference.name} minus {baseline}, on {shared}. {difference.summary}")
    show_table(
        [
            [title, with_interval(difference.scores[name], style)]
            for name, (title, _, style) in FIGURES.items()
        ]
    )
    rows = [
        [
            shorten(category, NAME_WIDTH),
            signed(before),
            signed(after),
            with_interval(change, signed),
        ]
        for category, _, before, after, change in difference.effects
    ]
    if rows:
        show("")
        show_table([["Effect, in log odds", "Before", "After", "Change"], *rows])
