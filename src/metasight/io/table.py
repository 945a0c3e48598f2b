"""A table as read from a file."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    """Features, the target (named after its column; None without one) and every guess made."""

    X: pd.DataFrame
    y: pd.Series | None
    notes: tuple[str, ...] = ()
