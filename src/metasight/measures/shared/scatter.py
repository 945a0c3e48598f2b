"""Scatter matrices that may be singular, factored in their non-null space.

A pivoted Cholesky factor gives the rank, the determinant and the pseudo-inverse for a small
part of the cost of an eigendecomposition.
"""

import math

import numpy as np

from metasight.compiled import kernel

# A column adds nothing when the others leave less than this share of its variance.
NEGLIGIBLE = 1e-11
_SUMS = {"reassoc", "contract"}


def independent_columns(scatter: np.ndarray) -> tuple[np.ndarray, float]:
    """As many of a scatter matrix's columns as its rank, and their log determinant."""
    size = len(scatter)
    lower, order, scale = np.zeros((size, size)), np.empty(size, np.int64), np.zeros(size)
    rank, log_determinant = _factor(scatter, NEGLIGIBLE, True, lower, order, scale)
    return order[:rank], log_determinant


def solve_scatter(residuals: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, int]:
    """The pseudo-inverse of residuals' @ residuals applied to each row of `right`, and its rank.

    Columns are standardised first, so their units do not matter.
    """
    solved, rank = solve_scatters(residuals[None], right[None], NEGLIGIBLE)
    return solved[0], rank


def solve_scatters(
    residuals: np.ndarray, right: np.ndarray, negligible: float
) -> tuple[np.ndarray, int]:
    """The same for a stack of each, with the least of the ranks."""
    _, rows, columns = residuals.shape
    if columns <= rows:
        solved = right.copy()
        return solved, _solve_each(residuals.mT @ residuals, negligible, True, 1, solved)
    length = np.sqrt(np.einsum("fij,fij->fj", residuals, residuals))[:, None]
    scale = np.divide(1, length, out=np.zeros(length.shape), where=length > 0)
    standard = residuals * scale
    solved = (right * scale) @ standard.mT
    rank = _solve_each(standard @ standard.mT, negligible, False, 2, solved)
    return solved @ standard * scale, rank


@kernel
def _solve_each(
    matrices: np.ndarray, negligible: float, standardise: bool, times: int, right: np.ndarray
) -> int:
    least = size = matrices.shape[1]
    for at in range(len(matrices)):
        lower, order, scale = np.zeros((size, size)), np.zeros(size, np.int64), np.zeros(size)
        rank = _factor(matrices[at], negligible, standardise, lower, order, scale)[0]
        for _ in range(times):
            _solve(lower, order, scale, rank, right[at])
        least = min(least, rank)
    return least


@kernel(fastmath=_SUMS)
def _factor(
    matrix: np.ndarray,
    negligible: float,
    standardise: bool,
    lower: np.ndarray,
    order: np.ndarray,
    scale: np.ndarray,
) -> tuple[int, float]:
    """Factor the matrix times `scale` on both sides; row i of `lower` is column order[i]'s.

    Gives the rank, and the log determinant of that many columns.
    """
    size, log_determinant = len(matrix), 0.0
    largest = 0.0
    for at in range(size):
        order[at] = at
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
            return step, log_determinant
        order[step], order[pivot] = order[pivot], order[step]
        left[step], left[pivot] = left[pivot], left[step]
        for k in range(step):
            lower[step, k], lower[pivot, k] = lower[pivot, k], lower[step, k]
        root = lower[step, step] = math.sqrt(left[step])
        column = order[step]
        log_determinant += 2 * math.log(root / scale[column])
        for at in range(step + 1, size):
            entry = matrix[column, order[at]] * scale[column] * scale[order[at]]
            for k in range(step):
                entry -= lower[at, k] * lower[step, k]
            lower[at, step] = entry / root
            left[at] -= lower[at, step] * lower[at, step]
    return size, log_determinant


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
