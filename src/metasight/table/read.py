"""A file as features and a target."""

from pathlib import Path
from typing import Any, Literal

from metasight.errors import InputError
from metasight.io.formats.source import Given, name_of
from metasight.io.read import naming, read_frame
from metasight.io.table import Contents, Table
from metasight.table.target import choose_target


def read_table(path: Given, target: str | Literal[False] | None = None, **overrides: Any) -> Table:
    """Read a table: CSV and its kin, Excel, Parquet, ARFF or KEEL.

    The target is the column given, else the one that the file declares, else one named like a
    target, else the last. `target=False` reads every column as a feature. `path` and the
    overrides are those of `read_frame`.
    """
    contents = read_frame(path, **overrides)
    if target is False:
        return Table(contents.frame, None, contents.notes)
    with naming(path):
        return split_off_target(contents, target, ".data" in Path(name_of(path).lower()).suffixes)


def split_off_target(contents: Contents, target: str | None, either_end: bool = False) -> Table:
    if contents.frame.shape[1] < 2:
        raise InputError(
            "It has one column, and a table needs features and a target. "
            "If the values are separated by something unusual, set sep (--sep)."
        )
    name, notes = choose_target(contents, target, either_end=either_end)
    y = contents.frame.pop(name)
    return Table(contents.frame, y, (*contents.notes, *notes))
