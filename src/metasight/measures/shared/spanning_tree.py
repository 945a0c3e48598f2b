"""The minimum spanning tree under Gower distance, by Prim's method with no stored matrix."""

import numpy as np

from metasight.compiled import kernel

_ROW = 0xFFFFFFFF
_UNREACHED = 0x7F800000 << 32


def spanning_tree(values: np.ndarray) -> np.ndarray:
    """Each row's parent, from `values` with one row per column. The root is its own."""
    width, rows = values.shape
    padded = np.zeros((-(-width // 4) * 4, rows))
    padded[:width] = values
    parents, keys = np.arange(rows), np.full(rows, _UNREACHED)
    _prim(padded, 1 / width, np.arange(rows), keys, np.empty(rows), parents)
    return parents


@kernel
def _prim(
    values: np.ndarray,
    share: float,
    rows: np.ndarray,
    keys: np.ndarray,
    sums: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Rows outside the tree are kept at the front. A key is the bits of a row's distance to the
    tree, in single precision, above the row in the tree that is that near."""
    for newest in range(len(rows) - 1, 0, -1):
        for at in range(newest):
            sums[at] = 0.0
        for k in range(0, len(values), 4):
            a, b, c, d = values[k], values[k + 1], values[k + 2], values[k + 3]
            a0, b0, c0, d0 = a[newest], b[newest], c[newest], d[newest]
            for at in range(newest):
                sums[at] += abs(a[at] - a0) + abs(b[at] - b0) + abs(c[at] - c0) + abs(d[at] - d0)
        row, least = rows[newest], _UNREACHED
        for at in range(newest):
            bits = np.int64(np.float32(sums[at] * share).view(np.int32)) << 32
            key = keys[at] = min(keys[at], bits | row)
            least = min(least, key & ~_ROW | at)
        joining, last = least & _ROW, newest - 1
        parents[rows[joining]] = keys[joining] & _ROW
        rows[joining], rows[last] = rows[last], rows[joining]
        keys[joining] = keys[last]
        for k in range(len(values)):
            values[k, joining], values[k, last] = values[k, last], values[k, joining]
