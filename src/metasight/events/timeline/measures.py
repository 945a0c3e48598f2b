"""What a timeline's conditions speak of: one statistic of one channel in a window near now."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metasight.events.channels import Symbol
from metasight.events.timeline.tracks import (
    FIRST_SCALE,
    MAXIMUM,
    MEAN,
    MINIMUM,
    PER_SCALE,
    SQUARE,
    Tracks,
)

SOURCE, TRACK, LEVEL, END, OTHER_LEVEL, OTHER_END = range(6)
DEEPEST_LEVEL = 8
# A window this many of its widths back shows what was usual before.
_LONG_BEFORE = 8
# A window's mean is compared with that of up to 2**this cells around now.
_NEAR_LEVEL = 2


@dataclass(frozen=True)
class Measures:
    """A row of `table` is a source, its track, and a window of 2**level cells whose last is `end`
    cells from the latest whole one. If the other level is not -1, that window's mean is subtracted.

    A window slides back inside the recording, so that its length does not tell the time. It is
    shorter only if the recording is, or for a `causal` model the part that has passed.
    """

    table: np.ndarray
    causal: bool

    @classmethod
    def up_to(cls, tracks: Tracks, deepest: int, causal: bool) -> Measures:
        rows = [
            (source, track, level, end, *other)
            for level in range(deepest + 1)
            for end in _ends(level, causal)
            for source, channel in enumerate(tracks.sources)
            for track, other in _statistics(tracks, level, end, causal)
            if track == MEAN or not isinstance(channel, Symbol)
        ]
        return cls(np.array(rows, dtype=np.int64), causal)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> Measures:
        return Measures(self.table[rows], self.causal)

    @cached_property
    def reach(self) -> tuple[int, int]:
        """How many cells before and after the latest whole one can matter."""
        levels, ends = self.table[:, [LEVEL, OTHER_LEVEL]], self.table[:, [END, OTHER_END]]
        widths = 2 ** np.maximum(levels, 0)
        ahead = 0 if self.causal else int(np.maximum(ends, widths).max(initial=0))
        return int((widths - np.minimum(ends, 0)).max(initial=0)), ahead

    def window_ends(self, level: int, end: int, now: np.ndarray, last: int) -> np.ndarray:
        """The last cell of a window at each moment, where the recording's cells end at `last`."""
        latest = now if self.causal else last
        # Cell 0 is the first frame alone, which a model that can look ahead has no need of.
        return np.clip(now + end, np.minimum(2**level - self.causal, latest), latest)

    def read(self, cells: np.ndarray, first: int, now: np.ndarray) -> np.ndarray:
        """(measure, moment), from the (source, track, cell) that start with cell `first`."""
        result = np.zeros((len(self), len(now)), np.float32)
        last = first + cells.shape[2] - 1
        for level, pooled in enumerate(_pyramid(cells, len(self._lookups))):
            flat = pooled.reshape(-1, pooled.shape[2])
            for end, rows, sign, tracks, kinds in self._lookups[level]:
                ends = self.window_ends(level, end, now, last)
                places = tracks[:, 0] * cells.shape[1] + tracks[:, 1]
                steady = len(ends) > 1 and (np.diff(ends) == 1).all()
                at = slice(ends[0] - first, ends[-1] - first + 1) if steady else ends - first
                part = flat[:, at]
                values, counts = part[places], np.minimum(ends + 1, 2**level)
                values[kinds != MINIMUM] /= counts
                if (spread := kinds == SQUARE).any():
                    means = part[places[spread] - 1] / counts
                    values[spread] = np.sqrt(np.maximum(values[spread] - means**2, 0))
                result[rows] += sign * values
        return result

    @cached_property
    def _lookups(self) -> list[list[tuple[int, np.ndarray, int, np.ndarray, np.ndarray]]]:
        """By level, the measures that share a window: (end, rows, sign, tracks, kinds)."""
        table = self.table
        found: list[list] = [[] for _ in range(table[:, LEVEL].max(initial=0) + 1)]
        for sign, window in ((1, [LEVEL, END]), (-1, [OTHER_LEVEL, OTHER_END])):
            for level, end in np.unique(table[:, window], axis=0).tolist():
                if level >= 0:
                    rows = np.flatnonzero((table[:, window] == (level, end)).all(axis=1))
                    kinds = np.where(table[rows, TRACK] == MAXIMUM, MINIMUM, table[rows, TRACK])
                    found[level].append((end, rows, sign, table[rows, :LEVEL], kinds))
        return found

    def shown(self, row: int, tracks: Tracks, value: float) -> float:
        """A measured value in its channel's own terms."""
        source, track, level, _, other, _ = self.table[row]
        if track in (MEAN, MINIMUM, MAXIMUM) and other < 0:
            return value + tracks.centres[source]
        return value * 2**level if self.kind(row) == "peak" else value

    def kind(self, row: int) -> str:
        track = self.table[row, TRACK]
        if track < FIRST_SCALE:
            return "stretch"
        return "peak" if (track - FIRST_SCALE) % PER_SCALE else "movement"

    def name(self, row: int, tracks: Tracks, pace: float) -> str:
        """The measure in words, with times counted from now."""
        source, track, level, end, other, other_end = self.table[row].tolist()
        channel = tracks.sources[source]

        def when(level: int, end: int) -> str:
            first, last = (cell * tracks.hop * pace for cell in (end - 2**level, end))
            return f"from {_short(first)} to {_short(last)}"

        if track < FIRST_SCALE:
            what = ("mean", "sd", "minimum", "maximum")[track]
            what = "share" if isinstance(channel, Symbol) else what
            less = f" less that {when(other, other_end)}" if other >= 0 else ""
            return f"{what} of {channel} {when(level, end)}{less}"
        at, which = divmod(track - FIRST_SCALE, PER_SCALE)
        view = f"{channel}" + (f" averaged over {tracks.scales[at] * pace:.4g}" if at else "")
        if which:
            height = tracks.heights[source, at, which - 1]
            return f"peaks of {view} at least {height:g} high {when(level, end)}"
        return f"mean step of {view} {when(level, end)}"

    def check(self, tracks: Tracks) -> None:
        table = self.table
        if table.ndim != 2 or table.shape[1] != 6 or table.dtype.kind != "i":
            raise ValueError("its measures have the wrong shape")
        far = _LONG_BEFORE * 2**DEEPEST_LEVEL
        ahead = 0 if self.causal else far
        high = (len(tracks.sources) - 1, tracks.per_source - 1, DEEPEST_LEVEL, ahead)
        inside = (table >= (0, 0, 0, -far, -1, -far)) & (table <= (*high, *high[2:]))
        if not inside.all() or (table[:, OTHER_LEVEL] > table[:, LEVEL]).any():
            raise ValueError("a measure names an unknown track or window")


