"""Times that are spread over columns such as year, month, day and hour."""

import re

import numpy as np
import pandas as pd

from metasight.io.columns import fold
from metasight.io.series.hints import all_by_name
from metasight.io.series.roles import dated_columns

# Each unit's name, and the least and greatest value that it takes beneath a larger one.
_UNITS = {
    "Y": ("year", 1, 9_999),
    "M": ("month", 1, 12),
    "D": ("day", 1, 31),
    "h": ("hour|hr", 0, 24),
    "m": ("minute|min", 0, 59),
    "s": ("second|sec", 0, 61),
    "ms": ("millisecond|ms", 0, 999),
}


def calendar_parts(table: pd.DataFrame) -> dict[str, str]:
    """By unit, the columns of a date or a time of day, unless another column tells the time."""
    found = {
        unit: name
        for unit, (pattern, least, most) in _UNITS.items()
        for name, column in table.items()
        if re.fullmatch(pattern, fold(name))
        and column.dtype.kind in "fiu"
        and column.between(least, most).all()
    }
    units = "".join(found)
    whole = units.startswith(("YM", "hm")) and units in "".join(_UNITS)
    others = {*all_by_name("time", table), *dated_columns(table)} - set(found.values())
    return found if whole and not others else {}


def from_calendar(table: pd.DataFrame, parts: dict[str, str]) -> np.ndarray:
    """Dates, or without a year the times since midnight."""
    times = np.zeros(len(table), "timedelta64[us]")
    for unit in parts.keys() - {"Y", "M"}:
        size = np.timedelta64(1, unit).astype(times.dtype)  # type: ignore[call-overload]
        times += (table[parts[unit]].to_numpy(float) - (unit == "D")) * size
    if "Y" not in parts:
        return times
    months = (table[parts["Y"]] - 1970) * 12 + table[parts["M"]] - 1
    return months.to_numpy(int).astype("datetime64[M]") + times
