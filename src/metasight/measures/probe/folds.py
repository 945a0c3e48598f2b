"""The sample that the probes see, cut into folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from metasight.metrics import FOLDS, forward_splits, rank_in_class, shuffled_rows, within_quota
from metasight.table.encoding import Encoding
from metasight.table.prepare import Prepared

MAX_ROWS = 50_000
MAX_CELLS = 4_000_000
BINS = 256
_FEWEST_ROWS = 1_000
_FEWEST_PER_CLASS = 25
# Scoring more held-out rows than this adds cost but little precision.
_ENOUGH_TEST_ROWS = 1_600
_SMALL_TABLE_ROWS = 800


@dataclass(frozen=True)
class Sample:
    """Encoded rows. `bins` is (columns, rows), and indexes each column's sorted `centres`."""

    X: np.ndarray
    y: np.ndarray
    bins: np.ndarray
    centres: np.ndarray


@dataclass(frozen=True)
class Fold:
    """Training rows, in an order of which every head is a stratified sample, and test rows."""

    sample: Sample
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    seed: int

    @property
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
        return replace(self, train=self.train[:rows], y=self.y[:rows])


def draw_folds(table: Prepared, random: np.random.Generator) -> list[Fold]:
    """Folds by time, by group or stratified; fewer for a large table, more for a small one."""
    table = _sampled(table, random)
    # Numbered by first appearance, so that class names change nothing.
    y = pd.factorize(table.codes)[0]
    sample = _encoded(table, y)
    if table.times is not None:
        splits = forward_splits(table.times, table.groups)
    else:
        repeats = np.clip(min(_SMALL_TABLE_ROWS // len(y), 50_000 // sample.X.size), 1, 3)
        splits = [split for _ in range(repeats) for split in _shuffled_splits(table, y, random)]
        if table.groups is None:
            wanted = int(np.ceil(FOLDS * _ENOUGH_TEST_ROWS / effective_rows(np.bincount(y))))
            splits = splits[:wanted] if wanted < FOLDS else splits
    folds = (_fold(sample, train, test, random) for train, test in splits)
    return [fold for fold in folds if fold is not None]


def effective_rows(class_sizes: np.ndarray) -> float:
    """An AUC is as noisy as its smaller classes are small."""
    return float(len(class_sizes) / np.mean(1 / class_sizes))


def _sampled(table: Prepared, random: np.random.Generator) -> Prepared:
    sizes = np.bincount(table.codes)
    width = sum(min(len(levels or "1"), 32) for levels in table.columns.levels)
    wanted = np.clip(MAX_CELLS // max(width, 2 * len(sizes)), _FEWEST_ROWS, MAX_ROWS)
    if sizes.sum() <= wanted and sizes.min() >= FOLDS:
        return table
    quota = np.maximum(sizes * wanted // sizes.sum(), _FEWEST_PER_CLASS) * (sizes >= FOLDS)
    order = shuffled_rows(table.codes, quota, random)
    return table.take(np.sort(within_quota(order, table.codes, quota)))


def _encoded(table: Prepared, y: np.ndarray) -> Sample:
    X = Encoding.fit(table.columns).apply(table.columns)
    # Brought to [0, 1], so that no scale or offset overflows single precision.
    X /= np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)
    X -= X.min(axis=0)
    X /= np.maximum(X.max(axis=0), np.finfo(float).tiny)
    bins = np.empty(X.T.shape, dtype=np.uint8)
    centres = np.ones((X.shape[1], BINS))
    for at, (column, ordered) in enumerate(zip(X.T, np.sort(X.T, axis=1), strict=True)):
        tops = ordered[np.append(ordered[1:] > ordered[:-1], True)]
        if len(tops) > BINS:
            tops = np.unique(ordered[np.arange(1, BINS + 1) * len(ordered) // BINS - 1])
        bins[at] = tops.searchsorted(column)
        centres[at, : len(tops)] = tops
    return Sample(X, y, bins, centres)


def _shuffled_splits(
    table: Prepared, y: np.ndarray, random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal rows, or whole groups, to the folds in turn, one class after another."""
    unit = np.arange(len(y)) if table.groups is None else pd.factorize(table.groups)[0]
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))[y]
    rarest = np.full(unit.max() + 1, len(y))
    np.minimum.at(rarest, unit, rarity)
    fold = (np.argsort(np.lexsort((random.random(len(rarest)), rarest))) % FOLDS)[unit]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]


def _fold(
    sample: Sample, train: np.ndarray, test: np.ndarray, random: np.random.Generator
) -> Fold | None:
    train = random.permutation(train)
    known, y = np.unique(sample.y[train], return_inverse=True)
    test = test[np.isin(sample.y[test], known)]
    truth = known.searchsorted(sample.y[test])
    if not len(truth) or truth.min() == truth.max():
        return None
    order = np.argsort(rank_in_class(y) / np.bincount(y)[y], kind="stable")
    return Fold(sample, train[order], test, y[order], truth, int(random.integers(1, 2**31 - 1)))
