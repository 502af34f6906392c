"""`howsure drift`, `audits`, `feedback` and `refit`"""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from howsure.cli.output import JsonFlag, show, show_json
from howsure.cli.summary import Directory, show_prose, show_result, show_table, warn_prose
from howsure.errors import HowsureError
from howsure.report.formats import (
    STREAM_TITLES,
    count,
    moment,
    points,
    shorten,
    tick_percent,
    with_interval,
)

if TYPE_CHECKING:
    from howsure.monitoring.periods import Period

ALARM_STATUS = 3
ALARMS_SHOWN = 6

Served = Annotated[Path, typer.Argument(metavar="DIR", help="What `howsure serve` was given.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only answers from then on: 2027-01-31, in UTC.")
]


def drift(
    directory: Directory,
    table: Annotated[
        Path | None, typer.Argument(help="New signals, oldest first, in place of served answers.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The table's labels. Default: correct.")
    ] = None,
    since: Since = None,
    as_json: JsonFlag = False,
) -> None:
    """Show calibration over time, and exit with 3 on an alarm."""
    from howsure.monitoring.drift import drift

    found = drift(directory, table, label=label, since=since)
    for note in found.notes:
        warn_prose(note)
    if as_json:
        show_json(found.to_dict())
    else:
        show_prose("\n".join([found.headline, *(a.message for a in found.alarms[:ALARMS_SHOWN])]))
        for name, periods in found.periods.items():
            if periods:
                show("")
                show_table(list(_rows(STREAM_TITLES[name], periods)))
        if waiting := found.counts["audits_waiting"]:
            show(f"\nWaiting for a verdict: {count(waiting, 'audit')}.")
        if found.alarms and not table:
            show_prose("\nReview a sample from `howsure audits`, and then `howsure refit`.")
    if found.alarms:
        raise typer.Exit(ALARM_STATUS)


def audits(
    directory: Served,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table for the reviewers.")],
    wanted: Annotated[
        int, typer.Option("--count", metavar="N", help="Draw until N await a verdict.")
    ] = 100,
    since: Since = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw served answers at random, for review."""
    from howsure.monitoring.audits import draw_audits

    table = draw_audits(directory, wanted, since=since, out=out)
    if "question" not in table:
        warn_prose("Prompts weren't stored (--store-prompts), so look up each id in your own logs.")
    if len(table) < wanted:
        warn_prose("There are no more answers since the last change. --since draws earlier ones.")
    if as_json:
        show_json({"rows": len(table), "out": str(out)})
    else:
        show_prose(
            f"Wrote {count(len(table), 'audit')} to {out}. Put 1 or 0 in each row of the column "
            "correct, and give the file to `howsure feedback`."
        )


def feedback(
    directory: Served,
    table: Annotated[Path, typer.Argument(help="With the columns id and correct.")],
    as_json: JsonFlag = False,
) -> None:
    """Record whether served answers were right."""
    from howsure.monitoring.audits import add_feedback

    receipt = add_feedback(directory, table)
    if unknown := receipt.unknown:
        warn_prose(
            f"Left out, as no such answer is kept: {count(len(unknown), 'id')}, such as "
            f"{shorten(unknown[0], 60)!r}."
        )
    if receipt.unclaimed:
        warn_prose(
            f"{count(receipt.unclaimed, 'verdict')} on answers that await an audit counted as "
            "volunteered. If they are a reviewer's, add a column audit with 1 in it, and repeat."
        )
    if as_json:
        show_json(asdict(receipt))
    else:
        blank = f" Still blank: {count(receipt.blank, 'row')}." if receipt.blank else ""
        show(
            f"Recorded {count(receipt.audits, 'audit')} and "
            f"{count(receipt.volunteered, 'volunteered verdict')}.{blank}"
        )


def refit(
    directory: Served,
    since: Since = None,
    max_error: Annotated[
        float | None, typer.Option(metavar="E", help="Default: the limit in use, if any.")
    ] = None,
    volunteered: Annotated[
        bool, typer.Option("--volunteered", help="Also learn from verdicts that aren't audits.")
    ] = False,
    with_run: Annotated[
        bool, typer.Option("--with-run", help="Also learn from the run's own answers.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Use it even if it is worse, or isn't certified.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Go back to the calibrator before the last refit.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit again on the audits, and swap it into running servers."""
    from howsure.monitoring.refitting import refit, undo_refit

    if undo:
        if since or max_error or volunteered or with_run or force:
            raise HowsureError("--undo fits nothing. Leave out the other options.")
        folder = undo_refit(directory)
        if as_json:
            show_json({"directory": str(folder)})
        else:
            show(f"The calibrator in {folder} is in use again.")
        return
    done = refit(
        directory,
        since=since,
        max_error=max_error,
        volunteered=volunteered,
        with_run=with_run,
        force=force,
    )
    show_result(done.result, as_json, done.to_dict())
    if not as_json:
        show("It is now in use.")
        if math.isfinite(done.gain.value):
            show_prose(f"Skill over what was served: {with_interval(done.gain, points)} points.")


def _rows(title: str, periods: "list[Period]") -> Iterator[list[str]]:
    judged = ["Right (95%)"] if periods[0].accuracy else []
    yield [f"{title}, from", "Rows", "Accepted", "Promised", *judged]
    for period in periods:
        yield [
            moment(period.start),
            f"{period.rows:,}",
            tick_percent(period.accepted),
            tick_percent(period.probability),
            *([with_interval(period.accuracy, tick_percent)] if period.accuracy else []),
        ]
