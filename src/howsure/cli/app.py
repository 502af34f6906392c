"""The `howsure` command. Each subcommand imports what it needs when it runs."""

import io
import logging
import sys
from typing import Annotated

import typer

from howsure.cli.ask import ask
from howsure.cli.compare import compare
from howsure.cli.effects import effects
from howsure.cli.fit import fit
from howsure.cli.grade import grade
from howsure.cli.introspect import introspect
from howsure.cli.monitor import audits, drift, feedback, refit
from howsure.cli.options import with_bare_ray
from howsure.cli.output import warn
from howsure.cli.predict import predict
from howsure.cli.report import report
from howsure.cli.reproduce import reproduce
from howsure.cli.review import review
from howsure.cli.run import run
from howsure.cli.serve import serve
from howsure.errors import HowsureError

# Plain help starts faster than rich's, and plain tracebacks show no locals, such as keys.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(run, ask, fit, predict, grade, effects, compare, report),
    *(serve, drift, audits, feedback, refit, review),
):
    app.command()(command)
app.add_typer(introspect)
app.add_typer(reproduce)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"howsure {version('howsure')}")
        raise typer.Exit


@app.callback()
def _howsure(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """How likely a language model's answer is to be right, as a probability you can act on."""


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    logging.getLogger("howsure").handlers = [_ToStandardError()]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(with_bare_ray(sys.argv[1:] if arguments is None else arguments), prog_name="howsure")
    except (HowsureError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(2)
