"""The sample that the probes see, cut into folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from metasight.folds import (
    FOLDS,
    by_first_appearance,
    shuffled_rows,
    stratified_order,
    within_quota,
)
from metasight.table.encoding import Encoding, uses_target
from metasight.table.prepare import Prepared
from metasight.table.roles import MOST_INDICATORS
from metasight.table.task import Task

# The probes take a second or two on this much, and most learning curves have flattened.
MAX_ROWS = 50_000
MAX_CELLS = 4_000_000
BINS = 256
# However wide the table or rare the class, an AUC needs this many.
_FEWEST_ROWS = 1_000
_FEWEST_PER_CLASS = 25
# Scoring more held-out rows than this adds cost but little precision.
_ENOUGH_TEST_ROWS = 1_600
# Folds are repeated until about this many rows are tested, as far as that stays cheap.
_SMALL_TABLE_ROWS = 800
_SMALL_TABLE_CELLS = 50_000
_MOST_REPEATS = 3
# So many bands keep 97% of a normal target's variance.
_BANDS = 10


@dataclass(frozen=True)
class Sample:
    """Encoded rows. `bins` is (columns, rows), and indexes each column's sorted `centres`."""

    X: np.ndarray
    y: np.ndarray
    bins: np.ndarray
    centres: np.ndarray


@dataclass(frozen=True)
class Fold:
    """Training rows, in an order of which every head is a stratified sample, and test rows.

    A numeric target has its training values, in standard units, in `numbers`. `y` is then their
    bands, and `truth` is in the same units.
    """

    sample: Sample
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    seed: int
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def is_numeric(self) -> bool:
        return len(self.numbers) > 0

    @cached_property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @cached_property
    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        """Training and test rows, standardised on the former."""
        train, test = self.sample.X[self.train], self.sample.X[self.test]
        mean, spread = train.mean(axis=0), train.std(axis=0)
        spread[spread < 1e-12] = 1
        for rows in (train, test):
            rows -= mean
            rows /= spread
        return train.astype(np.float32), np.clip(test, -1e6, 1e6).astype(np.float32)

    @cached_property
    def binned(self) -> tuple[np.ndarray, np.ndarray]:
        return self.sample.bins.take(self.train, axis=1), self.sample.bins.take(self.test, axis=1)

    def head(self, rows: int) -> Fold:
        """The same fold with fewer training rows, but every class."""
        rows = max(rows, self.classes)
        if rows >= len(self.train):
            return self
        return replace(self, train=self.train[:rows], y=self.y[:rows], numbers=self.numbers[:rows])


