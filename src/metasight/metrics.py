"""Scores of a classifier's output, and the folds they are measured on.

Labels are class codes 0..q-1 and `scores` has one column per class. These are NumPy
rather than scikit-learn's, whose input checks cost more than a small fold's model.
"""

import numpy as np

FOLDS = 5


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
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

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
