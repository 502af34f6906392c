"""The short summary that `run` and `fit` end with, and tables for the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from howsure.cli.output import show, show_json, warn
from howsure.report.formats import FIGURES, count, duration, interval, percent, shorten

if TYPE_CHECKING:
    from howsure.analysis import Result
    from howsure.runs.budget import Plan

Directory = Annotated[
    Path, typer.Argument(metavar="DIR", help="What `howsure run` or `howsure fit` wrote.")
]

ERRORS_SHOWN = 3
NAME_WIDTH = 60
PROSE_WIDTH = 100


def show_result(result: "Result", as_json: bool, whole: dict[str, Any] | None = None) -> None:
    """`whole` is the JSON, where that has more than the result."""
    for note in result.stored.notes:
        warn_prose(note)
    if as_json:
        if result.verdict.kind != "trustworthy":
            warn(f"{result.verdict.headline} {result.verdict.reason}")
        if result.abstention:
            warn(result.abstention)
        show_json(whole or result.to_dict())
        return
    show_prose(f"{result.verdict.headline}\n{result.verdict.reason}\n")
    show_table(list(_figures(result)))
    show_prose("\n".join(["", *_remarks(result)]))
    show(f"Report: {result.report_path}")


def show_plan(plan: "Plan", as_json: bool, *, at_most: bool = False) -> None:
    if as_json:
        show_json(asdict(plan))
        return
    calls = f"{'at most ' * at_most}{count(plan.calls, 'call')}"
    show(f"{count(plan.questions, 'question')} to ask, in {calls}.")
    show(
        f"About {plan.prompt_tokens:,} prompt tokens and {plan.completion_tokens:,} completion "
        f"tokens (at most {plan.max_completion_tokens:,}, plus any thinking)."
    )


def show_prose(text: str) -> None:
    show(_wrapped(text, sys.stdout))


def warn_prose(text: str) -> None:
    warn(_wrapped(text, sys.stderr))


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns, the first to the left. A name that won't fit gets a line of its own."""
    from rich.cells import cell_len

    widest, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    room = max(0, min(widest, _screen_width() - sum(widths) - 2 * len(widths)))
    for name, *cells in rows:
        if cell_len(name) > room:
            show(name)
            name = ""
        padded = [" " * (w - cell_len(cell)) + cell for cell, w in zip(cells, widths, strict=True)]
        show("  ".join([name + " " * (room - cell_len(name)), *padded]).rstrip())


def _wrapped(text: str, stream: TextIO) -> str:
    """Lines broken between words, which a terminal doesn't do. A pipe gets them whole."""
    if not stream.isatty():
        return text
    width = min(_screen_width(), PROSE_WIDTH)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


def _screen_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def _figures(result: "Result") -> Iterator[list[str]]:
    yield [count(result.rows, "labelled answer"), "", "95% interval"]
    for name, (title, style, _) in FIGURES.items():
        yield [title, style(result.scores[name].value), interval(result.scores[name], style)]
    for trial in result.methods:
        if trial.candidate.name == "category":
            skill = trial.scores["brier_skill"]
            on = f", on {len(result.sample):,}" if len(result.sample) < result.rows else ""
            yield [
                f"Skill of the category alone{on}",
                percent(skill.value),
                interval(skill, percent),
            ]


def _remarks(result: "Result") -> Iterator[str]:
    if result.abstention:
        yield result.abstention
    if blind := [effect.category for effect in result.stored.effects if effect.overconfident]:
        yield f"The model fails without noticing in: {shorten(', '.join(blind), 200)}."
    if result.stored.origin and result.stored.origin.cost.calls:
        cost = result.stored.origin.cost
        yield (
            f"Cost: {count(cost.calls, 'call')} ({cost.calls_per_question:.2f} a question), "
            f"{count(cost.retries, 'retry', 'retries')}, "
            f"{count(cost.prompt_tokens + cost.completion_tokens, 'token')}, "
            f"{duration(cost.seconds)}."
        )
    if ladder := result.ladder:
        dropped = ", ".join(each.name for each in ladder.signals if not each.share_used)
        yield f"A new question costs {ladder.in_use.calls:.2f} calls." + (
            f" Not worth their calls, or over --max-calls: {dropped}." if dropped else ""
        )
    if result.unlabelled:
        yield f"Rated but not fitted, for want of a label: {count(result.unlabelled, 'row')}."
    if result.errors:
        yield f"Left out: {count(sum(result.errors.values()), 'row')}."
        for error, rows in list(result.errors.items())[:ERRORS_SHOWN]:
            yield f"  {rows:,}: {shorten(error, 200)}"
