"""Extremes and moments that neither overflow nor cancel, for summaries and columns alike."""

import math

import numpy as np

from metasight.compiled import kernel

COUNT, LOW, HIGH, MEAN, SD, SKEWNESS, KURTOSIS, SKIPPED = range(8)
UNWEIGHTED = np.empty(0)


@kernel(fastmath=False)
def _gap(value: float, shrink: float, origin: float, centre: float) -> float:
    """Apart, so that the freedom to reorder sums does not reach these steps."""
    return value * shrink - origin - centre if abs(value) < np.inf else 0.0


@kernel(fastmath={"reassoc"})
def moments(values: np.ndarray, counts: np.ndarray) -> tuple[float, ...]:
    """The fields named above, over the finite values. `counts` repeats each, or is empty."""
    weighted = len(counts) > 0
    count, skipped, low, high = 0.0, 0.0, np.inf, -np.inf
    for at in range(len(values)):
        value, weight = values[at], counts[at] if weighted else 1.0
        if math.isfinite(value):
            count += weight
            low, high = min(low, value), max(high, value)
        else:
            skipped += weight
    if count == 0:
        return 0.0, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, skipped
    if low == high:
        return count, low, high, low, 0.0 if count > 1 else np.nan, np.nan, np.nan, skipped

    # A power of two scales without rounding; an origin near the data keeps a large offset out.
    shrink = math.ldexp(1.0, -min(max(math.frexp(max(-low, high))[1], -1000), 1000))
    origin = min(max(0.0, low), high) * shrink
    total = 0.0
    for at in range(len(values)):
        total += _gap(values[at], shrink, origin, 0.0) * (counts[at] if weighted else 1.0)
    centre = total / count
    second = third = fourth = 0.0
    for at in range(len(values)):
        gap = _gap(values[at], shrink, origin, centre)
        square = gap * gap * (counts[at] if weighted else 1.0)
        second += square
        third += square * gap
        fourth += square * gap * gap
    variance = second / (count - 1)
    sd = math.sqrt(variance)
    skewness = third / count / (variance * sd)
    kurtosis = fourth / count / (variance * variance) - 3
    return count, low, high, (origin + centre) / shrink, sd / shrink, skewness, kurtosis, skipped


@kernel
def moments_of_runs(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A row of the fields for the values from each start to the next."""
    found, unweighted = np.empty((len(starts) - 1, SKIPPED + 1)), np.zeros(0)
    for run in range(len(found)):
        fields = moments(values[starts[run] : starts[run + 1]], unweighted)
        for field in range(len(fields)):
            found[run, field] = fields[field]
    return found
