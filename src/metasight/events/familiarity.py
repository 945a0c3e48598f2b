"""Whether new series are like those that a model learned from, and if not, where and why.

A channel's size is compared with that in the training cases of the most similar shape. Shapes
do not depend on units, so a quiet case in the wrong unit does not pass for a lively one.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.compiled import kernel
from metasight.events.compiling import plain
from metasight.io.series.seriesset import SeriesSet

MOST_EXAMPLES = 200
# The columns of a profile: two sizes, the longest time without change, and then the shape.
_SIZE, _SPREAD, _STILL, _SHAPE, _COLUMNS = 0, 1, 2, 3, 7
_NEIGHBOURS = 3
# A size is doubted beyond the factor that this share of training cases keep to, within limits:
# people differ by the lower, and the upper must stay well under 9.81, from g to m/s².
_USUAL, _FACTORS = 0.95, (2.5, 4.0)
# Where sizes vary beyond those limits, this share must still pass.
_PASSING = 0.88
# Stuck: still for this many times longer than ever in training, and for this share of the
# case or else for far longer. Fewer frames than `_SHORTEST` may be equal by chance.
_STUCK, _STUCK_SHARE, _FAR_LONGER, _SHORTEST = 2, 0.2, 20, 8
_NOTES = 12


class Doubt(NamedTuple):
    """`case` is a position, and `channel` is empty if the reason is about them all. A doubt is
    `certain` unless some honest cases raise it too."""

    case: int
    channel: str
    reason: str
    certain: bool = True

    def __str__(self) -> str:
        return f"{f'Channel {self.channel!r}' if self.channel else 'It'} {self.reason}."


@dataclass(frozen=True)
class Reference:
    """`examples` are the profiles (case, channel, column) of some training cases. `still` is
    each channel's longest time without change, or infinity if it was ever dead, and `factor`
    how far a size may lie from the examples'."""

    examples: np.ndarray
    still: np.ndarray
    factor: float

    @classmethod
    def of(cls, data: SeriesSet, examples: SeriesSet) -> Reference:
        """`examples` are some of the cases, or pieces of them."""
        whole = profiles(data)
        dead = (whole[:, :, _SPREAD] == 0) & (data.lengths > 1)[:, None]
        still = np.fmax.reduce(np.where(dead, np.inf, whole[:, :, _STILL]), axis=0, initial=0)
        known = whole if examples is data else profiles(examples)
        groups = np.arange(len(known))
        if examples.groups is not None and len(set(examples.groups)) > 1:
            groups = examples.groups
        factors = np.nan_to_num(_size_factors(known, known, groups[:, None] == groups), nan=1)
        usual, passing = np.quantile(
            np.exp(np.abs(np.log(factors)).max(axis=1)), [_USUAL, _PASSING]
        )
        return cls(known, still, float(max(np.clip(usual, *_FACTORS), passing)))

    @classmethod
    def of_cases(cls, data: SeriesSet) -> Reference:
        some = np.unique(np.linspace(0, len(data) - 1, MOST_EXAMPLES).astype(int))
        return cls.of(data, data if len(some) == len(data) else data.take(some))

    def doubts(self, data: SeriesSet, used: Collection[str]) -> list[Doubt]:
        """For whole cases at the rate of training, in the `used` channels."""
        found = profiles(data)
        factors = self.factors(data, used, found)
        return self.silent(data, used, found) + self.sized(factors, data.channels)

    def silent(self, data: SeriesSet, used: Collection[str], found: np.ndarray) -> list[Doubt]:
        """Channels that are empty, dead or stuck. `found` are the profiles of `data`."""
        spans = data.elapsed[data.offsets[1:] - 1][:, None]
        still, lengths = found[:, :, _STILL], data.lengths[:, None]
        empty = np.isnan(still) & ~np.isnan(self.examples[:, :, _STILL]).any(axis=0)
        long = (still > self.still) & (still * lengths >= _SHORTEST * spans)
        zeroed = (found[:, :, _SIZE] == 0) & (self.sizes[0] > 0) & (lengths >= _SHORTEST)
        dead = (long | zeroed) & (found[:, :, _SPREAD] == 0)
        needed = np.minimum(_STUCK_SHARE * spans, _FAR_LONGER * (self.still + spans / lengths))
        stuck = long & (still > _STUCK * self.still) & (still >= needed)
        doubts = []
        for case, at in zip(*np.nonzero((empty | dead | stuck) & _judged(data, used)), strict=True):
            reason = f"is stuck at one value for {still[case, at] / spans[case, 0]:.0%} of the time"
            reason = "never changes, as if the sensor were dead" if dead[case, at] else reason
            reason = "has no values" if empty[case, at] else reason
            doubts.append(Doubt(int(case), data.channels[at], reason))
        return doubts

    def factors(self, data: SeriesSet, used: Collection[str], found: np.ndarray) -> np.ndarray:
        """By (case, channel), how many times its size in like training cases each one has, or
        NaN if that cannot be told."""
        like = _size_factors(found, self.examples)
        size, (least, most) = found[:, :, _SIZE], self.sizes
        with np.errstate(divide="ignore", invalid="ignore"):
            beyond = np.where((size > 0) & (most > 0), size / np.clip(size, least, most), np.nan)
        # Where a channel is constant, here or in like cases, only the range of all is left.
        judged = np.where(np.isnan(like) & (beyond != 1), beyond, like)
        return np.where(_judged(data, used), judged, 1.0)

    @property
    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's least and greatest."""
        sizes = self.examples[:, :, _SIZE]
        return np.fmin.reduce(sizes), np.fmax.reduce(sizes)

    def sized(self, factors: np.ndarray, channels: tuple[str, ...]) -> list[Doubt]:
        far = np.maximum(factors, 1 / factors)
        doubts = []
        for case, at in zip(*np.nonzero(far > self.factor), strict=True):
            how = f"{far[case, at]:.1f} times {'larger' if factors[case, at] > 1 else 'smaller'}"
            reason = f"is {how} than in like training cases. Check its unit and the sensor"
            doubts.append(Doubt(int(case), channels[at], reason, certain=False))
        return doubts

    def check(self, channels: int) -> None:
        shapes = self.examples.shape[1:], self.still.shape
        if shapes != ((channels, _COLUMNS), (channels,)) or not len(self.examples):
            raise ValueError("its record of the training data has the wrong shape")
        if not (self.still >= 0).all() or not self.factor > 1:
            raise ValueError("its record of the training data holds impossible numbers")


