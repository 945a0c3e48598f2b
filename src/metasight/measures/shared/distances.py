"""Distances between all pairs of rows, one cache-sized tile at a time.

They are summed from differences, not from dot products, so equal rows are exactly 0 apart and
a large offset costs no precision.
"""

from collections.abc import Callable

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.shared.bits import Packed, ones
from metasight.measures.shared.sampling import threads_for

TILE = 240
_VECTOR_RUN = 16
_MOST_LANES = 16
_MOST_STATE_CELLS = 2**25

Four = tuple[float, float, float, float]
# visit(tile, first row, rows, first column, columns, state)
Visit = Callable[[np.ndarray, int, int, int, int, np.ndarray], None]


class Points:
    """Rows laid out for the kernel.

    Distances are squared Euclidean, or the mean absolute difference over `gower_width` columns.
    """

    def __init__(self, packed: Packed, *, gower_width: int = 0) -> None:
        self.count, self.gower_width = packed.rest.shape[1], gower_width
        self.firsts = range(0, self.count, TILE)
        self.blocks = in_blocks(packed.rest, TILE, 4)
        self.words = in_blocks(packed.words, TILE, 1)
        self.flag_cost = packed.unit if gower_width else packed.unit**2

    def size(self, first: int) -> int:
        return min(TILE, self.count - first)

    def fill(
        self, tile: np.ndarray, row: int, other: Points, column: int, upper: bool = False
    ) -> None:
        left = self.blocks[row // TILE], self.words[row // TILE], self.size(row)
        right = other.blocks[column // TILE], other.words[column // TILE], other.size(column)
        _fill(*left, *right, upper, self.flag_cost, self.gower_width, tile.ravel())

    def strip(self, other: Points) -> np.ndarray:
        """The distances from the first block to all of `other`, in single precision."""
        tile, strip = np.empty((TILE, TILE)), np.empty((self.size(0), other.count), np.float32)
        for column in other.firsts:
            self.fill(tile, 0, other, column)
            strip[:, column : column + TILE] = tile[: len(strip), : other.size(column)]
        return strip

    def threads(self, n_jobs: int) -> int:
        return threads_for(self.count * (self.blocks.size / 4 + self.count), n_jobs)


def in_blocks(values: np.ndarray, size: int, multiple: int) -> np.ndarray:
    """Each `size` of the table's rows as one run: a column after another, padded with zeros to a
    `multiple` of columns."""
    width, rows = values.shape
    whole, rest = divmod(rows, size)
    if not width:
        return np.empty((whole + (rest > 0), 0), values.dtype)
    blocks = np.zeros((whole + (rest > 0), -(-width // multiple) * multiple, size), values.dtype)
    if whole:
        blocks[:whole, :width] = (
            values[:, : whole * size].reshape(width, whole, size).swapaxes(0, 1)
        )
    if rest:
        blocks[whole, :width, :rest] = values[:, whole * size :]
    return blocks.reshape(len(blocks), blocks.shape[1] * size)


def sweep(points: Points, visit: Visit, state: np.ndarray, n_jobs: int) -> list[np.ndarray]:
    """Show `visit` each pair once: above the diagonal where a tile's row and column are equal.

    Each lane of tiles updates its own copy of `state`. The lanes depend on the data alone, so
    their sum is the same for any `n_jobs`.
    """
    lanes = max(1, min(_MOST_LANES, len(points.firsts) // 2, _MOST_STATE_CELLS // state.size))

    def run(lane: int) -> np.ndarray:
        tile, own = np.empty((TILE, TILE)), state.copy()
        for row in points.firsts[lane::lanes]:
            for column in points.firsts[row // TILE :]:
                points.fill(tile, row, points, column, row == column)
                visit(tile, row, points.size(row), column, points.size(column), own)
        return own

    return thread_map(run, range(lanes), points.threads(n_jobs))


# `nearest` holds a copy of this kernel, so clear numba's cache after changing it.
@kernel(fastmath={"contract"})
def add_gaps(total: float, a: Four, b: Four, absolute: bool) -> float:
    g0, g1, g2, g3 = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    if absolute:
        return total + abs(g0) + abs(g1) + abs(g2) + abs(g3)
    return total + g0 * g0 + g1 * g1 + g2 * g2 + g3 * g3


@kernel
def _four(block: np.ndarray, at: int) -> Four:
    return block[at], block[at + TILE], block[at + 2 * TILE], block[at + 3 * TILE]


@kernel
def _fill(
    left: np.ndarray,
    left_words: np.ndarray,
    rows: int,
    right: np.ndarray,
    right_words: np.ndarray,
    columns: int,
    upper: bool,
    flag_cost: float,
    gower_width: int,
    tile: np.ndarray,
) -> None:
    """Four rows by four coordinates at a time, which keeps the sums in registers."""
    stop = (columns + _VECTOR_RUN - 1) // _VECTOR_RUN * _VECTOR_RUN
    for row in range(0, rows, 4):
        start = row // _VECTOR_RUN * _VECTOR_RUN if upper else 0
        out = tile[row * TILE + start : (row + 4) * TILE]
        for line in range(4):
            sums = out[line * TILE :]
            for at in range(stop - start):
                sums[at] = 0.0
            for offset in range(0, len(left_words), TILE):
                word, words = left_words[offset + row + line], right_words[offset + start :]
                for at in range(stop - start):
                    sums[at] += np.int32(ones(word ^ words[at])) * flag_cost
        for offset in range(0, len(left), 4 * TILE):
            a0, a1 = _four(left, offset + row), _four(left, offset + row + 1)
            a2, a3 = _four(left, offset + row + 2), _four(left, offset + row + 3)
            source = right[offset + start :]
            # The loop is written twice so that the choice is made outside it.
            if gower_width:
                for at in range(stop - start):
                    b = _four(source, at)
                    out[at] = add_gaps(out[at], a0, b, True)
                    out[at + TILE] = add_gaps(out[at + TILE], a1, b, True)
                    out[at + 2 * TILE] = add_gaps(out[at + 2 * TILE], a2, b, True)
                    out[at + 3 * TILE] = add_gaps(out[at + 3 * TILE], a3, b, True)
            else:
                for at in range(stop - start):
                    b = _four(source, at)
                    out[at] = add_gaps(out[at], a0, b, False)
                    out[at + TILE] = add_gaps(out[at + TILE], a1, b, False)
                    out[at + 2 * TILE] = add_gaps(out[at + 2 * TILE], a2, b, False)
                    out[at + 3 * TILE] = add_gaps(out[at + 3 * TILE], a3, b, False)
        for line in range(4 if gower_width else 0):
            sums, share = out[line * TILE :], 1 / gower_width
            for at in range(stop - start):
                sums[at] *= share
