"""A linear support vector machine with hinge loss, solved to its optimum.

Coordinate descent, the usual method, needs thousands of passes when classes overlap. The
augmented Lagrangian method needs a few dozen Newton steps, each solved by conjugate gradients
over only the rows near the margin.
"""

import numpy as np

from metasight.compiled import kernel

_RELATIVE_GAP = 1e-6
_ROUNDS, _NEWTON_STEPS, _SEARCH_STEPS = 30, 30, 30
_SUMS = {"reassoc", "contract"}


def hinge_weights(signed: np.ndarray, cost: float) -> np.ndarray:
    """The w that minimises |w|² / 2 + cost * sum(max(0, 1 - signed @ w))."""
    weights = np.zeros(signed.shape[1])
    _minimise(signed, cost, np.empty(len(signed), np.int64), weights)
    return weights


@kernel(fastmath=_SUMS)
def _minimise(signed: np.ndarray, cost: float, band: np.ndarray, weights: np.ndarray) -> None:
    rows, columns = signed.shape
    multipliers, margins, slopes = np.zeros(rows), np.zeros(rows), np.zeros(rows)
    pushes, pulled = np.zeros(rows), np.zeros(columns)
    residual, direction = np.zeros(columns), np.zeros(columns)
    penalty = 1.0
    for _ in range(_ROUNDS):
        for newton in range(_NEWTON_STEPS):
            # A row's push is its next multiplier. `pulled` is the w that those would give.
            count, loss, dual = np.int64(0), 0.0, 0.0
            for row in range(rows):
                push = min(max(multipliers[row] + penalty * (1 - margins[row]), 0.0), cost)
                if push != pushes[row]:
                    change = push - pushes[row]
                    for k in range(columns):
                        pulled[k] += change * signed[row, k]
                pushes[row], band[count] = push, row
                count += 0 < push < cost
                loss += cost * max(1 - margins[row], 0.0)
                dual += push
            error = 0.0
            for k in range(columns):
                residual[k] = pulled[k] - weights[k]
                error += residual[k] * residual[k]
                loss += weights[k] * weights[k] / 2
                dual -= pulled[k] * pulled[k] / 2
            if loss - dual <= _RELATIVE_GAP * loss:
                return
            # Half of `error` is this round's part of the gap; the rest needs new multipliers.
            if newton and error <= 0.3 * (loss - dual):
                break
            _newton_direction(signed, band, count, penalty, residual, direction)
            for row in range(rows):
                slope = 0.0
                for k in range(columns):
                    slope += signed[row, k] * direction[k]
                slopes[row] = slope
            step = _step_length(weights, direction, multipliers, margins, slopes, penalty, cost)
            for k in range(columns):
                weights[k] += step * direction[k]
            for row in range(rows):
                margins[row] += step * slopes[row]
        for row in range(rows):
            multipliers[row] = pushes[row]
        penalty = min(penalty * 3, 1e5)


@kernel(fastmath=_SUMS)
def _newton_direction(
    signed: np.ndarray,
    band: np.ndarray,
    count: int,
    penalty: float,
    residual: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Solve (I + penalty * B'B) direction = residual roughly, for the rows B in the band."""
    columns = len(residual)
    search, product = np.zeros(columns), np.zeros(columns)
    error = 0.0
    for k in range(columns):
        direction[k], search[k] = 0.0, residual[k]
        error += residual[k] * residual[k]
    enough = 1e-3 * error
    for _ in range(2 * min(columns, count) + 2):
        if error <= enough:
            return
        for k in range(columns):
            product[k] = search[k]
        for at in range(count):
            row, along = band[at], 0.0
            for k in range(columns):
                along += signed[row, k] * search[k]
            for k in range(columns):
                product[k] += penalty * along * signed[row, k]
        curvature = 0.0
        for k in range(columns):
            curvature += search[k] * product[k]
        step, before, error = error / curvature, error, 0.0
        for k in range(columns):
            direction[k] += step * search[k]
            residual[k] -= step * product[k]
            error += residual[k] * residual[k]
        for k in range(columns):
            search[k] = residual[k] + error / before * search[k]


@kernel(fastmath=_SUMS)
def _step_length(
    weights: np.ndarray,
    direction: np.ndarray,
    multipliers: np.ndarray,
    margins: np.ndarray,
    slopes: np.ndarray,
    penalty: float,
    cost: float,
) -> float:
    """Where the derivative along `direction` is zero: Newton's method, kept inside a bracket."""
    along = length = 0.0
    for k in range(len(weights)):
        along += weights[k] * direction[k]
        length += direction[k] * direction[k]
    if length == 0:
        return 0.0
    low, high, step = 0.0, 1e6, 1.0
    for _ in range(_SEARCH_STEPS):
        first, second = along + step * length, length
        for row in range(len(margins)):
            push = multipliers[row] + penalty * (1 - margins[row] - step * slopes[row])
            first -= min(max(push, 0.0), cost) * slopes[row]
            second += penalty * slopes[row] * slopes[row] * ((push > 0) & (push < cost))
        low, high = (low, step) if first > 0 else (step, high)
        guess = step - first / second
        if abs(guess - step) <= 1e-3 * step:
            return guess
        step = guess if low < guess < high else (low + high) / 2
    return step
