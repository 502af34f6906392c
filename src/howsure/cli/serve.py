"""`howsure serve`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from howsure.cli import options
from howsure.cli.output import JsonFlag, show, show_json


def serve(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="What `howsure run` wrote.")],
    host: Annotated[
        str, typer.Option(metavar="H", help="Any but loopback needs HOWSURE_SERVE_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", help="0 takes a free one.")] = 8000,
    base_url: options.MovedBaseUrl = None,
    audit_rate: Annotated[
        float, typer.Option(metavar="SHARE", help="Mark this share of the replies for review.")
    ] = 0.0,
    store_prompts: Annotated[
        bool, typer.Option("--store-prompts", help="Keep questions and replies, for reviewers.")
    ] = False,
    keep: Annotated[
        int, typer.Option(metavar="N", help="Latest answers that take feedback. 0 stores nothing.")
    ] = 1_000_000,
    max_queue: Annotated[
        int, typer.Option(metavar="N", help="Requests under way. More get a 429.")
    ] = 1_024,
    max_body: Annotated[
        int, typer.Option(metavar="BYTES", help="A larger request gets a 413.")
    ] = 8_000_000,
    concurrency: Annotated[int, typer.Option(metavar="N", help="Calls in flight upstream.")] = 256,
    timeout: options.Timeout = None,
    device: options.Device = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve OpenAI's API, with a probability in each reply."""
    settings: dict[str, Any] = dict(locals())
    del settings["as_json"]
    from howsure import server

    def announce(url: str) -> None:
        if as_json:
            show_json({"base_url": url})
        else:
            show(f"Serving at {url}")
        sys.stdout.flush()

    server.serve(**settings, on_start=announce)
