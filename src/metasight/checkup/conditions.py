"""Conditions on the user's columns, in words."""

from typing import NamedTuple

import numpy as np

from metasight.checkup.finding import number
from metasight.table import roles
from metasight.table.columns import Columns

DATED = (roles.DATE.name, roles.DATED_AGE.name)


class Condition(NamedTuple):
    """`test` is "<=", ">", "=", "!=", "is empty" or "is filled". A `value` of text is a level."""

    column: str
    test: str
    value: float | str | None = None
    dated: bool = False

    def holds(self, columns: Columns) -> np.ndarray:
        at = columns.names.index(self.column)
        values, levels, value = columns.values[:, at], columns.levels[at], self.value
        if levels is not None and isinstance(value, str):
            value = levels.index(value) if value in levels else -1
        match self.test:
            case "<=":
                return values <= value
            case ">":
                return values > value
            case "=" | "!=":
                return (values == value) == (self.test == "=")
            case _:
                return np.isnan(values) == (self.test == "is empty")

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.column} {self.test}"
        shown = self.value if isinstance(self.value, str) else worded(self.value, self.dated)
        return f"{self.column} {self.test} {shown}"


def worded(value: float, dated: bool) -> str:
    return str(np.datetime64(int(value // 1), "D")) if dated else number(value)


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and under `high`."""
    for digits in range(1, 17):
        if low <= (rounded := float(f"{low / 2 + high / 2:.{digits}g}")) < high:
            return low if len(repr(float(low))) <= len(repr(rounded)) else rounded
    return low


def cuts(values: np.ndarray, parts: int) -> list[float]:
    """Round values that cut a column into about so many equal parts, each at most its cut."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return []
    places, play = np.arange(1, parts) * len(ordered) // parts, len(ordered) // parts // 4
    # Where the largest value fills several parts, the cut goes just below it.
    below = ordered[max(ordered.searchsorted(ordered[-1]) - 1, 0)]
    lows = np.minimum(ordered[places - play], below)
    lows, places = lows[lows < ordered[-1]], places[lows < ordered[-1]]
    highs = ordered[np.maximum(ordered.searchsorted(lows, "right"), places + play)]
    return sorted(set(map(round_between, lows.tolist(), highs.tolist(), strict=True)))
