"""Numbers: the median for a gap, and far outliers drawn in."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from metasight.table.columns import Columns
from metasight.table.encoders.training import Output, Training

# A normal column's standard deviation is 1.5 typical distances. At ten, scaling by it leaves the
# bulk of the values a seventh of the weight that other columns get.
_LONG_TAIL = 10
# At three, a few values beyond an empty stretch this long can turn a linear model's slope.
_STRETCHED, _EMPTY_STRETCH = 3, 30
_JUDGED_ROWS = 20_000
_BLOCK_CELLS = 2_000_000
_LARGEST = np.finfo(float).max


@dataclass(frozen=True)
class Filled:
    uses_target: ClassVar = False
    medians: np.ndarray

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        fitted = cls(medians(columns.values))
        return fitted, fitted.apply(columns)

    def apply(self, columns: Columns) -> np.ndarray:
        return np.where(np.isnan(columns.values), self.medians, columns.values)

    def outputs(self, columns: Columns) -> list[Output]:
        return [Output(name, at) for at, name in enumerate(columns.names)]


@dataclass(frozen=True)
class DrawnIn:
    """Nearly linear in the bulk of the values. A billion comes to lie seven deviations out.

    The order is kept, so trees split as they would on the values themselves.
    """

    uses_target: ClassVar = False
    medians: np.ndarray
    centres: np.ndarray
    distances: np.ndarray

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        fitted = cls.of(columns.values)
        return fitted, fitted.apply(columns)

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        centres, distances = _bulk(values)
        return cls(medians(values), centres, np.where(distances > 0, distances, 1))

    def apply(self, columns: Columns) -> np.ndarray:
        return self.drawn_in(columns.values)

    def outputs(self, columns: Columns) -> list[Output]:
        return [Output(name, at) for at, name in enumerate(columns.names)]

    def drawn_in(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.isnan(values), self.medians, values)
        with np.errstate(over="ignore"):
            relative = (values / 2 - self.centres / 2) / self.distances
        return np.arcsinh(np.arcsinh(np.clip(relative, -_LARGEST, _LARGEST)))


def long_tailed(values: np.ndarray, positions: list[int]) -> list[int]:
    """Which of these columns have a spread that is mostly the doing of far outliers."""
    found: list[int] = []
    step, width = len(values) // _JUDGED_ROWS + 1, max(1, _BLOCK_CELLS // len(values))
    for start in range(0, len(positions), width):
        chosen = positions[start : start + width]
        block = values[:, chosen[0], None] if len(chosen) == 1 else values[:, chosen]
        centres, distances = _bulk(block[::step])
        # The deviation is at most the range, which rules out most columns in one pass.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            reach = np.fmax.reduce(block) - np.fmin.reduce(block)
            for at in np.flatnonzero((distances > 0) & (reach > 2 * _LONG_TAIL * distances)):
                relative = np.clip((block[:, at] - centres[at]) / distances[at], -1e100, 1e100)
                found += [start + int(at)] * _is_long_tailed(relative[~np.isnan(relative)])
    return found


def _is_long_tailed(relative: np.ndarray) -> bool:
    if (spread := relative.std()) <= _STRETCHED:
        return False
    return bool(spread > _LONG_TAIL or np.diff(np.sort(relative)).max() > _EMPTY_STRETCH)


def medians(values: np.ndarray) -> np.ndarray:
    """Per column, skipping gaps; 0 where it has nothing else."""
    return np.nan_to_num(_middle(np.sort(values, axis=0)))


def _bulk(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of each column's distinct values, and their median distance from it.

    Distinct values, since a placeholder or a zero may fill any share of the cells.
    """
    distinct = np.sort(values, axis=0)
    distinct[1:][distinct[1:] == distinct[:-1]] = np.nan
    centres = medians(distinct)
    return centres, 2 * medians(np.abs(distinct / 2 - centres / 2))


def _middle(ordered: np.ndarray) -> np.ndarray:
    filled, column = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(ordered.shape[1])
    return ordered[(filled - 1) // 2, column] / 2 + ordered[filled // 2, column] / 2
