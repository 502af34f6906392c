"""`howsure introspect label`, `train` and `evaluate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from howsure.cli import options
from howsure.cli.introspect_output import show_evaluation, show_labels, show_trained
from howsure.cli.output import JsonFlag, resumable
from howsure.cli.summary import show_plan

introspect = typer.Typer(
    name="introspect", no_args_is_help=True, help="Train a model to say how sure it is."
)
Labelled = Annotated[Path, typer.Argument(metavar="DIR", help="What `introspect label` wrote.")]
LabelGrader = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="auto or lexical. Default: lexical for the paper's recipe."),
]


@introspect.command()
def label(
    questions: options.Questions,
    model: options.Model,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where replies and labels go.")],
    base_url: options.BaseUrl = None,
    classes: Annotated[int, typer.Option(metavar="N", help="3, 5 or 11.")] = 5,
    style: options.Style = "brief",
    temperature: Annotated[float, typer.Option(metavar="T", help="For the ten samples.")] = 0.7,
    paraphraser: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another model, to reword the questions.")
    ] = None,
    paraphraser_base_url: options.SecondBaseUrl = None,
    limit: options.Limit = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds the sample, the sampling and the splits.")
    ] = 0,
    columns: options.Columns = None,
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
    """Count how often a model gets each question right, and write the training set.

    Repeat the command to resume. No reply is paid for twice.
    """
    settings: dict[str, Any] = locals() | {"columns": options.column_names(columns)}
    del settings["dry_run"], settings["as_json"]
    from howsure.introspection import labelling

    if dry_run:
        show_plan(labelling.plan(**settings), as_json, at_most=True)
        return
    with resumable("replies", out):
        show_labels(labelling.label(**settings), as_json)


@introspect.command()
def train(
    directory: Labelled,
    recipe: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The weights, if a server was labelled or they moved."),
    ] = None,
    full: options.Full = False,
    grader: LabelGrader = None,
    epochs: Annotated[
        float | None, typer.Option(metavar="N", help="Default: 1, or 3 for the paper's recipe.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Default: the recipe's own.")
    ] = None,
    batch_size: Annotated[int, typer.Option(metavar="N", help="For each process.")] = 16,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds LoRA and the order.")] = 0,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Train an adapter on the labels.

    Repeat the command to resume from the last checkpoint.
    """
    settings: dict[str, Any] = dict(locals())
    del settings["as_json"]
    from howsure.introspection import training_job

    with resumable("checkpoints", directory):
        if trained := training_job.train(**settings):
            show_trained(trained, as_json)


@introspect.command()
def evaluate(
    directory: Labelled,
    questions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Other questions, for a test out of domain."),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="default or paper, where both are trained.")
    ] = None,
    grader: LabelGrader = None,
    limit: options.Limit = None,
    columns: options.Columns = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    device: options.Device = None,
    as_json: JsonFlag = False,
) -> None:
    """Score an adapter on questions that it never saw."""
    settings: dict[str, Any] = locals() | {"columns": options.column_names(columns)}
    del settings["as_json"]
    from howsure.introspection import evaluating

    with resumable("replies", directory):
        show_evaluation(evaluating.evaluate(**settings), directory, as_json)
