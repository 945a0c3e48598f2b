"""Quantiles of many sorted columns at once."""

import numpy as np

from metasight.compiled import frozen, kernel


def quantiles(ordered: np.ndarray, filled: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(columns, shares), from the first `filled` values of each row of `ordered`.

    It rounds exactly as `np.quantile` does: the last bit decides the bin of a value on an edge.
    """
    found = np.empty((len(ordered), len(shares)))
    _interpolate(frozen(ordered), frozen(filled), shares, found)
    return found


@kernel
def _interpolate(
    ordered: np.ndarray, filled: np.ndarray, shares: np.ndarray, found: np.ndarray
) -> None:
    for column in range(len(ordered)):
        last = max(filled[column] - 1, 0)
        for at in range(len(shares)):
            position = last * shares[at]
            before = int(position)
            below, above = ordered[column, before], ordered[column, min(before + 1, last)]
            part, gap = position - before, above - below
            found[column, at] = below + gap * part if part < 0.5 else above - gap * (1 - part)
