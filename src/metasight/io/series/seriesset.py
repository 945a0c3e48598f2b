"""Many series of any lengths, stored end to end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError, listing
from metasight.io.columns import as_frame, as_numbers, factorize, merge_spellings

MAX_CHANNELS = 10_000
MAX_FRAMES = 1_000_000_000
MAX_SYMBOLS = 256
# Event parameters are float32, and some are differences of values.
MAX_MAGNITUDE = 1e30

Levels = tuple[str, ...] | None


@dataclass(frozen=True, eq=False, repr=False)
class SeriesSet(Sequence[pd.DataFrame]):
    """A sequence of cases. Each item is a DataFrame with time as index and channels as columns.

    Case `i` is `values[:, offsets[i]:offsets[i + 1]]`, with NaN for a gap. `times` rise within
    each case; None means that frames are numbered from 0. A symbolic channel holds codes into
    its `levels`, where a numeric one has None. Make one with `as_series` or `read_series`.

    `groups` names each case's subject, if it is known. `kept` are channels to learn from even
    if they look like clocks. `rows` gives each frame's place in the table that it came from, if
    they were reordered. `unit` is a model's unit of time per unit of `times`.
    """

    values: np.ndarray
    offsets: np.ndarray
    times: pd.Index | None
    channels: tuple[str, ...]
    levels: tuple[Levels, ...]
    ids: pd.Index
    notes: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    kept: tuple[str, ...] = ()
    rows: np.ndarray | None = None
    unit: float = 1.0

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return self._frame(range(len(self))[key])
        return self.take(np.arange(len(self))[key])

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self._frame, range(len(self)))

    def __repr__(self) -> str:
        size = f"{self.lengths.min()} to {self.lengths.max()}" if len(self) else "0"
        return f"SeriesSet({len(self):,} cases of {size} frames; {listing(self.channels)})"

    @property
    def shape(self) -> tuple[int]:
        """With a shape, scikit-learn splits the set as an array instead of listing its items."""
        return (len(self),)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def named(self) -> bool:
        return self.channels != default_names(len(self.channels))

    @cached_property
    def elapsed(self) -> np.ndarray:
        """Each frame's time since its case began. Dates and durations count in seconds."""
        times = np.arange(self.offsets[-1]) if self.times is None else comparable(self.times)
        return self.unit * seconds(times - np.repeat(times[self.offsets[:-1]], self.lengths))

    @property
    def step(self) -> float:
        """The usual time from one frame to the next."""
        if self.times is None:
            return 1.0
        steps = np.diff(self.elapsed)
        return float(f"{np.median(steps[steps > 0]):.9g}") if (steps > 0).any() else 1.0

    def times_at(self, cases: np.ndarray, frames: np.ndarray) -> pd.Index:
        """The original times of these frames, each counted from the start of its case."""
        return pd.Index(frames) if self.times is None else self.times[self.offsets[cases] + frames]

    def take(self, cases: np.ndarray) -> SeriesSet:
        return self.pieces(cases, self.offsets[cases], self.lengths[cases])

    def pieces(self, cases: np.ndarray, firsts: np.ndarray, lengths: np.ndarray) -> SeriesSet:
        """Runs of frames as new cases, each with the id and group of its entry in `cases`."""
        frames = frames_of(firsts, lengths)
        return replace(
            self,
            values=self.values.take(frames, axis=1),
            offsets=offsets_of(lengths),
            times=None if self.times is None else self.times[frames],
            ids=self.ids[cases],
            groups=None if self.groups is None else self.groups[cases],
            rows=None,
        )

    def without(self, channels: Sequence[str]) -> SeriesSet:
        rest = [at for at, name in enumerate(self.channels) if name not in channels]
        if len(rest) == len(self.channels):
            return self
        names = tuple(self.channels[at] for at in rest)
        levels = tuple(self.levels[at] for at in rest)
        return replace(self, values=self.values[rest], channels=names, levels=levels)

    def unpadded(self) -> SeriesSet:
        """Without the empty frames that end a case, which only fill an array."""
        if not np.isnan(self.values[:, self.offsets[1:] - 1]).all(axis=0).any():
            return self
        observed = np.flatnonzero(~np.isnan(self.values).all(axis=0))
        ends = observed[np.searchsorted(observed, self.offsets[1:]) - 1] + 1
        return self.pieces(np.arange(len(self)), self.offsets[:-1], ends - self.offsets[:-1])

    def with_facts(self, facts: Any) -> SeriesSet:
        """Add static facts, such as age: a table with one row per case. Each becomes a
        constant channel. Rows are matched by case id if both sides have ids, else by position."""
        table = self.match(as_frame(facts), "the table of facts")
        names = tuple(map(str, table.columns))
        if taken := set(names) & set(self.channels):
            raise InputError(f"There is already a channel {listing(taken)}. Rename the fact.")
        values, levels = zip(*(channel_values(column) for _, column in table.items()), strict=True)
        return replace(
            self,
            values=np.vstack([self.values, np.repeat(values, self.lengths, axis=1)]),
            channels=self.channels + names,
            levels=self.levels + levels,
        ).checked()

    def match(self, per_case: Any, what: str) -> Any:
        """A Series or DataFrame with one row per case, in the order of the cases."""
        index = per_case.index
        keyed = not isinstance(index, pd.RangeIndex) or index.name is not None
        if keyed and self.ids.name is not None and index.is_unique:
            rows = index.get_indexer(self.ids)
            if (rows >= 0).all():
                return per_case.iloc[rows]
            if index.name == self.ids.name or (index.dtype.kind not in "iu" and (rows >= 0).any()):
                raise InputError(
                    f"Case {listing(self.ids[rows < 0])} is not in {what}. "
                    "Add it, or leave the case out."
                )
        if len(per_case) != len(self):
            raise InputError(
                f"There are {len(self):,} cases, but {what} has {len(per_case):,} entries. "
                "Give one per case."
            )
        return per_case

    def checked(self) -> SeriesSet:
        """This set, if every case can be used."""
        if not len(self) or not self.channels:
            raise InputError("There are no series. Give at least one case with one channel.")
        if len(self.channels) > MAX_CHANNELS:
            raise LimitError(
                f"There are {len(self.channels):,} channels; the limit is {MAX_CHANNELS:,}. "
                "Check that arrays are ordered (case, channel, time)."
            )
        if self.offsets[-1] > MAX_FRAMES:
            raise LimitError(f"There are over {MAX_FRAMES:,} frames in all. Use a part of them.")
        observed = np.zeros(self.offsets[-1], dtype=bool)
        for name, values in zip(self.channels, self.values, strict=True):
            observed |= values == values
            if (huge := (values > MAX_MAGNITUDE) | (values < -MAX_MAGNITUDE)).any():
                raise InputError(
                    f"{self._place(int(huge.argmax()))} holds {values[huge.argmax()]} in channel "
                    f"{name!r}. Values must be within ±{MAX_MAGNITUDE:g}; use NaN for a gap."
                )
        empty = self.lengths == 0
        if not empty.any():
            empty = ~np.logical_or.reduceat(observed, self.offsets[:-1])
        if empty.any():
            raise InputError(f"Case {listing(self.ids[empty])} has no values. Leave it out.")
        return self

    def _place(self, frame: int) -> str:
        case = int(np.searchsorted(self.offsets, frame, side="right")) - 1
        time = self.times_at(np.array([case]), np.array([frame - self.offsets[case]]))[0]
        return f"Case {str(self.ids[case])!r} at time {time}"

    def _frame(self, case: int) -> pd.DataFrame:
        first, end = self.offsets[case : case + 2]
        columns = {
            name: values
            if levels is None
            else pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
            for name, levels, values in zip(
                self.channels, self.levels, self.values[:, first:end], strict=True
            )
        }
        index = pd.RangeIndex(end - first) if self.times is None else self.times[first:end]
        return pd.DataFrame(columns, index=index.rename("time"))


