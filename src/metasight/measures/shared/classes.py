"""The numeric view grouped by class."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from metasight.measures.registry import Qualified, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.numeric import View

complexity = partial(measure, family="complexity", bounds=(0, 1), source="Lorena 2019")


@dataclass(frozen=True)
class ByClass:
    """Min-max scaled `points` as (rows, columns); class c runs from starts[c] to starts[c + 1].

    Times `stretch` plus `origin`, a varying column is its own values in units of `yardstick`.
    """

    points: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    stretch: np.ndarray
    origin: np.ndarray
    yardstick: float

    @classmethod
    def of(cls, view: View) -> ByClass:
        points = np.ascontiguousarray(view.values.T[np.argsort(view.strata, kind="stable")])
        points -= view.low
        points /= view.divisor
        sizes = np.bincount(view.strata)
        starts = np.concatenate(([0], np.cumsum(sizes)))
        yardstick = view.yardstick
        origin = view.low * (view.span > 0) / yardstick
        return cls(points, starts, sizes, view.span / yardstick, origin, yardstick)

    def members(self, code: int) -> np.ndarray:
        return self.points[self.starts[code] : self.starts[code + 1]]

    @cached_property
    def low(self) -> np.ndarray:
        return np.minimum.reduceat(self.points, self.starts[:-1])

    @cached_property
    def high(self) -> np.ndarray:
        return np.maximum.reduceat(self.points, self.starts[:-1])

    @cached_property
    def means(self) -> np.ndarray:
        means = np.add.reduceat(self.points, self.starts[:-1]) / self.sizes[:, None]
        # So that a column that is constant in a class leaves residuals of exactly zero.
        return np.minimum(np.maximum(means, self.low), self.high)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.sizes @ self.means / len(self.points)

    def residuals(self, code: int) -> np.ndarray:
        return self.members(code) - self.means[code]

    def interpolated(self, rng: np.random.Generator) -> np.ndarray:
        """In each row's place, a mix of two rows of its class, with a weight for each column."""
        starts, sizes = (np.repeat(part, self.sizes) for part in (self.starts[:-1], self.sizes))
        first, second = self.points[starts + (rng.random((2, len(starts))) * sizes).astype(np.intp)]
        return first + (second - first) * rng.random(first.shape)


@intermediate
def by_class(rival_sizes: np.ndarray, view: View) -> ByClass:
    return ByClass.of(view)


@intermediate
def sums_of_squares(by_class: ByClass) -> tuple[np.ndarray, np.ndarray]:
    """Each column's, within the classes and between them."""
    within = np.zeros(by_class.points.shape[1])
    for code in range(len(by_class.sizes)):
        residuals = by_class.residuals(code)
        within += np.einsum("ij,ij->j", residuals, residuals)
    return within, by_class.sizes @ (by_class.means - by_class.centre) ** 2


@dataclass(frozen=True)
class ClassPairs:
    """Pairs of class codes, each standing for `scale` of the table's."""

    pairs: list[tuple[int, int]]
    scale: float


@intermediate
def chosen_class_pairs(
    rival_sizes: np.ndarray, settings: Settings, rng: np.random.Generator
) -> np.ndarray | Qualified:
    count, rows = len(rival_sizes), max(rival_sizes.sum(), 1)
    affordable = int(sampling.CLASS_PAIR_ROWS * count // (2 * rows))
    limit = min(sampling.CLASS_PAIRS, max(affordable, 10))
    return sampling.at_most(limit, count * (count - 1) // 2, "class pairs", settings.exact, rng)


@intermediate
def class_pairs(rival_sizes: np.ndarray, chosen_class_pairs: np.ndarray) -> ClassPairs:
    codes = np.arange(len(rival_sizes))
    pairs = np.argwhere(codes[:, None] < codes)
    chosen = [(first, second) for first, second in pairs[chosen_class_pairs].tolist()]
    return ClassPairs(chosen, len(pairs) / len(chosen))
