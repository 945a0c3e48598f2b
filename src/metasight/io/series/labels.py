"""One class label per case."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, LimitError, listing
from metasight.io.columns import MAX_CLASSES, factorize, merge_spellings
from metasight.io.series.seriesset import SeriesSet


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


def same_labels(given: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each case that has a label, whether it was predicted. Two files may spell a label
    differently: 1 and 1.0, or Walk and walk."""
    codes, spellings = factorize(pd.Series([*given, *predicted], dtype=object))
    first, second = np.split(merge_spellings(codes, spellings)[0], 2)
    return (first == second)[first >= 0]


def class_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each label's position among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(
            "The labels mix text and numbers. Make them all one or the other."
        ) from None
    if len(classes) < 2:
        raise InputError(
            f"Two classes are needed to learn from, but the {len(labels):,} case(s) have only "
            f"{listing(classes)}. Add cases of another class."
        )
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > len(labels) / 2:
        raise InputError("The labels look like measurements. Give classes, for example by binning.")
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"There are {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that the labels come from the right column."
        )
    return classes, codes.astype(np.int64)
