"""Columns from which the class can simply be read."""

import numpy as np

from metasight.folds import shuffled_rows, within_quota
from metasight.table.columns import Columns
from metasight.table.task import Task

_MOST_ROWS = 3_000
# Of the label changes that chance would give along a sorted column, at most this share remain.
_MOST_CHANGES = 0.05
# Below this, chance alone too often leaves none.
_FEWEST_EXPECTED_CHANGES = 8


def gives_away(columns: Columns, task: Task, most_changes: float = _MOST_CHANGES) -> np.ndarray:
    """Per column: whether the rows, sorted by it with gaps last, fall into runs of one class."""
    cases, random = task.cases, np.random.default_rng(0)
    y = task.codes[cases]
    # An equal share of each class, so that rare classes count; shuffled, so that ties do.
    classes = y.max() + 1
    quota = np.full(classes, max(_MOST_ROWS // classes, 20))
    rows = random.permutation(within_quota(shuffled_rows(y, quota, random), y, quota))
    shares = np.bincount(y[rows]) / len(rows)
    expected = (1 - shares @ shares) * (len(rows) - 1) - (len(shares) - 1)
    if expected < _FEWEST_EXPECTED_CHANGES:
        return np.zeros(len(columns.names), dtype=bool)
    values = columns.values.T.take(cases[rows], axis=1)
    for at in np.flatnonzero(columns.categorical):
        # Rare levels are numbered in the file's order, which may be that of the classes.
        values[at] = np.sin(values[at])
    labels = y[rows][np.argsort(values, axis=1, kind="stable")]
    changes = (labels[:, 1:] != labels[:, :-1]).sum(axis=1)
    # Categories are in no order, so a change between two of them says nothing.
    unavoidable = [
        max(len(shares) - 1, min(len(levels or ()), len(rows) // 20)) for levels in columns.levels
    ]
    return changes - np.array(unavoidable) <= most_changes * expected
