"""The raw view: the table's own columns, with categories as codes and gaps as NaN."""

import numpy as np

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
    if not gaps.any():
        return np.full(len(gaps), gaps.shape[1])
    return gaps.shape[1] - np.count_nonzero(gaps, axis=1)


@intermediate
def sorted_raw(raw: np.ndarray) -> np.ndarray:
    """Each column in order, gaps last."""
    return np.sort(raw, axis=1)


@intermediate
def distinct_counts(sorted_raw: np.ndarray, filled_counts: np.ndarray) -> np.ndarray:
    """Different values in each column. A gap is not a value."""
    return (sorted_raw[:, 1:] > sorted_raw[:, :-1]).sum(axis=1) + (filled_counts > 0)
