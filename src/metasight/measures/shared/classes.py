"""The numeric view grouped by class."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import MakeRng, Qualified, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.numeric import View

complexity = partial(measure, family="complexity", bounds=(0, 1), source="Lorena 2019")


@dataclass(frozen=True)
class ByClass:
    """Min-max scaled `points` as (rows, columns); class c runs from starts[c] to starts[c + 1].

    Times `stretch` plus `origin`, a varying column is its own values in units of `yardstick`.
    `low`, `high` and `means` are (classes, columns). `within` is each column's sum of squares
    about the classes' means.
    """

    points: np.ndarray
    codes: np.ndarray
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    means: np.ndarray
    within: np.ndarray
    sizes: np.ndarray
    stretch: np.ndarray
    origin: np.ndarray
    yardstick: float

    @classmethod
    def of(cls, view: View) -> ByClass:
        sizes, yardstick = np.bincount(view.strata), view.yardstick
        points = np.empty((len(view), len(view.values)))
        codes, starts, *facts = _group(
            view.values, view.low, view.divisor, view.strata, sizes, points
        )
        origin = view.low * (view.span > 0) / yardstick
        low, high, means, within = facts
        units = view.span / yardstick, origin, yardstick
        return cls(points, codes, starts, low, high, means, within, sizes, *units)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.sizes @ self.means / len(self.points)

    def interpolated(self, rng: np.random.Generator) -> np.ndarray:
        """In each row's place, a mix of two rows of its class, with a weight for each column."""
        picks = (rng.random((2, len(self.codes))) * self.sizes[self.codes]).astype(np.intp)
        first, mixed = self.points.take(self.starts[self.codes] + picks, axis=0)
        mixed -= first
        mixed *= rng.random(first.shape)
        mixed += first
        return mixed


@intermediate
def by_class(rival_sizes: np.ndarray, view: View) -> ByClass:
    return ByClass.of(view)


@intermediate
def sums_of_squares(by_class: ByClass) -> tuple[np.ndarray, np.ndarray]:
    """Each column's, within the classes and between them."""
    return by_class.within, by_class.sizes @ (by_class.means - by_class.centre) ** 2


@dataclass(frozen=True)
class ClassPairs:
    """Rows of two class codes, each standing for `scale` of the table's."""

    pairs: np.ndarray
    scale: float


@intermediate
def chosen_class_pairs(
    rival_sizes: np.ndarray, settings: Settings, make_rng: MakeRng
) -> np.ndarray | Qualified:
    count, rows = len(rival_sizes), max(rival_sizes.sum(), 1)
    affordable = int(sampling.CLASS_PAIR_ROWS * count // (2 * rows))
    limit = min(sampling.CLASS_PAIRS, max(affordable, 10))
    pairs = count * (count - 1) // 2
    return sampling.at_most(limit, pairs, "class pairs", settings.exact, make_rng)


@intermediate
def class_pairs(rival_sizes: np.ndarray, chosen_class_pairs: np.ndarray) -> ClassPairs:
    codes = np.arange(len(rival_sizes))
    pairs = np.array((codes[:, None] < codes).nonzero()).T
    return ClassPairs(pairs.take(chosen_class_pairs, axis=0), len(pairs) / len(chosen_class_pairs))


@kernel
def _group(
    values: np.ndarray,
    least: np.ndarray,
    divisor: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    points: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Fill `points`, and give the next six fields of `ByClass`."""
    (rows, columns), classes = points.shape, len(sizes)
    starts, placed = np.zeros(classes + 1, np.int64), np.zeros(classes, np.int64)
    for code in range(classes):
        starts[code + 1] = starts[code] + sizes[code]
    codes = np.zeros(rows, np.int64)
    for row in range(rows):
        code = strata[row]
        place = starts[code] + placed[code]
        codes[place], placed[code] = code, placed[code] + 1
        for column in range(columns):
            points[place, column] = (values[column, row] - least[column]) / divisor[column]
    low, high = np.zeros((classes, columns)), np.zeros((classes, columns))
    means, within = np.zeros((classes, columns)), np.zeros(columns)
    for code in range(classes):
        for column in range(columns):
            low[code, column] = 1.0
        for row in range(starts[code], starts[code + 1]):
            for column in range(columns):
                value = points[row, column]
                low[code, column] = min(low[code, column], value)
                high[code, column] = max(high[code, column], value)
                means[code, column] += value
        for column in range(columns):
            # So that a column that is constant in a class leaves residuals of exactly zero.
            mean = means[code, column] / sizes[code]
            means[code, column] = min(max(mean, low[code, column]), high[code, column])
        for row in range(starts[code], starts[code + 1]):
            for column in range(columns):
                gap = points[row, column] - means[code, column]
                within[column] += gap * gap
    return codes, starts, low, high, means, within
