"""The target as class codes or as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError
from metasight.io.columns import MAX_CLASSES, as_numbers, factorize, merge_spellings, typed

_MOST_FRACTIONAL_CLASSES = 20
_MOST_INTEGER_CLASSES = 30


@dataclass(frozen=True)
class Labels:
    """`values` holds codes into the sorted `classes`, or the numbers of a continuous target
    (then `classes` is None). Both are floats, NaN where a row has no label."""

    values: np.ndarray
    classes: tuple[str, ...] | None
    notes: tuple[str, ...] = ()


def as_vector(values: Any, what: str, rows: int) -> pd.Series:
    """One value per row, matched by position."""
    if not isinstance(values, pd.Series):
        plain = isinstance(values, list | tuple)
        array = np.array(values, dtype=object) if plain else np.asarray(values)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(f"{what} must hold one value per row, not shape {array.shape}.")
        dtype = object if array.dtype.kind in "US" else array.dtype
        values = pd.Series(array, dtype=dtype, name=what)
        values = values.infer_objects() if array.dtype == object else values
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows but {what} has {len(values):,}. They must match.")
    return values


def as_labels(y: pd.Series) -> Labels:
    if y.dtype.kind in "fiucMm":
        return _from_numbers(typed(y)[0])
    codes, spellings = factorize(y)
    declared = isinstance(y.dtype, pd.CategoricalDtype)
    if not declared and (numbers := as_numbers(spellings)) is not None:
        return _from_numbers(np.append(numbers, np.nan)[codes])
    merged, names = merge_spellings(codes, spellings)
    _check_class_count(len(names))
    notes: tuple[str, ...] = ()
    if np.count_nonzero(np.bincount(codes[merged >= 0])) > len(names):
        notes = (
            "Labels that differ only by case, spaces or a final stop were taken as one class.",
        )
    # Sorted as scikit-learn would sort them, so that a user's own fit equals the scored one.
    recode = np.append(np.argsort(np.argsort(names)), np.nan)
    return Labels(recode[merged], tuple(sorted(names)), notes)


def _from_numbers(numbers: np.ndarray) -> Labels:
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, np.nan)
    distinct, codes, sizes = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if _is_continuous(distinct, sizes):
        return Labels(numbers, None)
    _check_class_count(len(distinct))
    numbers[known] = codes
    return Labels(numbers, tuple(f"{value:.15g}" for value in distinct))


def _is_continuous(distinct: np.ndarray, sizes: np.ndarray) -> bool:
    if len(distinct) <= 2:
        return False
    if (distinct % 1).any():
        return len(distinct) > _MOST_FRACTIONAL_CLASSES or np.median(sizes) < 3
    if np.median(sizes) < 2 and len(distinct) > 10 and sizes.max() < sizes.sum() / 3:
        return True
    # Many class codes are consecutive and each is well used; counts and prices trail off.
    codes = np.ptp(distinct) < len(distinct) and sizes.min() >= max(2, sizes.max() / 10)
    return len(distinct) > _MOST_INTEGER_CLASSES and not codes


def _check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise LimitError(
            f"The target has {count:,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that it is the right column, or merge classes."
        )
