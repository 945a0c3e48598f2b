"""Gower distances, a strip of rows at a time. Those of a small table are computed once and held.

They are rounded to single precision, so that distances that are equal on paper tie. Each row is
infinitely far from itself.
"""

from collections.abc import Callable

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared import sampling
from metasight.measures.shared.bits import Packed
from metasight.measures.shared.distances import TILE, Points
from metasight.measures.shared.numeric import View


class Gower:
    """`values` has one min-max scaled row per column. `held` is all distances, or is empty."""

    def __init__(self, values: np.ndarray, held: np.ndarray) -> None:
        self.values, self.held = values, held
        self.count = values.shape[1]
        assert len(held) in (0, self.count)
        if not len(held):
            self._packed = Packed.of(values)
            self._points = Points(self._packed, gower_width=len(values))

    def strip(self, rows: slice | np.ndarray) -> np.ndarray:
        """From at most `TILE` rows to all."""
        if len(self.held):
            strip = self.held[rows]
        else:
            rows = np.arange(self.count)[rows]
            points = Points(self._packed.take(rows), gower_width=len(self.values))
            strip = points.strip(self._points)
            strip[np.arange(len(rows)), rows] = np.inf
        strip.setflags(write=False)
        return strip

    def each_strip(self, visit: Callable[[np.ndarray, int], None], n_jobs: int) -> None:
        """Call `visit(strip, its first row)` until it has seen every row."""
        steps = self.count**2 * (1 if len(self.held) else len(self.values) / 4)
        thread_map(
            lambda first: visit(self.strip(slice(first, first + TILE)), first),
            range(0, self.count, TILE),
            sampling.threads_for(steps, n_jobs),
        )


@intermediate(version=0)
def held_gower(view: View, n_jobs: int) -> np.ndarray:
    """Held up to the size at which no measure samples rows, where they take 100 MB."""
    if len(view) > min(sampling.GRAPH_ROWS, sampling.PAIR_ROWS):
        return np.empty((0, 0), np.float32)
    points = Points(Packed.of(view.min_max_scaled()), gower_width=len(view.values))
    held = np.empty((len(view), len(view)), np.float32)

    def fill(row: int) -> None:
        tile = np.empty((TILE, TILE))
        for column in points.firsts[row // TILE :]:
            points.fill(tile, row, points, column, row == column)
            _store(tile, row, points.size(row), column, points.size(column), held)

    thread_map(fill, points.firsts, points.threads(n_jobs))
    return held


@kernel
def _store(
    tile: np.ndarray, first_row: int, rows: int, first_column: int, columns: int, held: np.ndarray
) -> None:
    """Write a tile on both sides of the diagonal."""
    diagonal = first_row == first_column
    for row in range(rows):
        start = row if diagonal else 0
        source, target = tile[row, start:columns], held[first_row + row, first_column + start :]
        for at in range(len(source)):
            target[at] = source[at]
        if diagonal:
            target[0] = np.inf
    for column in range(columns):
        target = held[first_column + column, first_row:]
        for at in range(column if diagonal else rows):
            target[at] = tile[at, column]
