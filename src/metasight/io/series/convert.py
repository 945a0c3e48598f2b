"""Every accepted in-memory form of series, as a `SeriesSet`."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import as_frame
from metasight.io.series.hints import all_by_name, by_name, names_a_subject
from metasight.io.series.long import from_long, is_long
from metasight.io.series.roles import tells_time
from metasight.io.series.rows import from_rows
from metasight.io.series.seriesset import SeriesData, SeriesSet, default_names, offsets_of

_FORMS = (
    "Give a 3-D array (case, channel, time), a 2-D array (case, time), a list of (channel, time) "
    "arrays, a list of DataFrames, or one DataFrame indexed by case and time."
)
# An array with this many channels and so few frames is more likely the other way round.
_MANY_CHANNELS, _FEW_FRAMES = 16, 12
_CASES_SEEN = 50


def as_series(
    X: Any,
    *,
    channels: Sequence[str] | None = None,
    time_axis: int | None = None,
    keep: Collection[str] = (),
) -> SeriesSet:
    """Convert any accepted form; see docs/series.md.

    Parameters
    ----------
    X : an array, a list of arrays or of DataFrames, or one DataFrame of many cases.
    channels : names for the channels of arrays.
    time_axis : -1 if each case's array is (channel, time), and -2 if it is (time, channel).
        By default it is -1, and arrays that look like the other are refused.
    keep : channels to learn from even if they look like clocks, counters or subjects.
    """
    if time_axis not in (None, -1, -2):
        raise InputError(f"time_axis must be -1 or -2, not {time_axis!r}.")
    data = _converted(X, channels, time_axis == -2, keep)
    if time_axis is None and channels is None and not isinstance(X, SeriesSet) and not data.named:
        _check_axes(data)
    return replace(data, kept=(*data.kept, *keep)) if keep else data


def _converted(
    X: Any, channels: Sequence[str] | None, turned: bool, keep: Collection[str]
) -> SeriesSet:
    if isinstance(X, SeriesSet):
        return X
    if isinstance(X, SeriesData | str | os.PathLike):
        raise InputError("X must hold series. Use data = read_series(path), then data.X, data.y.")
    if hasattr(X, "columns"):
        return _from_table(as_frame(X), keep)
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, pd.Series) or (isinstance(X, np.ndarray) and X.ndim == 1):
        X = list(X)
    if not isinstance(X, list | tuple):
        block = np.asarray(_unmasked(X))
        return _from_block(block.swapaxes(1, 2) if turned and block.ndim == 3 else block, channels)
    if X and all(isinstance(case, pd.DataFrame | pd.Series) for case in X):
        return _from_frames(X, keep)
    return from_arrays([np.transpose(case) for case in X] if turned else X, channels)


def _check_axes(data: SeriesSet) -> None:
    """Keras and tslearn put time before channels. Read our way, each moment is a channel."""
    channels, frames = len(data.channels), int(data.lengths.max())
    if channels < max(_MANY_CHANNELS, 2 * frames) or data.lengths.min() < frames:
        return
    block = data.values[:, : _CASES_SEEN * frames].reshape(channels, -1, frames)
    across, along = (np.nansum(np.abs(np.diff(block, axis=axis))) for axis in (0, 2))
    smoother = across / (channels - 1) / frames < along / channels / max(frames - 1, 1)
    if frames <= _FEW_FRAMES or smoother:
        raise InputError(
            f"Each case would have {channels:,} channels of {frames:,} frame(s), so the array "
            "seems to be ordered (case, time, channel). If so, pass as_series(X, time_axis=-2); "
            "if not, as_series(X, time_axis=-1)."
        )


def as_recordings(X: Any, *, channels: Sequence[str] = ()) -> SeriesSet:
    """As `as_series`, where one DataFrame or 2-D array is one recording. An array's time runs along
    its longer side, or along the one that does not fit a model's `channels`."""
    if hasattr(X, "columns") and (table := as_frame(X)).index.nlevels == 1:
        others = [name for name in table.columns if name not in channels]
        if by_name("id", others) or any(map(names_a_subject, others)):
            known = channels if set(channels) <= set(table.columns) else None
            rows = (
                table.reset_index() if table.index.dtype.kind != "i" or table.index.name else table
            )
            return from_long(rows, target=False, channels=known, per_row=True)[0].X
        X = [table]
    if isinstance(X, pd.Series) or (isinstance(X, np.ndarray) and X.ndim < 3 and X.dtype != object):
        X = [X]
    if not isinstance(X, list | tuple) or not X:
        return as_series(X, time_axis=-1 if channels else None)
    if isinstance(X[0], pd.DataFrame):
        if channels and (time := by_name("time", set(X[0].columns) - set(channels))):
            X = [case.set_index(time) if case.index.dtype.kind == "i" else case for case in X]
        data = as_series(X, keep=channels)
        return data if channels else data.without(all_by_name("marker", data.channels[1:]))
    shapes = [np.shape(case) for case in X]
    turned = all(len(shape) == 2 for shape in shapes) and (
        {shape[1] for shape in shapes} == {len(channels)} and shapes[0][0] != len(channels)
        if channels
        else all(rows > columns for rows, columns in shapes)
    )
    return as_series(X, time_axis=-2 if turned else -1)


