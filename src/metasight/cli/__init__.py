"""The command line: one file per command. Each imports its work only when it runs."""

import atexit
import gc
import io
import sys
from functools import cache
from threading import Timer
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

from metasight.cli import advise, build, check, describe, events, exchange, output, study, train
from metasight.errors import InputError

_START_UP_SECONDS = 3


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's help shows <bool> beside a flag, as if it took a value.
        commands: list[Any] = [self]
        for command in commands:
            commands += getattr(command, "commands", {}).values()
            for option in command.get_params(ctx):
                if getattr(option, "is_flag", False):
                    option.metavar = ""
        return super().parse_args(ctx, args)


app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(advise.advise)
app.command()(check.check)
app.command()(describe.describe)
app.command()(build.build)
app.command()(train.train)
app.command()(study.study)
app.add_typer(events.app, name="events")
app.command("import")(exchange.import_)
app.command()(exchange.export)
app.command()(exchange.copy)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"metasight {version('metasight')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which learner to try on a table, and readable rules for time series."""


@cache
def _spare_the_collector() -> None:
    """Searching the imported libraries for garbage, as they load and again at exit, takes a
    third of a short command's time."""
    gc.disable()
    resume = Timer(_START_UP_SECONDS, gc.enable)
    resume.daemon = True
    resume.start()
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost the user the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        output.error(str(error))
        sys.exit(2)