def first_of_each(doubts: list[Doubt]) -> list[Doubt]:
    """One reason for each case and channel, by case."""
    return sorted({doubt[:2]: doubt for doubt in reversed(doubts)}.values())


def familiar(doubts: list[Doubt], cases: int) -> np.ndarray:
    return ~np.isin(np.arange(cases), [doubt.case for doubt in doubts])


def doubt_notes(doubts: list[Doubt], ids: pd.Index) -> list[str]:
    """A line for each channel and sort of reason, with the first case as its example."""
    alike: dict[tuple[str, str], list[Doubt]] = {}
    for doubt in doubts:
        alike.setdefault((doubt.channel, re.sub(r"[\d.]+", "", doubt.reason)), []).append(doubt)
    notes = [
        f"Case {str(ids[first.case])!r}{f' (and {len(rest):,} more)' if rest else ''} is unlike "
        f"the training data. {first}"
        for first, *rest in sorted(alike.values(), key=len, reverse=True)
    ]
    more = [f"There are {len(notes) - _NOTES} more such reasons."] if notes[_NOTES:] else []
    return notes[:_NOTES] + more


def profiles(data: SeriesSet) -> np.ndarray:
    """(case, channel, column), with NaN where a channel has no values."""
    times, offsets = plain(data.elapsed, float), plain(data.offsets, np.int64)
    return np.stack([_profiles(plain(row, float), times, offsets) for row in data.values], axis=1)


def _judged(data: SeriesSet, used: Collection[str]) -> np.ndarray:
    pairs = zip(data.channels, data.levels, strict=True)
    return np.array([name in used and levels is None for name, levels in pairs])


def _size_factors(
    found: np.ndarray, known: np.ndarray, barred: np.ndarray | None = None
) -> np.ndarray:
    """For each case and channel, the ratio nearest to 1 of its size to a neighbour's."""
    shapes, others = (np.nan_to_num(p[:, :, _SHAPE:]).reshape(len(p), -1) for p in (found, known))
    distances = (others**2).sum(axis=1) - 2 * shapes @ others.T
    if barred is not None:
        distances[barred] = np.inf
    result = np.full(found.shape[:2], np.inf)
    # A constant has no shape to go by: it is a fact of the case, or a dead sensor.
    own, theirs = (
        np.log(np.where(p[:, :, 1:2] > 0, p[:, :, :_STILL], np.nan)) for p in (found, known)
    )
    for neighbour in np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS].T:
        apart = own - theirs[neighbour]
        # Spread varies far more than size does, so it counts for half.
        apart[:, :, _SPREAD] /= 2
        size, spread = np.moveaxis(apart, 2, 0)
        worse = np.where(np.abs(size) >= np.abs(spread), size, spread)
        result = np.where(np.abs(worse) < np.abs(result), worse, result)
    return np.exp(np.where(np.isinf(result), np.nan, result))


@kernel
def _profiles(values: np.ndarray, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    table = np.full((len(offsets) - 1, _COLUMNS), np.nan)
    for case in range(len(offsets) - 1):
        count, total, squares, still, near, far = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        origin = last = low = high = since = np.nan
        first, end = offsets[case], offsets[case + 1]
        for frame in range(first, end):
            value = values[frame]
            if value != value:
                continue
            if count == 0:
                origin = low = high = value
            if value != last:
                last, since = value, times[frame]
            still = max(still, times[frame] - since)
            count += 1
            total += value - origin
            squares += (value - origin) ** 2
            low, high = min(low, value), max(high, value)
            # Not the frame before, whose distance depends most on the sampling rate.
            step, stride = (
                value - values[max(frame - 2, first)],
                value - values[max(frame - 8, first)],
            )
            near += abs(step) if step == step else 0.0
            far += abs(stride) if stride == stride else 0.0
        if count:
            mean = origin + total / count
            spread = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
            size = np.sqrt(mean**2 + spread**2)
            table[case, _SIZE], table[case, _SPREAD], table[case, _STILL] = size, spread, still
            if spread > 0:
                table[case, _SHAPE] = np.log(near / count / spread + 0.05)
                table[case, _SHAPE + 1] = np.log(far / count / spread + 0.05)
                table[case, _SHAPE + 2] = np.log((high - low) / spread)
                table[case, _SHAPE + 3] = np.arcsinh(mean / spread) / 2
    return table
