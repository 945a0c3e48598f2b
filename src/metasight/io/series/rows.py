"""Rows of channels, each with its case and time, as a `SeriesSet`."""

from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError
from metasight.io.columns import unique_names
from metasight.io.series.seriesset import SeriesSet, channel_values, default_names, offsets_of
from metasight.io.series.times import arrange, as_times

# Channels that are read at different times fill a table mostly with gaps. Beyond this many
# cells, and this many for each value, the column of channels is likely not one.
_LARGE_TABLE, _CELLS_PER_VALUE = 10_000_000, 100


def from_rows(
    channels: pd.DataFrame, case_of_row: Any, ids: pd.Index, times: pd.Index | None
) -> SeriesSet:
    """Rows in any order, each with its case's position in `ids`."""
    if not channels.shape[1]:
        raise InputError("There is no channel: no column is left besides case, time and label.")
    case_of_row = np.asarray(case_of_row)
    notes: tuple[str, ...] = ()
    if times is None:
        order = np.argsort(case_of_row, kind="stable")
    else:
        order, times, notes = arrange(as_times(times, case_of_row, ids), case_of_row, ids)
    moved = order if (np.diff(order) < 0).any() else None
    values = np.empty(channels.shape[::-1])
    levels = []
    for at, (_, column) in enumerate(channels.items()):
        numbers, symbols = channel_values(column)
        values[at] = numbers if moved is None else numbers[moved]
        levels.append(symbols)
    names = unique_names([str(name) for name in channels.columns])
    if names == tuple(map(str, range(len(names)))):
        names = default_names(len(names))
    offsets = offsets_of(np.bincount(case_of_row, minlength=len(ids)))
    return SeriesSet(values, offsets, times, names, tuple(levels), ids, notes, rows=moved).checked()


def unstacked(values: pd.Series) -> pd.DataFrame:
    """The last level of the index, which names channels, as columns."""
    index = values.index
    frames, channels = len(index.droplevel(-1).unique()), len(index.unique(-1))
    if frames * channels > max(_LARGE_TABLE, _CELLS_PER_VALUE * len(values)):
        raise LimitError(
            f"Its {len(values):,} values name {channels:,} channels at {frames:,} different times, "
            f"which would take {frames * channels * 8 / 2**30:,.1f} GiB, nearly all of it gaps. "
            "Check the column of channels, or round the times so that channels share them."
        )
    return values.unstack()
