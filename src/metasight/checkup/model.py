"""The one quick model behind a checkup: a ridge regression, and boosted trees on what it misses."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.boosting import Growth, Trees, boost, softmax
from metasight.measures.probe.linear import ridge

# The settings in capitals without an underscore were chosen by `benchmarks/check_model.py`.
LINEAR_SHARE = 0.75
TOTAL_RATE = 2.0
LEAF_RIDGE = 8.0
MOST_PRODUCTS = 3
_LARGE_ROWS = 2_000
_SLOPES = np.array([0, 0.5, 1, 1.5, 2.2, 3.3, 5, 8])
# Enough to choose one slope, the cuts between bins, or a pair of columns.
_JUDGED_ROWS = 4_000
_MOST_PAIRED_COLUMNS = 500


@dataclass(frozen=True)
class Model:
    """Scores are logits of the classes, or one number in units of `spread` from `centre`.

    Its inputs are the encoded columns, then the product of each of `pairs`: trees seldom find two
    columns of which neither tells anything alone.
    """

    pairs: np.ndarray
    cuts: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    trees: Trees
    centre: float
    spread: float
    limits: tuple[float, float]

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, classes: int) -> Self:
        """`X` is standardised, and its rows are shuffled. `classes` is 0 for a numeric target."""
        unit = 1.0 if classes else max(np.abs(y).max(), np.finfo(float).tiny)
        centre, spread = (0.0, 1.0) if classes else ((y / unit).mean(), (y / unit).std() or 1.0)
        y = y if classes else (y / unit - centre) / spread
        targets = np.eye(classes)[y] if classes else y[:, None]
        shares = targets.mean(axis=0)
        targets = targets - shares
        weights, left_out = ridge(X, targets)
        pairs = _telling_pairs(X[:_JUDGED_ROWS], (targets - left_out)[:_JUDGED_ROWS])
        if len(pairs):
            X = with_products(X, pairs)
            weights, left_out = ridge(X, targets)
        offsets, scale = np.zeros(1), np.full(1, LINEAR_SHARE)
        if classes:
            # Half a row, so that a class which this fold lacks is unlikely rather than impossible.
            shares = np.maximum(shares, 0.5 / len(y))
            offsets = np.log(shares)
            scale = LINEAR_SHARE * likeliest_slope(left_out / shares, offsets, y) / shares
        growth = _growth(len(y))
        ordered = np.sort(X[:_JUDGED_ROWS], axis=0)
        cuts = ordered[np.arange(growth.levels - 1) * len(ordered) // (growth.levels - 1)]
        cuts = np.ascontiguousarray(cuts.T)
        scores = np.ascontiguousarray((offsets + scale * left_out).T)
        trees = boost(binned(X, cuts), y, scores, growth)
        weights = weights * scale
        offsets = offsets - X.mean(axis=0) @ weights
        limits = (y.min(), y.max())
        return cls(pairs, cuts, weights, offsets, trees, centre * unit, spread * unit, limits)

    def inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As numbers, and as bins."""
        X = with_products(X, self.pairs)
        return X, binned(X, self.cuts)

    def scores(self, numbers: np.ndarray, bins: np.ndarray) -> np.ndarray:
        scores = numbers @ self.weights + self.offsets
        _add_trees(bins, *self.trees, scores)
        return scores

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities along the last axis, or there one number in the target's units."""
        if scores.shape[-1] > 1:
            return softmax(scores, axis=-1)
        return self.centre + self.spread * np.clip(scores, *self.limits)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions(self.scores(*self.inputs(X)))

    def swapped_scores(
        self, X: np.ndarray, donors: np.ndarray, sources: np.ndarray, count: int
    ) -> np.ndarray:
        """(row, source, score): the scores once all inputs from that source are the donor's.

        `sources` has two per encoded column, each below `count`; the second may repeat the first.
        """
        sources = np.vstack([sources, sources[self.pairs, 0]])
        own, others = self.inputs(X), self.inputs(donors)
        swapped = np.repeat(self.scores(*own)[:, None], count, axis=1)
        _swap(others[0] - own[0], own[1], others[1], self.weights, *self.trees, sources, swapped)
        return swapped


