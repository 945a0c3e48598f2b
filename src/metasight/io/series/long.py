"""Long tables: one row per case and time, or per case, time and channel."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import factorize, fold, merge_spellings, unique_names
from metasight.io.series.seriesset import (
    SeriesData,
    SeriesSet,
    channel_values,
    comparable,
    default_names,
    offsets_of,
)

_CASES = "case|series|instance|recording|record|sequence|trial|run|sample"
# Patterns for folded column names, the surest first.
_NAMES = {
    "id": (rf"({_CASES}) ?(id|no|number)", "id", "case|series|instance", _CASES, r".+ id"),
    "time": (
        "time|time ?stamp|date ?time",
        r"time .+|t|date|frame|(time ?)?(step|point)s?|sec(ond)?s?|ms|minutes?|hours?|days?",
    ),
    "target": ("label|target|class|class ?(label|name)",),
    "channel": ("channel|variable|sensor|signal|dimension",),
    "value": ("value|reading",),
}


def is_long(table: pd.DataFrame) -> bool:
    return _by_name("id", list(table.columns)) is not None


def from_long(
    table: pd.DataFrame,
    *,
    id: str | None = None,
    time: str | None = None,
    target: str | Literal[False] | None = None,
    group: str | None = None,
    drop: Collection[str] = (),
    channels: Collection[str] | None = None,
) -> SeriesData:
    """Columns that are not given are found by name, then by content. The rest are channels."""
    table = table.set_axis(unique_names([str(name) for name in table.columns]), axis=1)
    given = {"id": id, "time": time, "target": target, "group": group}
    roles = {role: find_column(name, table) for role, name in given.items() if name}
    left_out = {find_column(name, table) for name in drop}
    free = [name for name in table.columns if name not in {*roles.values(), *left_out}]
    notes = []
    # Wanted channels are set aside, so that no guess can take one.
    folded = {fold(name) for name in channels or ()}
    wanted = [name for name in free if fold(name) in folded]
    free = [name for name in free if name not in wanted]

    def guess(role: str, name: str | None) -> None:
        if name is not None:
            roles[role] = name
            free.remove(name)
            notes.append(f"The {role} column is {name!r}. Use {role} (--{role}) to choose another.")

    if row_numbers := [name for name in free[:1] if _is_row_number(table[name])]:
        notes.append(f"Left out {free.pop(0)!r}, which numbers the rows.")
    if id is None:
        guess("id", _by_name("id", free) or next(iter(free or row_numbers), None))
    if "id" not in roles:
        raise InputError("No column says which case a row belongs to. Name it with id (--id).")
    case_of_row, ids = _cases(table[roles["id"]])
    if id is None and len(ids) == len(table) > 1:
        raise InputError(
            f"Every row has its own {roles['id']!r}, so each case would be one frame long. Give "
            "one row per case and time, and name the column of cases with id (--id)."
        )
    if time is None:
        guess("time", _by_name("time", free) or _time_by_content(table[free], case_of_row))
    if "time" not in roles:
        notes.append("No column holds times, so rows count as frames. See time (--time).")
    if target is None:
        constant = (name for name in free[:0:-1] if _varies(table[name], case_of_row) is None)
        guess("target", _by_name("target", free) or next(constant, None))

    times = pd.Index(table[roles["time"]]) if "time" in roles else None
    channel, value = _by_name("channel", free), _by_name("value", free)
    if channel and value and _varies(table[channel], case_of_row) is not None:
        notes.append(f"Each {channel!r} is a channel, with its values in {value!r}.")
        series = _from_stacked(table[free + wanted], channel, value, case_of_row, ids, times)
    else:
        series = from_rows(table[wanted or free], case_of_row, ids, times)
    y, groups = (
        _per_case(table[roles[role]], case_of_row, ids) if role in roles else None
        for role in ("target", "group")
    )
    notes += series.notes
    return SeriesData(replace(series, notes=tuple(notes)), y, tuple(notes), groups, roles)


def find_column(name: str, table: pd.DataFrame) -> str:
    """The column of this name, whatever its letter case."""
    found = [name] if name in table else [c for c in table if fold(c) == fold(str(name))]
    if len(found) != 1:
        raise unknown_name("column", name, table.columns)
    return found[0]


def from_rows(
    channels: pd.DataFrame, case_of_row: Any, ids: pd.Index, times: pd.Index | None
) -> SeriesSet:
    """Rows in any order, each with its case's position in `ids`."""
    if not channels.shape[1]:
        raise InputError("There is no channel: no column is left besides case, time and label.")
    case_of_row = np.asarray(case_of_row)
    if times is None:
        order = np.argsort(case_of_row, kind="stable")
    else:
        times = _as_times(times, case_of_row, ids)
        order = _time_order(times, case_of_row, ids)
        times = times[order]
    values = np.empty(channels.shape[::-1])
    levels = []
    for at, (_, column) in enumerate(channels.items()):
        numbers, symbols = channel_values(column)
        values[at] = numbers[order]
        levels.append(symbols)
    names = unique_names([str(name) for name in channels.columns])
    if names == tuple(map(str, range(len(names)))):
        names = default_names(len(names))
    offsets = offsets_of(np.bincount(case_of_row, minlength=len(ids)))
    return SeriesSet(values, offsets, times, names, tuple(levels), ids).checked()


