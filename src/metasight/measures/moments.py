"""Extremes and moments that neither overflow nor cancel, for summaries and columns alike."""

import math

import numpy as np

from metasight.compiled import kernel

COUNT, LOW, HIGH, MEAN, SD, SKEWNESS, KURTOSIS, SKIPPED = range(8)
UNWEIGHTED = np.empty(0)


@kernel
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
    shrink = 2.0 ** -min(max(np.floor(np.log2(max(-low, high))), -1000.0), 1000.0)
    origin = min(max(0.0, low), high) * shrink
    total = 0.0
    for at in range(len(values)):
        if math.isfinite(values[at]):
            total += (values[at] * shrink - origin) * (counts[at] if weighted else 1.0)
    centre = total / count
    second = third = fourth = 0.0
    for at in range(len(values)):
        if math.isfinite(values[at]):
            gap = values[at] * shrink - origin - centre
            square = gap * gap * (counts[at] if weighted else 1.0)
            second += square
            third += square * gap
            fourth += square * gap * gap
    variance = second / (count - 1)
    sd = math.sqrt(variance)
    skewness = third / count / (variance * sd)
    kurtosis = fourth / count / (variance * variance) - 3
    return count, low, high, (origin + centre) / shrink, sd / shrink, skewness, kurtosis, skipped