def _growth(rows: int) -> Growth:
    levels, rounds = (64, 32) if rows > _LARGE_ROWS else (32, 16)
    # More rows bear deeper trees, and more of them.
    leaves = int(np.clip(np.sqrt(rows) / 2, 4, 31))
    total = TOTAL_RATE * max(1.0, (rows / _LARGE_ROWS) ** 0.3)
    fewest = int(np.clip(rows // 40, 2, 20))
    return Growth(rounds, total / rounds, levels, leaves, fewest, LEAF_RIDGE)


def likeliest_slope(scores: np.ndarray, offsets: np.ndarray, y: np.ndarray) -> float:
    """The factor that turns the scores of these shuffled rows into the likeliest logits."""
    scores, y = scores[: _JUDGED_ROWS // 4], y[: _JUDGED_ROWS // 4]
    chances = softmax(offsets[:, None] + _SLOPES[:, None, None] * scores.T, axis=1)
    return _SLOPES[np.log(chances[:, y, np.arange(len(y))] + 1e-4).sum(axis=1).argmax()]


def _telling_pairs(X: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The pairs of columns whose product goes with the errors beyond the luck of so many pairs."""
    Z = _tamed(X[:, :_MOST_PAIRED_COLUMNS]).astype(np.float32)
    squares, evidence = Z * Z, np.zeros((Z.shape[1],) * 2, np.float32)
    errors = (errors - errors.mean(axis=0)).astype(np.float32)
    largest = np.argsort(-errors.var(axis=0), kind="stable")[: 1 if errors.shape[1] < 3 else 3]
    for error in errors.T[largest, :, None]:
        variances = (squares * error**2).T @ squares + error.var()
        evidence = np.fmax(evidence, ((Z * error).T @ Z) ** 2 / (variances + 1e-9))
    passing = np.flatnonzero(np.triu(evidence, 1) > 2 * np.log(evidence.size) + 5)
    best = passing[np.argsort(-evidence.flat[passing], kind="stable")[:MOST_PRODUCTS]]
    return np.column_stack(np.divmod(best, Z.shape[1]))


def with_products(X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.hstack([X, _tamed(X[:, pairs]).prod(axis=2)]) if len(pairs) else X


def _tamed(X: np.ndarray) -> np.ndarray:
    return np.clip(X, -3, 3)


def binned(X: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    bins = np.empty(X.shape, np.uint8)
    _bin(np.ascontiguousarray(X), cuts, bins)
    return bins


@kernel
def _bin(X: np.ndarray, cuts: np.ndarray, bins: np.ndarray) -> None:
    """How many of a column's cuts lie below each value. There are 31 or 63."""
    for row in range(len(X)):
        for column in range(X.shape[1]):
            below, step = 0, (cuts.shape[1] + 1) // 2
            while step:
                below += step * (cuts[column, below + step - 1] < X[row, column])
                step //= 2
            bins[row, column] = below


@kernel
def _add_trees(bins: np.ndarray, nodes: np.ndarray, steps: np.ndarray, scores: np.ndarray) -> None:
    for turn in range(len(nodes)):
        for code in range(nodes.shape[1]):
            tree = nodes[turn, code]
            for row in range(len(bins)):
                node = 0
                while tree[node, 2]:
                    node = tree[node, 2] + (bins[row, tree[node, 0]] > tree[node, 1])
                scores[row, code] += steps[turn, code, node]


@kernel
def _swap(
    changes: np.ndarray,
    bins: np.ndarray,
    donors: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    steps: np.ndarray,
    sources: np.ndarray,
    scores: np.ndarray,
) -> None:
    """A tree is walked again only for the sources on the row's own path, not for every one."""
    seen, met = np.zeros(scores.shape[1], np.int64), np.empty(2 * nodes.shape[2], np.int64)
    visit = 0
    for row in range(len(bins)):
        for column in range(len(sources)):
            for side in range(1 + (sources[column, 0] != sources[column, 1])):
                for code in range(weights.shape[1]):
                    change = changes[row, column] * weights[column, code]
                    scores[row, sources[column, side], code] += change
        for turn in range(len(nodes)):
            for code in range(nodes.shape[1]):
                tree, leaf, count, visit = nodes[turn, code], 0, 0, visit + 1
                while tree[leaf, 2]:
                    column = tree[leaf, 0]
                    for side in range(2):
                        if seen[sources[column, side]] != visit:
                            seen[sources[column, side]], met[count] = visit, sources[column, side]
                            count += 1
                    leaf = tree[leaf, 2] + (bins[row, column] > tree[leaf, 1])
                for at in range(count):
                    source, node = met[at], 0
                    while tree[node, 2]:
                        column = tree[node, 0]
                        swapped = sources[column, 0] == source or sources[column, 1] == source
                        value = donors[row, column] if swapped else bins[row, column]
                        node = tree[node, 2] + (value > tree[node, 1])
                    scores[row, source, code] += steps[turn, code, node] - steps[turn, code, leaf]
