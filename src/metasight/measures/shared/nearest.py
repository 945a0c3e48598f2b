"""Each row's nearest row with the same label, and with another.

A distance and a row number share one integer: the bits of the distance, with the lowest
replaced by the row. The smallest such key names the nearest row, the first on a tie.
"""

from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel
from metasight.measures.shared.distances import Points, sweep

INFINITY = 0x7FF << 52


class Nearest(NamedTuple):
    """Where there is no such row, the distance is infinite."""

    friend_distance: np.ndarray
    enemy_distance: np.ndarray
    enemy: np.ndarray
    enemy_is_nearer: np.ndarray


def row_bits(count: int) -> int:
    return (1 << count.bit_length()) - 1


def nearest(
    points: Points, labels: np.ndarray, n_jobs: int, *, against: Points | None = None
) -> Nearest:
    """With `against`, `labels` covers both sets, and the nearest rows are sought in that one."""
    labels, mask = labels.astype(np.int64), row_bits(len(labels))

    def visit(tile: np.ndarray, *rest: object) -> None:
        _lower_keys(tile.view(np.int64), *rest, labels, mask)

    lanes = sweep(points, visit, np.full((2, len(labels)), INFINITY), n_jobs, against=against)
    keys = np.minimum.reduce(lanes)[:, : points.count]
    friend, enemy = (keys & ~mask).view(float)
    return Nearest(friend, enemy, keys[1] & mask, keys[1] < keys[0])


@kernel
def _lower_keys(
    tile: np.ndarray,
    first_row: int,
    rows: int,
    first_column: int,
    columns: int,
    keys: np.ndarray,
    labels: np.ndarray,
    mask: int,
) -> None:
    for row in range(first_row, first_row + rows):
        start, stop = max(first_column, row + 1), first_column + columns
        bits, theirs = tile[row - first_row, start - first_column : columns], labels[start:stop]
        friends, enemies = keys[0, start:stop], keys[1, start:stop]
        label, friend, enemy = labels[row], keys[0, row], keys[1, row]
        for at in range(len(bits)):
            key, same = bits[at] & ~mask, theirs[at] == label
            as_friend, as_enemy = (key if same else INFINITY), (INFINITY if same else key)
            friend, enemy = min(friend, as_friend | start + at), min(enemy, as_enemy | start + at)
            friends[at] = min(friends[at], as_friend | row)
            enemies[at] = min(enemies[at], as_enemy | row)
        keys[0, row], keys[1, row] = friend, enemy
