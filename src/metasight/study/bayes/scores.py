"""Checks on the scores and settings that the tests share."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from metasight.errors import InputError
from metasight.study.bayes.result import CHAINS

_FEWEST_DRAWS = 1_000
_MOST_DRAWS = 10_000_000


def differences(a: Any, b: Any, rope: float) -> np.ndarray:
    """Second minus first, rounded so that 0.81 - 0.80 is exactly a rope of 0.01."""
    if not isinstance(rope, Real) or not 0 <= rope < np.inf:
        raise InputError(f"rope must be a number, 0 or more, in the scores' units, not {rope!r}.")
    first, second = _scores(a, "a"), _scores(b, "b")
    if first.shape != second.shape:
        raise InputError(f"a has shape {first.shape} but b has {second.shape}. They must match.")
    labelled = hasattr(a, "axes") and hasattr(b, "axes")
    for ours, theirs in zip(a.axes, b.axes, strict=True) if labelled else ():
        if not ours.equals(theirs) and set(ours) == set(theirs):
            raise InputError("a and b have the same labels in another order. Sort them alike.")
    size = max(np.abs(first).max(), np.abs(second).max()) or 1.0
    return np.round(second - first, 12 - int(np.ceil(np.log10(size))))


def fold_count(scores: int, runs: int) -> int:
    if not isinstance(runs, Integral) or runs < 1 or scores % runs or scores < 2 * runs:
        raise InputError(
            f"{scores} score(s) per dataset cannot be {runs!r} run(s) of two or more folds. "
            "Set runs to the number of times that the cross-validation was repeated."
        )
    return scores // int(runs)


def draws_per_chain(draws: int) -> int:
    if not isinstance(draws, Integral) or not _FEWEST_DRAWS <= draws <= _MOST_DRAWS:
        raise InputError(
            f"draws must be a whole number from {_FEWEST_DRAWS:,} to {_MOST_DRAWS:,}, "
            f"not {draws!r}."
        )
    return -(-int(draws) // CHAINS)


def rope_notes(means: np.ndarray, rope: float) -> list[str]:
    """How the datasets' mean differences lie to the rope."""
    sizes = np.abs(means)
    if not rope or len(sizes) < 2:
        return []
    notes = []
    near = int(((sizes >= rope / 2) & (sizes <= 2 * rope)).sum())
    if near >= len(sizes) / 5:
        notes.append(
            f"{near} of {len(sizes)} differences are between half and twice the rope ({rope:g}), "
            "so another rope may give another answer."
        )
    if sizes.min() > rope:
        notes.append(
            f"No difference is within the rope ({rope:g}; the median is {np.median(sizes):.3g}), "
            "so the draws hug the triangle's left-right edge. The rope is in the scores' units."
        )
    return notes


def _scores(given: Any, name: str) -> np.ndarray:
    try:
        scores = np.asarray(given, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{name} must hold numbers only, in rows of equal length.") from None
    if scores.ndim not in (1, 2) or not scores.size:
        raise InputError(f"{name} must be a list or a table of scores, not shape {scores.shape}.")
    if len(gaps := np.argwhere(~np.isfinite(scores))):
        raise InputError(
            f"{name}{gaps[0].tolist()} is missing or infinite. Leave that dataset out of both."
        )
    return scores
