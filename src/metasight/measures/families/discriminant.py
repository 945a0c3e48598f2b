"""The statistical family's measures of how the classes differ."""

import math
from collections.abc import Iterable
from functools import partial
from math import inf, nan

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import Qualified, Undefined, measure
from metasight.measures.shared.classes import ByClass
from metasight.measures.shared.scatter import independent_columns, solve_scatter

statistical = partial(measure, family="statistical", bounds=(0, inf), cost="n d²")

_SEPARATED = "it is infinite, since some mix of the columns is constant within every class"


@statistical(cost="n d", source="Ali 2006")
def gravity(by_class: ByClass) -> float:
    """Distance between the centres of the largest and the smallest class.

    Among classes of one size, that nearest the origin is taken, whatever its name.
    """
    centres, sizes = by_class.means * by_class.stretch, by_class.sizes.tolist()
    placed = centres + by_class.origin
    order = np.vecdot(placed, placed).argsort(kind="stable").tolist()
    order.remove(largest := max(order, key=sizes.__getitem__))
    gap = centres[largest] - centres[min(order, key=sizes.__getitem__)]
    return math.sqrt(gap @ gap) * by_class.yardstick


@statistical(
    vector=True, bounds=(0, 1), undefined="every column is constant", source="Kalousis 2002"
)
def can_cor(by_class: ByClass, matrix_columns: slice | np.ndarray) -> np.ndarray:
    """Canonical correlations between the columns and the class indicators, largest first."""
    centre = by_class.centre[matrix_columns]
    between = (by_class.means[:, matrix_columns] - centre) * np.sqrt(by_class.sizes)[:, None]
    solved, rank = solve_scatter(by_class.points[:, matrix_columns] - centre, between)
    matrix = solved @ between.T
    # Two classes leave one eigenvalue.
    squares = [matrix.trace()] if len(matrix) == 2 else np.linalg.eigvalsh(matrix)[:0:-1]
    return np.array([1 if one > 1 - 1e-9 else math.sqrt(max(one, 0)) for one in squares[:rank]])


@statistical(source="Lindner 1999")
def nr_disc(can_cor: np.ndarray) -> int:
    """Number of canonical correlations."""
    return len(can_cor)


@statistical(source="Pillai 1955")
def p_trace(can_cor: np.ndarray) -> float:
    """Pillai's trace: the sum of r² over the canonical correlations r."""
    return can_cor @ can_cor


@statistical(bounds=(0, 1), source="Lindner 1999")
def w_lambda(can_cor: np.ndarray) -> float:
    """Wilks' lambda: the product of 1 - r². Near 0 for classes that are far apart."""
    return math.prod(1 - r * r for r in can_cor.tolist())


@statistical(undefined=_SEPARATED, source="Lawley 1938")
def lh_trace(can_cor: np.ndarray) -> float:
    """The Lawley-Hotelling trace: the sum of r² / (1 - r²)."""
    return sum(_ratios(can_cor))


@statistical(undefined=_SEPARATED, source="Roy 1953")
def roy_root(can_cor: np.ndarray) -> float:
    """Roy's largest root: the maximum of r² / (1 - r²)."""
    return max(_ratios(can_cor), default=0)


@statistical(
    undefined="it is infinite, since a class is constant in a direction in which others vary",
    source="Michie 1994",
)
def sd_ratio(by_class: ByClass, matrix_columns: slice | np.ndarray) -> float | Qualified:
    """exp(M / (d (n - q))) for Box's M: 1 if the classes share a covariance, else more."""
    sizes = {code: size for code, size in enumerate(by_class.sizes.tolist()) if size > 1}
    columns = np.arange(len(by_class.stretch))[matrix_columns]
    columns = columns[by_class.stretch[columns] > 0]
    while True:
        if len(sizes) < 2 or sum(sizes.values()) < len(columns):
            raise Undefined("Fewer than two classes have more rows than there are columns.")
        kept, pooled = independent_columns(_scatter(by_class, sizes, columns))
        if not (rank := len(kept)):
            raise Undefined("No column varies within a class.")
        if min(sizes.values()) > rank:
            break
        sizes = {code: size for code, size in sizes.items() if size > rank}
    total, columns = sum(sizes.values()) - len(sizes), columns[kept]
    statistic, inverses = total * (pooled - rank * math.log(total)), -1 / total
    for code, size in sizes.items():
        kept, own = independent_columns(_scatter(by_class, [code], columns))
        if len(kept) < rank:
            return nan
        statistic -= (size - 1) * (own - rank * math.log(size - 1))
        inverses += 1 / (size - 1)
    shrink = (2 * rank**2 + 3 * rank - 1) / (6 * (rank + 1) * (len(sizes) - 1))
    ratio = np.exp(statistic * (1 - shrink * inverses) / (rank * total))
    if small := len(by_class.sizes) - len(sizes):
        return Qualified(ratio, f"Left out {small} class(es) too small for a full covariance.")
    return ratio


def _ratios(correlations: np.ndarray) -> list[float]:
    return [r * r / (1 - r * r) if r < 1 else inf for r in correlations.tolist()]


def _scatter(by_class: ByClass, codes: Iterable[int], columns: np.ndarray) -> np.ndarray:
    """Of these classes' rows about their means."""
    points, starts, means = by_class.points, by_class.starts, by_class.means
    scatter = np.zeros((len(columns), len(columns)))
    for code in codes:
        residuals = _residuals(points, starts, means, code, columns)
        scatter += residuals.T @ residuals
    return scatter


@kernel
def _residuals(
    points: np.ndarray, starts: np.ndarray, means: np.ndarray, code: int, columns: np.ndarray
) -> np.ndarray:
    members = points[starts[code] : starts[code + 1]]
    residuals = np.empty((len(members), len(columns)))
    for row in range(len(members)):
        for at in range(len(columns)):
            column = np.uint64(columns[at])
            residuals[row, at] = members[row, column] - means[code, column]
    return residuals
