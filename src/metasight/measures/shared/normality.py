"""The Shapiro-Wilk test on many columns at once, by Royston's approximation (AS R94, 1995)."""

import math

import numpy as np

from metasight.compiled import frozen, kernel


def shapiro_wilk(ordered: np.ndarray) -> np.ndarray:
    """The p-value of each sorted row, whose gaps come last. NaN below three values."""
    found = np.empty(len(ordered))
    _test_each(frozen(ordered), found)
    return found


@kernel
def _test_each(ordered: np.ndarray, found: np.ndarray) -> None:
    weights, weighed = np.zeros(ordered.shape[1] // 2), 0
    for column in range(len(ordered)):
        values, size = ordered[column], ordered.shape[1]
        while size and math.isnan(values[size - 1]):
            size -= 1
        if size < 3 or not values[size - 1] > values[0]:
            found[column] = np.nan if size < 3 else 1.0
            continue
        if size != weighed:
            _weigh(size, weights)
            weighed = size
        low, span = values[0], values[size - 1] - values[0]
        mean = squares = slope = 0.0
        for at in range(size):
            mean += (values[at] - low) / span
        for at in range(size):
            gap = (values[at] - low) / span - mean / size
            squares += gap * gap
        for at in range(size // 2):
            slope += weights[at] * ((values[size - 1 - at] - values[at]) / span)
        found[column] = _p_value(min(slope * slope / squares, 1.0), size)


@kernel
def _weigh(size: int, weights: np.ndarray) -> None:
    """The weights of the upper half of the values, the largest first."""
    if size == 3:
        weights[0] = math.sqrt(0.5)
        return
    # Normal scores from the middle outward, each by Halley's method from the one before.
    score = total = 0.0
    for at in range(size // 2 - 1, -1, -1):
        tail, step = (at + 0.625) / (size + 0.25), 1.0
        # The error left is about the cube of the last step.
        while abs(step) > 1e-5:
            density = math.exp(-score * score / 2) / math.sqrt(2 * math.pi)
            excess = (math.erfc(score / math.sqrt(2)) / 2 - tail) / density
            step = excess / max(1 - score * excess / 2, 0.5)
            score += step
        weights[at] = score
        total += score * score
    x, ends, rest, taken = 1 / math.sqrt(size), 2 if size > 5 else 1, total, 0.0
    corrections = (
        x * (0.221157 + x * (-0.147981 + x * (-2.07119 + x * (4.434685 - 2.706056 * x)))),
        x * (0.042981 + x * (-0.293762 + x * (-1.752461 + x * (5.682633 - 3.582633 * x)))),
    )
    for at in range(ends):
        rest -= weights[at] * weights[at]
        weights[at] = weights[at] / math.sqrt(2 * total) + corrections[at]
        taken += weights[at] * weights[at]
    for at in range(ends, size // 2):
        weights[at] *= math.sqrt((0.5 - taken) / rest)


@kernel
def _p_value(w: float, size: int) -> float:
    if size == 3:
        return max(6 / math.pi * math.asin(math.sqrt(w)) - 2, 0.0)
    if w == 1:
        return 1.0
    if size <= 11:
        room = 0.459 * size - 2.273 - math.log1p(-w)
        statistic, x = -math.log(max(room, 1e-300)), float(size)
        mean = 0.544 + x * (-0.39978 + x * (0.025054 - 6.714e-4 * x))
        log_sd = 1.3822 + x * (-0.77857 + x * (0.062767 - 0.0020322 * x))
    else:
        statistic, x = math.log1p(-w), math.log(size)
        mean = -1.5861 + x * (-0.31082 + x * (-0.083751 + 0.0038915 * x))
        log_sd = -0.4803 + x * (-0.082676 + 0.0030302 * x)
    return math.erfc((statistic - mean) / (math.exp(log_sd) * math.sqrt(2))) / 2
