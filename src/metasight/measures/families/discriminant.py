"""The statistical family's measures of how the classes differ."""

from functools import partial
from math import inf, nan

import numpy as np

from metasight.measures.registry import Qualified, Undefined, measure
from metasight.measures.shared.classes import ByClass
from metasight.measures.shared.scatter import Factor, solve_scatter

statistical = partial(measure, family="statistical", bounds=(0, inf), cost="n d²")

_SEPARATED = "it is infinite, since some mix of the columns is constant within every class"


@statistical(cost="n d", source="Ali 2006")
def gravity(by_class: ByClass) -> float:
    """Distance between the centres of the largest and the smallest class.

    Among classes of one size, that nearest the origin is taken, whatever its name.
    """
    centres = by_class.means * by_class.stretch
    order = np.argsort(((centres + by_class.origin) ** 2).sum(axis=1), kind="stable")
    largest = order[by_class.sizes[order].argmax()]
    order = order[order != largest]
    gap = centres[largest] - centres[order[by_class.sizes[order].argmin()]]
    return np.sqrt(gap @ gap) * by_class.yardstick


@statistical(
    vector=True, bounds=(0, 1), undefined="every column is constant", source="Kalousis 2002"
)
def can_cor(by_class: ByClass, matrix_columns: slice | np.ndarray) -> np.ndarray:
    """Canonical correlations between the columns and the class indicators, largest first."""
    centre = by_class.centre[matrix_columns]
    between = (by_class.means[:, matrix_columns] - centre) * np.sqrt(by_class.sizes)[:, None]
    solved, rank = solve_scatter(by_class.points[:, matrix_columns] - centre, between)
    squares = np.linalg.eigvalsh(solved @ between.T)[::-1][: min(len(between) - 1, rank)]
    return np.sqrt(np.where(squares > 1 - 1e-9, 1, np.maximum(squares, 0)))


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
    return (1 - can_cor**2).prod()


@statistical(undefined=_SEPARATED, source="Lawley 1938")
def lh_trace(can_cor: np.ndarray) -> float:
    """The Lawley-Hotelling trace: the sum of r² / (1 - r²)."""
    return (can_cor**2 / (1 - can_cor**2)).sum()


@statistical(undefined=_SEPARATED, source="Roy 1953")
def roy_root(can_cor: np.ndarray) -> float:
    """Roy's largest root: the maximum of r² / (1 - r²)."""
    return (can_cor**2 / (1 - can_cor**2)).max(initial=0)


@statistical(
    undefined="it is infinite, since a class is constant in a direction in which others vary",
    source="Michie 1994",
)
def sd_ratio(by_class: ByClass, matrix_columns: slice | np.ndarray) -> float | Qualified:
    """exp(M / (d (n - q))) for Box's M: 1 if the classes share a covariance, else more."""
    classes = np.flatnonzero(by_class.sizes > 1)
    columns = np.arange(len(by_class.stretch))[matrix_columns]
    columns = columns[by_class.stretch[columns] > 0]
    while True:
        pooled = _pooled(by_class, classes, columns)
        if by_class.sizes[classes].min() > pooled.rank:
            break
        classes = classes[by_class.sizes[classes] > pooled.rank]
    rank, independent = pooled.rank, columns[pooled.order[: pooled.rank]]
    freedom = by_class.sizes[classes] - 1
    total = freedom.sum()
    statistic = total * (pooled.log_determinant - rank * np.log(total))
    for code, own in zip(classes.tolist(), freedom, strict=True):
        factor = Factor.of(_scatter(by_class, code, independent))
        if factor.rank < rank:
            return nan
        statistic -= own * (factor.log_determinant - rank * np.log(own))
    shrink = (2 * rank**2 + 3 * rank - 1) / (6 * (rank + 1) * (len(classes) - 1))
    ratio = np.exp(statistic * (1 - shrink * ((1 / freedom).sum() - 1 / total)) / (rank * total))
    if small := len(by_class.sizes) - len(classes):
        return Qualified(ratio, f"Left out {small} class(es) too small for a full covariance.")
    return ratio


def _pooled(by_class: ByClass, classes: np.ndarray, columns: np.ndarray) -> Factor:
    if len(classes) < 2 or by_class.sizes[classes].sum() < len(columns):
        raise Undefined("Fewer than two classes have more rows than there are columns.")
    pooled = np.zeros((len(columns), len(columns)))
    for code in classes.tolist():
        pooled += _scatter(by_class, code, columns)
    if not (factor := Factor.of(pooled)).rank:
        raise Undefined("No column varies within a class.")
    return factor


def _scatter(by_class: ByClass, code: int, columns: np.ndarray) -> np.ndarray:
    residuals = by_class.members(code).take(columns, axis=1)
    residuals -= by_class.means[code, columns]
    return residuals.T @ residuals
