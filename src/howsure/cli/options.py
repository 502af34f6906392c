"""Options that several commands share."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from howsure.errors import HowsureError

Questions = Annotated[
    Path, typer.Argument(help="A table of questions and their answers, or a benchmark's name.")
]
Model = Annotated[
    str, typer.Option(metavar="NAME", help="A hub name, a folder, or the server's name for it.")
]
Style = Annotated[
    str, typer.Option(metavar="NAME", help="paper (with reasoning), brief, or a TOML file.")
]
Limit = Annotated[
    int | None, typer.Option(metavar="N", help="Ask a random sample of this many questions.")
]
SecondBaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Its server, if another. Key: HOWSURE_SECOND_API_KEY."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the expected calls and tokens, and stop.")
]
BudgetCalls = Annotated[
    int | None, typer.Option(metavar="N", help="The most calls for DIR, over all its runs.")
]
BudgetTokens = Annotated[int | None, typer.Option(metavar="N", help="The same, for tokens.")]
Precision = Annotated[
    str, typer.Option(metavar="P", help="auto, float32 or bfloat16, for a local model.")
]
BaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="An OpenAI-compatible server. Its key: HOWSURE_API_KEY."),
]
MovedBaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where the run's server has moved to.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="FIELD=NAME", help="Your name for a column, as question=input."
    ),
]
Concurrency = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Calls in flight. Default: 32 over HTTP.")
]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For one call over HTTP. Default: 600.")
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="cpu, cuda or mps, for a local model. Default: the fastest."),
]
Full = Annotated[bool, typer.Option("--full", help="Train all weights, not LoRA.")]
Method = Annotated[str, typer.Option(metavar="M", help="auto, platt, reflective or isotonic.")]
MaxError = Annotated[
    float | None,
    typer.Option(
        metavar="E", help="Abstain so that at most this share of answers is wrong, as 0.1."
    ),
]
Grader = Annotated[
    str, typer.Option(metavar="NAME", help="auto, or lexical for a plain substring match.")
]
Judge = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A model that reviews the free text which rules mark wrong."),
]
JudgeBaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The judge's server. Its key: HOWSURE_JUDGE_API_KEY."),
]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="[ADDRESS]",
        parser=lambda address: address or True,
        help="Spread the calls over Ray: the cluster at HOST:PORT, or else this machine's.",
    ),
]
RayWorkers = Annotated[
    int | None, typer.Option(metavar="N", help="Default: as many as fit, or as a server needs.")
]
RayCpus = Annotated[
    int | None, typer.Option(metavar="N", help="For each. Default: 1, or up to 8 without a GPU.")
]
RayGpus = Annotated[
    float | None, typer.Option(metavar="SHARE", help="For each. Default: 1, if there are any.")
]

_RAY_ADDRESS = re.compile(r"auto|local(host)?|\w+://.*|[\d.]+|\[?[\w.:-]+\]?:\d+")


def with_bare_ray(arguments: list[str]) -> list[str]:
    """Typer has no options whose value may be left out, so `--ray` is given an empty one."""
    return [
        "--ray=" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
        for word, following in pairwise([*arguments, ""])
    ]


def column_names(pairs: list[str] | None) -> dict[str, str]:
    names = {}
    for pair in pairs or ():
        field, equals, name = pair.partition("=")
        if not equals:
            raise HowsureError(f"Write --column as FIELD=NAME, such as question=input, not {pair}.")
        names[field] = name
    return names
