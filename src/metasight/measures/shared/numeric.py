"""The numeric view: numeric columns, then indicators of the categories."""

import math
from dataclasses import dataclass, replace

import numpy as np

from metasight.errors import listing
from metasight.measures.registry import Qualified, Undefined, intermediate
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.quantiles import quantiles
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

    @property
    def divisor(self) -> np.ndarray:
        return np.where(self.span > 0, self.span, 1.0)

    @property
    def yardstick(self) -> float:
        """A power of two near the widest range. Dividing by it rounds nothing."""
        return math.ldexp(1.0, math.frexp(self.span.max())[1])

    def min_max_scaled(self) -> np.ndarray:
        scaled = self.values - self.low[:, None]
        scaled /= self.divisor[:, None]
        return scaled

    def in_yardsticks(self) -> np.ndarray:
        """The varying columns in their own proportions, at a size that is safe to square."""
        return self.values[self.span > 0] / self.yardstick

    def at_most(self, limit: int, exact: bool, rng: np.random.Generator) -> View | Qualified:
        """These rows, or a stratified sample of them."""
        if exact or len(self) <= limit:
            return self
        chosen = sampling.stratified_rows(self.strata, limit, rng)
        values = self.values.take(chosen, axis=1)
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
    if is_categorical.any():
        parts = [values[at : at + 1] for at in np.flatnonzero(~is_categorical)]
        parts += [_indicators(values[at], levels) for at, levels in indicator_levels.items()]
        if not parts:
            raise Undefined("There is no numeric column, and encoding=None leaves out the rest.")
        values = np.concatenate(parts, dtype=float)
    return _rescaled(values, settings.scaling) if settings.scaling else values


@intermediate
def view(encoded: np.ndarray, encoded_rows: np.ndarray, strata: np.ndarray) -> View:
    """The encoded columns with each one's median in its gaps."""
    values = encoded
    low, high = values.min(axis=1), values.max(axis=1)
    if len(awkward := np.flatnonzero(~(np.maximum(-low, high) <= _LARGEST))):
        values = values.clip(-_LARGEST, _LARGEST)
        for at in awkward:
            gaps = np.isnan(values[at])
            values[at, gaps] = 0.0 if gaps.all() else np.median(values[at, ~gaps])
        low, high = values.min(axis=1), values.max(axis=1)
    return View(values, encoded_rows, strata[encoded_rows], len(strata), low, high - low)


@intermediate
def X(view: View) -> np.ndarray:
    """The numeric view as (rows, columns), with no gaps."""
    return view.values.T


@intermediate
def pair_view(view: View, settings: Settings, rng: np.random.Generator) -> View | Qualified:
    """The rows for measures over all pairs of rows."""
    return view.at_most(sampling.PAIR_ROWS, settings.exact, rng)


@intermediate
def graph_view(view: View, settings: Settings, rng: np.random.Generator) -> View | Qualified:
    """The rows for the neighbour graph and the linear SVM."""
    return view.at_most(sampling.GRAPH_ROWS, settings.exact, rng)


@intermediate
def matrix_columns(
    view: View, settings: Settings, rng: np.random.Generator
) -> slice | np.ndarray | Qualified:
    """The columns for measures that factor a covariance matrix, or its row-by-row twin."""
    if min(view.values.shape) <= sampling.MATRIX_COLUMNS or settings.exact:
        return slice(None)
    return sampling.at_most(sampling.MATRIX_COLUMNS, len(view.values), "columns", False, rng)


def _indicators(codes: np.ndarray, levels: range) -> np.ndarray:
    flags = np.minimum(codes, levels.stop - 1) == np.array(levels)[:, None]
    gaps = np.isnan(codes)
    return np.where(gaps, np.float32("nan"), flags) if gaps.any() else flags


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
