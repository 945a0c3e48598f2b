"""The kernels that find where a signal looks like a given shape."""

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray

POINTS = 9
_LEAST_LIKENESS = 0.3
# A window whose spread is below this share of its level is flat, and like nothing.
_FLAT = 1e-9


@kernel
def windows(values: Array, step: int) -> tuple[Array, Array]:
    """The mean and standard deviation of the points from each frame on. Cases' ends are ignored."""
    count = max(len(values) - (POINTS - 1) * step, 0)
    means, spreads = np.empty(count), np.empty(count)
    for first in range(count):
        total = squares = 0.0
        for point in range(POINTS):
            total += values[np.uint64(first + point * step)]
        mean = total / POINTS
        for point in range(POINTS):
            squares += (values[np.uint64(first + point * step)] - mean) ** 2
        spread = np.sqrt(squares / POINTS)
        means[first], spreads[first] = mean, spread if spread > _FLAT * abs(mean) else np.inf
    return means, spreads


@kernel
def matches(
    values: Array,
    times: Array,
    offsets: Array,
    means: Array,
    spreads: Array,
    weights: Array,
    step: int,
) -> tuple[Array, Array, Array]:
    """Where the correlation with a shape peaks. `weights` are its z-scores over their number."""
    reach = (POINTS - 1) * step
    room = len(means) // 2 + len(offsets)
    table, frames = np.empty((room, 5), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(offsets), np.int64)
    longest = 0
    for case in range(len(offsets) - 1):
        longest = max(longest, offsets[case + 1] - offsets[case])
    alike, tops = np.empty(longest + 2), np.empty(longest + 1, np.uint32)
    alike[0] = -1.0
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        start, size = offsets[case], max(offsets[case + 1] - offsets[case] - reach, 0)
        own, scales = values[start:], spreads[start:]
        for at in range(size):
            total = 0.0
            for point in range(POINTS):
                total += weights[point] * own[np.uint64(at + point * step)]
            alike[at + 1] = total / scales[at]
        alike[size + 1] = -1.0
        peaks = 0
        for at in range(size):
            # Written ahead and kept only at a peak: a branch here would be mispredicted.
            tops[np.uint64(peaks)] = at
            here = alike[at + 1]
            peaks += (here > alike[at]) & (here >= alike[at + 2]) & (here >= _LEAST_LIKENESS)
        for peak in range(peaks):
            first = start + tops[peak]
            table[count, 0] = times[first + reach // 2]
            table[count, 1] = times[first + reach // 2] / times[offsets[case + 1] - 1]
            table[count, 2] = alike[tops[peak] + 1]
            table[count, 3] = spreads[first]
            table[count, 4] = means[first]
            frames[count, 0], frames[count, 1] = first, first + reach
            count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found
