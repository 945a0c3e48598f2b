"""The kernel that runs conditions: it counts each case's events inside each box."""

import numpy as np

from metasight.compiled import kernel
from metasight.io.series.seriesset import frames_of, offsets_of

# A tile holds this many cases side by side, so that the comparisons vectorise, and so few of
# each case's events that it stays in the processor's cache.
_CASES, _SLOTS = 128, 32


def count_inside(
    table: np.ndarray, offsets: np.ndarray, parameters: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Counts by (box, case). A box is three parameters, each with inclusive bounds."""
    # A tile works for as long as its longest case, so far longer ones are counted in pieces.
    if not (piece := _piece(offsets)):
        return _count_in_tiles(table, offsets, parameters, bounds)
    pieces = np.maximum(-(-np.diff(offsets) // piece), 1)
    starts = np.repeat(offsets[:-1], pieces) + piece * frames_of(np.zeros_like(pieces), pieces)
    counts = _count_in_tiles(table, np.append(starts, offsets[-1]), parameters, bounds)
    return np.add.reduceat(counts, offsets_of(pieces)[:-1], axis=1, dtype=np.int32)


@kernel
def _piece(offsets: np.ndarray) -> int:
    """The events in a piece, or 0 if no case needs cutting. A fit asks this hundreds of times."""
    piece = max(_SLOTS, offsets[-1] // max(len(offsets) - 1, _SLOTS))
    for case in range(len(offsets) - 1):
        if offsets[case + 1] - offsets[case] > 2 * piece:
            return piece
    return 0


@kernel
def _count_in_tiles(
    table: np.ndarray, offsets: np.ndarray, parameters: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    cases, columns = len(offsets) - 1, table.shape[1]
    counts = np.empty((len(parameters), cases), np.int32)
    lanes = min(_CASES, (cases + 31) // 32 * 32) if cases > 4 else cases
    # The spare slot keeps the columns from landing in the same lines of the cache.
    tile = np.empty((columns, _SLOTS + 1, lanes), np.float32)
    totals = np.empty((len(parameters), lanes), np.int32)
    earliest, latest = np.empty(_SLOTS, np.float32), np.empty(_SLOTS, np.float32)
    for start in range(0, cases, _CASES):
        width = min(_CASES, cases - start)
        used = min(lanes, (width + 31) // 32 * 32)
        most = 0
        for lane in range(width):
            most = max(most, offsets[start + lane + 1] - offsets[start + lane])
        totals[:] = 0
        for skip in range(0, most, _SLOTS):
            slots = min(_SLOTS, most - skip)
            earliest[:] = np.inf
            latest[:] = -np.inf
            for column in range(columns):
                for slot in range(slots):
                    for lane in range(used):
                        tile[column, slot, lane] = np.nan
            for lane in range(width):
                first = offsets[start + lane] + skip
                for slot in range(min(slots, offsets[start + lane + 1] - first)):
                    event = np.uint64(first + slot)  # unsigned: no test for an index from the end
                    for column in range(columns):
                        tile[column, slot, lane] = table[event, column]
                    earliest[slot] = min(earliest[slot], table[event, 0])
                    latest[slot] = max(latest[slot], table[event, 0])
            for box in range(len(parameters)):
                p0, p1, p2 = parameters[box, 0], parameters[box, 1], parameters[box, 2]
                low0, low1, low2 = bounds[box, 0, 0], bounds[box, 1, 0], bounds[box, 2, 0]
                high0, high1, high2 = bounds[box, 0, 1], bounds[box, 1, 1], bounds[box, 2, 1]
                two_ranges = low2 == -np.inf and high2 == np.inf
                for slot in range(slots):
                    if p0 == 0 and (latest[slot] < low0 or earliest[slot] > high0):
                        continue
                    for lane in range(used):
                        a, b = tile[p0, slot, lane], tile[p1, slot, lane]
                        inside = (a >= low0) & (a <= high0) & (b >= low1) & (b <= high1)
                        if not two_ranges:  # the compiler makes a loop for each case
                            c = tile[p2, slot, lane]
                            inside &= (c >= low2) & (c <= high2)
                        totals[box, lane] += np.int32(inside)
        for box in range(len(parameters)):
            for lane in range(width):
                counts[box, start + lane] = totals[box, lane]
    return counts
