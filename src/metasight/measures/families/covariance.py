"""The statistical family's measures of how columns vary together."""

from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from metasight.measures.registry import Qualified, Undefined, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.numeric import View
from metasight.measures.summaries import Vector

statistical = partial(measure, family="statistical", cost="n d²", source="Castiello 2005")


class Covariances(NamedTuple):
    """Of min-max scaled columns. `lower` marks each pair once; each stands for `scale` pairs."""

    matrix: np.ndarray
    span: np.ndarray
    lower: np.ndarray
    scale: float


@intermediate
def paired_columns(
    view: View, settings: Settings, rng: np.random.Generator
) -> np.ndarray | Qualified:
    if len(view.values) < 2:
        raise Undefined("There is only one column, so there are no pairs.")
    limit = sampling.MATRIX_COLUMNS
    return sampling.at_most(limit, len(view.values), "columns", settings.exact, rng)


@intermediate
def covariances(view: View, paired_columns: np.ndarray) -> Covariances:
    centred = _centred(view, paired_columns)
    centred /= view.divisor[paired_columns, None]
    total, count = len(view.values), len(centred)
    return Covariances(
        centred @ centred.T / (len(view) - 1),
        view.span[paired_columns],
        np.tri(count, k=-1, dtype=bool),
        total * (total - 1) / (count * (count - 1)),
    )


@intermediate
def spectrum(view: View, matrix_columns: slice | np.ndarray) -> np.ndarray:
    """The covariance matrix's eigenvalues in squared yardsticks, ascending."""
    if len(view) < 2:
        raise Undefined("There is only one row.")
    centred = _centred(view, matrix_columns)
    centred /= view.yardstick
    wide = len(centred) > len(view)
    found = np.linalg.eigvalsh(centred.T @ centred if wide else centred @ centred.T)
    zeros = np.zeros(len(centred) - len(found))
    return np.concatenate((zeros, np.maximum(found, 0) / (len(view) - 1)))


@statistical(vector=True, bounds=(0, 1), undefined="a column of the pair is constant")
def cor(covariances: Covariances) -> Vector:
    """Absolute Pearson correlation of each pair of columns."""
    spread = np.sqrt(covariances.matrix.diagonal())
    found = (covariances.matrix / spread / spread[:, None])[covariances.lower]
    return Vector(np.minimum(np.abs(found), 1), scale=covariances.scale)


@statistical(vector=True, bounds=(0, inf), undefined="there is one row, or it is too large to hold")
def cov(covariances: Covariances) -> Vector:
    """Absolute covariance of each pair of columns."""
    found = (covariances.matrix * covariances.span * covariances.span[:, None])[covariances.lower]
    return Vector(np.abs(found), scale=covariances.scale)


@statistical(bounds=(0, 1), source="Salama 2013")
def nr_cor_attr(cor: Vector) -> float:
    """Share of the pairs of columns whose absolute correlation is 0.5 or more."""
    return np.count_nonzero(cor.values >= 0.5 - 1e-12) / len(cor.values)


@statistical(vector=True, bounds=(0, inf), undefined="it is too large to hold", source="Ali 2006")
def eigenvalues(spectrum: np.ndarray, view: View) -> Vector:
    """Eigenvalues of the covariance matrix."""
    found = spectrum * view.yardstick * view.yardstick
    return Vector(found, scale=len(view.values) / len(spectrum))


def _centred(view: View, columns: slice | np.ndarray) -> np.ndarray:
    centred = view.values[columns] - view.low[columns, None]
    centred -= centred.sum(axis=1, keepdims=True) / len(view)
    return centred
