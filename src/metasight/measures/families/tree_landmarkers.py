"""Landmarkers that use one column, chosen by a stump, by chance or by a full tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate
from metasight.measures.shared.folds import Folds, landmarker
from metasight.measures.shared.tree import ABOVE, BELOW, COLUMN, ROW, grow_in_folds

# Gaps that are equal on paper count as equal.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Grower:
    """Grows a tree on each fold's training rows, all from one sort."""

    folds: Folds
    entries: np.ndarray
    seeds: np.ndarray
    n_jobs: int

    def trees(self, **limits: Any) -> tuple[np.ndarray, np.ndarray]:
        target, training = self.folds.target, self.folds.training
        return grow_in_folds(self.entries, target, training, self.seeds, self.n_jobs, **limits)


@intermediate
def grower(landmark_folds: Folds, n_jobs: int, rng: np.random.Generator) -> Grower:
    seeds = rng.integers(2**31, size=landmark_folds.count)
    return Grower(landmark_folds, landmark_folds.view.presorted, seeds, n_jobs)


@intermediate
def fold_importances(grower: Grower) -> np.ndarray:
    """(folds, columns): the fall in impurity in a full tree on each fold's training rows."""
    return grower.trees()[1]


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
    folds, columns = grower.folds, fold_importances.argmax(axis=1)
    priority, neighbours = rng.permutation(len(folds.view)), np.empty(len(folds.view), np.int64)
    _nearest_on_line(folds.view.values, grower.entries, columns, folds.fold, priority, neighbours)
    return folds.scores_of_neighbours(neighbours)


def _stump_scores(grower: Grower, columns: np.ndarray | None) -> np.ndarray:
    folds, target = grower.folds, grower.folds.target
    roots = grower.trees(stumps=True, columns=columns)[0]
    if columns is not None:
        roots[:, COLUMN] += columns * (roots[:, COLUMN] == 0)
    cuts = roots[:, (COLUMN, BELOW, ABOVE)].copy()
    amounts = target.values if folds.numeric else np.ones(len(folds.fold))
    outputs = np.empty((len(folds.fold), target.classes))
    _leaf_means(folds.view.values, cuts, folds.fold, target.codes, amounts, outputs)
    return folds.scores(outputs)


@kernel
def _leaf_means(
    values: np.ndarray,
    cuts: np.ndarray,
    held_out_in: np.ndarray,
    codes: np.ndarray,
    amounts: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Each row gets, by class, the mean amount of the training rows on its side of its fold's cut.

    A cut is a column (-1 for none) and the rows between whose values it lies.
    """
    rows, classes = outputs.shape
    sums, sizes = np.zeros((len(cuts), 2, classes)), np.zeros((len(cuts), 2))
    sides = np.zeros(rows, np.int64)
    for fold in range(len(cuts)):
        line, below, reach = values[max(cuts[fold, 0], 0)], 0.0, np.inf
        if cuts[fold, 0] >= 0:
            below = line[cuts[fold, 1]]
            reach = (line[cuts[fold, 2]] - below) * (0.5 + _ROUNDING)
        for row in range(rows):
            side = int(line[row] - below > reach)
            if held_out_in[row] == fold:
                sides[row] = side
            else:
                sums[fold, side, codes[row]] += amounts[row]
                sizes[fold, side] += 1
    for row in range(rows):
        fold, side = held_out_in[row], sides[row]
        for code in range(classes):
            outputs[row, code] = sums[fold, side, code] / sizes[fold, side]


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
