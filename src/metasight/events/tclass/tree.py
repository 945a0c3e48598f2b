"""A decision tree after Quinlan's C4.5, the learner of the thesis.

scikit-learn's trees have no gain ratio. With many classes they take splits that halve the cases
but cut classes in two, and make markedly more errors.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin

from metasight.compiled import kernel
from metasight.events.compiling import plain

_SMALLEST_LEAF = 2
_CONFIDENCE = 0.25
# Added to a split's entropy, so that cutting off a few cases does not win by its tiny divisor.
_DAMPING = 0.03


@dataclass
class Node:
    """Cases with `attribute` above `limit` go to node `above`. A leaf has attribute -1."""

    counts: np.ndarray
    attribute: int = -1
    limit: float = 0.0
    below: int = 0
    above: int = 0


class GainRatioTree(ClassifierMixin, BaseEstimator):
    """Binary splits by gain ratio, pruned by pessimistic error. Of equally good splits it takes
    the one with the widest gap. The root is `nodes_[0]`."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        columns, codes = plain(np.transpose(X), np.float32), plain(codes, np.int64)
        spread = np.maximum(columns.std(axis=1), 1e-30)
        n_log_n = xlogy(sizes := np.arange(len(codes) + 1.0), sizes)
        self.nodes_ = [Node(np.bincount(codes))]
        waiting = [(self.nodes_[0], plain(np.argsort(columns, axis=1), np.int64))]
        while waiting:
            node, order = waiting.pop()
            ratio, low, high = _best_splits(columns, order, codes, node.counts, n_log_n)
            if ratio.max() <= 0:
                continue
            gap = np.where(ratio >= ratio.max() - 1e-9, (high - low) / spread, -1)
            node.attribute = best = int(gap.argmax())
            node.limit = (low[best] + high[best]) / 2
            node.below, node.above = len(self.nodes_), len(self.nodes_) + 1
            above = (columns[best] > node.limit)[order]
            for side in (~above, above):
                part = order[side].reshape(len(order), -1)
                self.nodes_.append(Node(np.bincount(codes[part[0]], minlength=len(node.counts))))
                waiting.append((self.nodes_[-1], part))
        self._prune()
        return self

    def predict(self, X: Any) -> np.ndarray:
        found = []
        for row in np.asarray(X, dtype=np.float32):
            node = self.nodes_[0]
            while node.attribute >= 0:
                node = self.nodes_[node.above if row[node.attribute] > node.limit else node.below]
            found.append(node.counts.argmax())
        return self.classes_[found]

    def _prune(self) -> None:
        counts = np.array([node.counts for node in self.nodes_])
        sizes, right = counts.sum(axis=1), counts.max(axis=1)
        errors = sizes * betaincinv(sizes - right + 1, right, 1 - _CONFIDENCE)
        for at, node in reversed(list(enumerate(self.nodes_))):
            if node.attribute >= 0:
                if (split := errors[node.below] + errors[node.above]) < errors[at]:
                    errors[at] = split
                else:
                    node.attribute = -1


@kernel
def _best_splits(
    columns: np.ndarray,
    order: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    n_log_n: np.ndarray,
) -> np.ndarray:
    """For each attribute: the best gain ratio, and the values on each side of that cut."""
    size = order.shape[1]
    result = np.zeros((3, len(order)))
    # What it costs to choose among the cuts, kept low enough for tiny nodes to split.
    price = min(np.log(size), 0.25 * size)
    whole = 0.0
    for count in counts:
        whole += n_log_n[count]
    left = np.empty(len(counts), np.int64)
    for attribute in range(len(order)):
        left[:] = 0
        cells = whole
        for taken in range(1, size - _SMALLEST_LEAF + 1):
            code = codes[order[attribute, taken - 1]]
            here, there = left[code], counts[code] - left[code]
            cells += n_log_n[here + 1] - n_log_n[here] + n_log_n[there - 1] - n_log_n[there]
            left[code] += 1
            low = columns[attribute, order[attribute, taken - 1]]
            high = columns[attribute, order[attribute, taken]]
            if low < high and taken >= _SMALLEST_LEAF:
                split = n_log_n[size] - n_log_n[taken] - n_log_n[size - taken]
                ratio = (split + cells - whole - price) / (split + _DAMPING * size)
                if ratio > result[0, attribute]:
                    result[0, attribute] = ratio
                    result[1, attribute], result[2, attribute] = low, high
    return result
