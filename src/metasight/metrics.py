"""Scores of a classifier and of advice, and the folds they are measured on.

Labels are class codes 0..q-1 and `scores` has one column per class. These are NumPy
rather than scikit-learn's, whose input checks cost more than a small fold's model.
"""

import numpy as np
lazy from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

FOLDS = 5
_MOST_SHUFFLED = 500_000


def hand_till_auc(y: np.ndarray, scores: np.ndarray) -> float:
    """The mean AUC over ordered pairs of the classes present; NaN with fewer than two."""
    sizes = np.bincount(y, minlength=scores.shape[1])
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        return np.nan
    row_weight = 1 / sizes[y]
    total = 0.0
    for code in present:
        inside = y == code
        members, others = np.sort(scores[inside, code]), scores[~inside, code]
        beaten = members.searchsorted(others, "left") + members.searchsorted(others, "right")
        total += (1 - beaten / (2 * len(members))) @ row_weight[~inside]
    return float(total / (len(present) * (len(present) - 1)))


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    """The mean precision at the score of each positive row."""
    hits = np.sort(scores[positive])
    if not len(hits):
        return np.nan
    found = len(hits) - hits.searchsorted(hits)
    flagged = len(scores) - np.sort(scores).searchsorted(hits)
    return float(np.mean(found / flagged))


def balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes present."""
    sizes = np.bincount(y)
    right = np.bincount(y, weights=predicted == y)
    return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(y)), y]
    return float(-np.log(np.maximum(given, np.finfo(float).eps)).mean())


def splits(
    y: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    seed: int = 0,
    repeats: int = 1,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, test) rows: stratified and shuffled, by group, or forward in time."""
    if times is not None:
        return forward_splits(times, groups)

    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(FOLDS, shuffle=True, random_state=np.random.RandomState(seed))
    return [split for _ in range(repeats) for split in splitter.split(y, y, groups)]


def forward_splits(
    times: np.ndarray, groups: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Test each later block of rows on all before it. Equal times share a block."""
    block = np.sort(times).searchsorted(times) * (FOLDS + 1) // len(times)
    found = []
    for later in np.unique(block)[1:]:
        train, test = block < later, block == later
        if groups is not None:
            train &= ~np.isin(groups, groups[test])
        found.append((np.flatnonzero(train), np.flatnonzero(test)))
    return found


def lineage_splits(
    lineages: np.ndarray, *, folds: int = 10, seed: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, test) datasets. Shuffled lineages go whole to whichever fold is smallest."""
    _, codes, sizes = np.unique(lineages, return_inverse=True, return_counts=True)
    filled = np.zeros(min(folds, len(sizes)), dtype=int)
    fold = np.empty(len(sizes), dtype=int)
    for code in np.random.default_rng(seed).permutation(len(sizes)):
        fold[code] = filled.argmin()
        filled[fold[code]] += sizes[code]
    chosen = [fold[codes] == at for at in range(len(filled))]
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in chosen]


def r2(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Per column, over the datasets whose true score is known; NaN if that never varies."""
    spread = np.ma.masked_invalid(truth).var(axis=0).filled(np.nan)
    return 1 - rmse(truth, predicted) ** 2 / np.where(spread > 0, spread, np.nan)


def rmse(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.sqrt(np.ma.masked_invalid((truth - predicted) ** 2).mean(axis=0).filled(np.nan))


def score_lost(truth: np.ndarray, predicted: np.ndarray, *, picks: int = 1) -> float:
    """How far the best of the top `picks` falls short of each dataset's best, on average.

    Higher is better in both arrays. A learner whose true score is unknown cannot be picked.
    """
    order = np.argsort(np.where(np.isnan(truth), np.inf, -predicted), axis=1, kind="stable")
    picked = np.take_along_axis(truth, order[:, :picks], axis=1)
    return float(np.mean(np.nanmax(truth, axis=1) - np.nanmax(picked, axis=1)))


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
    # Short integers sort in linear time.
    order = np.argsort(y.astype(np.min_scalar_type(len(sizes))), kind="stable")
    rank = np.empty(len(y), dtype=np.intp)
    rank[order] = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank


def within_quota(rows: np.ndarray, y: np.ndarray, quota: np.ndarray) -> np.ndarray:
    """Of these rows, in their order, the first `quota` of each class."""
    classes = y[rows]
    return rows[rank_in_class(classes) < quota[classes]]
