"""Stretches of one column that hold one class only."""

from typing import NamedTuple

import numpy as np

from metasight.table.columns import Columns
from metasight.table.giveaway import chi_squared

# A row of another class costs a stretch as much as this many of its own class add, or more
# where the others are few: so it is 97% pure, and holds no real share of the others.
_STRAY_ROWS = 30
_FEWEST_NEIGHBOURS = 20
# A relation that explains less than this is no more than a leak in real data carries along.
_FAINT = 0.02


class Region(NamedTuple):
    """`rows` are in the column's order. `share` is of the class `code`.

    `fading` is how far the rows just outside are from the rest of the table toward that class:
    near 0 at a cliff, and near 1 at the end of a slope.
    """

    column: int
    code: int
    rows: np.ndarray
    hits: int
    share: float
    surprise: float
    fading: float


def pure_regions(
    columns: Columns, order: np.ndarray, y: np.ndarray, least_share: float, least_surprise: float
) -> list[Region]:
    """Each column's best stretch for each class. `surprise` is minus the log of its chance."""
    values = np.take_along_axis(columns.values.T, order, axis=1)
    gaps = np.isnan(values)
    ties = np.pad((values[:, 1:] == values[:, :-1]) | gaps[:, :-1], ((0, 0), (1, 1)))
    labels, found = y[order], []
    totals = np.zeros(ties.shape)
    for code, size in enumerate(np.bincount(y).tolist()):
        if size in (0, len(y)):
            continue
        cost = _STRAY_ROWS * max(1, size / (len(y) - size))
        np.cumsum(np.where(labels == code, 1, -cost), axis=1, out=totals[:, 1:])
        before = np.where(ties, np.inf, totals)
        gains = np.where(ties, -np.inf, totals) - np.minimum.accumulate(before, axis=1)
        for at in np.flatnonzero(gains.max(axis=1) >= least_share * size / 2).tolist():
            end = int(gains[at].argmax())
            start = int(before[at, :end].argmin())
            inside = labels[at] == code
            hits = int(inside[start:end].sum())
            surprise = _surprise(hits, end - start, size, len(y))
            if hits >= least_share * size and surprise >= least_surprise:
                ordered = columns.levels[at] is None
                fading = _fading(inside, start, end, int((~gaps[at]).sum())) if ordered else 0.0
                rows = order[at, start:end]
                found.append(Region(at, code, rows, hits, hits / size, surprise, fading))
    return found


def _surprise(hits: int, drawn: int, size: int, rows: int) -> float:
    """By the likelihood ratio of the table of class against inside."""
    seen = np.array([[hits, drawn - hits], [size - hits, rows - size - drawn + hits]])
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / rows
    return float(seen[seen > 0] @ np.log(seen[seen > 0] / expected[seen > 0]))


def _fading(inside: np.ndarray, start: int, end: int, filled: int) -> float:
    reach = max(_FEWEST_NEIGHBOURS, (end - start) // 2)
    near = np.append(inside[max(start - reach, 0) : start], inside[end : min(end + reach, filled)])
    if start >= filled or not len(near):
        return 0.0
    elsewhere = np.append(inside[:start], inside[end:]).mean()
    return float((near.mean() - elsewhere) / (1 - elsewhere))


def tells_nothing(values: np.ndarray, y: np.ndarray, *, errors: float = 4) -> bool:
    """Whether the classes are mixed alike in each quarter of the values, and in the gaps."""
    if not len(y):
        return True
    quarter = np.where(np.isnan(values), 4, np.sort(values).searchsorted(values) * 4 // len(y))
    statistic, freedom = chi_squared(quarter, y)
    return bool(statistic <= freedom + errors * np.sqrt(2 * freedom) + _FAINT * len(y))
