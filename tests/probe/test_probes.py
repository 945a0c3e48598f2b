"""Each kernel against the scikit-learn learner that is its slow twin, on the same fold."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import customers, synthetic

import metasight as ms
from metasight.measures.probe import boosting, distance, forest, linear, perceptron
from metasight.measures.probe.folds import draw_folds


def first_fold(classes, rows=250, **options):
    table = ms.prepare(*synthetic(rows=rows, classes=classes, **options))
    return draw_folds(table, np.random.default_rng(0))[0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("stand_in", "twin", "tolerance"),
    [
        (linear.naive_bayes, GaussianNB(), 1e-5),
        (linear.linear_discriminant, LinearDiscriminantAnalysis(), 0.01),
        (linear.logistic_regression, LogisticRegression(tol=1e-8), 0.005),
        (distance.nearest_neighbours, KNeighborsClassifier(), 1e-9),
    ],
)
def test_probabilities_equal_the_real_learners(stand_in, twin, tolerance, classes):
    fold = first_fold(classes)
    train, test = fold.scaled
    expected = twin.fit(train, fold.y).predict_proba(test)
    np.testing.assert_allclose(stand_in(fold), expected, atol=tolerance)


def test_the_svm_solver_finds_libsvms_margins():
    fold = first_fold(3)
    train, test = fold.scaled
    expected = SVC().fit(train, fold.y).decision_function(test)
    assert np.mean(np.abs(distance.support_vectors(fold) - expected) < 0.01) > 0.97


def test_one_tree_on_one_column_is_scikit_learns():
    fold = first_fold(3, columns=1)
    X = fold.sample.X
    expected = DecisionTreeClassifier().fit(X[fold.train], fold.y).predict_proba(X[fold.test])
    np.testing.assert_allclose(forest.decision_tree(fold), expected)


@pytest.mark.parametrize(
    ("stand_in", "twin"),
    [(forest.random_forest, RandomForestClassifier), (forest.extra_trees, ExtraTreesClassifier)],
)
def test_forests_differ_from_the_real_ones_no_more_than_those_do_by_seed(stand_in, twin):
    fold = first_fold(3, rows=600, columns=9)
    train, test = fold.scaled
    one, other = (twin(30, random_state=s).fit(train, fold.y).predict_proba(test) for s in (0, 1))
    assert np.std(stand_in(fold).mean(axis=0) - one) < 1.15 * np.std(other - one)


def test_a_boosting_step_is_a_best_first_regression_tree():
    random = np.random.default_rng(0)
    bins = random.integers(32, size=(1500, 3), dtype=np.uint8)
    y = (bins[:, 0] / 31 + bins[:, 1] / 31 + random.normal(0, 0.3, 1500) > 1).astype(np.int64)
    chances = random.choice([0.3, 0.7], 1500)
    scores = np.log([1 - chances, chances])
    boosting.boost(bins, y, scores, boosting.Growth(rounds=1, rate=1.0, levels=32))
    steps = scores[1] - np.log(chances)
    twin = DecisionTreeRegressor(max_leaf_nodes=31, min_samples_leaf=20)
    expected = twin.fit(bins, (y - chances) / 0.21).predict(bins)
    np.testing.assert_allclose(steps, expected, atol=2e-3)


def test_a_perceptron_step_goes_against_the_numerical_gradient():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 3)).astype(np.float32), np.arange(30) % 2
    weights = random.normal(size=(5, 8)).astype(np.float32)

    def loss(weights):
        scores = np.maximum(X @ weights[:3], 0) @ weights[3:].T
        return (np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(30), y]).sum()

    nudges = np.eye(weights.size).reshape(-1, *weights.shape) * 1e-6
    gradient = np.array([loss(weights + nudge) - loss(weights - nudge) for nudge in nudges]) / 2e-6
    moved = weights.copy()
    perceptron.descend(X, y, moved, 1, 0.005)
    clear = np.abs(gradient) > 0.1
    assert clear.sum() > 30
    np.testing.assert_allclose(
        (moved - weights).ravel()[clear], -0.01 * np.sign(gradient[clear]), rtol=0.02
    )


def test_values_ignore_names_scale_and_threads(mixed):
    X, y = mixed
    expected = ms.describe(X, y, families=["probe"], n_jobs=1).values
    other = X.assign(income=X["income"] * 2.0**200).replace({"north": "zzz"})
    found = ms.describe(other, y.replace({"repaid": "a"}), families=["probe"], n_jobs=2).values
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_probes_honour_groups_and_time():
    X, y, person = customers()
    options = {"measures": ["probe_rf"]}
    assert ms.describe(X, y, **options).values.item() > 0.95
    assert ms.describe(X, y, groups=person, **options).values.item() < 0.65
    assert ms.describe(X, y, time=person, **options).values.item() < 0.65


def test_a_large_table_is_sampled_and_says_so():
    found = ms.describe(*synthetic(rows=60_000, columns=2), measures=["probe_lda"])
    assert found.values.item() == pytest.approx(0.933, abs=0.01)
    assert "50,000 rows" in found.reasons["probe_lda"]


@pytest.mark.parametrize("X", [np.ones((40, 3)), np.random.default_rng(0).normal(size=(40, 90))])
def test_constant_and_wide_tables_give_finite_values(X):
    assert ms.describe(X, np.arange(40) % 2, families=["probe"]).values.notna().all()
