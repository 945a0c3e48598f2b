"""How the class changes between nearby rows, by Euclidean distance after min-max scaling.

Two rows a distance x apart have the smooth weight 2^(-2x / (√d - x)) and the step weight
2^-max(1, ceil x).
"""

import math
from functools import partial

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import Undefined, intermediate, measure
from metasight.measures.shared.distances import Points, sweep
from metasight.measures.shared.numeric import View
from metasight.measures.summaries import Vector

concept = partial(measure, family="concept", vector=True, bounds=(0, math.inf), cost="n² d")

_SMOOTH, _SMOOTH_RIVAL, _SMOOTH_DISTANCE, _STEP, _STEP_RIVAL = range(5)
_ALONE = "every other row is too far from the row to have any weight"
# A distance that is whole on paper stays in its own step.
_ROUNDING = 1e-9
_LEAST_POWER = -1000.0
_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(10))


@intermediate
def weight_sums(pair_view: View, n_jobs: int) -> np.ndarray:
    """For each row, the five sums over all other rows."""
    if len(pair_view) < 2:
        raise Undefined("There is only one row.")
    diagonal = math.sqrt(len(pair_view.values))

    def visit(*arguments: object) -> None:
        _add_weights(*arguments, pair_view.strata, diagonal)

    points = Points(pair_view.min_max_scaled())
    sums = np.add.reduce(sweep(points, visit, np.zeros((5, len(pair_view))), n_jobs))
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
    labels: np.ndarray,
    diagonal: float,
) -> None:
    smooth = np.empty(columns)
    for row in range(first_row, first_row + rows):
        start, stop = max(first_column, row + 1), first_column + columns
        distances, theirs = (
            tile[row - first_row, start - first_column : columns],
            labels[start:stop],
        )
        # Several short loops overlap their slow steps better than one long one.
        for at in range(len(distances)):
            distance = distances[at] = math.sqrt(distances[at])
            smooth[at] = -2 * distance / max(diagonal - distance, _ROUNDING)
        for at in range(len(distances)):
            smooth[at] = _power(smooth[at])

        label = labels[row]
        everyone, rivals = sums[_SMOOTH, start:stop], sums[_SMOOTH_RIVAL, start:stop]
        lengths = sums[_SMOOTH_DISTANCE, start:stop]
        total = rival_total = length_total = 0.0
        for at in range(len(distances)):
            weight, length = smooth[at], smooth[at] * distances[at]
            rival = weight if theirs[at] != label else 0.0
            total, rival_total = total + weight, rival_total + rival
            length_total += length
            everyone[at] += weight
            rivals[at] += rival
            lengths[at] += length
        sums[_SMOOTH, row] += total
        sums[_SMOOTH_RIVAL, row] += rival_total
        sums[_SMOOTH_DISTANCE, row] += length_total

        everyone, rivals = sums[_STEP, start:stop], sums[_STEP_RIVAL, start:stop]
        total = rival_total = 0.0
        for at in range(len(distances)):
            steps = min(max(np.ceil(distances[at] - _ROUNDING), 1.0), -_LEAST_POWER)
            weight = _whole_power(-steps)
            rival = weight if theirs[at] != label else 0.0
            total, rival_total = total + weight, rival_total + rival
            everyone[at] += weight
            rivals[at] += rival
        sums[_STEP, row] += total
        sums[_STEP_RIVAL, row] += rival_total
