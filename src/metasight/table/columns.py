"""A table's columns as one typed array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metasight.io.columns import by_frequency


@dataclass(frozen=True)
class Columns:
    """`values` is (rows, columns) float64 in column-major order, NaN where missing.

    A column of text holds codes into its `levels`, which are ordered by frequency, then first
    appearance, so that nothing downstream depends on their names. Any other has None there. A
    date is days since 1970. `roles` are names in `roles.ROLES`.
    """

    names: tuple[str, ...]
    values: np.ndarray
    levels: tuple[tuple[str, ...] | None, ...]
    roles: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> np.ndarray:
        return np.array([levels is not None for levels in self.levels], dtype=bool)

    def select(self, positions: Sequence[int]) -> Columns:
        if list(positions) == list(range(len(self.names))):
            return self
        return Columns(
            tuple(self.names[at] for at in positions),
            self.values.T[list(positions)].T,
            tuple(self.levels[at] for at in positions),
            tuple(self.roles[at] for at in positions),
        )

    def rows(self, rows: np.ndarray) -> Columns:
        """These row positions, in which every code keeps its meaning."""
        return replace(self, values=self.values.T.take(rows, axis=1).T)

    def coded_like(self, other: Columns) -> Columns:
        """With the codes of `other`. Levels that it lacks come after its own."""
        values, levels = self.values.copy(order="F"), list(self.levels)
        for at, (own, wanted) in enumerate(zip(self.levels, other.levels, strict=True)):
            if own is not None and wanted is not None:
                levels[at] = joined = tuple(dict.fromkeys(wanted + own))
                code = {name: place for place, name in enumerate(joined)}
                values[:, at] = np.array([*map(code.get, own), np.nan])[level_codes(values[:, at])]
        return replace(self, values=values, levels=tuple(levels))

    def take(self, rows: np.ndarray) -> Columns:
        """These row positions as a table of their own, with only the levels that they hold."""
        values, levels = self.rows(rows).values, list(self.levels)
        for at, names in enumerate(self.levels):
            if names is not None:
                values[:, at], levels[at] = by_frequency(level_codes(values[:, at]), names)
        return replace(self, values=values, levels=tuple(levels))


def level_codes(column: np.ndarray) -> np.ndarray:
    """A column of text as integers, with -1 for a gap."""
    return np.where(np.isnan(column), -1, column).astype(np.intp)
