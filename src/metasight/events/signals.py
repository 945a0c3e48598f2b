"""One channel of many cases without gaps, and its smoothed and differenced views."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metasight.compiled import kernel
from metasight.events.compiling import plain
from metasight.events.kinds import likeness, shapes
from metasight.io.series.seriesset import SeriesSet, offsets_of

# A relative change below this is rounding error, and must not become an event.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Signal:
    """Case `i` is `values[offsets[i]:offsets[i + 1]]`, and may be empty.

    `times` count from the case's first frame, `skipped` is the number of missing frames that
    were cut from its start, and `raw` holds the values before smoothing over `scale` frames.
    """

    values: np.ndarray
    times: np.ndarray
    offsets: np.ndarray
    skipped: np.ndarray
    raw: np.ndarray
    scale: int = 1

    @classmethod
    def bridged(cls, values: np.ndarray, data: SeriesSet, *, hold: bool = False) -> Signal:
        """Cross inner gaps on a straight line, or `hold` the last value. Cut off outer gaps."""
        values, times = plain(values, float), plain(data.elapsed, float)
        offsets = plain(data.offsets, np.int64)
        skipped = np.zeros(len(data), np.int64)
        if (gap := np.isnan(values)).any():
            known, holes = np.flatnonzero(~gap), np.flatnonzero(gap)
            around = np.concatenate([[-1], known, [len(values)]])
            at = np.searchsorted(known, holes)
            before, after = around[at], around[at + 1]
            case = np.searchsorted(offsets, holes, side="right") - 1
            leading = before < offsets[case]
            outer = leading | (after >= offsets[case + 1])
            inner, before, after = holes[~outer], before[~outer], after[~outer]
            share = 0 if hold else (times[inner] - times[before]) / (times[after] - times[before])
            values = values.copy()
            values[inner] = values[before] + share * (values[after] - values[before])
            values, times = np.delete(values, holes[outer]), np.delete(times, holes[outer])
            offsets = offsets - offsets_of(np.bincount(case[outer], minlength=len(data)))
            skipped = np.bincount(case[leading], minlength=len(data))
        return cls(values, times, offsets, skipped, values)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def holding(self, values: np.ndarray) -> Signal:
        """A new channel on the same frames."""
        return Signal(values, self.times, self.offsets, self.skipped, values)

    def smoothed(self, scale: int) -> Signal:
        """A centred moving average of odd width, with the end values repeated."""
        if scale == 1:
            return self
        values = _moving_average(self.values, self.offsets, int(scale))
        return Signal(values, self.times, self.offsets, self.skipped, self.values, int(scale))

    def slope(self) -> Signal:
        """Change per unit of time across `scale` frames; at scale 1, since the frame before."""
        values = _slope(self.values, self.times, self.offsets, self.scale)
        return Signal(values, self.times, self.offsets, self.skipped, values, self.scale)

    @property
    def step(self) -> int:
        """The frames between the points of a shape."""
        return (self.scale + 1) // 2

    @cached_property
    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        return likeness.windows(self.values, self.step)

    @cached_property
    def peaks(self) -> shapes.Found:
        return shapes.turns(self.values, self.times, self.offsets, *self.swings, 1.0)

    @cached_property
    def troughs(self) -> shapes.Found:
        return shapes.turns(self.values, self.times, self.offsets, *self.swings, -1.0)

    @cached_property
    def swings(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and last frame of each move in one direction, and offsets by case."""
        return _swings(self.values, self.offsets)


@kernel
def _moving_average(values: np.ndarray, offsets: np.ndarray, width: int) -> np.ndarray:
    result = np.empty(len(values))
    half = width // 2
    for case in range(len(offsets) - 1):
        first, last = offsets[case], offsets[case + 1] - 1
        if last < first:
            continue
        total = 0.0
        for frame in range(first - half, first + half + 1):
            total += values[min(max(frame, first), last)]
        for frame in range(first, last + 1):
            result[frame] = total / width
            total += values[min(frame + half + 1, last)] - values[max(frame - half, first)]
    return result


@kernel
def _slope(values: np.ndarray, times: np.ndarray, offsets: np.ndarray, width: int) -> np.ndarray:
    result = np.empty(len(values))
    back, ahead = max(width // 2, 1), width // 2
    # One pass that vectorises and ignores where cases end, then the frames near those ends.
    left, right, inner = values[: -back - ahead], values[back + ahead :], result[back:]
    early, late = times[: -back - ahead], times[back + ahead :]
    for at in range(len(right)):
        inner[at] = _rate(left[at], right[at], late[at] - early[at])
    for case in range(len(offsets) - 1):
        first, last = offsets[case], offsets[case + 1] - 1
        frame = first
        while frame <= last:
            start = max(frame - back, first)
            end = min(max(frame + ahead, start + 1), last)
            result[frame] = _rate(values[start], values[end], times[end] - times[start])
            frame = max(frame + 1, last - ahead + 1) if frame == first + back else frame + 1
    return result


@kernel
def _rate(before: float, after: float, time: float) -> float:
    return (after - before) / time if abs(after - before) > _ROUNDING * abs(before) else 0.0


@kernel
def _swings(values: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames = np.empty((len(values) + 1, 2), np.uint32)
    ends = np.empty(len(offsets), np.int64)
    ends[0] = count = 0
    for case in range(len(offsets) - 1):
        first, heading = offsets[case], 0
        part = values[first : offsets[case + 1]]
        for step in range(len(part) - 1):
            change = part[step + 1] - part[step]
            if abs(change) > _ROUNDING * abs(part[step]):
                direction = 1 + (change > 0)
                # Written ahead and kept only on a turn: a branch here would be mispredicted.
                frames[np.uint64(count), 0] = first + step
                count += direction != heading
                frames[np.uint64(count - 1), 1] = first + step + 1
                heading = direction
        ends[case + 1] = count
    return frames, ends
