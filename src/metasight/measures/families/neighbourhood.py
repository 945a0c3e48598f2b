"""The complexity family's measures of each row's surroundings, by Gower distance."""

from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import ByClass, complexity
from metasight.measures.shared.distances import TILE
from metasight.measures.shared.gower import Gower
from metasight.measures.shared.nearest import nearest_by_gower
from metasight.measures.shared.numeric import View
from metasight.measures.shared.spanning_tree import spanning_tree
from metasight.measures.summaries import Vector

neighbourhood = partial(complexity, cost="n² d")

_LOCAL_SET, _SPHERE = range(2)
_INFINITE_BITS = 0x7F800000


class Neighbours(NamedTuple):
    """Each row's nearest in its class and outside it; the first on a tie.

    Where there is no such row, the distance is infinite.
    """

    friend_distance: np.ndarray
    enemy_distance: np.ndarray
    enemy: np.ndarray
    enemy_is_nearer: np.ndarray


@intermediate
def gower_values(rival_sizes: np.ndarray, pair_view: View) -> np.ndarray:
    return pair_view.min_max_scaled()


@intermediate
def gower_points(gower_values: np.ndarray, held_gower: np.ndarray) -> Gower:
    return Gower(gower_values, held_gower)


@intermediate
def neighbours(gower_points: Gower, pair_view: View, n_jobs: int) -> Neighbours:
    rows, codes = len(pair_view), pair_view.strata.astype(np.int32)
    found = np.empty(rows), np.empty(rows), np.empty(rows, np.int64), np.empty(rows, bool)
    gower_points.each_strip(
        lambda strip, first: _find_neighbours(strip.view(np.int32), first, codes, *found), n_jobs
    )
    return Neighbours(*found)


@intermediate
def radii(neighbours: Neighbours) -> np.ndarray:
    """Spheres that each touch that of the nearest enemy. Mutual enemies meet halfway."""
    enemy, gap = neighbours.enemy, neighbours.enemy_distance
    found = np.where(enemy[enemy] == np.arange(len(enemy)), gap / 2, np.nan)
    waiting = np.flatnonzero(np.isnan(found))
    while len(waiting):
        found[waiting] = np.abs(gap[waiting] - found[enemy[waiting]])
        waiting = waiting[np.isnan(found[waiting])]
    return found


@intermediate
def crowds(
    gower_points: Gower, neighbours: Neighbours, radii: np.ndarray, n_jobs: int
) -> np.ndarray:
    """For each row, the others that are nearer than its nearest enemy, and those in its sphere."""
    counts = np.empty((2, len(radii)), np.int64)
    gower_points.each_strip(
        lambda strip, first: _count_within(strip, first, neighbours.enemy_distance, radii, counts),
        n_jobs,
    )
    return counts


@neighbourhood
def n1(gower_values: np.ndarray, held_gower: np.ndarray, pair_view: View) -> float:
    """Share of the rows that the minimum spanning tree joins to another class."""
    parents = spanning_tree(gower_values, held_gower)
    crossing = pair_view.strata != pair_view.strata[parents]
    crossing[parents[crossing]] = True
    return np.count_nonzero(crossing) / len(parents)


@neighbourhood(vector=True)
def n2(neighbours: Neighbours, pair_view: View) -> Vector:
    """a / (a + b) for each row, from the nearest distances in its class (a) and outside it (b)."""
    friend, enemy = neighbours.friend_distance, neighbours.enemy_distance
    shares = np.where(friend == enemy, 0.5, 1 / (1 + enemy / friend))
    return Vector(shares, scale=pair_view.scale)


@neighbourhood(vector=True)
def n3(neighbours: Neighbours, pair_view: View) -> Vector:
    """For each row, 1 if its nearest neighbour has another class."""
    return Vector(neighbours.enemy_is_nearer, scale=pair_view.scale)


