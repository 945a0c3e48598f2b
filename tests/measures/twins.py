"""Slow, obvious versions of what the kernels compute, on whole matrices."""

from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist


def classes_of(y):
    return pd.unique(y)


def unit(X):
    span = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(span > 0, span, 1)


def concept(X, y):
    distance = cdist(unit(X), unit(X))
    others, rivals = ~np.eye(len(X), dtype=bool), y != y[:, None]
    smooth = others * 2 ** (-2 * distance / np.maximum(np.sqrt(X.shape[1]) - distance, 1e-9))
    step = others * 0.5 ** np.maximum(1, np.ceil(distance.round(9)))
    return {
        "conceptvar": (smooth * rivals).sum(1) / smooth.sum(1),
        "wg_dist": (smooth * distance).sum(1) / smooth.sum(1),
        "cohesiveness": step.sum(1),
        "impconceptvar": (step * rivals).sum(1),
    }


def clustering(X, y):
    distance, same = cdist(X, X), y == y[:, None]
    upper = np.triu_indices(len(X), 1)
    pairs = combinations(classes_of(y), 2)
    return {
        "vdu": distance[~same].min() / distance[same].max(),
        "pb": np.corrcoef(distance[upper], same[upper])[0, 1],
        "int": np.mean([distance[y == a][:, y == b].mean() for a, b in pairs]),
    }


def gower(X):
    return (cdist(unit(X), unit(X), "cityblock") / X.shape[1]).astype("f4").astype(float)


def neighbourhood(X, y):
    distance, same, rows = gower(X), y == y[:, None], len(X)
    apart = distance + np.diag(np.full(rows, np.inf))
    friend, enemy = np.where(same, apart, np.inf).min(1), np.where(same, np.inf, apart).min(1)
    enemies = np.where(same, np.inf, apart).argmin(1)

    def radius(row):
        return enemy[row] / 2 if enemies[enemies[row]] == row else enemy[row] - radius(enemies[row])

    inside = distance <= np.array([radius(row) for row in range(rows)])[:, None]
    alive = np.ones(rows, bool)
    for row in np.argsort(-inside.sum(1), kind="stable"):
        if alive[row]:
            alive &= ~inside[row]
            alive[row] = True
    return {
        "n2": np.where(friend == enemy, 0.5, friend / np.maximum(friend + enemy, 1e-300)),
        "n3": y[apart.argmin(1)] != y,
        "lsc": 1 - (distance < enemy[:, None]).mean(),
        "t1": alive.mean(),
    }


def spanning_length(X):
    # SciPy reads a zero as no edge, so every edge is made 1 longer.
    return minimum_spanning_tree(np.triu(gower(X) + 1, 1)).sum() - (len(X) - 1)


def network(X, y):
    rows = len(X)
    order = np.argsort(gower(X) + np.diag(np.full(rows, np.inf)), kind="stable")
    links = np.zeros((rows, rows))
    np.put_along_axis(links, order[:, : round(0.15 * rows)], 1, axis=1)
    links = np.maximum(links, links.T) * (y == y[:, None])
    degrees, leading = links.sum(1), np.abs(np.linalg.eigh(links)[1][:, -1])
    return {
        "density": 1 - links.sum() / (rows * (rows - 1)),
        "cls_coef": 1 - np.trace(links @ links @ links) / (degrees @ (degrees - 1)),
        "hubs": 1 - leading / leading.max(),
    }


def overlap(X, y):
    def left_after(rounds, a, b):
        unused = list(range(X.shape[1]))
        total = len(a) + len(b)
        for _ in range(rounds):
            if not (len(a) and len(b)):
                return 0
            low, high = np.maximum(a.min(0), b.min(0)), np.minimum(a.max(0), b.max(0))
            in_a, in_b = (a >= low) & (a <= high), (b >= low) & (b <= high)
            best = unused.pop(np.argmin((in_a.sum(0) + in_b.sum(0))[unused]))
            a, b = a[in_a[:, best]], b[in_b[:, best]]
        return (len(a) + len(b)) / total

    pairs = [(X[y == a], X[y == b]) for a, b in combinations(classes_of(y), 2)]
    fisher = []
    for a, b in pairs:
        within = (len(a) * np.cov(a.T) + len(b) * np.cov(b.T)) / (len(a) + len(b))
        gap = a.mean(0) - b.mean(0)
        fisher.append(gap @ np.linalg.pinv(within) @ gap)
    return {
        "f1v": 1 / (1 + np.array(fisher)),
        "f3": [left_after(1, *pair) for pair in pairs],
        "f4": [left_after(X.shape[1], *pair) for pair in pairs],
    }


def box_ratio(X, y):
    (rows, columns), parts = X.shape, [X[y == label] for label in classes_of(y)]
    freedom, count = np.array([len(part) - 1 for part in parts]), len(parts)
    covariances = np.array([np.cov(part.T) for part in parts])
    pooled = np.tensordot(freedom, covariances, 1) / (rows - count)
    m = freedom @ (np.linalg.slogdet(pooled)[1] - np.linalg.slogdet(covariances)[1])
    small = (2 * columns**2 + 3 * columns - 1) / (6 * (columns + 1) * (count - 1))
    m *= 1 - small * ((1 / freedom).sum() - 1 / (rows - count))
    return np.exp(m / (columns * (rows - count)))


def canonical_correlations(X, y):
    indicators = (y[:, None] == classes_of(y)[1:]).astype(float)
    bases = [np.linalg.qr(part - part.mean(0))[0] for part in (X, indicators)]
    return np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)


def discrete(X, y):
    """For columns whose top value does not fill every bin. A gap is a bin."""
    shares = np.linspace(0, 1, int(len(X) ** (1 / 3)) + 1)[1:-1]
    columns = [
        np.where(np.isnan(x), 99, np.searchsorted(np.nanquantile(x, shares), x)) for x in X.T
    ]

    def entropy(*parts):
        shares = np.unique(np.array(parts), axis=1, return_counts=True)[1] / len(X)
        return -shares @ np.log2(shares)

    def tau(given, guessed):
        table = pd.crosstab(given, guessed, normalize=True).to_numpy()
        blind = (table.sum(0) ** 2).sum()
        return ((table**2 / table.sum(1, keepdims=True)).sum() - blind) / (1 - blind)

    items = [[column == item for item in np.unique(column)] for column in columns]
    pairs = combinations(items, 2)
    return {
        "attr_ent": [entropy(column) for column in columns],
        "mut_inf": [entropy(column) + entropy(y) - entropy(column, y) for column in columns],
        "class_conc": [tau(y, column) for column in columns],
        "attr_conc": [tau(*pair) for pair in permutations(columns, 2)],
        "one_itemset": [item.mean() for column in items for item in column],
        "two_itemset": sorted((a ^ b).mean() for one, two in pairs for a in one for b in two),
    }


def impurity(y, criterion):
    """Times the rows, so that a split's gain is the parent's less both children's."""
    if y.dtype.kind == "f":
        return len(y) * y.var()
    counts = np.unique(y, return_counts=True)[1]
    if criterion == "entropy":
        return -counts @ np.log(counts / len(y))
    return float(len(y) - Fraction(int(counts @ counts), len(y)))


def least_impurity_after_a_split(X, y, criterion, min_leaf):
    sides = [x <= value for x in X.T for value in np.unique(x)[:-1]]
    allowed = [left for left in sides if min(left.sum(), (~left).sum()) >= min_leaf]
    left_over = (impurity(y[s], criterion) + impurity(y[~s], criterion) for s in allowed)
    return min(left_over, default=None)