def _from_stacked(
    table: pd.DataFrame,
    channel: str,
    value: str,
    case_of_row: np.ndarray,
    ids: pd.Index,
    times: pd.Index | None,
) -> SeriesSet:
    if table[channel].isna().any():
        raise InputError(f"Row {table[channel].isna().argmax() + 1} has no {channel!r}. Add it.")
    names = table[channel].to_numpy()
    frames = table.groupby([case_of_row, names]).cumcount() if times is None else times
    table = table.set_axis(pd.MultiIndex.from_arrays([case_of_row, frames, names]))
    if (repeated := table.index.duplicated()).any():
        case, time, name = table.index[repeated.argmax()]
        raise InputError(
            f"Case {str(ids[case])!r} has two values of {name!r} at time {time}. Keep one."
        )
    wide = table[value].unstack()
    others = table.drop(columns=[channel, value]).groupby(level=[0, 1]).first()
    wide = wide.join(others) if others.shape[1] else wide
    cases, frames = (wide.index.get_level_values(level) for level in (0, 1))
    return from_rows(wide, cases, ids, None if times is None else frames)


def _by_name(role: str, columns: list[Any]) -> Any:
    words = [" ".join(re.findall(r"[^\W_]+", fold(str(name)))) for name in columns]
    for pattern in _NAMES[role]:
        for name, word in zip(columns, words, strict=True):
            if re.fullmatch(pattern, word):
                return name
    return None


def _is_row_number(column: pd.Series) -> bool:
    nameless = re.fullmatch(r"|index|row|id|unnamed.*|column.?\d+", fold(str(column.name)))
    return bool(nameless) and column.dtype.kind in "iu" and len(column) > 1 and column.is_unique


def _time_by_content(table: pd.DataFrame, case_of_row: np.ndarray) -> str | None:
    """A column of dates or durations, or a first column that rises within every case."""
    for name, column in table.items():
        if column.dtype.kind in "Mm" and _varies(column, case_of_row) is not None:
            return str(name)
    if table.shape[1] > 1 and table.dtypes.iloc[0].kind in "fiu":
        steps = table.iloc[:, 0].groupby(case_of_row).diff().dropna()
        return table.columns[0] if len(steps) and (steps > 0).all() else None
    return None


