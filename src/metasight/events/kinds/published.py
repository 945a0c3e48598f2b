"""Kernels for the kinds of Kadous's thesis. A scan gives (first and last frames, offsets)."""

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray
Scan = tuple[Array, Array]

_TREND_EXCEPTIONS, _SHORTEST_TREND = 1, 3
_PLATEAU_EXCEPTIONS, _SHORTEST_PLATEAU = 2, 4
_FLATNESS = 0.2


@kernel
def intervals(values: Array, offsets: Array, direction: int) -> Scan:
    """Increasing (1), decreasing (-1) or plateau (0) intervals, in one pass from the left.

    An interval may hold a few frames that break its rule. At one more, it closes on its last
    good frame, and the scan goes on from there.
    """
    allowed = _TREND_EXCEPTIONS if direction else _PLATEAU_EXCEPTIONS
    shortest = _SHORTEST_TREND if direction else _SHORTEST_PLATEAU
    frames = np.empty((len(values) // 2 + 1, 2), np.int64)
    found = np.empty(len(offsets), np.int64)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        first, end = offsets[case], offsets[case + 1]
        travel = 0.0
        for frame in range(first + 1, end):
            travel += abs(values[frame] - values[frame - 1])
        tolerance = _FLATNESS * travel / max(end - first - 1, 1)
        while first < end - 1:
            last, exceptions = first, 0
            for frame in range(first + 1, end):
                if direction:
                    good = direction * (values[frame] - values[frame - 1]) > 0
                else:
                    # The second test keeps a long plateau from swallowing the step that ends it.
                    flat = abs(values[frame] - values[first]) <= tolerance * (frame - first)
                    good = flat and abs(values[frame] - values[last]) <= tolerance / _FLATNESS
                if good:
                    last = frame
                    continue
                exceptions += 1
                if last == first or exceptions > allowed:
                    break
            if last - first + 1 >= shortest:
                frames[count, 0], frames[count, 1] = first, last
                count += 1
            first = max(last, first + 1)
        found[case + 1] = count
    return frames[:count], found


@kernel
def extremes(values: Array, offsets: Array, sign: float) -> Scan:
    """Frames strictly above (sign 1) or below (sign -1) both neighbours."""
    frames = np.empty((len(values) // 2 + 1, 2), np.int64)
    found = np.empty(len(offsets), np.int64)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        for frame in range(offsets[case] + 1, offsets[case + 1] - 1):
            value = sign * values[frame]
            if value > sign * values[frame - 1] and value > sign * values[frame + 1]:
                frames[count, 0] = frames[count, 1] = frame
                count += 1
        found[case + 1] = count
    return frames[:count], found


@kernel
def runs(values: Array, offsets: Array) -> Scan:
    """Maximal runs of 1 in an indicator."""
    frames = np.empty((len(values) // 2 + len(offsets), 2), np.int64)
    found = np.empty(len(offsets), np.int64)
    found[0] = count = 0
    for case in range(len(offsets) - 1):
        for frame in range(offsets[case], offsets[case + 1]):
            if values[frame] == 1:
                if frame == offsets[case] or values[frame - 1] != 1:
                    frames[count, 0] = frame
                    count += 1
                frames[count - 1, 1] = frame
        found[case + 1] = count
    return frames[:count], found


@kernel
def describe(
    values: Array, times: Array, offsets: Array, frames: Array, found: Array, anchor: float
) -> Array:
    """Time, position, average, duration and least-squares gradient of each interval.

    The time lies `anchor` of the way through it. The last frame lasts until the next one,
    or as long as the one before if it ends the case.
    """
    table = np.empty((len(frames), 5), np.float32)
    for case in range(len(found) - 1):
        start, end = offsets[case], offsets[case + 1] - 1
        for event in range(found[case], found[case + 1]):
            first, last = frames[event, 0], frames[event, 1]
            mean_time = average = spread = together = 0.0
            for frame in range(first, last + 1):
                mean_time += times[frame]
                average += values[frame]
            mean_time /= last - first + 1
            average /= last - first + 1
            for frame in range(first, last + 1):
                spread += (times[frame] - mean_time) ** 2
                together += (times[frame] - mean_time) * (values[frame] - average)
            following = min(last + 1, end)
            tail = times[following] - times[max(following - 1, start)]
            time = times[first] + anchor * (times[last] - times[first])
            table[event, 0] = time
            table[event, 1] = time / times[end] if times[end] > 0 else 0.0
            table[event, 2] = average
            table[event, 3] = times[last] - times[first] + tail
            table[event, 4] = together / spread if spread > 0 else 0.0
    return table
