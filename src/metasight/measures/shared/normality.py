"""The Shapiro-Wilk test on many columns at once, by Royston's approximation (AS R94, 1995)."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np


def shapiro_wilk(ordered: np.ndarray) -> np.ndarray:
    """The p-value of each sorted row, whose gaps come last. NaN below three values."""
    filled = (~np.isnan(ordered)).sum(axis=1)
    found = np.full(len(ordered), np.nan)
    for size in set(filled.tolist()) - {0, 1, 2}:
        values = ordered[filled == size, :size]
        span = values[:, -1] - values[:, 0]
        values = (values - values[:, :1]) / span[:, None]
        values -= values.sum(axis=1, keepdims=True) / size
        w = np.minimum((values @ _weights(size)) ** 2 / np.einsum("ij,ij->i", values, values), 1)
        found[filled == size] = np.where(span > 0, _p_values(w, size), 1)
    return found


@lru_cache(maxsize=256)
def _weights(size: int) -> np.ndarray:
    if size == 3:
        return np.array([-1, 0, 1]) * math.sqrt(0.5)
    places = (np.arange(size // 2) + 0.625) / (size + 0.25)
    scores = -np.array(list(map(NormalDist().inv_cdf, places.tolist())))
    ends = scores[: 2 if size > 5 else 1] / math.sqrt(2 * scores @ scores)
    root = size**-0.5
    ends[0] += _polynomial(root, 0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056)
    ends[1:] += _polynomial(root, 0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)
    rest = scores[len(ends) :]
    upper = np.concatenate((ends, rest * math.sqrt((0.5 - ends @ ends) / (rest @ rest))))
    return np.concatenate((-upper, np.zeros(size % 2), upper[::-1]))


def _p_values(w: np.ndarray, size: int) -> np.ndarray:
    if size == 3:
        return np.maximum(6 / np.pi * np.arcsin(np.sqrt(w)) - 2, 0)
    if size <= 11:
        statistic = -np.log(np.maximum(_polynomial(size, -2.273, 0.459) - np.log1p(-w), 0))
        mean = _polynomial(size, 0.544, -0.39978, 0.025054, -6.714e-4)
        log_sd = _polynomial(size, 1.3822, -0.77857, 0.062767, -0.0020322)
    else:
        statistic = np.log1p(-w)
        mean = _polynomial(math.log(size), -1.5861, -0.31082, -0.083751, 0.0038915)
        log_sd = _polynomial(math.log(size), -0.4803, -0.082676, 0.0030302)
    standard = (statistic - mean) / (math.exp(log_sd) * math.sqrt(2))
    return np.array([math.erfc(z) / 2 for z in standard.tolist()])


def _polynomial(x: float, *coefficients: float) -> float:
    return sum(coefficient * x**power for power, coefficient in enumerate(coefficients))
