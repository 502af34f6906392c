"""`howsure grade`"""

from pathlib import Path
from typing import Annotated

import typer

from howsure.cli.options import Grader, Judge, JudgeBaseUrl
from howsure.cli.output import JsonFlag, show, show_json


def _column(holding: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COL", help=f"The column of {holding}.")


def grade(
    table: Annotated[Path, typer.Argument(help="A table of responses and gold answers.")],
    response: Annotated[str, _column("responses")],
    gold: Annotated[str, _column("gold answers: text, or a list of accepted answers")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the graded table.")],
    question: Annotated[str | None, _column("questions, which make grading more exact")] = None,
    options: Annotated[str | None, _column("options, for multiple choice")] = None,
    aliases: Annotated[str | None, _column("other accepted answers")] = None,
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="Grade this field of JSON responses.")
    ] = None,
    grader: Grader = "auto",
    judge: Judge = None,
    judge_base_url: JudgeBaseUrl = None,
    as_json: JsonFlag = False,
) -> None:
    """Mark each response in a table right or wrong.

    The new column is called correct, and has 1 or 0.
    """
    from howsure.runs.grade_table import grade as grade_table

    correct = grade_table(
        table,
        response=response,
        gold=gold,
        question=question,
        options=options,
        aliases=aliases,
        field=field,
        grader=grader,
        judge=judge,
        judge_base_url=judge_base_url,
        out=out,
    )["correct"]
    rows, graded, right = len(correct), int(correct.count()), int(correct.sum())
    accuracy = right / max(graded, 1)
    if as_json:
        counts = {"rows": rows, "graded": graded, "correct": right}
        show_json({**counts, "accuracy": accuracy, "out": str(out)})
        return
    show(f"{right:,} of {graded:,} responses are right ({accuracy:.1%}). Wrote {out}.")
    if graded < rows:
        show(f"Rows left blank, as they have no gold answer: {rows - graded:,}.")