@dataclass(frozen=True)
class SeriesData:
    """What a file holds: series, a label and a group per case if it has them, and every guess.

    `y` has a label for each case or, if `per_row`, for each row of all cases in turn. `numeric`
    says that the labels are amounts. `columns` holds the reader's choices, to read more alike.
    """

    X: SeriesSet
    y: np.ndarray | None
    notes: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    columns: dict[str, str] = field(default_factory=dict)
    per_row: bool = False
    numeric: bool = False


def comparable(times: pd.Index) -> np.ndarray:
    """Times as an array; in UTC if they have a zone."""
    return (times.tz_convert(None) if getattr(times, "tz", None) else times).to_numpy()


def seconds(spans: np.ndarray) -> np.ndarray:
    """Durations in seconds, and numbers as they are."""
    return spans / np.timedelta64(1, "s") if spans.dtype.kind == "m" else spans.astype(float)


def frames_of(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The positions in runs of these lengths, one run after another."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], lengths)


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"ch{number}" for number in range(count))


def offsets_of(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def channel_values(column: pd.Series) -> tuple[np.ndarray, Levels]:
    """A column as numbers (dates in days), or as codes and the symbols that they stand for."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(
            f"Complex data not supported. Split channel {column.name!r} into two real ones."
        )
    if kind in "Mm":
        since = comparable(pd.Index(column))
        return seconds(since - np.datetime64(0, "s") if kind == "M" else since) / 86_400, None
    if kind in "fiu":
        return column.to_numpy(dtype=float, na_value=np.nan), None
    codes, spellings = factorize(column)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and (numbers := as_numbers(spellings)) is not None:
        return np.append(numbers, np.nan)[codes], None
    codes, levels = merge_spellings(codes, spellings)
    words = np.array(levels, dtype=object)[pd.to_numeric(pd.Series(levels), errors="coerce").isna()]
    if len(levels) > 10 and 0 < len(words) < len(levels) / 4:
        raise InputError(
            f"Channel {column.name!r} holds numbers, but also {listing(words)}. Correct these, "
            "or make them gaps (NaN; for a file, missing or --missing)."
        )
    if len(levels) > MAX_SYMBOLS:
        raise LimitError(
            f"Channel {column.name!r} has {len(levels):,} different symbols; the limit is "
            f"{MAX_SYMBOLS}. If it is free text or an identifier, leave it out (--drop)."
        )
    return np.where(codes < 0, np.nan, codes), tuple(levels) or None
