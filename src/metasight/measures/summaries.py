"""A vector measure's values, and the built-in ways to turn them into a few numbers."""

import math
from functools import cached_property

import numpy as np

from metasight.measures.moments import HIGH, LOW, MEAN, SD, UNWEIGHTED, moments
from metasight.measures.registry import summary

_HISTOGRAM_BINS = 10


class Vector:
    """What a vector measure returns where a plain array will not do.

    `counts` says how often each value occurs, for vectors too long to write out. `scale` is how
    many elements of the whole table each one stands for, when they come from a sample.
    """

    def __init__(
        self, values: np.ndarray, *, counts: np.ndarray | None = None, scale: float = 1.0
    ) -> None:
        self.values = values = np.asarray(values, float).flatten()
        values.setflags(write=False)
        self.counts = counts = None if counts is None else np.array(counts, float)
        self.scale = scale
        self.moments = moments(values, UNWEIGHTED if counts is None else counts)
        (
            self.count,
            self.low,
            self.high,
            self.mean,
            self.sd,
            self.skewness,
            self.kurtosis,
            self.skipped,
        ) = self.moments

    def written_out(self) -> np.ndarray:
        if self.counts is None:
            return self.values.copy()
        return np.repeat(self.values, self.counts.astype(np.intp))

    def elements(self) -> np.ndarray:
        """A fresh array of the defined elements."""
        values = self.written_out()
        return values[np.isfinite(values)]

    @cached_property
    def defined(self) -> tuple[np.ndarray, np.ndarray]:
        """The defined values in order, and how often each occurs."""
        known = np.isfinite(self.values)
        if self.counts is None:
            return np.sort(self.values[known]), np.ones(int(self.count))
        order = np.argsort(self.values[known])
        return self.values[known][order], self.counts[known][order]

    @cached_property
    def quartiles(self) -> np.ndarray:
        values, counts = self.defined
        position = np.arange(5) * (self.count - 1) / 4
        ends = np.cumsum(counts)
        below = values[ends.searchsorted(np.floor(position), "right")]
        above = values[ends.searchsorted(np.ceil(position), "right")]
        return below + (above - below) * (position % 1)


@summary
def mean(vector: Vector) -> float:
    """Arithmetic mean."""
    return vector.mean


@summary
def sd(vector: Vector) -> float:
    """Standard deviation, with divisor n - 1."""
    return vector.sd


@summary
def var(vector: Vector) -> float:
    """Variance, with divisor n - 1."""
    return vector.sd * vector.sd


@summary
def min_(vector: Vector) -> float:
    """Smallest element."""
    return vector.low


@summary
def max_(vector: Vector) -> float:
    """Largest element."""
    return vector.high


@summary
def range_(vector: Vector) -> float:
    """Largest less smallest."""
    return vector.high - vector.low


@summary
def median(vector: Vector) -> float:
    """Middle element."""
    return vector.quartiles[2]


@summary
def iq_range(vector: Vector) -> float:
    """Third quartile less first."""
    return vector.quartiles[3] - vector.quartiles[1]


@summary(size=5)
def quantiles(vector: Vector) -> np.ndarray:
    """The 0, 25, 50, 75 and 100% points, interpolated linearly."""
    return vector.quartiles


@summary(size=_HISTOGRAM_BINS)
def histogram(vector: Vector) -> np.ndarray:
    """Shares of ten equally wide bins."""
    values, counts = vector.defined
    # As in NumPy, equal values sit in the middle of their range. Rounding error is no spread.
    if vector.high - vector.low <= 1e-13 * abs(vector.high):
        return np.eye(_HISTOGRAM_BINS)[_HISTOGRAM_BINS // 2]
    edges = np.linspace(vector.low, vector.high, _HISTOGRAM_BINS + 1)[1:-1]
    return np.bincount(edges.searchsorted(values, "right"), counts, _HISTOGRAM_BINS) / vector.count


@summary
def skewness(vector: Vector) -> float:
    """As the measure of that name."""
    return vector.skewness


@summary
def kurtosis(vector: Vector) -> float:
    """As the measure of that name."""
    return vector.kurtosis


@summary
def count(vector: Vector) -> float:
    """Number of defined elements."""
    return round(vector.count * vector.scale)


@summary
def sum_(vector: Vector) -> float:
    """Sum of the elements."""
    return vector.mean * vector.count * vector.scale


@summary
def pnorm(vector: Vector) -> float:
    """Euclidean length."""
    spread = vector.sd * math.sqrt(vector.count - 1) if vector.count > 1 else 0.0
    return math.hypot(spread, vector.mean * math.sqrt(vector.count)) * math.sqrt(vector.scale)


@summary
def powersum(vector: Vector) -> float:
    """Sum of squares."""
    length = pnorm(vector)
    return length * length


# The summaries that are one of the vector's moments.
MOMENTS = {mean: MEAN, sd: SD, min_: LOW, max_: HIGH}
