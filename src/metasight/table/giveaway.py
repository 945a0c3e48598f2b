"""Columns from which the target can simply be read."""

import numpy as np

from metasight.folds import shuffled_rows, within_quota
from metasight.table.columns import Columns
from metasight.table.roles import NUMBER
from metasight.table.task import Task

_MOST_ROWS = 3_000
# Below this many changes of class, chance alone too often leaves none.
_FEWEST_EXPECTED_CHANGES = 8


def screened_rows(task: Task) -> np.ndarray:
    """An equal share of each class, so that rare classes count; shuffled, so that ties do."""
    cases, random = task.cases, np.random.default_rng(0)
    y = task.strata[cases]
    quota = np.full(y.max() + 1, max(_MOST_ROWS // (y.max() + 1), 20))
    return cases[random.permutation(within_quota(shuffled_rows(y, quota, random), y, quota))]


def sorted_rows(columns: Columns) -> np.ndarray:
    """(column, row): the rows in each column's order, with gaps last."""
    values = columns.values.T.copy()
    # Rare levels are numbered in the file's order, which may be that of the classes.
    values[columns.categorical] = np.sin(values[columns.categorical])
    return np.argsort(values, axis=1, kind="stable")


def unexplained(columns: Columns, task: Task, order: np.ndarray | None = None) -> np.ndarray:
    """Per column: how much the target changes between neighbours in it, as a share of chance.

    The rows are screened ones. This is near 1 - R² of the best prediction from that column alone.
    """
    order = sorted_rows(columns) if order is None else order
    rows = order.shape[1]
    # Categories are in no order, so a change between two of them says nothing.
    joints = np.array([min(len(levels or ()), rows // 20) for levels in columns.levels])
    if task.classes is None:
        assert task.y is not None
        ranks = np.sort(task.y).searchsorted(task.y) / rows
        changes = (np.diff(ranks[order], axis=1) ** 2).sum(axis=1) / (2 * ranks.var())
        return np.maximum(changes - joints, 0) / (rows - 1)
    shares = np.bincount(task.codes) / rows
    expected = (1 - shares @ shares) * (rows - 1) - (len(shares) - 1)
    if expected < _FEWEST_EXPECTED_CHANGES:
        return np.ones(len(order))
    labels = task.codes[order]
    changes = (labels[:, 1:] != labels[:, :-1]).sum(axis=1)
    return np.maximum(changes - np.maximum(joints, len(shares) - 1), 0) / expected


def unexplained_by(numbers: np.ndarray, task: Task) -> float:
    """The same for one array of numbers that is no column of the table."""
    column = Columns(("",), numbers.astype(float)[:, None], (None,), (NUMBER.name,))
    return float(unexplained(column, task)[0])


def gives_away(columns: Columns, task: Task, most: float) -> np.ndarray:
    rows = screened_rows(task)
    return unexplained(columns.rows(rows), task.rows(rows)) <= most


def chi_squared(codes: np.ndarray, y: np.ndarray) -> tuple[float, int]:
    """Pearson's, of the classes by these codes; and its degrees of freedom."""
    classes = y.max() + 1
    cells = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes)
    counts = cells.reshape(-1, classes)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(y)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(((counts - expected) ** 2 / expected).sum()), freedom
