"""The minimum spanning tree under Gower distance, by Prim's method."""

import numpy as np

from metasight.compiled import kernel

_ROW = 0xFFFFFFFF
_UNREACHED = 0x7F800000 << 32


def spanning_tree(values: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Each row's parent; the root is its own.

    `values` has one row per column, and is read only if the distances `held` are empty.
    """
    width, rows = values.shape
    padded = np.zeros((0 if len(held) else -(-width // 4) * 4, rows))
    padded[:width] = values[: len(padded)]
    parents, keys = np.arange(rows), np.full(rows, _UNREACHED)
    _prim(padded, 1 / width, held, np.arange(rows, dtype=np.uint32), keys, parents)
    return parents


@kernel
def _prim(
    values: np.ndarray,
    share: float,
    held: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Rows outside the tree are kept at the front. A key is the bits of a row's distance to the
    tree, in single precision, above the row in the tree that is that near."""
    sums, distances = np.zeros(len(rows)), np.zeros(len(rows), np.float32)
    for newest in range(len(rows) - 1, 0, -1):
        row, least = np.int64(rows[newest]), np.int64(_UNREACHED)
        if len(held):
            for at in range(newest):
                distances[at] = held[row, rows[at]]
        else:
            for k in range(0, len(values), 4):
                a, b, c, d = values[k], values[k + 1], values[k + 2], values[k + 3]
                a0, b0, c0, d0 = a[newest], b[newest], c[newest], d[newest]
                for at in range(newest):
                    gaps = abs(a[at] - a0) + abs(b[at] - b0) + abs(c[at] - c0) + abs(d[at] - d0)
                    sums[at] += gaps
            for at in range(newest):
                distances[at], sums[at] = sums[at] * share, 0.0
        for at in range(newest):
            bits = np.int64(np.float32(distances[at]).view(np.int32)) << 32
            key = keys[at] = min(keys[at], bits | row)
            least = min(least, key & ~_ROW | at)
        joining, last = least & _ROW, newest - 1
        parents[rows[joining]] = keys[joining] & _ROW
        rows[joining], rows[last] = rows[last], rows[joining]
        keys[joining] = keys[last]
        for k in range(len(values)):
            values[k, joining], values[k, last] = values[k, last], values[k, joining]
