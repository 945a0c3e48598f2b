"""Tests on one score per dataset, with a Dirichlet process centred on no difference."""

from typing import Any

import numpy as np

from metasight.study.bayes import scores
from metasight.study.bayes.result import CHAINS, Comparison, from_draws

# The weight of the prior's one pseudo-observation at zero, as in baycomp.
_SIGN_PRIOR = 1.0
_SIGNED_RANK_PRIOR = 0.5
_BLOCK_CELLS = 500_000


def sign(a: Any, b: Any, *, rope: float, seed: int = 0, draws: int = 50_000) -> Comparison:
    """Which is commonest over datasets: a win for `a`, a draw within the rope, or one for `b`.

    Parameters
    ----------
    a, b : each method's score on each dataset, or a row of scores to average.
    rope : differences up to this size, in the scores' units, count as none.
    seed, draws : the seed and the number of the posterior's draws.
    """
    x, notes = _per_dataset(a, b, rope)
    counts = np.array([x < -rope, np.abs(x) <= rope, x > rope]).sum(axis=1, dtype=float)
    counts[1] += _SIGN_PRIOR
    shape = (scores.draws_per_chain(draws), CHAINS, 3)
    masses = np.random.default_rng(seed).standard_gamma(counts, shape)
    if not rope:
        masses += masses[..., 1:2] * [0.5, -1, 0.5]
    return from_draws(masses / masses.sum(axis=2, keepdims=True), notes)


def signed_rank(a: Any, b: Any, *, rope: float, seed: int = 0, draws: int = 50_000) -> Comparison:
    """Like `sign`, but on the averages of all pairs of differences, so that sizes count.

    Parameters
    ----------
    a, b : each method's score on each dataset, or a row of scores to average.
    rope : differences up to this size, in the scores' units, count as none.
    seed, draws : the seed and the number of the posterior's draws.
    """
    x, notes = _per_dataset(a, b, rope)
    x = np.sort(np.append(x, 0))
    strengths = np.ones(len(x))
    strengths[np.searchsorted(x, 0)] = _SIGNED_RANK_PRIOR
    count = scores.draws_per_chain(draws) * CHAINS
    rng = np.random.default_rng(seed)
    masses = np.empty((count, 3))
    for block in np.array_split(masses, -(-count * len(x) // _BLOCK_CELLS)):
        weights = rng.dirichlet(strengths, len(block))
        block[:, 0] = _share_of_pairs_below(x, weights, -2 * rope)
        block[:, 2] = _share_of_pairs_below(-x[::-1], weights[:, ::-1], -2 * rope)
    masses[:, 1] = np.maximum(1 - masses[:, 0] - masses[:, 2], 0) * (rope > 0)
    return from_draws(masses.reshape(-1, CHAINS, 3), notes)


def _share_of_pairs_below(x: np.ndarray, weights: np.ndarray, limit: float) -> np.ndarray:
    """The weight of pairs whose sum is under `limit`; those on it count half. `x` is sorted."""
    slack = 1e-12 * max(np.abs(x).max(), abs(limit))
    under = np.searchsorted(x, limit - x - slack, side="left")
    up_to = np.searchsorted(x, limit - x + slack, side="right")
    cumulative = np.zeros((len(weights), len(x) + 1))
    np.cumsum(weights, axis=1, out=cumulative[:, 1:])
    return np.einsum("ij,ij->i", weights, cumulative[:, under] + cumulative[:, up_to]) / 2


def _per_dataset(a: Any, b: Any, rope: float) -> tuple[np.ndarray, list[str]]:
    x, notes = scores.differences(a, b, rope), []
    if x.ndim == 2:
        notes.append(f"Took each of the {len(x)} row(s) as a dataset, and its mean as the score.")
        x = x.mean(axis=1)
    return x, notes + scores.rope_notes(x, rope)
