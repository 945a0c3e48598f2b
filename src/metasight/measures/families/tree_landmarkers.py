"""Landmarkers that use one column, chosen by a stump, by chance or by a full tree."""

from dataclasses import dataclass

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate
from metasight.measures.shared.folds import Folds, landmarker
from metasight.measures.shared.tree import ABOVE, BELOW, COLUMN, ROW, grow_in_folds
from metasight.measures.streams import draws

# Gaps that are equal on paper count as equal.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Grower:
    """Grows a tree on each fold's training rows, all from one sort."""

    folds: Folds
    entries: np.ndarray
    seeds: np.ndarray
    n_jobs: int

    def trees(self, columns: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        given = self.entries, self.folds.target, self.folds.training, self.seeds, self.n_jobs
        return grow_in_folds(*given, columns=columns)


@intermediate
def grower(landmark_folds: Folds, n_jobs: int, seed: int) -> Grower:
    seeds = np.array(draws(seed, "grower", 2**31, landmark_folds.count))
    return Grower(landmark_folds, landmark_folds.view.presorted, seeds, n_jobs)


@intermediate(version=0)
def fold_trees(grower: Grower) -> tuple[np.ndarray, np.ndarray]:
    """The root and the gains of a full tree on each fold's training rows."""
    return grower.trees()


@intermediate
def fold_importances(fold_trees: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(folds, columns): the fall in impurity in each fold's tree."""
    return fold_trees[1]


@landmarker(cost="d n log n")
def best_node(grower: Grower, fold_trees: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Score in each fold of the best single split."""
    return _stump_scores(grower.folds, fold_trees[0])


@landmarker(cost="d n log n")
def random_node(grower: Grower, seed: int) -> np.ndarray:
    """Score in each fold of the best split on one column, drawn at random for all folds."""
    columns = np.array(draws(seed, "random_node", len(grower.entries), 1) * grower.folds.count)
    return _stump_scores(grower.folds, grower.trees(columns)[0])


@landmarker(cost="d n log n")
def worst_node(grower: Grower, fold_importances: np.ndarray) -> np.ndarray:
    """Score in each fold of the best split on the column that a full tree values least."""
    return _stump_scores(grower.folds, grower.trees(fold_importances.argmin(axis=1))[0])


@landmarker(cost="d n log n")
def elite_nn(grower: Grower, fold_importances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Score in each fold of the nearest neighbour on the column that a full tree values most."""
    folds, columns = grower.folds, fold_importances.argmax(axis=1)
    priority, neighbours = rng.permutation(len(folds.view)), np.empty(len(folds.view), np.int64)
    _nearest_on_line(folds.view.values, grower.entries, columns, folds.fold, priority, neighbours)
    return folds.scores_of_neighbours(neighbours)


def _stump_scores(folds: Folds, roots: np.ndarray) -> np.ndarray:
    target = folds.target
    outputs = np.empty((len(folds.fold), target.classes))
    _leaf_means(folds.view.values, roots, folds.fold, target.codes, target.values, outputs)
    return folds.scores(outputs)


@kernel
def _leaf_means(
    values: np.ndarray,
    roots: np.ndarray,
    held_out_in: np.ndarray,
    codes: np.ndarray,
    targets: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Each row gets the class shares, or the mean target, of the training rows on its side of its
    fold's cut."""
    rows, classes = outputs.shape
    # Whole counts, since adding to one float in memory again and again is three times slower.
    sums, counts = np.zeros((len(roots), 2)), np.zeros((len(roots), 2 * classes), np.int64)
    sides = np.zeros(rows, np.int64)
    for fold in range(len(roots)):
        line, below, reach = values[max(roots[fold, COLUMN], 0)], 0.0, np.inf
        if roots[fold, COLUMN] >= 0:
            below = line[roots[fold, BELOW]]
            reach = (line[roots[fold, ABOVE]] - below) * (0.5 + _ROUNDING)
        for row in range(rows):
            side = int(line[row] - below > reach)
            if held_out_in[row] == fold:
                sides[row] = side
            else:
                counts[fold, np.uint64(side * classes + codes[row])] += 1
                if classes == 1:
                    sums[fold, side] += targets[row]
    for row in range(rows):
        fold, side, size = held_out_in[row], sides[row], 0
        for code in range(classes):
            size += counts[fold, side * classes + code]
        for code in range(classes):
            total = sums[fold, side] if classes == 1 else counts[fold, side * classes + code]
            outputs[row, code] = total / size


@kernel
def _nearest_on_line(
    values: np.ndarray,
    entries: np.ndarray,
    columns: np.ndarray,
    held_out_in: np.ndarray,
    priority: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Each row's nearest training row on its fold's column. `priority` settles ties."""
    spots, owners = np.zeros(len(priority)), np.zeros(len(priority), np.int64)
    for fold in range(len(columns)):
        line, count = values[columns[fold]], 0
        for at in range(len(line)):
            row = entries[columns[fold], at] & ROW
            if held_out_in[row] == fold:
                continue
            if count == 0 or line[row] > spots[count - 1]:
                spots[count], owners[count] = line[row], row
                count += 1
            elif priority[row] > priority[owners[count - 1]]:
                owners[count - 1] = row
        below = 0
        for at in range(len(line)):
            row = entries[columns[fold], at] & ROW
            if held_out_in[row] != fold:
                continue
            while below + 1 < count and spots[below + 1] <= line[row]:
                below += 1
            above = min(below + 1, count - 1)
            down, up = abs(line[row] - spots[below]), abs(spots[above] - line[row])
            if abs(up - down) <= _ROUNDING * up:
                go_up = priority[owners[above]] > priority[owners[below]]
            else:
                go_up = up < down
            neighbours[row] = owners[above if go_up else below]
