"""Quantiles of many sorted columns at once."""

import numpy as np


def quantiles(ordered: np.ndarray, filled: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(columns, shares), from the first `filled` values of each row of `ordered`.

    It rounds exactly as `np.quantile` does: the last bit decides the bin of a value on an edge.
    """
    last = np.maximum(filled - 1, 0)[:, None]
    position = last * shares
    before = position.astype(np.intp)
    column = np.arange(len(ordered))[:, None]
    below, above = ordered[column, before], ordered[column, np.minimum(before + 1, last)]
    part, gap = position - before, above - below
    return np.where(part < 0.5, below + gap * part, above - gap * (1 - part))
