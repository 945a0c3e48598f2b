"""Kernels for our own kinds. Each returns (parameters, first and last frames, offsets by case).

The parameters start with time and position, and go on as the registry names them.
"""

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray
Found = tuple[Array, Array, Array]
_PAIRED = 3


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


@kernel
def spells(values: Array, times: Array, offsets: Array, level: float, sign: float) -> Found:
    """The runs of frames above (sign 1) or below (sign -1) a level."""
    room = len(values) // 2 + len(offsets)
    table, frames = np.empty((room, 5), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(offsets), np.int64)
    edges = np.empty(len(values) + 2, np.uint32)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        start, end = offsets[case], offsets[case + 1]
        crossings, inside = 0, False
        for frame in range(start, end):
            # Written ahead and kept only on a crossing: a branch here would be mispredicted.
            beyond = sign * (values[np.uint64(frame)] - level) > 0
            edges[np.uint64(crossings)] = frame
            crossings += beyond != inside
            inside = beyond
        edges[crossings] = end
        for spell in range((crossings + 1) // 2):
            first, last = edges[2 * spell], edges[2 * spell + 1] - 1
            total, height = 0.0, 0.0
            for frame in range(first, last + 1):
                excess = sign * (values[np.uint64(frame)] - level)
                total, height = total + excess, max(height, excess)
            time = (times[first] + times[last]) / 2
            table[count, 0] = time
            table[count, 1] = time / times[end - 1] if times[end - 1] > 0 else 0.0
            # From halfway to the frame before, until halfway to the next.
            around = times[min(last + 1, end - 1)] - times[max(first - 1, start)]
            table[count, 2] = duration = (times[last] - times[first] + around) / 2
            table[count, 3] = height
            table[count, 4] = total / (last - first + 1) * duration
            frames[count, 0], frames[count, 1] = first, last
            count += 1
        found[case + 1] = count
    return table[:count], frames[:count], found


@kernel
def pairs(
    early: Array, early_frames: Array, early_ends: Array, late: Array, frames: Array, ends: Array
) -> Found:
    """Each of a case's most prominent turns of one sort, followed by one of another."""
    room = _PAIRED**2 * len(ends)
    table, spans = np.empty((room, 5), np.float32), np.empty((room, 2), np.uint32)
    found = np.empty(len(ends), np.int64)
    firsts, seconds = np.empty(_PAIRED, np.int64), np.empty(_PAIRED, np.int64)
    found[0] = count = 0
    for case in range(len(ends) - 1):
        some = _most_prominent(early, early_ends[case], early_ends[case + 1], firsts)
        others = _most_prominent(late, ends[case], ends[case + 1], seconds)
        for first in firsts[:some]:
            for second in seconds[:others]:
                if late[second, 0] > early[first, 0]:
                    table[count, 0], table[count, 1] = early[first, 0], early[first, 1]
                    table[count, 2] = late[second, 0] - early[first, 0]
                    table[count, 3], table[count, 4] = early[first, 2], late[second, 2]
                    spans[count, 0], spans[count, 1] = early_frames[first, 0], frames[second, 1]
                    count += 1
        found[case + 1] = count
    return table[:count], spans[:count], found


@kernel
def _most_prominent(table: Array, first: int, end: int, best: Array) -> int:
    """Fills `best` with rows of `turns`, and gives their number."""
    count = 0
    for row in range(first, end):
        at = count
        while at and table[best[at - 1], 3] < table[row, 3]:
            if at < len(best):
                best[at] = best[at - 1]
            at -= 1
        if at < len(best):
            best[at] = row
        count = min(count + 1, len(best))
    return count
