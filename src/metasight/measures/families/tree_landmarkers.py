"""Landmarkers that use one column, chosen by a stump, by chance or by a full tree."""

from dataclasses import dataclass

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.folds import Folds, landmarker
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.tree import ABOVE, BELOW, COLUMN, ROW, Tree, grow, of_rows, presort

# Gaps that are equal on paper count as equal.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Grower:
    """Grows a tree on each fold's training rows, all from one sort."""

    folds: Folds
    entries: np.ndarray
    seeds: list[int]
    n_jobs: int

    def trees(self, *, max_depth: int | None, columns: np.ndarray | None = None) -> list[Tree]:
        """On all columns, or on the one that `columns` names for each fold."""
        training = self.folds.training

        def of_fold(fold: int) -> Tree:
            used = self.entries if columns is None else self.entries[columns[fold], None]
            entries = of_rows(used, training[fold])
            return grow(entries, self.folds.target, self.seeds[fold], max_depth=max_depth)

        steps = self.entries.size * 30 * (max_depth or 10) if columns is None else 0
        return thread_map(of_fold, range(self.folds.count), threads_for(steps, self.n_jobs))


@intermediate
def grower(landmark_folds: Folds, n_jobs: int, rng: np.random.Generator) -> Grower:
    seeds = rng.integers(2**31, size=landmark_folds.count).tolist()
    return Grower(landmark_folds, presort(landmark_folds.view.values), seeds, n_jobs)


@intermediate
def fold_importances(grower: Grower) -> np.ndarray:
    """(folds, columns): the fall in impurity in a full tree on each fold's training rows."""
    return np.array([tree.gains for tree in grower.trees(max_depth=None)])


@landmarker(cost="d n log n")
def best_node(grower: Grower) -> np.ndarray:
    """Score in each fold of the best single split."""
    return _stump_scores(grower, None)


@landmarker(cost="d n log n")
def random_node(grower: Grower, rng: np.random.Generator) -> np.ndarray:
    """Score in each fold of the best split on one column, drawn at random for all folds."""
    return _stump_scores(grower, np.full(grower.folds.count, rng.integers(len(grower.entries))))


@landmarker(cost="d n log n")
def worst_node(grower: Grower, fold_importances: np.ndarray) -> np.ndarray:
    """Score in each fold of the best split on the column that a full tree values least."""
    return _stump_scores(grower, fold_importances.argmin(axis=1))


@landmarker(cost="d n log n")
def elite_nn(grower: Grower, fold_importances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Score in each fold of the nearest neighbour on the column that a full tree values most."""
    folds = grower.folds
    priority, neighbours = rng.permutation(len(folds.view)), np.empty(len(folds.view), np.int64)
    for fold, column in enumerate(fold_importances.argmax(axis=1).tolist()):
        order = grower.entries[column] & ROW
        values = folds.view.values[column][order]
        _nearest_on_line(values, order, folds.training[fold], priority, neighbours)
    return folds.scores_of_neighbours(neighbours)


def _stump_scores(grower: Grower, columns: np.ndarray | None) -> np.ndarray:
    folds, values = grower.folds, grower.folds.view.values
    roots = np.array([tree.nodes[0] for tree in grower.trees(max_depth=1, columns=columns)])
    split = roots[:, COLUMN] >= 0
    columns = roots[:, COLUMN] if columns is None else columns
    below, above = (values[columns, roots[:, side] * split] for side in (BELOW, ABOVE))
    reach = np.where(split, (above - below) * (0.5 + _ROUNDING), np.inf)
    leaf = (values[columns] - below[:, None] > reach[:, None]) + 2 * np.arange(folds.count)[:, None]

    classes = folds.target.classes
    cells, shape = (leaf * classes + folds.target.codes).ravel(), (2 * folds.count, classes)
    counts = np.bincount(cells, folds.training.ravel(), shape[0] * classes).reshape(shape)
    sums = counts
    if folds.numeric:
        sums = np.bincount(cells, (folds.training * folds.target.values).ravel(), shape[0])[:, None]
    outputs = sums / counts.sum(axis=1, keepdims=True)
    return folds.scores(outputs[leaf[folds.fold, np.arange(len(folds.fold))]])


@kernel
def _nearest_on_line(
    values: np.ndarray,
    rows: np.ndarray,
    training: np.ndarray,
    priority: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Each held-out row's nearest training row, from sorted `values`. `priority` settles ties."""
    spots, owners, count = np.zeros(len(rows)), np.zeros(len(rows), np.int64), 0
    for at in range(len(rows)):
        if not training[rows[at]]:
            continue
        if count == 0 or values[at] > spots[count - 1]:
            spots[count], owners[count] = values[at], rows[at]
            count += 1
        elif priority[rows[at]] > priority[owners[count - 1]]:
            owners[count - 1] = rows[at]
    below = 0
    for at in range(len(rows)):
        if training[rows[at]]:
            continue
        while below + 1 < count and spots[below + 1] <= values[at]:
            below += 1
        above = min(below + 1, count - 1)
        down, up = abs(values[at] - spots[below]), abs(spots[above] - values[at])
        if abs(up - down) <= _ROUNDING * up:
            go_up = priority[owners[above]] > priority[owners[below]]
        else:
            go_up = up < down
        neighbours[rows[at]] = owners[above if go_up else below]
