"""The arguments that the `events` commands share, and reading the files that they name."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from metasight.cli import output, reading
lazy from metasight.events.storage import Stored
lazy from metasight.io.series.read import read_any
lazy from metasight.io.series.seriesset import SeriesData
lazy from metasight.report.pages import write_report

FILES = (
    "Recordings (CSV, text, Excel, Parquet, .mat) or folders of them, a long table with a column "
    "of cases, .ts or UCR .tsv; - reads a pipe."
)


def column(help: str, *names: str) -> Any:
    return Option(*names, metavar="COL", help=help, rich_help_panel="Columns")


def labelling(help: str, metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Labels", show_default=False)


Files = Annotated[list[str], Argument(metavar="FILE_OR_FOLDER...", help=FILES)]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `events fit`.")]
Id = Annotated[str | None, column("The column that names each case, or several: a,b.", "--id")]
Time = Annotated[str | None, column("The column of times, or two: date,time.")]
Rate = Annotated[
    float | None,
    Option(
        metavar="HZ", help="Rows per second, if no column holds times.", rich_help_panel="Columns"
    ),
]
Labels = Annotated[
    str | None, labelling("Intervals (start, end, label), or a label for each case.", "FILE")
]
LabelPattern = Annotated[str | None, labelling("Finds the class in each file's path.", "REGEX")]


def read_like(
    stored: Stored, files: list[str], overrides: reading.Overrides, **given: Any
) -> SeriesData:
    """Files as the model's own were read."""
    layout = stored.model.layout
    task = "regression" if stored.model.classes is None else "classification"
    with output.waiting("Reading"):
        data = read_any(
            one_or_many(files),
            per_row=stored.estimator.startswith("Recording"),
            like=stored.columns,
            channels=layout.channels if layout.named else None,
            task=task,
            **given,
            **overrides,
        )
    output.notes(data.notes)
    return data


def one_or_many(files: list[str]) -> str | list[str]:
    return files if files[1:] else files[0]


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """The list is filled, and printed, when the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        yield notes
    notes += dict.fromkeys(str(warning.message) for warning in caught)
    output.notes(notes)


def report(model: Any, path: Path, about: str | Path, notes: Iterable[str], **data: Any) -> None:
    every_note = list(dict.fromkeys([*notes, *model.notes]))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        write_report(model, path, title=f"Events in {Path(about).name}", notes=every_note, **data)
