"""What a test returns, and how posterior draws become three probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

CHAINS = 32
_WORST_R_HAT = 1.05


@dataclass(frozen=True)
class Convergence:
    """The worst split R-hat and effective number of draws over the sampled quantities, and the
    largest Monte Carlo standard error of the three probabilities."""

    r_hat: float
    effective_draws: float
    standard_error: float


class _Probabilities(NamedTuple):
    left: float
    rope: float
    right: float


class Comparison(_Probabilities):
    """The tuple (left, rope, right).

    Each row of `draws` is one posterior draw of the mass below, within and above the rope: a
    point of the triangle plot. `draws` and `convergence` are None for a test in closed form.
    """

    notes: tuple[str, ...] = ()
    draws: np.ndarray | None = None
    convergence: Convergence | None = None


def from_draws(
    masses: np.ndarray, notes: Iterable[str], traces: Iterable[np.ndarray] = ()
) -> Comparison:
    """The share of draws in which each part is the largest.

    `masses` is (draws, chains, 3), and each trace of a parameter is (draws, chains).
    """
    largest = masses >= masses.max(axis=2, keepdims=True) - 1e-12
    wins = largest / largest.sum(axis=2, keepdims=True)
    result = Comparison(*wins.mean(axis=(0, 1)).tolist())
    result.draws = masses.reshape(-1, 3)
    r_hats, sizes = zip(*map(_mixing, list(traces) or masses.transpose(2, 0, 1)), strict=True)
    error = wins.mean(axis=0).std(axis=0, ddof=1).max() / np.sqrt(masses.shape[1])
    result.convergence = Convergence(max(r_hats), min(sizes), float(error))
    result.notes = tuple(notes)
    if max(r_hats) > _WORST_R_HAT:
        result.notes += (f"The chains disagree (R-hat {max(r_hats):.2f}). Ask for more draws.",)
    return result


def _mixing(trace: np.ndarray) -> tuple[float, float]:
    """R-hat and the effective size, from how far the means of half-chains scatter."""
    half = len(trace) // 2
    halves = np.hstack([trace[:half], trace[-half:]])
    within, between = halves.var(axis=0, ddof=1).mean(), halves.mean(axis=0).var(ddof=1)
    if within < 1e-24 and between < 1e-24:
        return 1.0, float(halves.size)
    total = within * (half - 1) / half + between
    size = min(halves.size, halves.shape[1] * total / between)
    return float(np.sqrt(total / within)), float(size)
