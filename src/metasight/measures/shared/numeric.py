"""The numeric view: numeric columns, then indicators of the categories."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.errors import listing
from metasight.measures.registry import MakeRng, Qualified, Undefined, intermediate
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.quantiles import quantiles
from metasight.measures.shared.tree import presort
from metasight.table.prepare import Prepared

MAX_INDICATORS = 100
# Beyond this, the gap between two values may itself overflow.
_LARGEST = 1e300


@dataclass(frozen=True)
class View:
    """`values` has one row per column, for the table's `rows`, of `total` in all.

    `low` and `span` are each column's minimum and range; a sample keeps those of its source.
    """

    values: np.ndarray
    rows: np.ndarray
    strata: np.ndarray
    total: int
    low: np.ndarray
    span: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def scale(self) -> float:
        """How many of the table's rows each of these stands for."""
        return self.total / len(self)

    @cached_property
    def divisor(self) -> np.ndarray:
        return self.span + (self.span == 0)

    @cached_property
    def yardstick(self) -> float:
        """A power of two near the widest range. Dividing by it rounds nothing."""
        return math.ldexp(1.0, math.frexp(self.span.max())[1])

    @cached_property
    def presorted(self) -> np.ndarray:
        """For the trees."""
        return presort(self.values)

    def min_max_scaled(self) -> np.ndarray:
        scaled = self.values - self.low[:, None]
        scaled /= self.divisor[:, None]
        return scaled

    def in_yardsticks(self) -> np.ndarray:
        """The varying columns in their own proportions, at a size that is safe to square."""
        return self.values[self.span > 0] / self.yardstick

    def at_most(self, limit: int, exact: bool, make_rng: MakeRng) -> View | Qualified:
        """These rows, or a stratified sample of them."""
        if exact or len(self) <= limit:
            return self
        chosen = sampling.stratified_rows(self.strata, limit, make_rng())
        values = frozen(self.values.take(chosen, axis=1))
        sample = replace(self, values=values, rows=self.rows[chosen], strata=self.strata[chosen])
        return Qualified(sample, sampling.remark(len(sample), self.total, "rows"))


@intermediate
def indicator_levels(table: Prepared, settings: Settings) -> dict[int, range] | Qualified:
    """The levels that get an indicator, for each categorical column that is used."""
    found, capped = {}, []
    for at, levels in enumerate(table.columns.levels):
        if levels is None or settings.encoding is None:
            continue
        count = max(len(levels), 1)
        if count > MAX_INDICATORS and not settings.exact:
            count = MAX_INDICATORS
            capped.append(table.columns.names[at])
        skip = {"indicators": count == 2, "one-hot": count > 1}.get(settings.encoding, False)
        found[at] = range(skip, count)
    if not capped:
        return found
    return Qualified(
        found, f"Levels past the commonest {MAX_INDICATORS - 1} are pooled in {listing(capped)}."
    )