@neighbourhood(vector=True)
def n4(gower_points: Gower, pair_view: View, rng: np.random.Generator, n_jobs: int) -> Vector:
    """For each point mixed from two rows of a class, 1 if its nearest row has another class."""
    by_class = ByClass.of(pair_view)
    nearest = nearest_by_gower(by_class.interpolated(rng).T, gower_points.values, n_jobs)
    return Vector(pair_view.strata[nearest] != by_class.codes, scale=pair_view.scale)


@neighbourhood
def lsc(crowds: np.ndarray, neighbours: Neighbours, pair_view: View) -> float:
    """1 - the mean share of rows that are nearer to a row than its nearest enemy is."""
    others = crowds[_LOCAL_SET].sum() * (pair_view.total - 1) / (len(pair_view) - 1)
    selves = np.count_nonzero(neighbours.enemy_distance)
    return 1 - (others + selves) / (len(pair_view) * pair_view.total)


@neighbourhood
def t1(gower_points: Gower, crowds: np.ndarray, radii: np.ndarray) -> float:
    """Share of the spheres left once each, fullest first, absorbs those centred in it."""
    alive = np.ones(len(radii), bool)
    waiting = (-crowds[_SPHERE]).argsort(kind="stable")[: np.count_nonzero(crowds[_SPHERE])]
    while len(waiting):
        batch, waiting = waiting[:TILE], waiting[TILE:]
        _absorb(gower_points.strip(batch), batch, radii, alive)
        waiting = waiting[alive[waiting]]
    return np.count_nonzero(alive) / len(alive)


@kernel
def _find_neighbours(
    bits: np.ndarray,
    first: int,
    codes: np.ndarray,
    friend_distance: np.ndarray,
    enemy_distance: np.ndarray,
    enemies: np.ndarray,
    enemy_is_nearer: np.ndarray,
) -> None:
    """Positive floats are in the order of their bits, and only integers' minimum is vectorised."""
    far = np.int32(_INFINITE_BITS)
    for place in range(len(bits)):
        row, code = first + place, codes[first + place]
        friend = enemy = far
        for at in range(len(codes)):
            key, same = bits[place, at], codes[at] == code
            friend, enemy = min(friend, key if same else far), min(enemy, far if same else key)
        first_friend = first_enemy = far
        for at in range(len(codes)):
            same, spot = codes[at] == code, np.int32(at) if bits[place, at] == enemy else far
            first_friend = min(first_friend, spot if same else far)
            first_enemy = min(first_enemy, far if same else spot)
        friend_distance[row] = np.int32(friend).view(np.float32)
        enemy_distance[row], enemies[row] = np.int32(enemy).view(np.float32), first_enemy
        enemy_is_nearer[row] = enemy < friend or (enemy == friend and first_enemy < first_friend)


@kernel
def _rounded_down(radius: float) -> np.float32:
    """The greatest single-precision number in reach, which compares twice as fast."""
    nearest = np.float32(radius)
    return np.int32(nearest.view(np.int32) - (nearest > radius)).view(np.float32)


@kernel
def _count_within(
    strip: np.ndarray, first: int, enemy_distance: np.ndarray, radii: np.ndarray, counts: np.ndarray
) -> None:
    for place in range(len(strip)):
        row = first + place
        enemy, radius = np.float32(enemy_distance[row]), _rounded_down(radii[row])
        nearer = inside = np.int32(0)
        for at in range(strip.shape[1]):
            nearer = np.int32(nearer + (strip[place, at] < enemy))
            inside = np.int32(inside + (strip[place, at] <= radius))
        counts[_LOCAL_SET, row], counts[_SPHERE, row] = nearer, inside


@kernel
def _absorb(strip: np.ndarray, batch: np.ndarray, radii: np.ndarray, alive: np.ndarray) -> None:
    for place in range(len(batch)):
        if alive[batch[place]]:
            radius = _rounded_down(radii[batch[place]])
            for at in range(len(alive)):
                alive[at] &= strip[place, at] > radius