def _cases(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Cases keep their order if each one's rows are together, and are sorted by id if not."""
    codes, ids = pd.factorize(column)
    if (codes < 0).any():
        raise InputError(
            f"Row {(codes < 0).argmax() + 1} of the data has no {column.name!r}. "
            "Give every row its case."
        )
    if (np.diff(codes) < 0).any():
        codes, ids = pd.factorize(column, sort=True)
    return codes, pd.Index(np.asarray(ids), name=column.name)


def _varies(column: pd.Series, case_of_row: np.ndarray) -> int | None:
    """The first case in which the column has several values."""
    several = column.groupby(case_of_row).nunique() > 1
    return int(several.argmax()) if several.any() else None


def _per_case(column: pd.Series, case_of_row: np.ndarray, ids: pd.Index) -> np.ndarray:
    if column.dtype.kind not in "fiub":
        codes, names = merge_spellings(*factorize(column))
        column = pd.Series(np.array([*names, None], dtype=object)[codes], name=column.name)
    if (case := _varies(column, case_of_row)) is not None:
        raise InputError(
            f"Case {str(ids[case])!r} has several values of {column.name!r} "
            f"({listing(column[case_of_row == case].dropna().unique())}), and a case takes one. "
            "Split the case, or check the columns of cases (--id) and labels (--target)."
        )
    found = column.groupby(case_of_row).first()
    whole = found.dtype.kind == "f" and (found % 1 == 0).all()
    return found.to_numpy(dtype=int if whole else None)


def _as_times(times: pd.Index, case_of_row: np.ndarray, ids: pd.Index) -> pd.Index:
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if times.nlevels > 1:
        raise InputError("A case's index must be its times alone, not several levels.")
    if times.dtype.kind not in "fiuMm":
        times = parse_times(times)
    elif times.dtype.kind in "fiu" and not times.hasnans:
        times = pd.Index(times.to_numpy(dtype=float if times.dtype.kind == "f" else np.int64))
    absent = ~np.isfinite(times) if times.dtype == float else times.isna()
    if absent.any():
        raise InputError(
            f"A row of case {str(ids[case_of_row[absent.argmax()]])!r} has no time. "
            "Give it one, or remove the row."
        )
    return times


def parse_times(text: pd.Index) -> pd.Index:
    """Numbers, ISO dates or clock times. Other spellings of dates are the file reader's job."""
    text = text.astype("string").str.strip()
    unread = text
    for parse in (_numbers, _dates, _clock_times):
        times = parse(text)
        if not len(failed := text[times.isna() & text.notna()]):
            return times
        unread = min(unread, failed, key=len)
    raise InputError(
        f"The time {unread[0]!r} is not a number, a clock time or a clear date. Write dates as "
        "2024-02-01, or say whether the day comes first (--day-first or --month-first)."
    )


def _numbers(text: pd.Index) -> pd.Index:
    return pd.Index(pd.to_numeric(text.to_numpy(dtype=object, na_value=None), errors="coerce"))


def _dates(text: pd.Index) -> pd.Index:
    return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).tz_localize(None)


def _clock_times(text: pd.Index) -> pd.Index:
    text = text.where(text.str.fullmatch(r"\d{1,5}:\d\d(:\d\d(\.\d{1,9})?)?", na=False))
    return pd.to_timedelta(text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True), errors="coerce")


def _time_order(times: pd.Index, case_of_row: np.ndarray, ids: pd.Index) -> np.ndarray:
    moments = comparable(times)
    next_case = np.diff(case_of_row)
    if ((next_case > 0) | ((next_case == 0) & (moments[1:] > moments[:-1]))).all():
        return np.arange(len(moments))
    order = np.lexsort((moments, case_of_row))
    moments, cases = moments[order], case_of_row[order]
    if (repeated := (moments[1:] == moments[:-1]) & (cases[1:] == cases[:-1])).any():
        row = order[repeated.argmax()]
        raise InputError(
            f"Case {str(ids[case_of_row[row]])!r} has two rows at time {times[row]}. Keep one, "
            "or check the columns of cases (--id) and times (--time)."
        )
    return order
