"""Columns from which the class can simply be read."""

import numpy as np

from metasight.metrics import shuffled_rows, within_quota
from metasight.table.prepare import Prepared

_MOST_ROWS = 3_000
# Of the label changes that chance would give along a sorted column, at most this share remain.
_MOST_CHANGES = 0.05
_FEWEST_EXPECTED_CHANGES = 8


def giveaways(table: Prepared, seed: int) -> list[str]:
    """Sorted by such a column, with gaps last, the rows fall into runs of one class."""
    y = table.codes
    random = np.random.default_rng(seed)
    # An equal share of each class, so that rare classes count; shuffled, so that ties do.
    classes = len(table.classes or ())
    quota = np.full(classes, max(_MOST_ROWS // classes, 20))
    rows = random.permutation(within_quota(shuffled_rows(y, quota, random), y, quota))
    shares = np.bincount(y[rows]) / len(rows)
    expected = (1 - shares @ shares) * (len(rows) - 1) - (len(shares) - 1)
    if expected < _FEWEST_EXPECTED_CHANGES:
        return []
    labels = y[rows][np.argsort(table.columns.values.T.take(rows, axis=1), axis=1, kind="stable")]
    changes = (labels[:, 1:] != labels[:, :-1]).sum(axis=1)
    # Categories are in no order, so a change between two of them says nothing.
    unavoidable = [
        max(len(shares) - 1, min(len(levels or ()), len(rows) // 20))
        for levels in table.columns.levels
    ]
    clean = changes - np.array(unavoidable) <= _MOST_CHANGES * expected
    return [name for name, found in zip(table.columns.names, clean, strict=True) if found]
