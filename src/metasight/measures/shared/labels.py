"""The target, in forms that do not depend on what the classes are called."""

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.measures.registry import Undefined, intermediate
from metasight.table.prepare import Prepared

NO_LABELS = "The table has no labels."
NO_CLASSES = "The target is numeric, so there are no classes."


@intermediate
def strata(table: Prepared) -> np.ndarray:
    """Class codes in order of first appearance; all zero where there are no classes."""
    if table.y is None or table.classes is None:
        return np.zeros(len(table.columns), dtype=np.int64)
    return renumbered(frozen(table.y))


@intermediate
def y(table: Prepared, strata: np.ndarray) -> np.ndarray:
    """Class codes, or the numbers of a numeric target."""
    if table.y is None:
        raise Undefined(NO_LABELS)
    return table.y if table.classes is None else strata


@intermediate
def class_sizes(table: Prepared, y: np.ndarray) -> np.ndarray:
    """Rows in each class."""
    if table.classes is None:
        raise Undefined(NO_CLASSES)
    return np.bincount(y)


@intermediate
def rival_sizes(class_sizes: np.ndarray) -> np.ndarray:
    """Rows in each class, for measures that compare classes."""
    if len(class_sizes) < 2:
        raise Undefined("There is only one class.")
    return class_sizes


@kernel
def renumbered(codes: np.ndarray) -> np.ndarray:
    """In order of first appearance. pandas' `factorize` takes longer than most small measures."""
    count = 0
    for code in codes:
        count = max(count, code + 1)
    numbers, found, seen = np.zeros(count, np.int64), np.empty(len(codes), np.int64), 0
    for row in range(len(codes)):
        if not numbers[codes[row]]:
            numbers[codes[row]] = seen = seen + 1
        found[row] = numbers[codes[row]] - 1
    return found
