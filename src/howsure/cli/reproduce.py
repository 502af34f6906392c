"""`howsure reproduce`"""

from typing import TYPE_CHECKING

import typer

from howsure.cli.output import printable, show, show_json
from howsure.cli.summary import show_prose

if TYPE_CHECKING:
    from howsure.experiments.reproduction import Reproduction

PIPE_WIDTH = 160

reproduce = typer.Typer(
    name="reproduce", no_args_is_help=True, help="Make a paper's tables for any model."
)


def show_reproduction(reproduction: "Reproduction", as_json: bool) -> None:
    if as_json:
        show_json(reproduction.to_dict())
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from howsure.experiments.reproduction import LEGEND

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    show_prose("\n".join([reproduction.title, *reproduction.notes, LEGEND]))
    for table in reproduction.tables:
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for position, column in enumerate(table.columns):
            side = "left" if table.holds_prose(position) else "right"
            drawn.add_column(printable(column), justify=side, overflow="fold")  # type: ignore[arg-type]
        for row in table.rows:
            drawn.add_row(*(printable("\n".join(lines)) for lines in row.lines()))
        show_prose(f"\n{table.title}\n")
        console.print(drawn)
        if table.note:
            show_prose(f"\n{table.note}")
    show(f"\nReport: {reproduction.report_path}")
