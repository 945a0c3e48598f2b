"""Test a series model on new subjects, else on new cases or files, else on blocks of time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

from metasight.errors import InputError, listing
from metasight.events.conditions.amounts import bins_of
from metasight.events.estimator import check_count, quietly
from metasight.events.folds import subject_folds
from metasight.events.scores import (
    Spells,
    by_unit,
    hours_in,
    mean_interval,
    share_interval,
    spell_scores,
)
from metasight.events.timeline.estimators import RecordingEstimator, labels_by_row
from metasight.events.timeline.units import Runs, Units
from metasight.io.series.convert import as_recordings, as_series
from metasight.io.series.labels import amounts_of, case_labels, class_codes, row_codes
from metasight.io.series.seriesset import SeriesSet, frames_of

type Progress = Callable[[int, int, str], None]
type Split = tuple[SeriesSet, np.ndarray, SeriesSet, np.ndarray]


@dataclass(frozen=True)
class HeldOut:
    """Each case's or row's prediction by a model that did not see the `units` it is in.

    `score` is the accuracy, or for amounts the RMSE, and `interval` its 95% interval. `baseline`
    is that of always saying the commonest class, or the training mean. `by_unit` has the score of
    each subject, file or block. In `confusion`, rows are the true classes and columns the
    predicted ones. A timeline also has `spells`.
    """

    predictions: np.ndarray
    confusion: pd.DataFrame | None
    notes: tuple[str, ...] = ()
    units: str = "cases"
    score: float = np.nan
    interval: tuple[float, float] = (np.nan, np.nan)
    baseline: float = np.nan
    by_unit: pd.Series = field(default_factory=pd.Series)
    spells: Spells | None = None

    @property
    def metric(self) -> str:
        return "rmse" if self.confusion is None else "accuracy"

    @property
    def accuracy(self) -> float:
        return self._counts().trace() / self._counts().sum()

    @property
    def recall(self) -> pd.Series:
        counts = self._counts()
        return pd.Series(np.diag(counts) / counts.sum(axis=1), self.confusion.index, name="recall")  # type: ignore[union-attr]

    def __str__(self) -> str:
        name, plain = (
            ("RMSE", "mean") if self.confusion is None else ("accuracy", "commonest class")
        )
        digits = ".4g" if self.confusion is None else ".3f"
        low, high = self.interval
        lines = [
            f"Held-out {name} {self.score:{digits}} on new {self.units} "
            f"(95% interval {low:{digits}} to {high:{digits}}).",
            f"Always saying the {plain} gives {self.baseline:{digits}}.",
        ]
        return "\n".join([*lines, str(self.spells)] if self.spells else lines)

    def _counts(self) -> np.ndarray:
        if self.confusion is None:
            raise AttributeError("Amounts have no accuracy or recall. Their RMSE is .score.")
        return self.confusion.to_numpy()


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int = 5,
    groups: Any = None,
    seed: int = 0,
    progress: Progress | None = None,
    time: str = "",
) -> HeldOut:
    """Fit and test `model` on stratified, shuffled folds.

    Parameters
    ----------
    model : any series estimator, or a pipeline that starts with one.
    X, y : as for its `fit`.
    folds : how many; fewer if the reader found fewer subjects, or there are fewer files.
    groups : each case's subject, by default the one that the reader found.
    seed : of the folds.
    progress : called with the folds that are done, their number and a remark.
    time : the name of the column of times, which may give their unit.
    """
    per_row = isinstance(model, RecordingEstimator)
    data = as_recordings(X) if per_row else as_series(X)
    check_count(
        folds, "The number of folds", int(data.offsets[-1]) if per_row else len(data), least=2
    )
    if groups is not None:
        data = replace(data, groups=case_labels(groups, data, what="group"))
        if folds > (count := len(set(data.groups))):  # type: ignore[arg-type]
            raise InputError(
                f"There are too few for {folds} folds: {count} group(s). Use fewer folds."
            )
    labels, classes = labels_by_row(y, data) if per_row else case_labels(y, data), None
    if is_regressor(model):
        truth = amounts_of(labels)
        codes = np.where(np.isnan(truth), -1, 0) if per_row else bins_of(truth)
    else:
        classes, truth = row_codes(labels) if per_row else class_codes(labels)
        codes = truth
    rng = np.random.default_rng(seed)
    units = (
        Units.of(data, codes, folds, rng)
        if per_row
        else _case_units(data, codes, folds, rng, classes)
    )
    notes = []
    if len(units.folds) < folds:
        notes.append(f"Used {len(units.folds)} folds, one for each of the {units.kind}.")
    if data.groups is not None and units.kind != "subjects":
        notes.append(
            f"Held out {units.kind}, as the subjects share no classes. New ones may score less."
        )

    predicted, plain = np.zeros_like(truth), np.zeros(len(truth))
    unseen: set[int] = set()
    for done, (train, taught, test, tested) in enumerate(_splits(data, units, per_row)):
        if progress:
            progress(done, len(units.folds), "")
        seen = np.unique(truth[taught][codes[taught] >= 0])
        plain[tested] = np.nanmean(truth[taught])
        if classes is not None:
            unseen |= set(range(len(classes))) - set(seen.tolist())
        if len(seen) == 1:
            predicted[tested] = seen[0]
            continue
        with quietly():
            found = clone(model).fit(train, labels[taught]).predict(test)
        predicted[tested] = found if classes is None else pd.Index(classes).get_indexer(found)

    known = codes >= 0
    unit, order = (
        units.unit[known],
        slice(None) if not per_row or data.rows is None else np.argsort(data.rows),
    )
    if classes is None:
        squares = (predicted - truth)[known] ** 2
        low, high = np.sqrt(np.maximum(mean_interval(squares, unit), 0)).tolist()
        baseline = float(np.sqrt(np.mean((plain - truth)[known] ** 2)))
        each = by_unit(squares, unit, units.names) ** 0.5
        rmse = float(np.sqrt(squares.mean()))
        return HeldOut(
            predicted[order], None, tuple(notes), units.kind, rmse, (low, high), baseline, each
        )
    if unseen:
        notes.append(
            f"All cases of {listing(classes[sorted(unseen)])} fell in one fold, so none was found."
        )
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (truth[known], predicted[known]), 1)
    confusion = pd.DataFrame(
        counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted")
    )
    right = (predicted == truth)[known]
    spells = (
        spell_scores(labels, classes[predicted], data.offsets, hours_in(data, time))
        if per_row
        else None
    )
    return HeldOut(
        classes[predicted][order],
        confusion,
        tuple(notes),
        units.kind,
        float(right.mean()),
        share_interval(right, unit, len(right)),
        float(counts.sum(axis=1).max() / len(right)),
        by_unit(right, unit, units.names),
        spells,
    )


def _case_units(
    data: SeriesSet,
    codes: np.ndarray,
    folds: int,
    rng: np.random.Generator,
    classes: np.ndarray | None,
) -> Units:
    if classes is not None and folds > (most := np.bincount(codes).max()):
        raise InputError(
            f"There are too few for {folds} folds: {most} case(s) in the largest class. "
            "Use fewer folds."
        )
    unit, names = (
        (np.arange(len(data)), data.ids) if data.groups is None else pd.factorize(data.groups)
    )
    fold = np.zeros(len(names), dtype=np.int64)
    fold[unit] = subject_folds(codes, data.groups, folds, rng)
    return Units("cases" if data.groups is None else "subjects", list(map(str, names)), unit, fold)


def _splits(data: SeriesSet, units: Units, per_row: bool) -> Iterator[Split]:
    """For each fold: the series to train on and their labels' positions, then those to test."""

    def part(chosen: np.ndarray) -> tuple[SeriesSet, np.ndarray]:
        if not per_row:
            return data[chosen], np.flatnonzero(chosen)
        runs = Runs.of(chosen, data.offsets)
        firsts, lengths, _, cases = runs.where(runs.values)
        return data.pieces(cases, firsts, lengths), frames_of(firsts, lengths)

    for fold in units.folds:
        train, test = units.split(fold, data.offsets)
        if not train.any():
            raise InputError("All cases come from one subject, so none can be held out.")
        yield *part(train), *part(test)