@intermediate
def encoded_rows(
    raw: np.ndarray,
    indicator_levels: dict[int, range],
    strata: np.ndarray,
    settings: Settings,
    seed: int,
) -> np.ndarray | Qualified:
    """All rows, unless indicators would make a large table many times larger."""
    width = len(raw) + sum(len(levels) - 1 for levels in indicator_levels.values())
    limit = max(max(raw.size, sampling.INDICATOR_CELLS) // width, sampling.PAIR_ROWS)
    if settings.exact or len(strata) <= limit:
        return np.arange(len(strata))
    rows = sampling.stratified_rows(strata, limit, np.random.default_rng(seed))
    return Qualified(rows, sampling.remark(len(rows), len(strata), "rows"))


@intermediate
def encoded(
    raw: np.ndarray,
    is_categorical: np.ndarray,
    indicator_levels: dict[int, range],
    encoded_rows: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """One row per encoded column, with NaN in the gaps."""
    values = raw if len(encoded_rows) == raw.shape[1] else raw.take(encoded_rows, axis=1)
    if np.count_nonzero(is_categorical):
        # Each encoded column's source, and its level and the last one, or -1 for numbers.
        recipe = [(at, -1, -1) for at in np.flatnonzero(~is_categorical).tolist()]
        for at, levels in indicator_levels.items():
            recipe += [(at, level, levels.stop - 1) for level in levels]
        if not recipe:
            raise Undefined("There is no numeric column, and encoding=None leaves out the rest.")
        sources, values = frozen(values), np.empty((len(recipe), len(encoded_rows)))
        _encode(sources, np.array(recipe), values)
    return _rescaled(values, settings.scaling) if settings.scaling else values


@intermediate
def view(encoded: np.ndarray, encoded_rows: np.ndarray, strata: np.ndarray) -> View:
    """The encoded columns with each one's median in its gaps."""
    values, low, high = encoded, np.minimum.reduce(encoded, 1), np.maximum.reduce(encoded, 1)
    # Squares overflow long before `_LARGEST`, so one sum rules out gaps and huge values alike.
    if not math.isfinite(low @ low + high @ high):
        values = values.clip(-_LARGEST, _LARGEST)
        for at in np.flatnonzero(np.isnan(low)):
            column = np.sort(values[at])
            known = column.searchsorted(np.nan)
            median = (column[(known - 1) // 2] + column[known // 2]) / 2 if known else 0.0
            values[at, np.isnan(values[at])] = median
        low, high = values.min(axis=1), values.max(axis=1)
    return View(frozen(values), encoded_rows, strata[encoded_rows], len(strata), low, high - low)


@intermediate
def X(view: View) -> np.ndarray:
    """The numeric view as (rows, columns), with no gaps."""
    return view.values.T


@intermediate
def pair_view(view: View, settings: Settings, make_rng: MakeRng) -> View | Qualified:
    """The rows for measures over all pairs of rows."""
    return view.at_most(sampling.PAIR_ROWS, settings.exact, make_rng)


@intermediate
def graph_view(view: View, settings: Settings, make_rng: MakeRng) -> View | Qualified:
    """The rows for the neighbour graph and the linear SVM."""
    return view.at_most(sampling.GRAPH_ROWS, settings.exact, make_rng)


@intermediate
def matrix_columns(
    view: View, settings: Settings, make_rng: MakeRng
) -> slice | np.ndarray | Qualified:
    """The columns for measures that factor a covariance matrix, or its row-by-row twin."""
    if min(view.values.shape) <= sampling.MATRIX_COLUMNS or settings.exact:
        return slice(None)
    return sampling.at_most(sampling.MATRIX_COLUMNS, len(view.values), "columns", False, make_rng)


@kernel
def _encode(sources: np.ndarray, recipe: np.ndarray, encoded: np.ndarray) -> None:
    for column in range(len(recipe)):
        source, level, last = recipe[column, 0], recipe[column, 1], recipe[column, 2]
        for row in range(encoded.shape[1]):
            value = sources[source, row]
            flag = 1.0 if value == level or (value > last and level == last) else 0.0
            encoded[column, row] = value if level < 0 or math.isnan(value) else flag


def _rescaled(values: np.ndarray, scaling: str) -> np.ndarray:
    filled = np.count_nonzero(~np.isnan(values), axis=1)
    low, first, middle, third, high = quantiles(np.sort(values), filled, np.arange(5) / 4).T[
        :, :, None
    ]
    if scaling == "robust":
        return (values - middle) / np.where(third > first, third - first, 1)
    values = (values - low) / np.where(high > low, high - low, 1)
    if scaling == "standard":
        values -= (np.nansum(values, axis=1) / filled)[:, None]
        spread = np.sqrt(np.nansum(values**2, axis=1) / filled)
        values /= np.where(spread > 0, spread, 1)[:, None]
    return values
