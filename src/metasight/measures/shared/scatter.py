"""Scatter matrices that may be singular, factored in their non-null space.

A pivoted Cholesky factor gives the rank, the determinant and the pseudo-inverse for a small
part of the cost of an eigendecomposition.
"""

import math
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel

# A column adds nothing when the others leave less than this share of its variance.
NEGLIGIBLE = 1e-11
_SUMS = {"reassoc", "contract"}


class Factor(NamedTuple):
    """Of the matrix times `scale` on both sides. Row i of `lower` is column order[i]'s."""

    lower: np.ndarray
    order: np.ndarray
    scale: np.ndarray
    rank: int

    @classmethod
    def of(
        cls, matrix: np.ndarray, negligible: float = NEGLIGIBLE, *, standardise: bool = True
    ) -> Factor:
        size = len(matrix)
        lower, order, scale = np.zeros((size, size)), np.arange(size), np.zeros(size)
        return cls(
            lower, order, scale, _factor(matrix, negligible, standardise, lower, order, scale)
        )

    @property
    def log_determinant(self) -> float:
        """Of the independent columns."""
        kept = self.order[: self.rank]
        return 2 * np.log(self.lower.diagonal()[: self.rank] / self.scale[kept]).sum()

    def solve(self, right: np.ndarray) -> np.ndarray:
        """The pseudo-inverse applied to each row of `right`."""
        solved = np.array(right, order="C")
        _solve(*self, solved)
        return solved


def solve_scatter(
    residuals: np.ndarray, right: np.ndarray, negligible: float = NEGLIGIBLE
) -> tuple[np.ndarray, int]:
    """The pseudo-inverse of residuals' @ residuals applied to each row of `right`, and its rank.

    Columns are standardised first, so their units do not matter.
    """
    rows, columns = residuals.shape
    if columns <= rows:
        factor = Factor.of(residuals.T @ residuals, negligible)
        return factor.solve(right), factor.rank
    length = np.sqrt(np.einsum("ij,ij->j", residuals, residuals))
    scale = np.where(length > 0, 1 / length, 0)
    standard = residuals * scale
    factor = Factor.of(standard @ standard.T, negligible, standardise=False)
    return factor.solve(factor.solve((right * scale) @ standard.T)) @ standard * scale, factor.rank


@kernel(fastmath=_SUMS)
def _factor(
    matrix: np.ndarray,
    negligible: float,
    standardise: bool,
    lower: np.ndarray,
    order: np.ndarray,
    scale: np.ndarray,
) -> int:
    size = len(matrix)
    largest = 0.0
    for at in range(size):
        largest = max(largest, matrix[at, at])
    left = np.zeros(size)
    for at in range(size):
        if matrix[at, at] > 0:
            scale[at] = 1 / math.sqrt(matrix[at, at] if standardise else largest)
            left[at] = matrix[at, at] * scale[at] * scale[at]
    for step in range(size):
        pivot = step
        for at in range(step + 1, size):
            if left[at] > left[pivot]:
                pivot = at
        if not left[pivot] > negligible:
            return step
        order[step], order[pivot] = order[pivot], order[step]
        left[step], left[pivot] = left[pivot], left[step]
        for k in range(step):
            lower[step, k], lower[pivot, k] = lower[pivot, k], lower[step, k]
        root = lower[step, step] = math.sqrt(left[step])
        column = order[step]
        for at in range(step + 1, size):
            entry = matrix[column, order[at]] * scale[column] * scale[order[at]]
            for k in range(step):
                entry -= lower[at, k] * lower[step, k]
            lower[at, step] = entry / root
            left[at] -= lower[at, step] * lower[at, step]
    return size


@kernel(fastmath=_SUMS)
def _solve(
    lower: np.ndarray, order: np.ndarray, scale: np.ndarray, rank: int, right: np.ndarray
) -> None:
    size = len(order)
    null, nullity = np.zeros((size - rank, size)), np.int64(0)
    for dependent in range(rank, size):
        if scale[order[dependent]] > 0:
            vector = null[nullity]
            for k in range(rank):
                vector[k] = -lower[dependent, k]
            _substitute_back(lower, rank, vector)
            vector[dependent] = 1.0
            _project_out(null, nullity, vector)
            length = 0.0
            for k in range(size):
                length += vector[k] * vector[k]
            for k in range(size):
                vector[k] /= math.sqrt(length)
            nullity += 1
    vector = np.zeros(size)
    for row in range(len(right)):
        for k in range(size):
            vector[k] = right[row, order[k]] * scale[order[k]]
        _project_out(null, nullity, vector)
        for step in range(rank):
            entry = vector[step]
            for k in range(step):
                entry -= lower[step, k] * vector[k]
            vector[step] = entry / lower[step, step]
        for k in range(rank, size):
            vector[k] = 0.0
        _substitute_back(lower, rank, vector)
        _project_out(null, nullity, vector)
        for k in range(size):
            right[row, order[k]] = vector[k] * scale[order[k]]


@kernel(fastmath=_SUMS)
def _substitute_back(lower: np.ndarray, rank: int, vector: np.ndarray) -> None:
    for step in range(rank - 1, -1, -1):
        solved = vector[step] = vector[step] / lower[step, step]
        for k in range(step):
            vector[k] -= solved * lower[step, k]


@kernel(fastmath=_SUMS)
def _project_out(basis: np.ndarray, count: int, vector: np.ndarray) -> None:
    for at in range(count):
        along = 0.0
        for k in range(len(vector)):
            along += basis[at, k] * vector[k]
        for k in range(len(vector)):
            vector[k] -= along * basis[at, k]
