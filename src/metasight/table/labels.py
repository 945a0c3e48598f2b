"""The target as class codes or as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError
from metasight.io.columns import MAX_CLASSES, as_array, as_numbers, factorize
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table.column_types import (
    NUMBERS,
    Dates,
    Levels,
    differ_only_as_text,
    merged_levels,
)

# Scales of grades and ratings are no longer than these.
_MOST_FRACTIONAL_CLASSES = 20
_MOST_INTEGER_CLASSES = 30


@dataclass(frozen=True)
class LabelMap:
    """The sorted `classes`, or None for a numeric target. `numbered` classes were numbers."""

    classes: tuple[str, ...] | None
    numbered: bool

    @classmethod
    def fit(cls, y: pd.Series, task: str | None = None) -> tuple[LabelMap, np.ndarray, list[str]]:
        """The map, each row's code or number (NaN without a label), and notes."""
        if (kind := y.dtype.kind) == "c":
            raise InputError("The target is complex. Choose its real part, or its size.")
        if kind in "fiuMm":
            return _from_numbers((Dates() if kind == "M" else NUMBERS).read(y)[0], task)
        codes, spellings = factorize(y)
        declared = isinstance(y.dtype, pd.CategoricalDtype) and task != REGRESSION
        if not declared and (numbers := as_numbers(spellings)) is not None:
            found = _from_numbers(np.append(numbers, np.nan)[codes], task)
            if found[0].classes is None or not differ_only_as_text(spellings, numbers):
                return found
        codes, names, merged = merged_levels(codes, spellings)
        _check_class_count(len(names))
        note = "Labels that differ only by case, spaces or a final stop were taken as one class."
        # Sorted as scikit-learn would sort them, so that a user's own fit equals the scored one.
        place = {name: code for code, name in enumerate(sorted(names))}
        recode = np.array([*map(place.get, names), np.nan])
        return cls(tuple(place), numbered=False), recode.take(codes), [note] * merged

    def read(self, y: pd.Series) -> np.ndarray:
        """Later labels likewise. One that the training rows lacked gets a code after theirs."""
        return (NUMBERS if self.classes is None else Levels(self.classes)).read(y)[0]


def as_vector(values: Any, what: str, rows: int) -> pd.Series:
    """One value per row, matched by position."""
    if not isinstance(values, pd.Series):
        array = as_array(values)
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


def _from_numbers(numbers: np.ndarray, task: str | None) -> tuple[LabelMap, np.ndarray, list[str]]:
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, np.nan)
    distinct, sizes = np.unique(numbers[known], return_counts=True)
    if task == REGRESSION or (task != CLASSIFICATION and _is_continuous(distinct, sizes)):
        return LabelMap(None, numbered=True), numbers, []
    _check_class_count(len(distinct))
    numbers[known] = distinct.searchsorted(numbers[known])
    return LabelMap(tuple(f"{value:.15g}" for value in distinct), numbered=True), numbers, []


def _is_continuous(distinct: np.ndarray, sizes: np.ndarray) -> bool:
    if len(distinct) <= 2:
        return False
    if (distinct % 1).any():
        return len(distinct) > _MOST_FRACTIONAL_CLASSES or np.median(sizes) < 3
    if np.median(sizes) < 2 and len(distinct) > 10 and sizes.max() < sizes.sum() / 3:
        return True
    return len(distinct) > _MOST_INTEGER_CLASSES and not _are_class_codes(distinct, sizes)


def _are_class_codes(distinct: np.ndarray, sizes: np.ndarray) -> bool:
    """Codes are each well used, whichever are skipped. Counts and prices trail off smoothly."""
    nearly_consecutive = np.ptp(distinct) < 1.25 * len(distinct)
    if sizes.min() >= max(2 if nearly_consecutive else 5, sizes.max() / 10):
        return True
    logs = np.log(sizes) - np.log(sizes).mean()
    smooth = logs[1:] @ logs[:-1] >= 0.3 * (logs @ logs)
    return bool(nearly_consecutive and np.median(sizes) >= 10 and not smooth)


def _check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise LimitError(
            f"The target has {count:,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that it is the right column, or merge classes."
        )
