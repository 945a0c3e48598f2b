"""The numbers that a learner sees: medians for gaps, and one indicator per level."""

from dataclasses import dataclass

import numpy as np

from metasight.io.columns import Columns, fold

MAX_LEVELS = 32


@dataclass(frozen=True)
class _Indicators:
    """`slots` maps a level, or None for a gap, to its indicator; all others go to `rest`."""

    slots: dict[str | None, int]
    rest: int | None

    @classmethod
    def fit(cls, column: np.ndarray, levels: tuple[str, ...]) -> _Indicators:
        names: list[str | None] = list(levels[: MAX_LEVELS + 1])
        if np.isnan(column).any():
            names.insert(0, None)
        rest = MAX_LEVELS - 1 if len(names) > MAX_LEVELS else None
        return cls({name: slot for slot, name in enumerate(names[:rest])}, rest)

    @property
    def width(self) -> int:
        return len(self.slots) + (self.rest is not None)

    def slot_of_rows(self, column: np.ndarray, levels: tuple[str, ...]) -> np.ndarray:
        """Each row's indicator, or -1 for a level that has none."""
        other = -1 if self.rest is None else self.rest
        folded = {fold(name): slot for name, slot in self.slots.items() if name is not None}
        lookup = [self.slots.get(name, folded.get(fold(name), other)) for name in levels]
        lookup.append(self.slots.get(None, other))
        return np.array(lookup)[np.where(np.isnan(column), -1, column).astype(np.intp)]


@dataclass(frozen=True)
class Encoding:
    """Learned from training rows. Numeric columns come first, then the indicators."""

    medians: np.ndarray
    indicators: dict[int, _Indicators]

    @classmethod
    def fit(cls, columns: Columns) -> Encoding:
        numeric = columns.values[:, ~columns.categorical]
        known = np.isfinite(numeric)
        medians = np.zeros(numeric.shape[1])
        whole = known.all(axis=0)
        medians[whole] = np.median(numeric[:, whole], axis=0)
        for at in np.flatnonzero(~whole & known.any(axis=0)):
            medians[at] = np.median(numeric[known[:, at], at])
        indicators = {
            at: _Indicators.fit(columns.values[:, at], levels)
            for at, levels in enumerate(columns.levels)
            if levels is not None
        }
        return cls(medians, indicators)

    @property
    def width(self) -> int:
        return len(self.medians) + sum(found.width for found in self.indicators.values())

    def apply(self, columns: Columns) -> np.ndarray:
        numeric = columns.values[:, ~columns.categorical]
        encoded = np.zeros((len(columns), self.width))
        start = len(self.medians)
        encoded[:, :start] = np.where(np.isfinite(numeric), numeric, self.medians)
        for at, indicators in self.indicators.items():
            slots = indicators.slot_of_rows(columns.values[:, at], columns.levels[at] or ())
            rows = np.flatnonzero(slots >= 0)
            encoded[rows, start + slots[rows]] = 1
            start += indicators.width
        return encoded
