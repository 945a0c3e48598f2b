"""Times as loggers write them: repeated, jittered, restarted, newest first or past midnight.

Rows leave the file's order only where their times show that it is not the order of sampling,
and every repair has a note.
"""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from metasight.errors import InputError
from metasight.io.formats import dates
from metasight.io.series.seriesset import comparable, offsets_of

# In a shuffled table half of all steps go back, and no logger comes near that.
_SHUFFLED = 0.3
# Jitter moves a stamp by a few places at most, and cannot be told from a swap in a short case.
_JITTER_PLACES, _JITTER_ROWS = 3, 20
# The mean number of rows between restarts. Shorter runs arise by chance in a shuffle.
_RUN_ROWS = 5
# Whole stamps at least this far apart leave room to spread rows between them as whole numbers.
_FINE_TICKS = 10_000
_CLOCK = r"^(\d{1,5}):(\d\d)(?::(\d\d))?(?:[.,:](\d{1,9}))? ?([ap]m)?$"


class Repair(Enum):
    """Each value is the note, to be completed with the first case that needed it."""

    SORTED = "The rows of case {} were not in the order of their times, and were sorted."
    REVERSED = "Case {} is written newest first, and was turned round."
    JITTER = "Times in case {} step back slightly. The rows keep the file's order."
    MIDNIGHT = "The clock passes midnight in case {}, so later times count on from 24:00."
    RESTART = (
        "The clock restarts in case {}. The rows keep the file's order, and time runs on. "
        "If these are separate cases, name the column that tells them apart with id (--id)."
    )
    SPREAD = "Rows of case {} share a time. They keep the file's order, spaced evenly."


class Arranged(NamedTuple):
    """`times` rise within each case, and belong to the rows at the positions `order`."""

    order: np.ndarray
    times: pd.Index
    notes: tuple[str, ...]


def as_times(times: pd.Index, case_of_row: np.ndarray, ids: pd.Index) -> pd.Index:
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
    """Numbers, clock times, or dates whose order of day and month is clear."""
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


def is_clock_time(text: pd.Series) -> bool:
    some = text.dropna().head(20).astype("string").str.strip().str.lower()
    return bool(len(some) and some.str.match(_CLOCK).all())


def _numbers(text: pd.Index) -> pd.Index:
    return pd.Index(pd.to_numeric(text.to_numpy(dtype=object, na_value=None), errors="coerce"))


def _dates(text: pd.Index) -> pd.Index:
    text = text.str.replace(r"^(\d{4}-\d\d)$", r"\1-01", regex=True)
    moments = np.full(len(text), "NaT", "datetime64[us]")
    dated = np.array([dates.looks_like_one(it) for it in text.fillna("")], dtype=bool)
    with suppress(dates.AmbiguousOrder):
        if parsed := dates.parse(pa.array(text[dated].tolist(), pa.string()), None):
            moments[dated] = parsed[0]
    return pd.Index(moments)


def _clock_times(text: pd.Index) -> pd.Index:
    parts = text.str.lower().str.extract(_CLOCK)
    first, second, third = (parts[at].astype(float).to_numpy() for at in range(3))
    fraction = ("0." + parts[3].fillna("0")).astype(float).to_numpy()
    hours = np.where(parts[4].isna(), first, first % 12 + 12 * parts[4].isin(["pm"]))
    seconds = 3600 * hours + 60 * second + np.nan_to_num(third)
    if np.isnan(third).all() and parts[3].notna().any():
        # As a stopwatch or a spreadsheet writes it: 12:34.5 has no hours.
        seconds = 60 * first + second
    return pd.to_timedelta(np.rint((seconds + fraction) * 1e6), unit="us").as_unit("us")


def arrange(times: pd.Index, case_of_row: np.ndarray, ids: pd.Index) -> Arranged:
    """Put rows of any order into cases whose times rise."""
    order = np.argsort(case_of_row, kind="stable")
    ticks, offsets = _ticks(times)[order], offsets_of(np.bincount(case_of_row))
    needed: dict[Repair, list[int]] = {}
    for case, repair in _repairs(ticks, offsets, times.dtype.kind):
        rows = slice(offsets[case], offsets[case + 1])
        needed.setdefault(repair, []).append(case)
        moved, ticks[rows] = _repaired(ticks[rows], repair)
        order[rows] = order[rows][moved]
        if repair is Repair.SORTED and (repeated := np.diff(ticks[rows]) == 0).any():
            raise InputError(
                f"Case {str(ids[case])!r} has two rows at time "
                f"{times[order[rows][repeated.argmax()]]}, and is not in the order of its times. "
                "Keep one, or check the columns of cases (--id) and times (--time)."
            )
    cases = case_of_row[order]
    if (shared := (np.diff(ticks) == 0) & (np.diff(cases) == 0)).any():
        needed[Repair.SPREAD] = np.unique(cases[1:][shared]).tolist()
        ticks = _spread(ticks, cases, shared, whole=times.dtype.kind in "Mm")
    notes = tuple(
        repair.value.format(
            repr(str(ids[some[0]])) + (f" (and {len(some) - 1:,} more)" if some[1:] else "")
        )
        for repair, some in needed.items()
    )
    unchanged = needed.keys() <= {Repair.SORTED, Repair.REVERSED}
    return Arranged(order, times[order] if unchanged else _like(ticks, times), notes)


