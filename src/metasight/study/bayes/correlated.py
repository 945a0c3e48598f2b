"""Tests on the scores of cross-validation, whose folds are correlated by their shared rows."""

from typing import Any

import numpy as np
from scipy.special import stdtr

from metasight.errors import InputError
from metasight.study.bayes import sampler, scores
from metasight.study.bayes.result import Comparison, from_draws


def correlated_t(a: Any, b: Any, *, rope: float, runs: int) -> Comparison:
    """Compare two methods on one dataset.

    Parameters
    ----------
    a, b : each method's scores on the same `runs` x folds splits.
    rope : differences up to this size, in the scores' units, count as none.
    runs : how many times the cross-validation was repeated.
    """
    x = scores.differences(a, b, rope)
    if x.ndim == 2 and 1 not in x.shape:
        raise InputError(
            f"correlated_t takes one dataset's scores as a flat list, not shape {x.shape}. "
            "Use hierarchical for several datasets."
        )
    folds = scores.fold_count(x.size, runs)
    if np.ptp(x) > 0:
        scale = np.sqrt(x.var(ddof=1) * (1 / x.size + 1 / (folds - 1)))
        return Comparison(*_masses(x.size - 1, x.mean(), scale, rope).tolist())
    gap = x.flat[0]
    result = Comparison(float(gap < -rope), float(abs(gap) <= rope), float(gap > rope))
    result.notes = (f"The difference is {gap:g} in every fold, so it is taken as certain.",)
    return result


def hierarchical(
    a: Any, b: Any, *, rope: float, runs: int, seed: int = 0, draws: int = 20_000
) -> Comparison:
    """Compare two methods on a new dataset.

    Parameters
    ----------
    a, b : for each method, a row of `runs` x folds scores per dataset.
    rope : differences up to this size, in the scores' units, count as none.
    runs : how many times the cross-validation was repeated.
    seed, draws : the seed and the number of the posterior's draws.
    """
    x = scores.differences(a, b, rope)
    if x.ndim != 2:
        raise InputError(
            "hierarchical takes a row of fold scores for each dataset. Use correlated_t for one "
            "dataset's folds, or signed_rank for one score per dataset."
        )
    folds = scores.fold_count(x.shape[1], runs)
    length = scores.draws_per_chain(draws)
    means, constant = x.mean(axis=1), np.ptp(x, axis=1) == 0
    spreads = np.where(constant, 0, x.std(axis=1))
    unit = spreads.mean() or rope or np.abs(x).max() or 1.0
    notes = scores.rope_notes(means, rope)
    # A row without variance has no proper posterior. It keeps its mean, and gets the spread of
    # noise that is uniform within the rope.
    noise = max(rope, unit / 1000)
    spreads[constant] = noise / np.sqrt(3)
    if constant.any():
        notes.append(
            f"In {constant.sum()} dataset(s) the difference is the same in every fold; each "
            f"keeps its mean and is given the spread of noise within {noise:.3g}."
        )
    if len(x) < 3:
        notes.append(f"{len(x)} dataset(s) say little about a new one: the prior decides much.")
    largest = (np.abs(x).max(axis=1) + noise * constant).max()
    data = sampler.Rows(means / unit, spreads / unit, x.shape[1], 1 / folds, largest / unit)
    location, scale, freedom = sampler.sample(data, length, np.random.default_rng(seed))
    masses = _masses(freedom, location, scale, rope / unit)
    return from_draws(masses, notes, (location, np.log(scale), np.log(freedom - 1)))


def _masses(freedom: Any, location: Any, scale: Any, rope: float) -> np.ndarray:
    """A Student t's mass below, within and above the rope, along a new last axis."""
    left = stdtr(freedom, (-rope - location) / scale)
    right = stdtr(freedom, (location - rope) / scale)
    return np.stack([left, np.maximum(1 - left - right, 0) * (rope > 0), right], axis=-1)
