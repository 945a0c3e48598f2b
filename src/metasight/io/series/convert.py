"""Every accepted in-memory form of series, as a `SeriesSet`."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import as_frame
from metasight.io.series.long import from_long, from_rows, is_long
from metasight.io.series.seriesset import SeriesData, SeriesSet, default_names, offsets_of

_FORMS = (
    "Give a 3-D array (case, channel, time), a 2-D array (case, time), a list of (channel, time) "
    "arrays, a list of DataFrames, or one DataFrame indexed by case and time."
)


def as_series(X: Any, *, channels: Sequence[str] | None = None) -> SeriesSet:
    """Convert any accepted form; see docs/series.md. `channels` names the channels of arrays."""
    if isinstance(X, SeriesSet):
        return X
    if isinstance(X, SeriesData | str | os.PathLike):
        raise InputError("X must hold series. Use data = read_series(path), then data.X, data.y.")
    if hasattr(X, "columns"):
        return _from_table(as_frame(X))
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, pd.Series) or (isinstance(X, np.ndarray) and X.ndim == 1):
        X = list(X)
    if not isinstance(X, list | tuple):
        return _from_block(np.asarray(_unmasked(X)), channels)
    if X and all(isinstance(case, pd.DataFrame | pd.Series) for case in X):
        return _from_frames(X)
    return from_arrays(X, channels)


def as_one_series(series: Any) -> SeriesSet:
    """One case: a DataFrame (time, channel), an array (channel, time) or (time,), or a set of 1."""
    if isinstance(series, pd.DataFrame):
        several = series.index.nlevels > 1 or is_long(series)
    elif isinstance(series, list | tuple):
        several = any(isinstance(item, pd.DataFrame) or np.ndim(item) > 1 for item in series)
    else:
        several = isinstance(series, SeriesSet) or np.ndim(series) > 2
    data = as_series(series if several else [series])
    if len(data) != 1:
        raise InputError(f"Give one series, not {len(data):,}: for example X[0].")
    return data


def from_arrays(cases: Sequence[Any], channels: Sequence[str] | None = None) -> SeriesSet:
    arrays = [_case_array(case, number) for number, case in enumerate(cases)]
    if not arrays:
        raise InputError(f"There are no series. {_FORMS}")
    for number, array in enumerate(arrays):
        if not array.size:
            raise InputError(f"Case '{number}' has no values. Leave it out.")
        if len(array) != len(arrays[0]):
            raise InputError(
                f"Case '{number}' has {len(array)} channel(s), but the first has "
                f"{len(arrays[0])}. Each case is a (channel, time) array; fill an absent "
                "channel with NaN."
            )
    lengths = [array.shape[1] for array in arrays]
    return _from_values(np.concatenate(arrays, axis=1), lengths, channels)


def _case_array(case: Any, number: int) -> np.ndarray:
    try:
        array = np.asarray(_unmasked(case))
    except ValueError:
        raise InputError(
            f"The channels of case '{number}' differ in length. Fill the shorter with NaN."
        ) from None
    if array.ndim not in (1, 2):
        raise InputError(f"Case '{number}' has {array.ndim} dimensions. {_FORMS}")
    return np.atleast_2d(array)


def _from_block(block: np.ndarray, channels: Sequence[str] | None) -> SeriesSet:
    if block.ndim not in (2, 3):
        raise InputError(f"X has {block.ndim} dimension(s). {_FORMS}")
    block = block[:, None] if block.ndim == 2 else block
    cases, count, frames = block.shape
    values = block.transpose(1, 0, 2).reshape(count, cases * frames)
    return _from_values(values, np.full(cases, frames), channels)


def _from_values(values: np.ndarray, lengths: Any, channels: Sequence[str] | None) -> SeriesSet:
    names = default_names(len(values)) if channels is None else tuple(map(str, channels))
    if len(set(names)) != len(names) or len(names) != len(values):
        raise InputError(f"Give {len(values)} different channel names, not {listing(names)}.")
    ids = pd.RangeIndex(len(lengths))
    if values.dtype.kind not in "fiub":
        table = pd.DataFrame(values.T, columns=names)
        return from_rows(table, np.repeat(ids, lengths), ids, None)
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(float)
    return SeriesSet(values, offsets_of(lengths), None, names, (None,) * len(names), ids).checked()


def _from_frames(cases: Sequence[pd.DataFrame | pd.Series]) -> SeriesSet:
    frames = [case.to_frame(0) if isinstance(case, pd.Series) else case for case in cases]
    columns = frames[0].columns
    for number, frame in enumerate(frames):
        if not len(frame):
            raise InputError(f"Case '{number}' has no values. Leave it out.")
        if not frame.columns.equals(columns) and set(frame.columns) != set(columns):
            raise InputError(
                f"Case '{number}' has the channels {listing(frame.columns)}, but the first has "
                f"{listing(columns)}. Fill an absent channel with NaN."
            )
    table = pd.concat(frames)
    ids = pd.RangeIndex(len(frames))
    numbered = all(frame.index.equals(pd.RangeIndex(len(frame))) for frame in frames)
    case_of_row = np.repeat(ids, [len(frame) for frame in frames])
    return from_rows(table, case_of_row, ids, None if numbered else table.index)


def _from_table(table: pd.DataFrame) -> SeriesSet:
    if table.index.nlevels > 2:
        raise InputError(f"The index has {table.index.nlevels} levels; it needs case and time.")
    if table.index.nlevels == 2:
        case, time = (
            str(name or fallback)
            for name, fallback in zip(table.index.names, ("case", "time"), strict=True)
        )
        if is_long(pd.DataFrame(columns=[time])):
            table, case, time = table.swaplevel(), time, case
        rows = table.rename_axis([case, time]).reset_index()
        return from_long(rows, id=case, time=time, target=False).X
    if is_long(table):
        return from_long(table).X
    return _from_block(table.to_numpy(na_value=np.nan), None)


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values