def restarts_before(times: pd.Index, case_of_row: np.ndarray) -> np.ndarray:
    """For each row, how often the clock of its case has restarted."""
    order = np.argsort(case_of_row, kind="stable")
    ticks, offsets = _ticks(times)[order], offsets_of(np.bincount(case_of_row))
    counts = np.zeros(len(order), dtype=np.int64)
    for case, repair in _repairs(ticks, offsets, times.dtype.kind):
        if repair is Repair.RESTART:
            rows = slice(offsets[case], offsets[case + 1])
            counts[order[rows][1:]] = np.cumsum(np.diff(ticks[rows]) < 0)
    return counts


def _ticks(times: pd.Index) -> np.ndarray:
    """Numbers as they are; dates and durations in microseconds."""
    if times.dtype.kind in "Mm":
        return comparable(times.as_unit("us")).view(np.int64)
    return times.to_numpy()


def _like(ticks: np.ndarray, times: pd.Index) -> pd.Index:
    if times.dtype.kind not in "Mm":
        return pd.Index(ticks)
    plain = pd.Index(ticks.view(f"{times.dtype.kind}8[us]"))
    zone = getattr(times, "tz", None)
    return plain.tz_localize("UTC").tz_convert(zone) if zone else plain


_DAY = 86_400 * 10**6


def _repairs(ticks: np.ndarray, offsets: np.ndarray, kind: str) -> Iterator[tuple[int, Repair]]:
    """What each case needs whose times step back somewhere."""
    back = np.setdiff1d(np.flatnonzero(np.diff(ticks) < 0) + 1, offsets)
    shuffled = len(back) > _SHUFFLED * (len(ticks) - len(offsets) + 1)
    for case in np.unique(np.searchsorted(offsets, back, side="right") - 1).tolist():
        own = ticks[offsets[case] : offsets[case + 1]]
        if (np.diff(own) <= 0).all():
            yield case, Repair.REVERSED
        else:
            yield case, Repair.SORTED if shuffled else _diagnosis(own, kind)


def _diagnosis(ticks: np.ndarray, kind: str) -> Repair:
    steps = np.diff(ticks)
    back, usual = steps[steps < 0], np.median(steps[steps > 0])
    if kind == "m" and ticks.max() < _DAY and (back < -0.6 * _DAY).all():
        return Repair.MIDNIGHT
    order = np.argsort(ticks, kind="stable")
    joined = np.diff(ticks[order])
    if np.allclose(joined, usual, rtol=1e-3, atol=0):
        return Repair.SORTED
    places = np.abs(order - np.arange(len(order))).max()
    if len(ticks) >= _JITTER_ROWS and places <= _JITTER_PLACES:
        return Repair.JITTER
    runs = np.diff(np.flatnonzero(steps < 0), prepend=-1, append=len(steps))
    if runs.mean() < _RUN_ROWS or runs.min() < 2:
        return Repair.SORTED
    # Sorted, the runs of a restarted clock crowd each other, or lie far apart. Dates that lie
    # apart are parts in the wrong order, unless a clock without a battery fell back by years.
    crowded = (joined < usual / 2).sum() > (np.abs(steps) < usual / 2).sum()
    apart = joined.max() > max(2 * steps.max(), 365 * _DAY * (kind == "M"))
    return Repair.RESTART if crowded or apart else Repair.SORTED


def _repaired(ticks: np.ndarray, repair: Repair) -> tuple[np.ndarray, np.ndarray]:
    """The new order of one case's rows, and their times."""
    rows, steps = np.arange(len(ticks)), np.diff(ticks, prepend=ticks[0])
    match repair:
        case Repair.JITTER:
            return rows, np.sort(ticks)
        case Repair.MIDNIGHT:
            return rows, ticks + _DAY * np.cumsum(steps < 0)
        case Repair.RESTART:
            usual = np.median(steps[steps > 0]).astype(ticks.dtype)
            return rows, ticks + np.cumsum(np.where(steps < 0, usual - steps, 0))
    rows = rows[::-1] if repair is Repair.REVERSED else np.argsort(ticks, kind="stable")
    return rows, ticks[rows]


def _spread(ticks: np.ndarray, cases: np.ndarray, shared: np.ndarray, *, whole: bool) -> np.ndarray:
    """Space the rows that share a stamp over the time until the next one."""
    firsts = np.flatnonzero(np.r_[True, ~shared])
    sizes = np.diff(firsts, append=len(ticks))
    goes_on = np.r_[np.diff(cases[firsts]) == 0, False]
    gaps = np.where(goes_on, np.diff(ticks[firsts], append=ticks[-1]), np.inf)
    usual = np.median(gaps[goes_on]) if goes_on.any() else 10**6 if whole else 1
    # A case's first and last stamp may cover only a part of their second.
    begins = np.r_[True, ~goes_on[:-1]]
    slots = np.where(begins == goes_on, np.maximum(sizes, int(np.median(sizes))), sizes)
    skipped = np.where(begins & goes_on, slots - sizes, 0)
    place = np.arange(len(ticks)) - np.repeat(firsts - skipped, sizes)
    shift = place * np.repeat(np.minimum(gaps, usual) / slots, sizes)
    if whole or (ticks.dtype.kind == "i" and usual >= _FINE_TICKS):
        return ticks + np.ceil(shift).astype(np.int64)
    return ticks + shift
