"""The statistical family's measures of how columns vary together."""

import math
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.measures.registry import MakeRng, Qualified, Undefined, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.numeric import View
from metasight.measures.summaries import Vector

statistical = partial(measure, family="statistical", cost="n d²", source="Castiello 2005")


class Covariances(NamedTuple):
    """In absolute value, for each pair of columns once. Each stands for `scale` pairs."""

    correlations: np.ndarray
    covariances: np.ndarray
    scale: float


@intermediate
def paired_columns(view: View, settings: Settings, make_rng: MakeRng) -> np.ndarray | Qualified:
    if len(view.values) < 2:
        raise Undefined("There is only one column, so there are no pairs.")
    limit = sampling.MATRIX_COLUMNS
    return sampling.at_most(limit, len(view.values), "columns", settings.exact, make_rng)


@intermediate
def covariances(view: View, paired_columns: np.ndarray) -> Covariances:
    total, count = len(view.values), len(paired_columns)
    centred = _centred(view, paired_columns, view.divisor)
    found = np.empty((2, count * (count - 1) // 2))
    _list_pairs(centred @ centred.T, len(view), view.span[paired_columns], found)
    return Covariances(found[0], found[1], total * (total - 1) / (count * (count - 1)))


@intermediate
def spectrum(view: View, matrix_columns: slice | np.ndarray) -> np.ndarray:
    """The covariance matrix's eigenvalues in squared yardsticks, ascending."""
    if len(view) < 2:
        raise Undefined("There is only one row.")
    columns = np.arange(len(view.values))[matrix_columns]
    centred = _centred(view, columns, np.full(len(view.values), view.yardstick))
    wide = len(centred) > len(view)
    found = np.linalg.eigvalsh(centred.T @ centred if wide else centred @ centred.T)
    zeros = np.zeros(len(centred) - len(found))
    return np.concatenate((zeros, np.maximum(found, 0) / (len(view) - 1)))


@statistical(vector=True, bounds=(0, 1), undefined="a column of the pair is constant")
def cor(covariances: Covariances) -> Vector:
    """Absolute Pearson correlation of each pair of columns."""
    return Vector(covariances.correlations, scale=covariances.scale)


@statistical(vector=True, bounds=(0, inf), undefined="there is one row, or it is too large to hold")
def cov(covariances: Covariances) -> Vector:
    """Absolute covariance of each pair of columns."""
    return Vector(covariances.covariances, scale=covariances.scale)


@statistical(bounds=(0, 1), source="Salama 2013")
def nr_cor_attr(cor: Vector) -> float:
    """Share of the pairs of columns whose absolute correlation is 0.5 or more."""
    return np.count_nonzero(cor.values >= 0.5 - 1e-12) / len(cor.values)


@statistical(vector=True, bounds=(0, inf), undefined="it is too large to hold", source="Ali 2006")
def eigenvalues(spectrum: np.ndarray, view: View) -> Vector:
    """Eigenvalues of the covariance matrix."""
    found = spectrum * view.yardstick * view.yardstick
    return Vector(found, scale=len(view.values) / len(spectrum))


def _centred(view: View, columns: np.ndarray, units: np.ndarray) -> np.ndarray:
    centred = np.empty((len(columns), len(view)))
    _centre(view.values, view.low, frozen(columns), units, centred)
    return centred


@kernel
def _centre(
    values: np.ndarray, low: np.ndarray, columns: np.ndarray, units: np.ndarray, centred: np.ndarray
) -> None:
    """From the minimum first, so that a constant gives exact zeros."""
    for at in range(len(columns)):
        column, total = columns[at], 0.0
        for row in range(values.shape[1]):
            centred[at, row] = (values[column, row] - low[column]) / units[column]
        for row in range(values.shape[1]):
            total += centred[at, row]
        for row in range(values.shape[1]):
            centred[at, row] -= total / values.shape[1]


@kernel
def _list_pairs(scatter: np.ndarray, rows: int, span: np.ndarray, found: np.ndarray) -> None:
    """The correlations above the covariances, from the scatter of min-max scaled columns."""
    spreads, first = np.zeros(len(scatter)), 0
    for column in range(len(scatter)):
        spreads[column] = math.sqrt(scatter[column, column])
        correlations, covariances = found[0, first:], found[1, first:]
        for other in range(column):
            size = abs(scatter[column, other])
            correlation = size / (spreads[other] * spreads[column])
            correlations[other] = 1.0 if correlation > 1 else correlation
            covariances[other] = size / (rows - 1) * span[other] * span[column]
        first += column