def _short(time: float) -> str:
    return f"{float(f'{time:.3g}'):+.10g}" if time else "now"


def _centred(level: int, causal: bool) -> int:
    """The end of the window around the rows that a moment decides, or of the latest one."""
    return 0 if causal else 1 + 2**level // 2


def _ends(level: int, causal: bool) -> list[int]:
    width = 2**level
    if causal:
        return [0, -width, *([-_LONG_BEFORE * width] if level > _NEAR_LEVEL else [])]
    around = [1, 1 - width, width, 2 * width] if level >= _NEAR_LEVEL else []
    return [_centred(level, causal), *around]


def _statistics(
    tracks: Tracks, level: int, end: int, causal: bool
) -> Iterator[tuple[int, tuple[int, int]]]:
    frames = tracks.hop * 2**level
    for track in range(tracks.per_source):
        scale = tracks.scales[(track - FIRST_SCALE) // PER_SCALE] if track >= FIRST_SCALE else 1
        if track == MEAN or frames >= 2 * scale:
            yield track, (-1, 0)
    if level:
        yield MEAN, (level - 1, end)
    if level >= _NEAR_LEVEL:
        near = level if end < -(2**level) else min(level - 1, _NEAR_LEVEL)
        yield MEAN, (near, _centred(near, causal))


def _pyramid(cells: np.ndarray, levels: int) -> Iterator[np.ndarray]:
    """Totals and extremes of the last 1, 2, 4 and more cells at each cell.

    Unlike a running sum, these do not depend on where the cells at hand begin, so chunks of any
    size give the same digits.
    """
    for level in range(levels):
        yield cells
        width = 2**level
        if level + 1 < levels and width < cells.shape[2]:
            late, early = cells[:, :, width:], cells[:, :, :-width]
            wider = np.empty_like(cells)
            wider[:, :, :width] = cells[:, :, :width]
            np.add(late, early, out=wider[:, :, width:])
            np.minimum(late[:, MINIMUM], early[:, MINIMUM], out=wider[:, MINIMUM, width:])
            np.maximum(late[:, MAXIMUM], early[:, MAXIMUM], out=wider[:, MAXIMUM, width:])
            cells = wider
