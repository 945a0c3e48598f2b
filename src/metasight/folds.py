"""Which rows go together: the folds of every cross-validation, and samples by class.

This is NumPy rather than scikit-learn, which takes longer to import than advice to compute.
"""

import numpy as np
import pandas as pd

FOLDS = 5
# Shuffling more rows than this takes longer than thinning them first.
_MOST_SHUFFLED = 500_000

Split = tuple[np.ndarray, np.ndarray]


def splits(
    strata: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    copies: np.ndarray | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    repeats: int = 1,
) -> list[Split]:
    """(train, test) rows: forward in time, by group, or shuffled; stratified but for time.

    No training row shares its code in `groups` or in `copies` with a test row.
    """
    if times is not None:
        block = time_blocks(times, folds + 1)
        sides = [(block < later, block == later) for later in np.unique(block)[1:]]
    else:
        units = copies if groups is None else groups
        dealt = assignments(strata, units, folds=folds, seed=seed, repeats=repeats)
        sides = [(fold != at, fold == at) for fold in dealt for at in range(fold.max() + 1)]
    for train, test in sides:
        for codes in (groups, copies):
            if codes is not None:
                train &= ~np.isin(codes, codes[test])
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in sides]


def lineage_splits(lineages: np.ndarray, *, folds: int = 10, seed: int = 0) -> list[Split]:
    """(train, test) datasets, each lineage whole on one side."""
    codes = np.unique(lineages, return_inverse=True)[1]
    return splits(np.zeros_like(codes), groups=codes, folds=folds, seed=seed)


def assignments(
    strata: np.ndarray,
    units: np.ndarray | None,
    *,
    folds: int = FOLDS,
    seed: int = 0,
    repeats: int = 1,
) -> list[np.ndarray]:
    """For each repeat, the fold that holds out each row. Rows of one unit share a fold."""
    strata = by_first_appearance(strata)
    if units is None:
        legacy = np.random.RandomState(seed)
        return [_deal_rows(strata, folds, legacy) for _ in range(repeats)]
    random = np.random.default_rng(seed)
    units = np.unique(units, return_inverse=True)[1]
    return [_deal_units(strata, units, folds, random) for _ in range(repeats)]


def time_blocks(times: np.ndarray, count: int) -> np.ndarray:
    """Consecutive stretches with about equal rows. Equal times share a block."""
    return np.sort(times).searchsorted(times) * count // len(times)


def by_first_appearance(codes: np.ndarray) -> np.ndarray:
    """The codes numbered anew, so that what they are called changes nothing."""
    return pd.factorize(codes)[0].astype(np.int64, copy=False)


def _deal_rows(strata: np.ndarray, folds: int, random: np.random.RandomState) -> np.ndarray:
    """The folds of scikit-learn's shuffled `StratifiedKFold`, so that users can repeat a score."""
    fold = np.empty(len(strata), dtype=np.intp)
    start = 0
    for rows in np.split(_class_order(strata), np.cumsum(np.bincount(strata))[:-1]):
        dealt = np.sort(np.arange(start, start + len(rows)) % folds)
        random.shuffle(dealt)
        fold[rows] = dealt
        start += len(rows)
    return fold


def _deal_units(
    strata: np.ndarray, units: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each unit counts as its rarest class, and joins the fold that has least of that class."""
    sizes = np.bincount(units)
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata]
    rarest = np.full(len(sizes), rarity.max())
    np.minimum.at(rarest, units, rarity)
    order = random.permutation(len(sizes))
    fold = np.empty(len(sizes), dtype=np.intp)
    totals = np.zeros(folds, dtype=int)
    for rank in np.unique(rarest):
        chosen = order[rarest[order] == rank]
        emptiest_first = np.argsort(totals, kind="stable")
        filled, places = [0] * folds, []
        for size in sizes[chosen].tolist():
            places.append(place := filled.index(min(filled)))
            filled[place] += size
        fold[chosen] = emptiest_first[places]
        totals[emptiest_first] += filled
    return fold[units]


def shuffled_rows(y: np.ndarray, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows in random order, from which to take the first `wanted` of each class.

    Millions of rows are first thinned to well above that, since shuffling them all takes seconds.
    """
    if len(y) <= _MOST_SHUFFLED:
        return random.permutation(len(y))
    chances = ((2 * wanted + 100) / np.maximum(np.bincount(y), 1)).astype(np.float32)
    return random.permutation(np.flatnonzero(random.random(len(y), np.float32) < chances[y]))


def rank_in_class(y: np.ndarray) -> np.ndarray:
    """How many earlier rows have each row's class."""
    sizes = np.bincount(y)
    rank = np.empty(len(y), dtype=np.intp)
    rank[_class_order(y)] = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank


def stratified_order(y: np.ndarray) -> np.ndarray:
    """An order of the rows of which every head has the classes in their shares."""
    return np.argsort(rank_in_class(y) / np.bincount(y)[y], kind="stable")


def within_quota(rows: np.ndarray, y: np.ndarray, quota: np.ndarray) -> np.ndarray:
    """Of these rows, in their order, the first `quota` of each class."""
    classes = y[rows]
    return rows[rank_in_class(classes) < quota[classes]]


def _class_order(y: np.ndarray) -> np.ndarray:
    # Short integers sort in linear time.
    return np.argsort(y.astype(np.min_scalar_type(y.max(initial=0))), kind="stable")
