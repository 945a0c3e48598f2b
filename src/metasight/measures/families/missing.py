"""How many cells are missing, and whether that tells the classes apart."""

from functools import partial

import numpy as np

from metasight.measures.registry import measure

missing = partial(measure, family="missing", bounds=(0, 1), cost="n p")


@missing(vector=True)
def missing_per_attr(filled_counts: np.ndarray, nr_inst: int) -> np.ndarray:
    """Share of each column's cells that are missing."""
    return (nr_inst - filled_counts) / nr_inst


@missing
def missing_cells(missing_per_attr: np.ndarray) -> float:
    """Share of all cells that are missing."""
    return missing_per_attr.mean()


@missing
def missing_attrs(missing_per_attr: np.ndarray) -> float:
    """Share of the columns with a missing cell."""
    return np.count_nonzero(missing_per_attr) / len(missing_per_attr)


@missing
def missing_rows(gaps: np.ndarray) -> float:
    """Share of the rows with a missing cell."""
    return gaps.any(axis=0).mean()


@missing(vector=True)
def missing_class_dep(
    rival_sizes: np.ndarray, y: np.ndarray, gaps: np.ndarray, missing_per_attr: np.ndarray
) -> np.ndarray:
    """Cramér's V between the class and each column's being missing; 0 for a complete column."""
    dependence = np.zeros(len(gaps))
    for at in np.flatnonzero(missing_per_attr % 1):
        share = missing_per_attr[at]
        in_class = np.bincount(y[gaps[at]], minlength=len(rival_sizes)) / rival_sizes
        dependence[at] = rival_sizes @ (in_class - share) ** 2 / (len(y) * share * (1 - share))
    return np.sqrt(np.minimum(dependence, 1))
