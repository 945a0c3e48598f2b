"""The quick model, cross-validated on one version of a table."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metasight.checkup.model import Model
from metasight.compiled import thread_map
from metasight.folds import FOLDS, stratified_order
from metasight.metrics import Metric, positives
from metasight.table.encoding import Encoding, uses_target
from metasight.table.prepared import Prepared
from metasight.table.task import Task

# One round of folds on fewer rows than this is mostly luck, so it is repeated.
_SMALL_ROWS = 600
# A score on more test rows than this is little more precise.
_ENOUGH_TEST_ROWS = 4_000
# Smaller fits hold the GIL for most of their time, and threads would only slow them.
_CELLS_WORTH_THREADS = 20_000


class Fit(NamedTuple):
    """One fold. Every head of `train` is a stratified sample. `seen` and `unseen` are encoded."""

    train: np.ndarray
    test: np.ndarray
    encoding: Encoding
    seen: np.ndarray
    unseen: np.ndarray
    model: Model
    predictions: np.ndarray


@dataclass(frozen=True)
class Trial:
    """A `brief` one stops after as many folds as its score needs, and leaves rows untested."""

    table: Prepared
    metric: Metric
    seed: int
    n_jobs: int | None
    brief: bool = False

    def of(self, table: Prepared) -> Trial:
        return replace(self, table=table, brief=True)

    def under(self, task: Task) -> Trial:
        return self.of(replace(self.table, task=task))

    @cached_property
    def fits(self) -> list[Fit]:
        """Empty where no fold has different targets on both of its sides."""
        task, y = self.table.task, self.y
        repeats = 2 if len(y) < _SMALL_ROWS and not self.brief else 1
        splits = task.scorable_splits(self.seed, repeats)
        if self.brief and task.times is None:
            splits = splits[: self.needed_folds]
        return self.each(lambda split: self._fit(self._dealt(split[0]), split[1]), splits)

    @cached_property
    def needed_folds(self) -> int:
        return math.ceil(FOLDS * _ENOUGH_TEST_ROWS / self.effective_rows)

    @cached_property
    def effective_rows(self) -> float:
        return self.table.task.effective_rows()

    @property
    def y(self) -> np.ndarray:
        assert self.table.y is not None
        return self.table.y

    @cached_property
    def targets(self) -> np.ndarray:
        """What predictions aim at: an indicator per class, or the number."""
        classes = self.table.classes
        return self.y[:, None] if classes is None else np.eye(len(classes))[self.y]

    @cached_property
    def score(self) -> float:
        return self.score_of(self.fits) if self.fits else math.nan

    @cached_property
    def standard_error(self) -> float:
        """From the spread of the folds; for numbers by the jackknife, which comes to the same."""
        fits, count = self.fits, len(self.fits)
        if count < 2:
            return 0.0
        if self.table.classes is None:
            parts = [(count - 1) * self.score_of(fits[:at] + fits[at + 1 :]) for at in range(count)]
        else:
            parts = [self.score_of([fit]) for fit in fits]
        return statistics.stdev(parts) / math.sqrt(min(count, FOLDS))

    def score_of(self, fits: list[Fit]) -> float:
        """Numbers are pooled, since the R² of a fold that lacks the far values means nothing."""
        if self.table.classes is not None:
            return float(np.mean([self.scored(fit.test, fit.predictions) for fit in fits]))
        rows = np.concatenate([fit.test for fit in fits])
        return self.scored(rows, np.concatenate([fit.predictions for fit in fits]))

    @cached_property
    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that were tested, and their mean predictions."""
        sums, counts = np.zeros(self.targets.shape), np.zeros(len(self.y))
        for fit in self.fits:
            sums[fit.test] += fit.predictions
            counts[fit.test] += 1
        rows = np.flatnonzero(counts)
        return rows, sums[rows] / counts[rows, None]

    @cached_property
    def unit(self) -> float:
        """The typical miss of a guess, by which squares of any target stay in range."""
        misses = self.targets - self.targets.mean(axis=0)
        return float(np.hypot.reduce(misses, axis=None)) / math.sqrt(len(misses))

    def unexplained(self, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Each row's squared error, as a share of a guess's mean. There may be a middle axis."""
        targets = self.targets[rows].reshape(len(rows), *[1] * (predictions.ndim - 2), -1)
        misses = (predictions - targets) / self.unit
        return np.einsum("...k,...k", misses, misses)

    def scored(self, rows: np.ndarray, predictions: np.ndarray) -> float:
        match self.metric.needs:
            case "numbers":
                predictions = predictions[:, 0]
            case "classes":
                predictions = predictions.argmax(axis=1)
            case "positives":
                predictions = positives(predictions, np.bincount(self.y))
        return self.metric.score(self.y[rows], predictions)

    def refit(self, fit: Fit, rows: int) -> Fit:
        """The same fold with only its first training rows."""
        if uses_target(self.table.features):
            return self._fit(fit.train[:rows], fit.test)
        return self._learned(fit.train[:rows], fit.test, fit.encoding, fit.seen[:rows], fit.unseen)

    def each[Item, Result](
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> list[Result]:
        worth_threads = self.table.features.values.size > _CELLS_WORTH_THREADS
        return thread_map(function, items, self.n_jobs if worth_threads else 1)

    def _dealt(self, train: np.ndarray) -> np.ndarray:
        train = np.random.default_rng(self.seed).permutation(train)
        return train[stratified_order(self.table.task.strata[train])]

    def _fit(self, train: np.ndarray, test: np.ndarray) -> Fit:
        columns, task = self.table.features, self.table.task
        encoding, seen = Encoding.fit(columns.rows(train), task.rows(train), self.seed)
        return self._learned(train, test, encoding, seen, encoding.apply(columns.rows(test)))

    def _learned(
        self,
        train: np.ndarray,
        test: np.ndarray,
        encoding: Encoding,
        seen: np.ndarray,
        unseen: np.ndarray,
    ) -> Fit:
        model = Model.fit(seen, self.y[train], len(self.table.classes or ()))
        return Fit(train, test, encoding, seen, unseen, model, model.predict(unseen))
