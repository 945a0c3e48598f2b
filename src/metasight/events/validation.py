"""Held-out recall and the confusion matrix of a classifier of series."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from metasight.errors import InputError, listing
from metasight.events.estimator import check_count
from metasight.io.series.convert import as_series
from metasight.io.series.labels import case_labels, class_codes


@dataclass(frozen=True)
class HeldOut:
    """Each case's prediction by a model that did not see it. In `confusion`, rows are the true
    classes and columns the predicted ones."""

    predictions: np.ndarray
    confusion: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def recall(self) -> pd.Series:
        return (np.diag(self.confusion) / self.confusion.sum(axis=1)).rename("recall")

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / len(self.predictions))


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int = 5,
    groups: Any = None,
    seed: int = 0,
    progress: Callable[[int, int, str], None] | None = None,
) -> HeldOut:
    """Stratified, shuffled folds. Cases of one group, such as a person, stay in one fold."""
    data = as_series(X)
    labels = case_labels(y, data)
    classes, codes = class_codes(labels)
    sizes = np.bincount(codes)
    check_count(folds, "The number of folds", len(data), least=2)
    most, what = sizes.max(), "case(s) in the largest class"
    if groups is not None:
        groups = pd.factorize(case_labels(groups, data, what="group"))[0]
        most, what = min((most, what), (groups.max() + 1, "group(s)"))
    if folds > most:
        raise InputError(f"There are too few for {folds} folds: {most} {what}. Use fewer folds.")
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(splitter(folds, shuffle=True, random_state=seed).split(codes, codes, groups))
    predictions = labels.copy()
    unseen = np.zeros(len(classes), dtype=bool)
    for done, (train, test) in enumerate(splits):
        if progress:
            progress(done, folds, "")
        if not len(test):
            continue
        unseen |= np.bincount(codes[train], minlength=len(classes)) == 0
        if len(np.unique(codes[train])) == 1:
            predictions[test] = labels[train[0]]
        else:
            predictions[test] = clone(model).fit(data[train], labels[train]).predict(data[test])
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (codes, np.searchsorted(classes, predictions)), 1)
    notes: tuple[str, ...] = ()
    if unseen.any():
        notes = (f"All cases of {listing(classes[unseen])} fell in one fold, so none was found.",)
    table = pd.DataFrame(
        confusion, pd.Index(classes, name="true"), pd.Index(classes, name="predicted")
    )
    return HeldOut(predictions, table, notes)
