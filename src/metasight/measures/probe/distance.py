"""Stand-ins for the learners that work on distances: nearest neighbours and the RBF SVM."""

from itertools import combinations, pairwise

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.folds import Fold

_NEIGHBOURS = 5
_MOST_NEIGHBOUR_ROWS = 16_000
_BLOCK_CELLS = 1_000_000
_TOLERANCE = 0.01


def nearest_neighbours(fold: Fold) -> np.ndarray:
    train, test = fold.head(_MOST_NEIGHBOUR_ROWS).scaled
    votes = np.zeros((len(test), fold.classes))
    for block in _blocks(len(test), len(train)):
        vote(_squared_distances(test[block], train), fold.y, votes[block])
    return votes


def svm_rows(fold: Fold) -> int:
    """The kernel matrix is square, so the SVM's share of the rows falls as they grow."""
    return min(len(fold.y), 4_000, int(36 * np.sqrt(len(fold.y))))


def support_vectors(fold: Fold, share: float = 1) -> np.ndarray:
    """scikit-learn's default SVC, one class against one, on a share of its `svm_rows`."""
    y = fold.y[: max(int(share * svm_rows(fold)), fold.classes)]
    order = np.argsort(y, kind="stable")
    train, test = fold.scaled[0][order], fold.scaled[1]
    bounds = np.append(0, np.cumsum(np.bincount(y)))
    members = [np.arange(start, end) for start, end in pairwise(bounds)]
    gamma = np.float32(1 / max(int(fold.scaled[0].any(axis=0).sum()), 1))
    similarity, reach = rbf(train, train, gamma), rbf(train, test, gamma)
    votes, confidence = np.zeros((2, fold.classes, len(test)))
    for first, second in combinations(range(fold.classes), 2):
        pair = np.concatenate([members[first], members[second]])
        margins = np.empty(len(test))
        solve(similarity, reach, pair, len(members[first]), margins)
        votes[first] += margins > 0
        votes[second] += margins <= 0
        confidence[first] += margins
        confidence[second] -= margins
    return (votes + confidence / (3 * (np.abs(confidence) + 1))).T


def _blocks(rows: int, width: int) -> list[slice]:
    step = max(1, _BLOCK_CELLS // width)
    return [slice(start, start + step) for start in range(0, rows, step)]


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances = first @ (-2 * second).T
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return distances


def rbf(first: np.ndarray, second: np.ndarray, gamma: np.float32) -> np.ndarray:
    powers = _squared_distances(first, second)
    powers *= -gamma
    # Stop short of subnormal numbers, which are slow.
    return np.exp(np.clip(powers, -50, 0, out=powers), out=powers)


@kernel
def vote(distances: np.ndarray, y: np.ndarray, votes: np.ndarray) -> None:
    """Count the classes of each row's five nearest; the earlier row wins a tie."""
    count = min(_NEIGHBOURS, distances.shape[1])
    nearest, codes = np.empty(count, np.float32), np.empty(count, np.int64)
    for row in range(len(distances)):
        for place in range(count):
            nearest[place], codes[place] = np.inf, 0
        for other in range(distances.shape[1]):
            distance = distances[row, other]
            if distance < nearest[count - 1]:
                place = count - 1
                while place > 0 and nearest[place - 1] > distance:
                    nearest[place], codes[place] = nearest[place - 1], codes[place - 1]
                    place -= 1
                nearest[place], codes[place] = distance, y[other]
        for place in range(count):
            votes[row, codes[place]] += 1 / count


@kernel
def solve(
    similarity: np.ndarray, reach: np.ndarray, rows: np.ndarray, positives: int, margins: np.ndarray
) -> None:
    """Sequential minimal optimisation with C = 1; the first `positives` of `rows` are +1.

    `reach` holds each training row's similarity to the test rows, whose `margins` are filled in.
    """
    size = len(rows)
    # A weight is alpha times the label, so it lies in [0, 1] or [-1, 0].
    weights, errors = np.empty(size, np.float32), np.empty(size, np.float32)
    # Zero while a weight can still rise (or fall), else infinite: the scan needs no branch.
    at_top, at_bottom = np.empty(size, np.float32), np.empty(size, np.float32)
    for at in range(size):
        weights[at], errors[at] = 0, 1 if at < positives else -1
        at_top[at], at_bottom[at] = (0, np.inf) if at < positives else (np.inf, 0)
    rise, fall, highest, lowest = 0, size - 1, np.float32(1), np.float32(-1)
    for _ in range(10 * size):
        if highest - lowest < _TOLERANCE:
            break
        first, second = similarity[rows[rise]], similarity[rows[fall]]
        room = min((rise < positives) - weights[rise], weights[fall] + (fall >= positives))
        step = np.float32(min(room, (highest - lowest) / max(2 - 2 * first[rows[fall]], 1e-6)))
        weights[rise] += step
        weights[fall] -= step
        for at in (rise, fall):
            at_top[at] = np.inf if weights[at] > (at < positives) - 1e-6 else 0
            at_bottom[at] = np.inf if weights[at] < (at < positives) - 1 + 1e-6 else 0
        highest, lowest = np.float32(-np.inf), np.float32(np.inf)
        for at in range(size):
            row = np.uint64(rows[at])
            error = errors[at] - step * (first[row] - second[row])
            errors[at] = error
            if error - at_top[at] > highest:
                highest, rise = error, at
            if error + at_bottom[at] < lowest:
                lowest, fall = error, at
    for held in range(len(margins)):
        margins[held] = (highest + lowest) / 2
    for at in range(size):
        if weights[at] != 0:
            weight, similar = weights[at], reach[rows[at]]
            for held in range(len(margins)):
                margins[held] += weight * similar[held]
