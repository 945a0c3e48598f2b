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
# Adding this rounds a power to a whole one, and leaves its exponent bits lowest in the sum.
_BIAS = 2.0**52 + 1023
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
def _from_bits(biased: float) -> float:
    """2 to a whole power, given with `_BIAS` added."""
    return np.int64(np.float64(biased).view(np.int64) << 52).view(np.float64)


@kernel(fastmath={"contract"})
def _power(exponent: float) -> float:
    """2 to a power, to 11 digits. Unlike a call of `exp2`, this can run in vector registers."""
    biased = exponent + _BIAS
    x, c = exponent - (biased - _BIAS), _SERIES
    square = x * x
    high = c[4] + c[5] * x + square * (c[6] + c[7] * x + square * (c[8] + c[9] * x))
    series = c[0] + c[1] * x + square * (c[2] + c[3] * x + square * high)
    return series * _from_bits(biased) if exponent > _LEAST_POWER else 0.0


@kernel(inline="always")
def _distance_and_power(square: float, diagonal: float) -> tuple[float, float]:
    distance = math.sqrt(square)
    return distance, -2 * distance / max(diagonal - distance, _ROUNDING)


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
    """The rows are in class order, and `ends` is where each one's class ends.

    Roots and quotients are taken a row ahead, so that the sums need not wait for them.
    """
    last, ahead = first_column + columns, np.empty((2, len(tile)))
    for place in range(columns):
        ahead[0, place], ahead[1, place] = _distance_and_power(tile[0, place], diagonal)
    for row in range(first_row, first_row + rows):
        start, line = max(first_column, row + 1), np.uint64(min(row - first_row + 1, rows - 1))
        middle = min(max(ends[row], start), last)
        for kind in range(_SMOOTH, _SMOOTH_DISTANCE, _SMOOTH_RIVAL):
            low, high = (middle, last) if kind == _SMOOTH_RIVAL else (start, middle)
            smooth_total = step_total = length_total = 0.0
            # Slices would cost as much as 150 pairs do, since numba counts references to them.
            for offset in range(high - low):
                at = np.uint64(low - first_column + offset)
                distance, weight = ahead[0, at], _power(ahead[1, at])
                ahead[0, at], ahead[1, at] = _distance_and_power(tile[line, at], diagonal)
                step = _from_bits(
                    _BIAS - min(max(np.ceil(distance - _ROUNDING), 1.0), -_LEAST_POWER)
                )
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