def as_one_series(series: Any, channels: Sequence[str] = ()) -> SeriesSet:
    """One case: a DataFrame (time, channel), an array (channel, time) or (time,), or a set of 1.
    `channels` are those of a model."""
    if isinstance(series, pd.DataFrame):
        several = series.index.nlevels > 1 or is_long(series)
    elif isinstance(series, list | tuple):
        several = any(isinstance(item, pd.DataFrame) or np.ndim(item) > 1 for item in series)
    else:
        several = isinstance(series, SeriesSet) or np.ndim(series) > 2
    data = as_series(
        series if several else [series], time_axis=-1, keep=[] if several else channels
    )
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
                "channel with NaN, or if they are (time, channel), pass as_series(X, time_axis=-2)."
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
        raise InputError(
            f"Case '{number}' has {array.ndim} dimensions. Reshape your data. {_FORMS}"
        )
    return np.atleast_2d(array)


def _from_block(block: np.ndarray, channels: Sequence[str] | None) -> SeriesSet:
    if block.ndim not in (2, 3):
        raise InputError(f"X has {block.ndim} dimension(s). {_FORMS}")
    if not block.shape[-1]:
        raise InputError(
            f"X has 0 feature(s) (shape={block.shape}) while a minimum of 1 is required. "
            "Give each case at least one frame."
        )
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


def _from_frames(cases: Sequence[pd.DataFrame | pd.Series], keep: Collection[str]) -> SeriesSet:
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
    # A lone row at time 0 may be the first of a stream.
    numbered &= len(table) > 1 or isinstance(frames[0].index, pd.RangeIndex)
    case_of_row = np.repeat(ids, [len(frame) for frame in frames])
    time = by_name("time", [name for name in columns if name not in keep])
    counted = table.index.dtype.kind == "i" and table.index.name is None
    if counted and time is not None and len(columns) > 1 and tells_time(table[time], case_of_row):
        data = from_rows(table.drop(columns=time), case_of_row, ids, pd.Index(table[time]))
        return replace(data, notes=(f"The time column is {time!r}.", *data.notes))
    return from_rows(table, case_of_row, ids, None if numbered else table.index)


def _from_table(table: pd.DataFrame, keep: Collection[str]) -> SeriesSet:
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
        return from_long(rows, id=case, time=time, target=False, keep=keep)[0].X
    if is_long(table):
        return from_long(table, keep=keep)[0].X
    if table.size and isinstance(table.iat[0, 0], pd.Series | np.ndarray):
        # sktime's nested form: a row for each case, and a whole channel in each cell.
        cases = [pd.DataFrame(row) for row in table.to_dict("records")]
        return _from_frames(cases, keep)
    if isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex) and not any(
        str(name)[-1:].isdigit() for name in table.columns
    ):
        return _from_frames([table], keep)
    return _from_block(table.to_numpy(na_value=np.nan), None)


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values
