"""The rows and folds that all landmarkers share, and the score of each fold."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.measures.registry import MakeRng, Qualified, Undefined, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.labels import renumbered
from metasight.measures.shared.numeric import View
from metasight.measures.shared.tree import Target
from metasight.metrics import hand_till_auc
from metasight.table.prepare import Prepared

landmarker = partial(
    measure,
    family="landmarking",
    vector=True,
    bounds=(-np.inf, 1),
    undefined="the rows held out in the fold are too alike for this score",
    source="Bensusan 2000a",
)


@dataclass(frozen=True)
class Folds:
    """`fold` is the fold in which each row of `view` is held out."""

    view: View
    target: Target
    fold: np.ndarray
    count: int
    score: str

    @property
    def numeric(self) -> bool:
        return self.target.classes == 1

    @cached_property
    def training(self) -> np.ndarray:
        """(folds, rows): whether the fold learns from the row."""
        return self.fold != np.arange(self.count)[:, None]

    def scores(self, outputs: np.ndarray, *, logs: bool = False) -> np.ndarray:
        """Each fold's score, from held-out `outputs` as (rows, classes), or (rows, 1) numbers."""
        if self.numeric:
            return self._r_squared(outputs[:, 0])
        if self.score != "auc":
            return self._agreement(_likeliest(outputs))
        if logs:
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            outputs /= outputs.sum(axis=1, keepdims=True)
        codes = self.view.strata
        return np.array([hand_till_auc(codes[~train], outputs[~train]) for train in self.training])

    def scores_of_neighbours(self, rows: np.ndarray) -> np.ndarray:
        """The scores of predicting for each row the target of another."""
        if self.numeric:
            return self._r_squared(self.target.values[rows])
        if self.score != "auc":
            return self._agreement(self.view.strata[rows])
        return self.scores(np.eye(self.target.classes)[self.view.strata[rows]])

    def _agreement(self, predicted: np.ndarray) -> np.ndarray:
        codes, classes = self.view.strata, self.target.classes
        accuracy = _accuracy(frozen(codes), predicted, self.fold, self.count)
        if self.score == "accuracy":
            return accuracy
        rows = np.bincount(self.fold)

        def tally(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            cells = self.fold * classes + labels
            return np.bincount(cells, weights, self.count * classes).reshape(self.count, classes)

        true, said, hits = tally(codes), tally(predicted), tally(codes, predicted == codes)
        if self.score == "balanced-accuracy":
            return np.nansum(hits / true, axis=1) / np.count_nonzero(true, axis=1)
        if self.score == "f1":
            return np.nansum(true * 2 * hits / (true + said), axis=1) / rows
        chance = (true * said).sum(axis=1) / rows**2
        return (accuracy - chance) / (1 - chance)

    def _r_squared(self, predicted: np.ndarray) -> np.ndarray:
        """Against predicting the training mean, which is defined even for a fold of one row."""
        values = self.target.values
        means = self.training @ values / self.training.sum(axis=1)
        blind = np.bincount(self.fold, (values - means[self.fold]) ** 2)
        return 1 - np.bincount(self.fold, (values - predicted) ** 2) / blind


@intermediate
def landmark_view(
    y: np.ndarray, view: View, settings: Settings, make_rng: MakeRng
) -> View | Qualified:
    if not np.count_nonzero(y):
        raise Undefined("There is only one class.")
    wanted = max(2, int(view.total * settings.landmark_fraction))
    limit = wanted if settings.exact else min(wanted, sampling.PAIR_ROWS)
    return view.at_most(limit, False, make_rng)


@intermediate
def landmark_folds(
    y: np.ndarray,
    landmark_view: View,
    table: Prepared,
    settings: Settings,
    make_rng: MakeRng,
) -> Folds:
    """scikit-learn's stratified folds; of whole groups, or stretches of time, where given."""
    rows = landmark_view.rows
    target = y[rows]
    if table.groups is not None:
        _, first, group = np.unique(table.groups[rows], return_index=True, return_inverse=True)
        order = np.argsort(first)
        fold = _stratified(target[first[order]], settings, make_rng)[np.argsort(order)][group]
    elif table.times is not None:
        times = table.times[rows]
        block = np.sort(times).searchsorted(times) * min(settings.folds, len(rows)) // len(rows)
        fold = np.unique(block, return_inverse=True)[1]
    else:
        fold = _stratified(target, settings, make_rng)
    if not np.count_nonzero(fold):
        raise Undefined("The rows cannot be parted into two folds.")
    return Folds(landmark_view, Target.of(target), fold, int(fold.max()) + 1, settings.score)


def _stratified(y: np.ndarray, settings: Settings, make_rng: MakeRng) -> np.ndarray:
    count = min(settings.folds, len(y))
    rows = make_rng().permutation(len(y)) if settings.shuffle else np.arange(len(y))
    fold = np.empty(len(y), np.int64)
    if y.dtype.kind == "f":
        fold[rows[np.argsort(y[rows], kind="stable")]] = np.arange(len(y)) % count
    else:
        _deal(renumbered(frozen(y)), rows, count, fold)
    return fold


@kernel
def _likeliest(outputs: np.ndarray) -> np.ndarray:
    """NumPy's `argmax` is slow on many short rows."""
    found = np.empty(len(outputs), np.int64)
    for row in range(len(outputs)):
        best, most = 0, outputs[row, 0]
        for code in range(1, outputs.shape[1]):
            higher = not (outputs[row, code] <= most or most != most)
            best, most = code if higher else best, outputs[row, code] if higher else most
        found[row] = best
    return found


@kernel
def _accuracy(codes: np.ndarray, predicted: np.ndarray, fold: np.ndarray, count: int) -> np.ndarray:
    hits, sizes, found = np.zeros(count, np.int64), np.zeros(count, np.int64), np.empty(count)
    for row in range(len(fold)):
        hits[fold[row]] += predicted[row] == codes[row]
        sizes[fold[row]] += 1
    for at in range(count):
        found[at] = hits[at] / sizes[at]
    return found


@kernel
def _deal(codes: np.ndarray, rows: np.ndarray, count: int, fold: np.ndarray) -> None:
    """Dealing decides how many of a class's rows each fold gets; it then takes them in one run."""
    sizes, dealt = np.zeros(len(codes), np.int64), 0
    for code in codes:
        sizes[code] += 1
    starts, turns = np.zeros(len(codes), np.int64), np.zeros(len(codes), np.int64)
    for code in range(len(sizes)):
        starts[code] = place = dealt
        dealt += sizes[code]
        for number in range(count if sizes[code] else 0):
            for _ in range(starts[code] + (number - starts[code]) % count, dealt, count):
                turns[place] = number
                place += 1
    for row in rows:
        fold[row] = turns[starts[codes[row]]]
        starts[codes[row]] += 1
