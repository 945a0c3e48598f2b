"""A table as read from a file."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    """Features, the target (named after its column; None without one) and every guess made."""

    X: pd.DataFrame
    y: pd.Series | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contents:
    """All of a file's columns and every guess made, before a target is chosen.

    `targets` are the columns that the file itself declares as such. `named` is False when the
    file has no header, so that the names are ours.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    named: bool = True
