"""The labels of cases or rows, and whether they are classes or measurements."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError, listing
from metasight.io.columns import MAX_CLASSES, factorize, merge_spellings
from metasight.io.series.seriesset import SeriesSet

# Numbers that take no more values than this are classes, such as grades of 0.5, 1 and 1.5.
_FEW_VALUES = 10
_MEASUREMENTS = (
    "The labels look like continuous measurements. Predict them with {}, or give classes as text."
)


def case_labels(y: Any, data: SeriesSet, *, what: str = "label") -> np.ndarray:
    """Labels in the order of the cases. A dict, or a Series indexed by case id, is looked up."""
    if y is None:
        raise InputError("There are no labels. Give y; in a file, name them with --target.")
    if isinstance(y, Mapping):
        if absent := [case for case in data.ids if case not in y]:
            raise InputError(f"Case {listing(absent)} has no {what}. Add it.")
        y = [y[case] for case in data.ids]
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        array = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise InputError(f"Give one {what} per case, not shape {array.shape}.")
        y = pd.Series(array.ravel()).infer_objects()
    y = data.match(y, f"the list of {what}s")
    if (absent := y.isna().to_numpy()).any():
        raise InputError(
            f"Case {listing(data.ids[absent])} has no {what}. Add it, or leave it out."
        )
    return np.asarray(y)


def row_labels(y: Any, data: SeriesSet) -> np.ndarray:
    """A label for each row, from one array, one array per case, or one label per case."""
    frames = data.offsets[-1]
    if isinstance(y, list | tuple) and len(y) == len(data) and all(np.ndim(it) for it in y):
        for case, own, length in zip(data.ids, y, data.lengths, strict=True):
            if len(own) != length:
                raise InputError(
                    f"Case {str(case)!r} has {length:,} rows, but {len(own):,} labels."
                )
        y = pd.concat(map(pd.Series, y))
    elif y is None or isinstance(y, Mapping) or len(y) == len(data) != frames:
        return np.repeat(case_labels(y, data), data.lengths)
    if np.ndim(y) != 1 or len(y) != frames:
        raise InputError(
            f"There are {frames:,} rows in {len(data):,} recording(s), but the labels have shape "
            f"{np.shape(y)}. Give one label per row, with None for a row that has none."
        )
    labels = label_array(pd.Series(y).infer_objects())
    return labels if data.rows is None else labels[data.rows]


def label_array(labels: pd.Series) -> np.ndarray:
    """Whole numbers as integers, so that a class is 1 and not 1.0."""
    whole = labels.dtype.kind == "f" and (labels % 1 == 0).all()
    return labels.to_numpy(dtype=int if whole else None)


def tidy(column: pd.Series) -> pd.Series:
    """Labels under one spelling each."""
    if column.dtype.kind in "fiub":
        return column
    codes, names = merge_spellings(*factorize(column))
    return pd.Series(np.array([*names, None], dtype=object)[codes], name=column.name, dtype=object)


def are_measurements(labels: np.ndarray, *, per_row: bool = False) -> bool:
    """Whether labels are amounts to be predicted, and not numbers that stand for classes."""
    if labels.dtype.kind not in "fiu":
        return False
    known = labels[labels == labels]
    values, counts = np.unique(known, return_counts=True)
    fractions = bool((values % 1).any())
    if len(values) <= _FEW_VALUES:
        return fractions and len(values) > max(2, len(known) / 2)
    if per_row:
        # An amount passes through the values between, where a class jumps to any other.
        moves = np.abs(np.diff(np.searchsorted(values, known)))
        return fractions or (moves == 1).sum() > 2 * len(values) or (moves > 0).mean() > 0.2
    numbered = values[0] in (0, 1) and np.ptp(values) == len(values) - 1
    return fractions or not (numbered or counts.min() >= 3) or len(values) > 0.75 * len(known)


def amounts_of(labels: np.ndarray, *, varied: bool = False) -> np.ndarray:
    """Numeric targets, with NaN for none. They must be `varied` to learn from."""
    amounts = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(amounts) & pd.notna(labels)).any():
        raise InputError(
            f"Regression needs finite numbers, but a label is {listing(labels[wrong][:1])}."
        )
    if varied and not np.fmax.reduce(amounts) > np.fmin.reduce(amounts):
        raise InputError(
            f"The target is the same in all {len(labels):,} sample(s), so there is nothing to "
            "learn. Check its column."
        )
    return amounts


def label_codes(given: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as codes, -1 for none. Two files may spell a label differently: 1 and 1.0, or Walk
    and walk."""
    (first, names), (second, more) = (factorize(pd.Series(it)) for it in (given, predicted))
    merged = np.append(merge_spellings(np.arange(len(names + more)), names + more)[0], -1)
    return merged[first], merged[np.where(second < 0, -1, second + len(names))]


def same_labels(given: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each case that has a label, whether it was predicted."""
    first, second = label_codes(given, predicted)
    return (first == second)[first >= 0]


def row_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `class_codes`, with -1 for a row without a label."""
    codes, distinct = pd.factorize(labels)
    if (
        distinct.dtype.kind == "f"
        and (distinct % 1).any()
        and are_measurements(labels, per_row=True)
    ):
        raise InputError(_MEASUREMENTS.format("RecordingRegressor"))
    classes, ranks = _sorted_classes(label_array(pd.Series(distinct).infer_objects()), len(labels))
    return classes, np.append(ranks, -1)[codes]


def class_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each label's position among them."""
    if labels.dtype.kind in "fiu":
        values = np.unique(labels)
        unlikely = len(values) > max(len(labels) / 2, 2 * _FEW_VALUES)
        if not np.isfinite(values).all() or (
            (unlikely or (values % 1).any()) and are_measurements(labels)
        ):
            raise InputError(_MEASUREMENTS.format("EventRegressor"))
    return _sorted_classes(labels, len(labels))


def _sorted_classes(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(
            "The labels mix text and numbers. Make them all one or the other."
        ) from None
    if len(classes) < 2:
        raise InputError(
            f"Two classes are needed to learn from, but the {count:,} label(s) name one class at "
            f"most: {listing(classes) or 'none'}. Add cases of another class."
        )
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"There are {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that the labels come from the right column."
        )
    return classes, codes.astype(np.int64)
