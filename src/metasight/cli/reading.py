"""The options that override a reader's guesses, for every command that reads a file.

@reading.with_options
def command(file: reading.File, target: Target = None, *, overrides: reading.Overrides):
    table = reading.table(file, target, overrides)
"""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

lazy from metasight.io.table import Table
lazy from metasight.table.read import read_table

# Keywords for `read_table` and `read_frame`: only those that the user gave.
Overrides = dict[str, Any]

File = Annotated[
    str, Argument(metavar="FILE", help="CSV, TSV, Excel, Parquet, ARFF or KEEL; - reads a pipe.")
]
NoTarget = Annotated[
    bool, Option("--no-target", help="Read every column as a feature.", rich_help_panel="Columns")
]


def _option(help: str, *names: str, **settings: Any) -> Any:
    panel = "Reading (guessed unless given)"
    return Option(*names, help=help, rich_help_panel=panel, show_default=False, **settings)


_OPTIONS = {
    "sep": Annotated[str | None, _option("A character, tab or space.", metavar="CHAR")],
    "quote": Annotated[str | None, _option("\", ' or none.", metavar="CHAR")],
    "decimal": Annotated[str | None, _option("The decimal mark: . or ,", metavar="CHAR")],
    "encoding": Annotated[str | None, _option("Such as cp1251.", metavar="NAME")],
    "header": Annotated[bool | None, _option("The first row holds names.", "--header/--no-header")],
    "skip_rows": Annotated[int | None, _option("Lines above the table.", metavar="N")],
    "skip_footer": Annotated[int | None, _option("Rows below the table.", metavar="N")],
    "sheet": Annotated[str | None, _option("A sheet's name or number.", metavar="NAME")],
    "day_first": Annotated[
        bool | None, _option("How to read 01/02/2024.", "--day-first/--month-first")
    ],
    "missing": Annotated[list[str] | None, _option("Also means missing.", metavar="VALUE")],
    "text": Annotated[list[str] | None, _option("Keep a column as written.", metavar="COL")],
}


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the reading options in place of the command's `overrides`, which receives them."""

    @wraps(command)
    def run(**given: Any) -> None:
        chosen = {name: value for name in _OPTIONS if (value := given.pop(name)) is not None}
        command(**given, overrides=chosen)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "overrides"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


def table(file: str | Path, target: str | Literal[False] | None, overrides: Overrides) -> Table:

    return read_table(file, target, **overrides)
