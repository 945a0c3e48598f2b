"""What an encoder may know of the training rows' target."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from metasight.folds import assignments
from metasight.metrics import REGRESSION
from metasight.table.columns import Columns
from metasight.table.task import Task

# Each class costs a column per encoded column, so the rarer of very many go without.
_MOST_CLASSES = 16


@dataclass(frozen=True)
class Training:
    task: Task
    seed: int

    @cached_property
    def targets(self) -> np.ndarray:
        """(rows, k), centred: the number, or an indicator per class. Two classes need one."""
        y = self.task.y
        assert y is not None
        if self.task.kind == REGRESSION:
            targets = y[:, None] / max(np.abs(y).max(), np.finfo(float).tiny)
        else:
            sizes = np.bincount(y)
            first = np.full(len(sizes), len(y))
            np.minimum.at(first, y, np.arange(len(y)))
            commonest = np.lexsort((first, -sizes))[: np.count_nonzero(sizes)]
            targets = y[:, None] == commonest[: 1 if len(commonest) == 2 else _MOST_CLASSES]
        return targets - targets.mean(axis=0)

    @cached_property
    def folds(self) -> np.ndarray:
        """A training row is encoded from the other folds, as a new row will be from them all.

        Copies and groups share a fold, or a row's own label would come back through its twin.
        """
        return assignments(self.task.strata, self.task.units, seed=self.seed)[0]


class Output(NamedTuple):
    """An encoded column: its name, the position of its source, and that of any second source."""

    name: str
    source: int
    second: int | None = None


class Encoder(Protocol):
    """Works on all the columns whose role names it, and gives (rows, any width)."""

    uses_target: bool

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        """The encoder, and the training rows as learners are to see them."""
        ...

    def apply(self, columns: Columns) -> np.ndarray: ...

    def outputs(self, columns: Columns) -> list[Output]:
        """`columns` need hold no row."""
        ...


def numbered(name: str, count: int) -> list[str]:
    """Names for a score that has one output per target."""
    return [name] if count == 1 else [f"{name} {at + 1}" for at in range(count)]
