"""Kernels for our own kinds. Each returns (parameters, first and last frames, offsets by case).

The parameters start with time and position, and go on as the registry names them.
"""

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray
Found = tuple[Array, Array, Array]


@kernel
def moves(
    values: Array, times: Array, offsets: Array, swings: Array, ends: Array, sign: float
) -> Found:
    """Rises (sign 1) or falls (sign -1), each from one turning point to the next."""
    room = ends[-1] // 2 + len(ends)
    table, frames = np.empty((room, 7), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(ends), np.int64)
    found[0] = count = 0
    for case in range(len(ends) - 1):
        for swing in range(ends[case], ends[case + 1]):
            first, last = swings[swing, 0], swings[swing, 1]
            size = sign * (values[last] - values[first])
            if size > 0:
                time, duration = (times[first] + times[last]) / 2, times[last] - times[first]
                table[count, 0] = time
                table[count, 1] = time / times[offsets[case + 1] - 1]
                table[count, 2] = values[first]
                table[count, 3] = values[last]
                table[count, 4] = size
                table[count, 5] = duration
                table[count, 6] = size / duration
                frames[count, 0], frames[count, 1] = first, last
                count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found


@kernel
def turns(
    values: Array, times: Array, offsets: Array, swings: Array, ends: Array, sign: float
) -> Found:
    """Peaks (sign 1) or troughs (sign -1): a swing and the one back. The top may be flat."""
    room = ends[-1] // 2 + len(ends)
    table, frames = np.empty((room, 8), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(ends), np.int64)
    found[0] = count = 0
    for case in range(len(ends) - 1):
        for swing in range(ends[case], ends[case + 1] - 1):
            first, reached = swings[swing, 0], swings[swing, 1]
            left, last = swings[swing + 1, 0], swings[swing + 1, 1]
            before = sign * (values[reached] - values[first])
            if before > 0:
                after = sign * (values[left] - values[last])
                time = (times[reached] + times[left]) / 2
                table[count, 0] = time
                table[count, 1] = time / times[offsets[case + 1] - 1]
                table[count, 2] = values[reached]
                table[count, 3] = min(before, after)
                table[count, 4] = before
                table[count, 5] = after
                table[count, 6] = times[last] - times[first]
                table[count, 7] = times[reached] - times[first]
                frames[count, 0], frames[count, 1] = first, last
                count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found


@kernel
def stretches(values: Array, times: Array, offsets: Array, reach: int, stride: int) -> Found:
    """Every `stride` frames, the stretch that extends `reach` frames to each side."""
    room = len(values) // stride + len(offsets)
    table, frames = np.empty((room, 7), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(offsets), np.int64)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        start, end = offsets[case], offsets[case + 1] - 1
        for middle in range(start + (end - start) % stride // 2, end + 1, stride):
            first, last = max(middle - reach, start), min(middle + reach, end)
            table[count, 0] = times[middle]
            table[count, 1] = times[middle] / times[end] if times[end] > 0 else 0.0
            table[count, 2] = values[middle]
            table[count, 3] = values[middle] - values[first]
            table[count, 4] = values[last] - values[middle]
            table[count, 5] = values[last] - values[first]
            table[count, 6] = values[middle] - (values[first] + values[last]) / 2
            frames[count, 0], frames[count, 1] = first, last
            count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found


@kernel
def wholes(values: Array, times: Array, offsets: Array) -> Found:
    """Each case as one event, whose parameters are its global attributes."""
    room = len(offsets)
    table, frames = np.empty((room, 9), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(offsets), np.int64)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        first, last = offsets[case], offsets[case + 1] - 1
        if last >= first:
            low = high = origin = values[first]
            total = squares = 0.0
            for frame in range(first, last + 1):
                low, high = min(low, values[frame]), max(high, values[frame])
                total += values[frame] - origin
                squares += (values[frame] - origin) ** 2
            size = last - first + 1
            table[count, 0] = (times[first] + times[last]) / 2
            table[count, 1] = 0.5
            table[count, 2] = origin + total / size
            table[count, 3] = low
            table[count, 4] = high
            table[count, 5] = np.sqrt(max(squares / size - (total / size) ** 2, 0.0))
            table[count, 6] = origin
            table[count, 7] = values[last]
            table[count, 8] = times[last] - times[first]
            frames[count, 0], frames[count, 1] = first, last
            count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found
