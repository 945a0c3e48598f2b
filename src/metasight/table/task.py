"""What is to be predicted, and which rows may be used to predict which."""

from dataclasses import dataclass, replace

import numpy as np

from metasight import folds
from metasight.metrics import CLASSIFICATION, REGRESSION

# A numeric target is stratified by this many quantiles.
_STRATA = 10


@dataclass(frozen=True)
class Task:
    """`kind` is "classification", "regression", or None without labels.

    `y` holds codes into `classes`, or numbers. Rows with one code in `groups`, or in `copies`,
    stay on one side of a fold. `times` puts the rows in order.
    """

    kind: str | None = None
    y: np.ndarray | None = None
    classes: tuple[str, ...] | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    copies: np.ndarray | None = None

    @property
    def codes(self) -> np.ndarray:
        """The class codes of a classification task."""
        assert self.kind == CLASSIFICATION
        assert self.y is not None
        return self.y

    @property
    def strata(self) -> np.ndarray:
        assert self.y is not None
        return folds.time_blocks(self.y, _STRATA) if self.kind == REGRESSION else self.y

    @property
    def units(self) -> np.ndarray | None:
        """Codes of the rows that are no independent evidence of one another."""
        return self.copies if self.groups is None else self.groups

    @property
    def cases(self) -> np.ndarray:
        """Positions of the rows that are no copy of an earlier one."""
        assert self.y is not None
        if self.copies is None:
            return np.arange(len(self.y))
        labelled = self.copies * (self.strata.max() + 1) + self.strata
        return np.sort(np.unique(labelled, return_index=True)[1])

    @property
    def _halves(self) -> np.ndarray:
        """A numeric target as two classes of one size."""
        assert self.y is not None
        return np.argsort(np.argsort(self.y, kind="stable")) * 2 // len(self.y)

    def rows(self, rows: np.ndarray) -> Task:
        """These row positions, in which every code keeps its meaning."""
        parts = {name: getattr(self, name) for name in ("y", "groups", "times", "copies")}
        return replace(self, **{k: part[rows] for k, part in parts.items() if part is not None})

    def take(self, rows: np.ndarray) -> Task:
        """These row positions as a task of their own, with only the classes that they hold."""
        taken = self.rows(rows)
        if self.classes is None:
            return taken
        present = np.bincount(taken.codes) > 0
        classes = tuple(self.classes[code] for code in np.flatnonzero(present))
        return replace(taken, y=(present.cumsum() - 1)[taken.codes], classes=classes)

    def splits(self, seed: int, repeats: int = 1) -> list[folds.Split]:
        together = {"groups": self.groups, "times": self.times, "copies": self.copies}
        return folds.splits(self.strata, **together, folds=folds.FOLDS, seed=seed, repeats=repeats)

    def scorable_splits(self, seed: int, repeats: int = 1) -> list[folds.Split]:
        """Those that have something to learn, and for classes something to tell apart."""

        def varies(rows: np.ndarray) -> bool:
            assert self.y is not None
            return len(rows) > 0 and self.y[rows].min() < self.y[rows].max()

        return [
            (train, test)
            for train, test in self.splits(seed, repeats)
            if varies(train) and (self.kind == REGRESSION or varies(test))
        ]

    def effective_rows(self) -> float:
        """Rows of a balanced table of independent rows on which an AUC would be as precise."""
        y = self.codes if self.kind == CLASSIFICATION else self._halves
        sizes = np.bincount(y)
        if self.units is None:
            return float(len(sizes) / np.mean(1 / sizes))
        # A unit's rows of one class count as one, as far as they exceed the table's own mix:
        # the variance of the units' totals against that of as many independent rows.
        units = np.unique(self.units, return_inverse=True)[1]
        unit_sizes, shares = np.bincount(units), sizes / len(y)
        cells, counts = np.unique(units * len(sizes) + y, return_counts=True)
        unit, code = np.divmod(cells, len(sizes))
        squares = np.bincount(code, counts * (counts - 2 * shares[code] * unit_sizes[unit]))
        inflation = (squares + shares**2 * (unit_sizes @ unit_sizes)) / (sizes * (1 - shares))
        return float(len(sizes) / np.mean(np.maximum(inflation, 1) / sizes))
