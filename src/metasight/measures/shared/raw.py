"""The raw view: the table's own columns, with categories as codes and gaps as NaN."""

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate
from metasight.table.prepare import Prepared


@intermediate
def raw(table: Prepared) -> np.ndarray:
    """One row per column of the table."""
    return np.ascontiguousarray(table.columns.values.T)


@intermediate
def is_categorical(table: Prepared) -> np.ndarray:
    return table.columns.categorical


@intermediate
def gaps(raw: np.ndarray) -> np.ndarray:
    return np.isnan(raw)


@intermediate
def filled_counts(gaps: np.ndarray) -> np.ndarray:
    """Cells of each column that hold a value."""
    if not np.count_nonzero(gaps):
        return np.array([gaps.shape[1]]).repeat(len(gaps))
    return gaps.shape[1] - gaps.sum(axis=1)


@intermediate
def sorted_raw(raw: np.ndarray) -> np.ndarray:
    """Each column in order, gaps last."""
    ordered = raw.copy()
    ordered.sort()
    return ordered


@intermediate
def distinct_counts(sorted_raw: np.ndarray, filled_counts: np.ndarray) -> np.ndarray:
    """Different values in each column. A gap is not a value."""
    counts = np.empty(len(sorted_raw), np.int64)
    _count_distinct(sorted_raw, filled_counts, counts)
    return counts


@kernel
def _count_distinct(ordered: np.ndarray, filled: np.ndarray, counts: np.ndarray) -> None:
    for column in range(len(ordered)):
        count = min(filled[column], 1)
        for row in range(filled[column] - 1):
            count += ordered[column, row + 1] > ordered[column, row]
        counts[column] = count
