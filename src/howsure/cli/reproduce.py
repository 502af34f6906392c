"""`howsure reproduce`"""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from howsure.cli import options
from howsure.cli.output import JsonFlag, printable, resumable, show, show_json
from howsure.cli.summary import show_plan, show_prose

if TYPE_CHECKING:
    import rich.table

    from howsure.experiments.reproduction import Reproduction
    from howsure.experiments.tables import Table

PIPE_WIDTH = 160
LABEL_WIDTH = 26
PROSE_WIDTH = 40
GAP = 2

reproduce = typer.Typer(
    name="reproduce", no_args_is_help=True, help="Make a paper's tables for any model."
)

Copies = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Local copies: a folder named after each benchmark."),
]


class ListsCommand(TyperCommand):
    """Reads `--model A B` as `--model A --model B`, so that a shell's `*.csv` works too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for option in self.params if option.multiple for name in option.opts}
        spelled_out: list[str] = []
        option = None
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in lists and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


@reproduce.command(cls=ListsCommand)
def reflective(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where replies and tables go.")],
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME...", help="One or more models, as for `run`."),
    ] = None,
    benchmarks: Annotated[
        list[str] | None,
        typer.Option(
            "--benchmark",
            metavar="NAME...",
            help="Each as NAME[=PATH], or a questions file. Default: the paper's three.",
        ),
    ] = None,
    data: Copies = None,
    recorded: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TABLE...", help="Signals in place of models, as BENCHMARK/MODEL.csv."
        ),
    ] = None,
    stated: Annotated[
        str, typer.Option(metavar="COL", help="The recorded column of stated confidence.")
    ] = "stated",
    reflected: Annotated[
        str, typer.Option(metavar="COL", help="The recorded column that stands in for reflection.")
    ] = "reflected",
    signals: Annotated[
        list[str] | None,
        typer.Option("--signal", metavar="COL...", help="Further recorded columns for auto."),
    ] = None,
    size: Annotated[int, typer.Option(metavar="N", help="Questions for each benchmark.")] = 1200,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Of eq3, eq8, eq9, reflective, auto_same and auto. Default: all."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds the sample, the sampling and the split.")
    ] = 0,
    dry_run: options.DryRun = False,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Tables 1 and 2 of "Adaptive Platt Scaling", with howsure's default beside them.

    Repeat the command to resume. No reply is paid for twice.
    """
    settings = _given(locals())
    from howsure.experiments.reflective import Study

    _carry_out(Study(**settings), out, dry_run, as_json, has_calls=bool(models))


@reproduce.command(cls=ListsCommand)
def introspection(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where labels, adapters and tables go.")],
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME...", help="One or more local models."),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR...", help="What `introspect label` wrote, in place of --model."),
    ] = None,
    questions: Annotated[
        str | None, typer.Option(metavar="NAME", help="The domain. Default: triviaqa:train.")
    ] = None,
    tests: Annotated[
        list[str] | None,
        typer.Option("--test", metavar="NAME...", help="Out of domain. Default: nq and gsm8k."),
    ] = None,
    data: Copies = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Questions to label in domain. Default: all.")
    ] = None,
    size: Annotated[
        int, typer.Option(metavar="N", help="The most training examples for a method.")
    ] = 50_000,
    test_size: Annotated[
        int, typer.Option(metavar="N", help="The most questions in a balanced test.")
    ] = 5_000,
    other_sizes: Annotated[
        list[int] | None,
        typer.Option("--other-size", metavar="N...", help="Questions to label for each --test."),
    ] = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Of i-prompt, uep, s-token, topk-s, cef, r-tuning, pf-sft, idk-dpo, cit-gd, cit, "
            "default and category. Default: all.",
        ),
    ] = None,
    retrain: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Those to tune again for 3 and 11 classes. Default: all."),
    ] = None,
    full: options.Full = False,
    epochs: Annotated[float, typer.Option(metavar="N", help="For each tuned method.")] = 3,
    learning_rate: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Default: chosen on dev, or 2e-5 if --full."),
    ] = None,
    batch_size: Annotated[int, typer.Option(metavar="N", help="Examples in a step.")] = 8,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds samples, splits and training.")] = 0,
    dry_run: options.DryRun = False,
    concurrency: options.Concurrency = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: JsonFlag = False,
) -> None:
    """The tables of "Confidence Introspection", with every baseline and howsure's default.

    Repeat the command to resume. No reply or finished training is paid for twice.
    """
    settings = _given(locals())
    from howsure.experiments.introspection import Study

    _carry_out(Study(**settings), out, dry_run, as_json, has_calls=True)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    ours = "dry_run", "as_json"
    return {key: value for key, value in arguments.items() if value is not None and key not in ours}


def _carry_out(study: Any, out: Path, dry_run: bool, as_json: bool, *, has_calls: bool) -> None:
    if dry_run:
        show_plan(study.plan(), as_json, at_most=True)
        return
    if has_calls:
        with redirect_stdout(sys.stderr):
            show_plan(study.plan(), as_json=False, at_most=True)
    with resumable("replies", out):
        show_reproduction(study.run(), as_json)


def show_reproduction(reproduction: "Reproduction", as_json: bool) -> None:
    if as_json:
        show_json(reproduction.to_dict())
        return
    from rich.console import Console

    from howsure.experiments.reproduction import LEGEND

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    show_prose("\n".join([reproduction.title, *reproduction.notes, LEGEND]))
    for table in reproduction.tables:
        show_prose(f"\n{table.title}")
        for block in _blocks(table, console.width):
            console.print()
            console.print(block)
        if table.note:
            show_prose(f"\n{table.note}")
    show(f"\nReport: {reproduction.report_path}")


def _blocks(table: "Table", room: int) -> Iterator["rich.table.Table"]:
    """Columns that don't fit go on below, beside the labels again, so that no number is broken."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    rows = [[printable("\n".join(lines)) for lines in row.lines()] for row in table.rows]
    widths = []
    for position, heading in enumerate(table.columns):
        texts = [printable(heading), *(row[position] for row in rows)]
        longest = max(cell_len(line) for text in texts[1:] or texts for line in text.split("\n"))
        word = max((cell_len(word) for text in texts for word in text.split()), default=1)
        wrap_at = PROSE_WIDTH if position else LABEL_WIDTH
        widths.append(min(max(word, min(longest, wrap_at)), PROSE_WIDTH, room // 2 - GAP))
    blocks = [[0]]
    for position in range(1, len(widths)):
        if sum(widths[each] + GAP for each in blocks[-1]) + widths[position] > room:
            blocks.append([0])
        blocks[-1].append(position)
    for block in blocks:
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for position in block:
            drawn.add_column(
                printable(table.columns[position]),
                justify="left" if table.holds_prose(position) else "right",
                overflow="fold",
                width=widths[position],
            )
        for row in rows:
            drawn.add_row(*(row[position] for position in block))
        yield drawn
