"""The complexity family's measures of each row's surroundings, by Gower distance."""

from functools import partial

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import ByClass, complexity
from metasight.measures.shared.distances import TILE, Points, sweep
from metasight.measures.shared.nearest import Nearest, nearest
from metasight.measures.shared.numeric import View
from metasight.measures.shared.spanning_tree import spanning_tree
from metasight.measures.summaries import Vector

neighbourhood = partial(complexity, cost="n² d")

_LOCAL_SET, _SPHERE = range(2)


@intermediate
def gower_values(rival_sizes: np.ndarray, pair_view: View) -> np.ndarray:
    return pair_view.min_max_scaled()


@intermediate
def gower_points(gower_values: np.ndarray) -> Points:
    return Points(gower_values, gower=True)


@intermediate
def neighbours(gower_points: Points, pair_view: View, n_jobs: int) -> Nearest:
    return nearest(gower_points, pair_view.strata, n_jobs)


@intermediate
def radii(neighbours: Nearest) -> np.ndarray:
    """Spheres that each touch that of the nearest enemy. Mutual enemies meet halfway."""
    enemy, gap = neighbours.enemy, neighbours.enemy_distance
    found = np.where(enemy[enemy] == np.arange(len(enemy)), gap / 2, np.nan)
    waiting = np.flatnonzero(np.isnan(found))
    while len(waiting):
        found[waiting] = np.abs(gap[waiting] - found[enemy[waiting]])
        waiting = waiting[np.isnan(found[waiting])]
    return found


@intermediate
def crowds(gower_points: Points, neighbours: Nearest, radii: np.ndarray, n_jobs: int) -> np.ndarray:
    """For each row, the others that are nearer than its nearest enemy, and those in its sphere."""
    reaches = np.array([np.nextafter(neighbours.enemy_distance, -1), radii])

    def visit(*arguments: object) -> None:
        _count_within(*arguments, reaches)

    return np.add.reduce(sweep(gower_points, visit, np.zeros(reaches.shape, np.int64), n_jobs))


@neighbourhood
def n1(gower_values: np.ndarray, pair_view: View) -> float:
    """Share of the rows that the minimum spanning tree joins to another class."""
    parents = spanning_tree(gower_values)
    crossing = np.flatnonzero(pair_view.strata != pair_view.strata[parents])
    return len(np.union1d(crossing, parents[crossing])) / len(parents)


@neighbourhood(vector=True)
def n2(neighbours: Nearest, pair_view: View) -> Vector:
    """a / (a + b) for each row, from the nearest distances in its class (a) and outside it (b)."""
    friend, enemy = neighbours.friend_distance, neighbours.enemy_distance
    shares = np.where(friend == enemy, 0.5, 1 / (1 + enemy / friend))
    return Vector(shares, scale=pair_view.scale)


@neighbourhood(vector=True)
def n3(neighbours: Nearest, pair_view: View) -> Vector:
    """For each row, 1 if its nearest neighbour has another class."""
    return Vector(neighbours.enemy_is_nearer, scale=pair_view.scale)


@neighbourhood(vector=True)
def n4(gower_points: Points, pair_view: View, rng: np.random.Generator, n_jobs: int) -> Vector:
    """For each point mixed from two rows of a class, 1 if its nearest row has another class."""
    mixed = Points(ByClass.of(pair_view).interpolated(rng).T, gower=True)
    labels = np.concatenate((np.sort(pair_view.strata), pair_view.strata))
    found = nearest(mixed, labels, n_jobs, against=gower_points)
    return Vector(found.enemy_is_nearer, scale=pair_view.scale)


@neighbourhood
def lsc(crowds: np.ndarray, neighbours: Nearest, pair_view: View) -> float:
    """1 - the mean share of rows that are nearer to a row than its nearest enemy is."""
    others = crowds[_LOCAL_SET].mean() * (pair_view.total - 1) / (len(pair_view) - 1)
    return 1 - (others + (neighbours.enemy_distance > 0).mean()) / pair_view.total


@neighbourhood
def t1(gower_values: np.ndarray, crowds: np.ndarray, radii: np.ndarray) -> float:
    """Share of the spheres left once each, fullest first, absorbs those centred in it."""
    alive = np.ones(len(radii), bool)
    waiting = np.argsort(-crowds[_SPHERE], kind="stable")[: np.count_nonzero(crowds[_SPHERE])]
    targets = np.arange(0)
    while len(waiting):
        if not 0 < len(targets) < 1.25 * np.count_nonzero(alive):
            targets = np.flatnonzero(alive)
            points = Points(gower_values.take(targets, axis=1), gower=True)
        batch, waiting = waiting[:TILE], waiting[TILE:]
        strip = Points(gower_values.take(batch, axis=1), gower=True).strip(0, points)
        _absorb(strip, batch, targets, radii, alive)
        waiting = waiting[alive[waiting]]
    return alive.mean()


@kernel
def _count_within(
    tile: np.ndarray,
    first_row: int,
    rows: int,
    first_column: int,
    columns: int,
    counts: np.ndarray,
    reaches: np.ndarray,
) -> None:
    for row in range(first_row, first_row + rows):
        start, stop = max(first_column, row + 1), first_column + columns
        distances = tile[row - first_row, start - first_column : columns]
        for kind in range(len(reaches)):
            their_reaches, their_counts = reaches[kind, start:stop], counts[kind, start:stop]
            reach, count = reaches[kind, row], 0
            for at in range(len(distances)):
                count += distances[at] <= reach
                their_counts[at] += distances[at] <= their_reaches[at]
            counts[kind, row] += count


@kernel
def _absorb(
    strip: np.ndarray, batch: np.ndarray, targets: np.ndarray, radii: np.ndarray, alive: np.ndarray
) -> None:
    for at in range(len(batch)):
        if alive[batch[at]]:
            radius = radii[batch[at]]
            for target in range(len(targets)):
                if strip[at, target] <= radius:
                    alive[targets[target]] = False
            alive[batch[at]] = True
