"""Levels: an indicator for each, or how each goes with the target."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from metasight.table.columns import Columns, level_codes
from metasight.table.encoders.training import Output, Training, numbered

# A level's mean is pulled to that of all rows as by this many rows, at least and at most.
_PULL = (1, 300)


@dataclass(frozen=True)
class Indicators:
    """`shown` has, per column, the codes that get an indicator: the gap, then commonest first."""

    uses_target: ClassVar = False
    most: ClassVar[int | None] = None
    least_share: ClassVar = 0.0
    shown: tuple[np.ndarray, ...]

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        shown = []
        for column in columns.values.T:
            codes, appearing = pd.factorize(level_codes(column))
            counts = np.bincount(codes)
            order = np.lexsort((-counts, appearing >= 0))
            shown.append(
                appearing[order[counts[order] >= cls.least_share * len(codes)]][: cls.most]
            )
        fitted = cls(tuple(shown))
        return fitted, fitted.apply(columns)

    def apply(self, columns: Columns) -> np.ndarray:
        pairs = zip(columns.values.T, self.shown, strict=True)
        return np.hstack([level_codes(column)[:, None] == shown for column, shown in pairs])

    def outputs(self, columns: Columns) -> list[Output]:
        return [
            Output(f"{name}={(*(columns.levels[at] or ()), '')[code]}", at)
            for at, name in enumerate(columns.names)
            for code in self.shown[at].tolist()
        ]


class CommonIndicators(Indicators):
    """Only levels that have the rows to show an effect of their own beside another column's."""

    most = 12
    least_share: ClassVar = 0.02


@dataclass(frozen=True)
class Means:
    """Per known key: its rows' mean targets, shrunk, and last the logarithm of their count."""

    keys: pd.Index
    table: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, training: Training) -> tuple[Self, np.ndarray]:
        codes, keys = pd.factorize(values, use_na_sentinel=False)
        targets, folds = training.targets, training.folds
        count = folds.max() + 1
        cells = codes * count + folds
        # (keys, folds, targets and rows)
        totals = np.stack(
            [np.bincount(cells, part, len(keys) * count) for part in (*targets.T, None)], axis=-1
        ).reshape(len(keys), count, -1)
        whole = totals.sum(axis=1, dtype=float)
        pull = _pull(whole, targets)
        held_out = _encoded(whole[:, None] - totals, pull, count / max(count - 1, 1))
        table = np.vstack([_encoded(whole, pull, 1), np.zeros(whole.shape[1])])
        return cls(pd.Index(keys), table), held_out[codes, folds]

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.table[self.keys.get_indexer(values)]

    def names(self, name: str) -> list[str]:
        return [*numbered(f"{name}: target mean", self.table.shape[1] - 1), f"{name}: rows"]


@dataclass(frozen=True)
class TargetMeans:
    uses_target: ClassVar = True
    means: tuple[Means, ...]

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        means, parts = zip(*(Means.fit(c, training) for c in columns.values.T), strict=True)
        return cls(means), np.hstack(parts)

    def apply(self, columns: Columns) -> np.ndarray:
        pairs = zip(self.means, columns.values.T, strict=True)
        return np.hstack([means.apply(column) for means, column in pairs])

    def outputs(self, columns: Columns) -> list[Output]:
        named = enumerate(columns.names)
        return [Output(output, at) for at, name in named for output in self.means[at].names(name)]


def _pull(totals: np.ndarray, targets: np.ndarray) -> float:
    """The rows' variance over that of the levels' true means, by the method of moments."""
    sums, sizes, rows = totals[:, :-1], totals[:, -1], len(targets)
    variance = (targets**2).sum() / rows
    excess = ((sums**2).sum(axis=1) / sizes).sum() - (len(sizes) - 1) * variance
    between = excess / max(rows - sizes @ sizes / rows, 1)
    return float(np.clip(variance / between - 1, *_PULL)) if between > 0 else _PULL[1]


def _encoded(totals: np.ndarray, pull: float, scale: float) -> np.ndarray:
    """Centred on the rows that were used, or a fold's own mix of labels would show through."""
    sums, sizes = totals[..., :-1], totals[..., -1:]
    centred = sums - sizes * sums.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
    return np.concatenate([centred / (sizes + pull), np.log1p(sizes * scale)], axis=-1)
