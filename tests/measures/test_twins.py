"""Each kernel against a slow twin, SciPy or scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from measures import twins
from measures.cases import assert_matches, blobs, one, unsummarised
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from metasight.compiled import frozen
from metasight.measures.describe import describe
from metasight.measures.shared import sampling, tree
from metasight.measures.shared.nearest import nearest_by_gower, nearest_in_other_folds
from metasight.measures.shared.normality import shapiro_wilk
from metasight.measures.shared.scatter import solve_scatter
from metasight.measures.shared.spanning_tree import spanning_tree
from metasight.measures.shared.svm import hinge_weights


@pytest.fixture(params=["small", "several lanes", "ties and a constant", "flags"])
def table(request):
    if request.param == "small":
        return blobs(37, 2, 2)
    if request.param == "several lanes":
        return blobs(1003, 7, 4)
    X, y = blobs(301, 5)
    if request.param == "flags":
        return np.c_[X[:, :2], np.random.default_rng(0).random((301, 35)) < 0.2], y
    return np.c_[(X / 2).round(), np.full(len(X), 0.1)], y


@pytest.mark.parametrize(
    "twin", [twins.concept, twins.clustering, twins.neighbourhood, twins.overlap]
)
def test_measures_over_pairs(table, twin):
    assert_matches(*table, twin(*table))


def test_the_graph(table):
    assert_matches(*table, twins.network(*table), atol=1e-7)


def test_the_spanning_tree_is_shortest(table):
    X = table[0]
    parents = spanning_tree(twins.unit(X).T, frozen(np.empty((0, 0), np.float32)))
    assert np.count_nonzero(parents == np.arange(len(X))) == 1
    assert twins.gower(X)[np.arange(len(X)), parents].sum() == pytest.approx(
        twins.spanning_length(X)
    )


def test_distances_that_are_not_held_give_the_same_values(table, monkeypatch):
    held = describe(*table, families="complexity")
    monkeypatch.setattr(sampling, "GRAPH_ROWS", 0)
    found = describe(*table, families="complexity", exact=True)
    pd.testing.assert_series_equal(found.values, held.values)


def awkward_points(kind, rows, random):
    points = random.normal(size=(rows, 6))
    if kind == "ties":
        return points.round()
    if kind == "far clusters":  # finer than single precision
        return points + 1e9 * (random.random((rows, 1)) < 0.5)
    if kind == "flags":
        return np.c_[points[:, :1].round(1), random.random((rows, 40)) < 0.1]
    if kind == "heavy tails":
        return np.exp(12 * points) * 1e-20
    return points[:, :1] if kind == "a line" else points


@pytest.mark.parametrize(
    "kind", ["plain", "ties", "flags", "far clusters", "heavy tails", "a line"]
)
@pytest.mark.parametrize("rows", [2, 129, 700])
def test_the_search_finds_the_first_nearest_row(kind, rows):
    random = np.random.default_rng(rows)
    points, queries = awkward_points(kind, rows, random), awkward_points(kind, 90, random)
    fold = np.arange(rows) * min(rows, 3) // rows
    squares = np.where(fold == fold[:, None], np.inf, cdist(points, points, "sqeuclidean"))
    # Squares that agree to 12 digits tie.
    first = (squares <= squares.min(axis=1, keepdims=True) * (1 + 1e-12)).argmax(axis=1)
    assert nearest_in_other_folds(points.T.copy(), 1.0, fold, 2).tolist() == first.tolist()
    means = (cdist(queries, points, "cityblock") / points.shape[1]).astype(np.float32)
    assert nearest_by_gower(queries.T, points.T, 2).tolist() == means.argmin(axis=1).tolist()


def test_cluster_indices_are_scikit_learns(table):
    X, y = table
    y = np.r_[9, y[1:]]  # a class of one row
    expected = {
        "sil": metrics.silhouette_score(X, y),
        "ch": metrics.calinski_harabasz_score(X, y),
        "vdb": metrics.davies_bouldin_score(X, y),
        "t4": PCA(0.95).fit(X).n_components_ / X.shape[1],
    }
    assert_matches(X, y, expected, rtol=1e-6)


def test_two_way_tables_with_gaps():
    X, y = blobs(350, 4)
    X[:, 0] = X[:, 0].round()
    X[::9, 1] = np.nan
    assert_matches(X, y, twins.discrete(X, y))


def test_statistics_of_a_column_skip_its_gaps():
    X, y = blobs(83)
    X[::7, 0] = X[::2, 2] = np.nan
    columns = [x[~np.isnan(x)] for x in X.T]
    twin = {
        "mean": np.mean,
        "median": np.median,
        "range": np.ptp,
        "var": lambda x: x.var(ddof=1),
        "iq_range": stats.iqr,
        "g_mean": stats.gmean,
        "h_mean": stats.hmean,
        "t_mean": lambda x: stats.trim_mean(x, 0.2),
        "mad": lambda x: stats.median_abs_deviation(x) * 1.4826,
        "skewness": lambda x: stats.moment(x, 3) / x.std(ddof=1) ** 3,
        "kurtosis": lambda x: stats.moment(x, 4) / x.std(ddof=1) ** 4 - 3,
    }
    assert_matches(X, y, {name: [f(x) for x in columns] for name, f in twin.items()})


@pytest.mark.parametrize("rows", [3, 4, 5, 6, 11, 12, 51, 2000])
def test_shapiro_wilk_is_scipys(rows):
    values = np.sort(np.random.default_rng(rows).gamma([[0.5], [3], [30], [900]], size=(4, rows)))
    np.testing.assert_allclose(shapiro_wilk(values), stats.shapiro(values, axis=1)[1], atol=1e-5)


@pytest.mark.parametrize("columns", [2, 3, 4, 60])
def test_box_and_canonical_measures(columns):
    X, y = blobs(400, columns)
    r = twins.canonical_correlations(X, y)
    expected = {"sd_ratio": twins.box_ratio(X, y), "can_cor": r, "w_lambda": np.prod(1 - r**2)}
    assert_matches(X, y, expected)
    assert_matches(X * 1e-3, y, expected)
    assert_matches(np.c_[X, X[:, 0] - X[:, 1], np.ones(400)], y, expected)


@pytest.mark.parametrize("shape", [(50, 8), (12, 30)])
def test_the_pseudo_inverse(shape):
    random = np.random.default_rng(0)
    A = random.normal(size=(shape[0], 5)) @ random.normal(size=(5, shape[1]))
    A /= np.linalg.norm(A, axis=0)
    right = random.normal(size=(3, shape[1]))
    solved, rank = solve_scatter(A, right)
    assert rank == 5
    np.testing.assert_allclose(solved, right @ np.linalg.pinv(A.T @ A, 1e-10), atol=1e-8)


def test_eigenvalues_of_a_wide_table():
    X, y = blobs(15, 40)
    assert_matches(X, y, {"eigenvalues": np.linalg.eigvalsh(np.cov(X.T))})


@pytest.mark.parametrize(("rows", "columns", "gap"), [(200, 3, 0), (200, 5, 1.5), (30, 80, 1)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_svm_reaches_liblinears_optimum(rows, columns, gap):
    X, y = blobs(rows, columns, 2, gap=gap)
    Z = StandardScaler().fit_transform(X)
    peer = LinearSVC(loss="hinge", C=2, tol=1e-6, max_iter=200_000, random_state=0).fit(Z, y)
    signed = np.c_[Z, np.ones(rows)] * (2 * y[:, None] - 1)
    ours, theirs = (
        w @ w / 2 + 2 * np.maximum(1 - signed @ w, 0).sum()
        for w in (hinge_weights(signed, 2.0), np.r_[peer.coef_[0], peer.intercept_])
    )
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert one(X, y, "l2") == pytest.approx(1 - peer.score(Z, y), abs=1 / rows)


@pytest.mark.parametrize(
    ("classes", "criterion", "min_leaf"),
    [(2, "gini", 1), (4, "gini", 1), (2, "entropy", 1), (3, "entropy", 4), (0, "gini", 3)],
)
def test_every_split_of_the_tree_is_a_best_one(classes, criterion, min_leaf):
    X, y = blobs(120, 4, classes or 3)
    y = y if classes else y + X[:, 0]
    X = np.c_[X[:, :2], X[:, 2].round(), X[:, 3] > 21, np.ones(120)]
    entries = tree.presort(np.ascontiguousarray(X.T))
    grown = tree.grow(entries, tree.Target.of(y, criterion), 0, min_leaf=min_leaf)
    nodes, gains = iter(grown.nodes), np.zeros(5)

    def check(X, y, depth):
        node = next(nodes)
        assert (node[tree.SIZE], node[tree.DEPTH]) == (len(y), depth)
        best = twins.least_impurity_after_a_split(X, y, criterion, min_leaf)
        if (column := node[tree.COLUMN]) < 0:
            assert best is None or len(set(y)) == 1
            return
        left = X[:, column] <= whole[node[tree.BELOW], column]
        assert X[~left, column].min() == whole[node[tree.ABOVE], column]
        after = twins.impurity(y[left], criterion) + twins.impurity(y[~left], criterion)
        assert after == pytest.approx(best)
        gains[column] += twins.impurity(y, criterion) - after
        check(X[left], y[left], depth + 1)
        check(X[~left], y[~left], depth + 1)

    whole = X
    check(X, y, 0)
    assert next(nodes, None) is None
    np.testing.assert_allclose(grown.gains / grown.gains.sum(), gains / gains.sum(), atol=1e-9)


def test_a_tree_too_large_for_the_cache_is_grown_alike():
    X, y = blobs(400, 4, 3)
    narrow, wide = (
        tree.grow(tree.presort(np.r_[X.T, np.ones((constants, 400))]), tree.Target.of(y), 0)
        for constants in (0, 700)
    )
    np.testing.assert_array_equal(wide.nodes[:, : tree.BELOW], narrow.nodes[:, : tree.BELOW])
    np.testing.assert_array_equal(wide.gains[:4], narrow.gains)


def test_presorting_tells_apart_values_that_differ_in_their_last_bits():
    random = np.random.default_rng(0)
    values = np.array(
        [
            1 + random.permutation(64) * 2.0**-52,
            -1e18 + 128 * random.integers(40, size=64),
            random.choice([-0.0, 0.0, -5e-324, 5e-324, -1e300, 2.5], 64),
            random.normal(size=64),
        ]
    )
    for column, entries in zip(values, tree.presort(values), strict=True):
        rows = entries & tree.ROW
        assert sorted(rows) == list(range(64))
        assert column[rows].tolist() == sorted(column)
        assert (entries >> 32).tolist() == np.unique(column, return_inverse=True)[1][rows].tolist()


def test_a_worked_case_on_a_line():
    X, y = np.array([[0.0, 1, 2, 10, 11, 12]]).T, list("aaabbb")
    found = unsummarised(X, y, ["n1", "n2", "n3", "n4", "lsc", "t1", "vdu", "f2", "l3"])
    np.testing.assert_allclose(found.pop("n2"), 1 / np.array([11, 10, 9, 9, 10, 11]), rtol=1e-6)
    assert {name: np.mean(value) for name, value in found.items()} == pytest.approx(
        {"n1": 1 / 3, "n3": 0, "n4": 0, "lsc": 0.5, "t1": 1 / 3, "vdu": 4, "f2": 0, "l3": 0}
    )


def test_missingness():
    X, y = blobs(100, 4)
    X[y == 0, 0] = X[:10, 1] = np.nan
    gaps = np.isnan(X)
    tables = [stats.contingency.crosstab(y, gap).count for gap in gaps.T[:2]]
    expected = {
        "missing_cells": gaps.mean(),
        "missing_rows": gaps.any(axis=1).mean(),
        "missing_attrs": 0.5,
        "missing_class_dep": [*map(stats.contingency.association, tables), 0, 0],
    }
    assert_matches(X, y, expected)
