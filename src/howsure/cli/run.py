"""`howsure run`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from howsure.cli import options
from howsure.cli.output import JsonFlag, resumable
from howsure.cli.summary import show_plan, show_result


def run(
    questions: options.Questions,
    model: options.Model,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where replies and results go.")],
    base_url: options.BaseUrl = None,
    signals: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Of stated, reflected, tokens, probe, verify, samples, second_opinion and "
            "introspection. Default: reflected and those that are free.",
        ),
    ] = None,
    style: options.Style = "paper",
    limit: options.Limit = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds the sample, the sampling and the folds.")
    ] = 0,
    temperature: Annotated[float, typer.Option(metavar="T", help="0 is greedy.")] = 0.0,
    top_p: Annotated[float, typer.Option(metavar="P", help="With a temperature above 0.")] = 1.0,
    system: Annotated[
        str, typer.Option(metavar="TEXT", help="Your application's system prompt, for `serve`.")
    ] = "",
    columns: options.Columns = None,
    method: options.Method = "auto",
    max_error: options.MaxError = None,
    max_calls: Annotated[
        int | None, typer.Option(metavar="N", help="The most calls that a new question may cost.")
    ] = None,
    cascade: Annotated[
        float | None,
        typer.Option(
            metavar="MOVE",
            help="Fetch paid signals only where they should move the probability this much (0.12).",
        ),
    ] = None,
    keep_signals: Annotated[
        bool, typer.Option("--keep-signals", help="Keep even the paid signals that add nothing.")
    ] = False,
    samples: Annotated[
        int, typer.Option(metavar="K", help="The most calls for the signal samples.")
    ] = 6,
    second_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model for a second opinion.")
    ] = None,
    second_base_url: options.SecondBaseUrl = None,
    adapter: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="What `introspect train` wrote, for its signal."),
    ] = None,
    grader: options.Grader = "auto",
    judge: options.Judge = None,
    judge_base_url: options.JudgeBaseUrl = None,
    verdicts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own grading: a table of id and correct."),
    ] = None,
    no_gold: Annotated[
        bool, typer.Option("--no-gold", help="Questions may lack answers: you will give verdicts.")
    ] = False,
    dry_run: options.DryRun = False,
    budget_calls: options.BudgetCalls = None,
    budget_tokens: options.BudgetTokens = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    ray_workers: options.RayWorkers = None,
    ray_cpus: options.RayCpus = None,
    ray_gpus: options.RayGpus = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask a model questions, grade it, fit a calibrator and report.

    Repeat the command to resume. No reply is paid for twice.
    """
    settings: dict[str, Any] = locals() | {"columns": options.column_names(columns)}
    del settings["dry_run"], settings["as_json"]
    from howsure.runs import job

    if dry_run:
        show_plan(job.plan(**settings), as_json)
        return
    with resumable("replies", out):
        show_result(job.run(**settings), as_json)
