"""How the class changes between nearby rows, by Euclidean distance after min-max scaling.

Two rows a distance x apart have the smooth weight 2^(-2x / (√d - x)) and the step weight
2^-max(1, ceil x).
"""

import math
from functools import partial

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import Undefined, intermediate, measure
from metasight.measures.shared.bits import Packed
from metasight.measures.shared.distances import Points, sweep
from metasight.measures.shared.numeric import View
from metasight.measures.summaries import Vector

concept = partial(measure, family="concept", vector=True, bounds=(0, math.inf), cost="n² d")

# A row's sums over the rest of its class, then over other classes, then over all.
_SMOOTH, _STEP, _SMOOTH_RIVAL, _STEP_RIVAL, _SMOOTH_DISTANCE = range(5)
_ALONE = "every other row is too far from the row to have any weight"
# A distance that is whole on paper stays in its own step.
_ROUNDING = 1e-9
_LEAST_POWER = -1000.0
_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(10))


@intermediate
def weight_sums(pair_view: View, n_jobs: int) -> np.ndarray:
    """For each row, the five sums, of which the first two now include the rivals."""
    if len(pair_view) < 2:
        raise Undefined("There is only one row.")
    diagonal, order = math.sqrt(len(pair_view.values)), pair_view.strata.argsort(kind="stable")
    ends = np.bincount(pair_view.strata).cumsum()[pair_view.strata[order]]

    def visit(*arguments: object) -> None:
        _add_weights(*arguments, ends, diagonal)

    points = Points(Packed.of(pair_view.min_max_scaled().take(order, axis=1)))
    sums = np.empty((5, len(pair_view)))
    sums[:, order] = sum(sweep(points, visit, np.zeros(sums.shape), n_jobs))
    sums[:_SMOOTH_RIVAL] += sums[_SMOOTH_RIVAL:_SMOOTH_DISTANCE]
    return sums * ((pair_view.total - 1) / (len(pair_view) - 1))


@concept(bounds=(0, 1), undefined=_ALONE, source="Vilalta 1999")
def conceptvar(class_sizes: np.ndarray, weight_sums: np.ndarray, pair_view: View) -> Vector:
    """For each row, the share of other rows that have another class, weighted by nearness."""
    return Vector(weight_sums[_SMOOTH_RIVAL] / weight_sums[_SMOOTH], scale=pair_view.scale)


@concept(undefined=_ALONE, source="Vilalta 1999")
def wg_dist(weight_sums: np.ndarray, pair_view: View) -> Vector:
    """For each row, the mean distance to other rows, weighted by nearness."""
    return Vector(weight_sums[_SMOOTH_DISTANCE] / weight_sums[_SMOOTH], scale=pair_view.scale)


@concept(grows=True, source="Vilalta 2002")
def cohesiveness(weight_sums: np.ndarray, pair_view: View) -> Vector:
    """For each row, the sum over other rows of a weight that halves with each unit of distance."""
    return Vector(weight_sums[_STEP], scale=pair_view.scale)


@concept(grows=True, source="Vilalta 2002")
def impconceptvar(class_sizes: np.ndarray, weight_sums: np.ndarray, pair_view: View) -> Vector:
    """The same sum as `cohesiveness`, over the rows of other classes."""
    return Vector(weight_sums[_STEP_RIVAL], scale=pair_view.scale)


@kernel
def _whole_power(exponent: float) -> float:
    """2 to a whole power, written straight into a float's exponent bits."""
    bits = np.float64(exponent + (2.0**52 + 1023)).view(np.int64)
    return np.int64(bits << 52).view(np.float64)


@kernel(fastmath={"contract"})
def _power(exponent: float) -> float:
    """2 to a power, to 11 digits. Unlike a call of `exp2`, this can run in vector registers."""
    whole = np.rint(max(exponent, _LEAST_POWER))
    x, c = exponent - whole, _SERIES
    square = x * x
    high = c[4] + c[5] * x + square * (c[6] + c[7] * x + square * (c[8] + c[9] * x))
    series = c[0] + c[1] * x + square * (c[2] + c[3] * x + square * high)
    return series * _whole_power(whole) if exponent > _LEAST_POWER else 0.0


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _add_weights(
    tile: np.ndarray,
    first_row: int,
    rows: int,
    first_column: int,
    columns: int,
    sums: np.ndarray,
    ends: np.ndarray,
    diagonal: float,
) -> None:
    """The rows are in class order, and `ends` is where each one's class ends."""
    last = first_column + columns
    for row in range(first_row, first_row + rows):
        start, line = max(first_column, row + 1), np.uint64(row - first_row)
        middle = min(max(ends[row], start), last)
        for kind in range(_SMOOTH, _SMOOTH_DISTANCE, _SMOOTH_RIVAL):
            low, high = (middle, last) if kind == _SMOOTH_RIVAL else (start, middle)
            smooth_total = step_total = length_total = 0.0
            # Slices would cost as much as 150 pairs do, since numba counts references to them.
            for offset in range(high - low):
                distance = math.sqrt(tile[line, np.uint64(low - first_column + offset)])
                weight = _power(-2 * distance / max(diagonal - distance, _ROUNDING))
                step = _whole_power(-min(max(np.ceil(distance - _ROUNDING), 1.0), -_LEAST_POWER))
                smooth_total += weight
                step_total += step
                length_total += weight * distance
                other = np.uint64(low + offset)
                sums[kind, other] += weight
                sums[kind + _STEP, other] += step
                sums[_SMOOTH_DISTANCE, other] += weight * distance
            sums[kind, row] += smooth_total
            sums[kind + _STEP, row] += step_total
            sums[_SMOOTH_DISTANCE, row] += length_total