def draw_folds(table: Prepared, random: np.random.Generator) -> list[Fold]:
    """The task's folds, shuffled anew; fewer for a large table, more for a small one."""
    table = sampled(table.for_learners, random)
    task, seed = table.task, int(random.integers(2**31))
    # Numbered by first appearance, so that class names change nothing.
    y = _standardised(task) if task.classes is None else by_first_appearance(task.codes)
    shared = None if uses_target(table.features) else _encoded(table, y, None, seed)
    cells = len(y) * _width(table) if shared is None else shared.X.size
    cases = len(y) if task.copies is None else len(task.cases)
    repeats = np.clip(
        min(_SMALL_TABLE_ROWS // cases, _SMALL_TABLE_CELLS // cells), 1, _MOST_REPEATS
    )
    splits = task.splits(seed, repeats)
    if task.groups is None and task.times is None:
        wanted = _folds_wanted(np.sqrt(precise_rows(task) * task.effective_rows()))
        splits = splits[:wanted] if wanted < FOLDS else splits
    folds = (
        (_numeric_fold if task.classes is None else _fold)(
            shared or _encoded(table, y, train, seed), train, test, random
        )
        for train, test in splits
        if len(train)
    )
    return [fold for fold in folds if fold is not None]


def precise_rows(task: Task) -> float:
    """The effective rows. R² rests on the few far values of a target that has them."""
    if task.classes is not None:
        return task.effective_rows()
    kurtosis = float(np.mean(_standardised(task) ** 4))
    return task.effective_rows() * 2 / max(kurtosis - 1, 2)


def _standardised(task: Task) -> np.ndarray:
    assert task.y is not None
    y = task.y / max(np.abs(task.y).max(), np.finfo(float).tiny)
    return (y - y.mean()) / (y.std() or 1)


def tested_rows(table: Prepared) -> float:
    """The effective rows on which the probes are scored, which sets the noise of their AUC."""
    task = table.task
    effective = task.effective_rows()
    if task.times is not None:
        return min(effective, _wanted_rows(table)) * FOLDS / (FOLDS + 1)
    drawn = effective * min(1, _wanted_rows(table) / len(table.features))
    share = 1 if task.groups is not None else min(1, _folds_wanted(drawn) / FOLDS)
    # Rare classes are sampled less thinly than the rest.
    return max(drawn * share, min(effective, 2 * _FEWEST_PER_CLASS))


def _folds_wanted(effective_rows: float) -> int:
    return int(np.ceil(FOLDS * _ENOUGH_TEST_ROWS / effective_rows))


def _width(table: Prepared) -> int:
    return sum(min(len(levels or "1"), MOST_INDICATORS) for levels in table.features.levels)


def _wanted_rows(table: Prepared) -> int:
    width = max(_width(table), 2 * len(table.classes or ()))
    return int(np.clip(MAX_CELLS // width, _FEWEST_ROWS, MAX_ROWS))


def sampled(table: Prepared, random: np.random.Generator) -> Prepared:
    """As many rows as the probes can afford, with every class that can be cross-validated."""
    y, wanted = table.task.strata, _wanted_rows(table)
    sizes = np.bincount(y)
    if sizes.sum() <= wanted and (sizes.min() >= FOLDS or table.classes is None):
        return table
    kept = (sizes >= FOLDS) | (table.classes is None)
    quota = np.maximum(sizes * wanted // sizes.sum(), _FEWEST_PER_CLASS) * kept
    return table.take(np.sort(within_quota(shuffled_rows(y, quota, random), y, quota)))


def _encoded(table: Prepared, y: np.ndarray, train: np.ndarray | None, seed: int) -> Sample:
    """All rows, by an encoding of the `train` rows. One that uses no label serves every fold."""
    columns = table.features
    if train is None:
        X = Encoding.fit(columns, table.task, seed)[1]
    else:
        encoding, encoded = Encoding.fit(columns.rows(train), table.task.rows(train), seed)
        X = np.empty((len(y), encoded.shape[1]))
        others = np.delete(np.arange(len(y)), train)
        X[train], X[others] = encoded, encoding.apply(columns.rows(others))
    X = np.ascontiguousarray(X)
    bins = np.empty(X.T.shape, dtype=np.uint8)
    centres = np.full((X.shape[1], BINS), X.max())
    for at, (column, ordered) in enumerate(zip(X.T, np.sort(X.T, axis=1), strict=True)):
        tops = ordered[np.append(ordered[1:] > ordered[:-1], True)]
        if len(tops) > BINS:
            tops = np.unique(ordered[np.arange(1, BINS + 1) * len(ordered) // BINS - 1])
        bins[at] = tops.searchsorted(column)
        centres[at, : len(tops)] = tops
    return Sample(X, y, bins, centres)


def _fold(
    sample: Sample, train: np.ndarray, test: np.ndarray, random: np.random.Generator
) -> Fold | None:
    train = random.permutation(train)
    known, y = np.unique(sample.y[train], return_inverse=True)
    test = test[np.isin(sample.y[test], known)]
    truth = known.searchsorted(sample.y[test])
    if not len(truth) or truth.min() == truth.max():
        return None
    return _dealt(sample, train, test, y, truth, random)


def _numeric_fold(
    sample: Sample, train: np.ndarray, test: np.ndarray, random: np.random.Generator
) -> Fold | None:
    train = random.permutation(train)
    centre, spread = sample.y[train].mean(), sample.y[train].std()
    if np.ptp(sample.y[train]) == 0:
        return None
    numbers = (sample.y - centre) / spread
    fold = _dealt(sample, train, test, _bands(numbers[train]), numbers[test], random)
    return replace(fold, numbers=numbers[fold.train])


def _bands(numbers: np.ndarray) -> np.ndarray:
    """Codes from Lloyd's steps, which give a far tail bands of its own."""
    ordered = np.sort(numbers)
    shares = (np.arange(_BANDS) + 0.5) / _BANDS
    means = (
        ordered[(shares * len(ordered)).astype(int)] * 3
        + np.linspace(ordered[0], ordered[-1], _BANDS)
    ) / 4
    for _ in range(4):
        codes = ((means[1:] + means[:-1]) / 2).searchsorted(numbers)
        sizes = np.bincount(codes)
        means = np.bincount(codes, numbers)[sizes > 0] / sizes[sizes > 0]
    return (np.cumsum(sizes > 0) - 1)[codes]


def _dealt(
    sample: Sample,
    train: np.ndarray,
    test: np.ndarray,
    y: np.ndarray,
    truth: np.ndarray,
    random: np.random.Generator,
) -> Fold:
    order = stratified_order(y)
    return Fold(sample, train[order], test, y[order], truth, int(random.integers(1, 2**31 - 1)))
