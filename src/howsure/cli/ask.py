"""`howsure ask`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from howsure.cli import options
from howsure.cli.output import JsonFlag, show, show_json, warn
from howsure.errors import HowsureError
from howsure.report.formats import count, percent, shorten

if TYPE_CHECKING:
    from howsure.runs.answerer import Answer


def ask(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="What `run` or `introspect train` wrote.")
    ],
    question: Annotated[str | None, typer.Argument(help="The question.")] = None,
    category: Annotated[
        str | None, typer.Option(metavar="C", help="Default: the average over categories.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A passage to answer from.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A choice. Repeat for each.")
    ] = None,
    response: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Rate this response, and generate none.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="A table of questions, or a benchmark."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table for the answers to --file. Makes it resumable."),
    ] = None,
    columns: options.Columns = None,
    base_url: options.MovedBaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    device: options.Device = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer new questions, each with its probability."""
    if (question is None) == (file is None):
        raise HowsureError("Give either a question, in quotes, or a table of them with --file.")
    if file and (category or context or option or response):
        raise HowsureError(
            "With --file, the category, context, options and response are its columns."
        )
    if not file and (out or columns):
        raise HowsureError("--out and --column go with --file. For one question, try --json.")
    from howsure.loading import load

    with load(
        directory, base_url=base_url, concurrency=concurrency, timeout=timeout, device=device
    ) as model:
        if file:
            answers = model.ask_many(file, columns=options.column_names(columns), out=out)
            _show_many(answers, out, as_json)
        else:
            answer = model.ask(
                question or "",
                category=category,
                context=context,
                options=option,
                response=response,
            )
            _show_one(answer, as_json)


def _show_one(answer: "Answer", as_json: bool) -> None:
    for warning in answer.warnings:
        warn(warning)
    if as_json:
        show_json(asdict(answer))
    elif answer.probability is None:
        show(answer.response or "")
    else:
        advice = " Abstain: it is not sure enough for the error limit." if answer.abstain else ""
        show(f"{answer.shown}\n{_chance(answer.probability)} likely to be right.{advice}")


def _show_many(answers: Sequence["Answer"], out: Path | None, as_json: bool) -> None:
    unrated = [answer for answer in answers if answer.probability is None]
    if unrated:
        warn(f"No probability for {count(len(unrated), 'question')}: {unrated[0].error}.")
    for warning in dict.fromkeys(w for each in answers if not each.error for w in each.warnings):
        warn(warning)
    if as_json:
        listed = {"out": str(out)} if out else {"answers": list(map(asdict, answers))}
        show_json({"rows": len(answers), "failed": len(unrated), **listed})
    elif out:
        show(f"Wrote {count(len(answers), 'answer')} to {out}.")
    else:
        show_answers(answers)


def show_answers(answers: Sequence["Answer"]) -> None:
    for answer in answers:
        chance = "-" if answer.probability is None else _chance(answer.probability)
        said = f"{shorten(answer.question, 70)}  {shorten(answer.shown, 120)}"
        show(f"{chance:>4}  {said}{'  (abstain)' if answer.abstain else ''}")


def _chance(probability: float) -> str:
    """Rounding must not claim a certainty that the calibrator never does."""
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else percent(probability, 0)
