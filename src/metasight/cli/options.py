"""Options that several commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from metasight.cli.output import Format
lazy from metasight.metabase.store import MetaBase

_COLUMNS = "Columns"

FormatOption = Annotated[Format, Option("--format", help="How to print the result.")]
Report = Annotated[Path | None, Option(help="Also write a self-contained HTML page.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seed of all folds and samples.")]
Jobs = Annotated[int, Option(help="Cores to use; -1 is all.")]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column to predict.", rich_help_panel=_COLUMNS)
]
Task = Annotated[
    str | None,
    Option(metavar="KIND", help="classification or regression; else found from the target."),
]
Metric = Annotated[
    str | None, Option(metavar="NAME", help="Such as log_loss or mae; auc or r2 unless given.")
]
Drop = Annotated[
    list[str] | None, Option(metavar="COLS", help="Leave these out.", rich_help_panel=_COLUMNS)
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLS", help="Use these, whatever they look like.", rich_help_panel=_COLUMNS),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COLS", help="Read these as categories.", rich_help_panel=_COLUMNS),
]
Group = Annotated[
    str | None,
    Option(metavar="COL", help="Rows that share it stay in one fold.", rich_help_panel=_COLUMNS),
]
Time = Annotated[
    str | None,
    Option(metavar="COL", help="Test only on rows later in it.", rich_help_panel=_COLUMNS),
]

BUNDLED = "bundled"
BUNDLED_TASKS = {BUNDLED: "classification", f"{BUNDLED}-regression": "regression"}
Base = Annotated[
    str,
    Argument(metavar="BASE", help=f"A file, an exported folder, or {' or '.join(BUNDLED_TASKS)}."),
]


def metabase(given: str) -> MetaBase:
    task = BUNDLED_TASKS.get(given)
    return MetaBase.bundled(task) if task else MetaBase(given, create=False)


def allow_local_imports() -> None:
    """Let a learner's import path name a module in the current folder."""
    sys.path.append(str(Path.cwd()))


def columns(frame: Any, **lists: list[str] | None) -> dict[str, Any]:
    """The options that list columns, as keywords."""
    return {option: names(given, frame.columns) for option, given in lists.items()}


def names(given: list[str] | None, known: Iterable[object] = ()) -> list[str]:
    """An option that was repeated, or lists names with commas. A `known` name stays whole."""
    whole = {str(name) for name in known}
    parts = [[text] if text in whole else text.split(",") for text in given or ()]
    return [name if name in whole else name.strip() for part in parts for name in part if name]
