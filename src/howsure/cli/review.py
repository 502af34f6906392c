"""`howsure review`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from howsure.cli import options
from howsure.cli.output import JsonFlag, warn
from howsure.cli.reproduce import show_reproduction
from howsure.cli.summary import warn_prose
from howsure.errors import HowsureError

if TYPE_CHECKING:
    from howsure.experiments.review import Review
    from howsure.experiments.review.ratings import Ratings


def review(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="What `reproduce introspection` wrote.")
    ],
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rate in this terminal, under this name.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="helpfulness or steps. Default: both.")
    ] = None,
    model_labelled: Annotated[
        bool, typer.Option("--model-labelled", help="The rater at the keyboard is a model.")
    ] = False,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model that stands in for a person.")
    ] = None,
    judge_base_url: options.JudgeBaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    device: options.Device = None,
    as_json: JsonFlag = False,
) -> None:
    """Rate responses blind, for the second paper's evaluations.

    Each rating is saved at once. Without --rater or --judge, it shows the results so far.
    """
    if judge_base_url and not judge:
        raise HowsureError("--judge-base-url needs --judge, the name of the model there.")
    from howsure.experiments.review import Review

    session = Review(directory, task)
    if judge:
        session.judge(
            judge, judge_base_url, concurrency=concurrency, timeout=timeout, device=device
        )
    # Results would tell a rater which way the others lean, and so wait until the last item.
    if (
        rater is None
        or _interview(session, session.ratings(rater, is_model=model_labelled))
        or as_json
    ):
        show_reproduction(session.results(), as_json)


def _interview(session: "Review", ratings: "Ratings") -> bool:
    """Whether the rater got to the end."""
    items, place = session.unrated(ratings), 0
    while place < len(items):
        item = items[place]
        warn(f"\n---- {place + 1} of {len(items)} ----")
        if place == 0 or type(item) is not type(items[place - 1]):
            warn_prose(f"{item.ASKS}\n")
        for name, text in item.parts(ratings.rater).items():
            warn_prose(f"{name}: " + (text or "(nothing)").replace("\n", "\n  | "))
        while (said := _typed(item.CHOICES)) not in ("quit", "q", "skip", "back"):
            if session.rate(ratings, item, said):
                break
        if said in ("quit", "q"):
            warn("Your ratings are saved. The same command goes on from here.")
            return False
        place = max(0, place - 1) if said == "back" else place + 1
    return True


def _typed(choices: str) -> str:
    typer.echo(f"{choices} (or skip, back, quit)> ", nl=False, err=True)
    try:
        return input().strip().lower()
    except (EOFError, KeyboardInterrupt):
        warn("")
        return "quit"
