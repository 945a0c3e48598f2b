"""The landmarkers against scikit-learn's learners on its own folds."""

import numpy as np
import pytest
from measures.cases import assert_matches, blobs, one, unsummarised
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import customers

from metasight.measures.describe import describe

LEARNERS = {
    "best_node": DecisionTreeClassifier(max_depth=1),
    "one_nn": KNeighborsClassifier(1),
    "linear_discr": LinearDiscriminantAnalysis(),
    "naive_bayes": GaussianNB(),
}
SCORES = {
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced_accuracy",
    "f1": "f1_weighted",
    "kappa": metrics.make_scorer(metrics.cohen_kappa_score),
    "auc": "roc_auc_ovo",
}


def peer(learner, X, y, folds=10, scoring="accuracy"):
    return cross_val_score(learner, X, y, cv=StratifiedKFold(folds), scoring=scoring)


@pytest.mark.parametrize("score", SCORES)
def test_each_score(score):
    X, y = blobs(303, 5)
    expected = {name: peer(model, X, y, 4, SCORES[score]) for name, model in LEARNERS.items()}
    assert_matches(X, y, expected, score=score, folds=4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["wide", "dependent", "rare class"])
def test_singular_tables(kind):
    X, y = blobs(60, 90 if kind == "wide" else 4)
    if kind == "dependent":
        X = np.c_[X, X[:, 0] + X[:, 1], np.zeros(60), np.arange(60) == 7]
    if kind == "rare class":
        y[5] = 9
    names = ("one_nn", "linear_discr", "naive_bayes")
    assert_matches(X, y, {name: peer(LEARNERS[name], X, y) for name in names})


def test_landmarkers_on_one_column():
    X, y = blobs(200, 1, 2)
    X[:, 0] += 4 * y
    X = np.c_[np.ones(200), X]
    blind = peer(LEARNERS["best_node"], X[:, :1], y)
    assert_matches(X, y, {"elite_nn": peer(LEARNERS["one_nn"], X, y), "worst_node": blind})
    drawn = {tuple(one(X, y, "random_node", seed=seed)) for seed in range(8)}
    assert drawn == {tuple(blind), tuple(peer(LEARNERS["best_node"], X, y))}


def test_a_numeric_target_gets_regression_landmarkers():
    X, codes = blobs(100, 3)
    y = X[:, 0] + codes
    fold = np.argsort(np.argsort(y)) % 10
    learners = {
        "best_node": DecisionTreeRegressor(max_depth=1),
        "one_nn": KNeighborsRegressor(1),
        "linear_discr": LinearRegression(),
    }

    def r_squared(learner, test):
        errors = y[test] - learner.fit(X[~test], y[~test]).predict(X[test])
        return 1 - errors @ errors / ((y[test] - y[~test].mean()) ** 2).sum()

    scores = {name: [r_squared(m, fold == at) for at in range(10)] for name, m in learners.items()}
    assert_matches(X, y, scores)


def test_groups_and_times_stay_in_one_fold():
    X, y, person = customers()
    assert one(X, y, "one_nn", shuffle=True).mean() > 0.99
    assert one(X, y, "one_nn", shuffle=True, groups=person).mean() < 0.7
    assert one(X, y, "one_nn", time=person).mean() < 0.7


def test_scores_do_not_depend_on_what_else_is_asked_for():
    X, y = blobs()
    together = unsummarised(X, y, ["pymfe"], shuffle=True, seed=3)
    for name in ("random_node", "elite_nn", "naive_bayes", "n4", "l3", "tree_depth"):
        assert one(X, y, name, shuffle=True, seed=3).tolist() == together[name].tolist()


def test_relative_ranks_the_seven_within_each_summary():
    X, y = blobs()
    scores, ranks = (describe(X, y, families=name).values for name in ("landmarking", "relative"))
    assert list(ranks.index) == [f"{name}.relative" for name in scores.index]
    expected = rankdata(scores.to_numpy().round(10).reshape(7, 3), axis=0)
    assert ranks.tolist() == expected.ravel().tolist()
