"""The learners that advice chooses from. To add one, add a record to its task's table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from metasight.errors import InputError, unknown_name
from metasight.io.columns import unique_names
from metasight.learners.learner import Learner, is_estimator
from metasight.metrics import CLASSIFICATION, REGRESSION
lazy from metasight.learners.pipeline import TablePipeline

_CLASSIFIERS = {
    "svm": Learner(
        "RBF support vector machine",
        "sklearn.svm.SVC",
        probe="svm",
        with_probabilities="metasight.learners.svm.CalibratedSVC",
    ),
    "rf": Learner("Random forest", "sklearn.ensemble.RandomForestClassifier", probe="rf"),
    "mlp": Learner("Multilayer perceptron", "sklearn.neural_network.MLPClassifier", probe="mlp"),
    "et": Learner("Extra trees", "sklearn.ensemble.ExtraTreesClassifier", probe="et"),
    "hgb": Learner(
        "Gradient boosting", "sklearn.ensemble.HistGradientBoostingClassifier", probe="hgb"
    ),
    "lr": Learner(
        "Logistic regression",
        "sklearn.linear_model.LogisticRegression",
        {"max_iter": 1000},
        probe="lr",
    ),
    "knn": Learner("Nearest neighbours", "sklearn.neighbors.KNeighborsClassifier", probe="knn"),
    "nb": Learner("Gaussian naive Bayes", "sklearn.naive_bayes.GaussianNB", probe="nb"),
    "lda": Learner(
        "Linear discriminant",
        "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        probe="lda",
    ),
    "dt": Learner("Decision tree", "sklearn.tree.DecisionTreeClassifier", probe="dt"),
}


def _boosted(title: str, probe: str = "hgb", **settings: Any) -> Learner:
    # LightGBM's own limits for categories suit large tables only.
    usual = {"verbose": -1, "n_jobs": 1, "min_data_per_group": 10, "max_cat_to_onehot": 8}
    return Learner(title, "lightgbm.LGBMRegressor", usual | settings, probe, native=True)


_SAMPLED: dict[str, Any] = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.7}
_OWN = "metasight.learners.regressors"
_REGRESSORS = {
    "lgbm_reg": _boosted("LightGBM"),
    "lgbm_shallow_reg": _boosted(
        "LightGBM, shallow trees",
        "nb",
        n_estimators=150,
        learning_rate=0.04,
        num_leaves=5,
        min_child_samples=8,
        reg_lambda=3,
        **_SAMPLED,
    ),
    "lgbm_deep_reg": _boosted(
        "LightGBM, deep trees",
        n_estimators=300,
        learning_rate=0.05,
        num_leaves=40,
        min_child_samples=8,
        reg_lambda=1,
        **_SAMPLED,
    ),
    "lgbm_extra_reg": _boosted(
        "LightGBM, random cuts",
        n_estimators=300,
        learning_rate=0.05,
        num_leaves=12,
        min_child_samples=4,
        extra_trees=True,
        **_SAMPLED,
    ),
    "rf_reg": Learner(
        "Random forest",
        "sklearn.ensemble.RandomForestRegressor",
        {"n_estimators": 60, "max_features": 0.4, "min_samples_leaf": 4},
        probe="rf",
    ),
    "et_reg": Learner(
        "Extra trees",
        "sklearn.ensemble.ExtraTreesRegressor",
        {"n_estimators": 60, "max_features": 0.7, "min_samples_leaf": 2},
        probe="et",
    ),
    "ridge_reg": Learner("Ridge regression", f"{_OWN}.RIDGE", probe="lr"),
    "spline_reg": Learner("Additive splines", f"{_OWN}.SPLINES", probe="nb"),
    "kernel_reg": Learner("Kernel ridge regression", f"{_OWN}.KERNEL", probe="svm"),
    "svm_reg": Learner("RBF support vector machine", "sklearn.svm.SVR", {"epsilon": 0.2}, "svm"),
    "mlp_reg": Learner(
        "Multilayer perceptron",
        "sklearn.neural_network.MLPRegressor",
        {"alpha": 1.0, "learning_rate_init": 0.005, "max_iter": 80},
        probe="mlp",
    ),
    "knn_reg": Learner(
        "Nearest neighbours",
        "sklearn.neighbors.KNeighborsRegressor",
        {"n_neighbors": 10, "weights": "distance"},
        probe="knn",
    ),
}
PORTFOLIO = {
    name: replace(learner, listed_for=task)
    for task, learners in ((CLASSIFICATION, _CLASSIFIERS), (REGRESSION, _REGRESSORS))
    for name, learner in learners.items()
}


def portfolio_for(task: str) -> dict[str, Learner]:
    return {name: learner for name, learner in PORTFOLIO.items() if learner.listed_for == task}


def serving(task: str, named: Mapping[str, Learner]) -> dict[str, Learner]:
    """Those that suit the task. For a numeric target, `rf` stands for `rf_reg`."""
    twins = {
        name: PORTFOLIO.get(f"{name}_reg", learner)
        if task == REGRESSION and learner is PORTFOLIO.get(name) and f"{name}_reg" not in named
        else learner
        for name, learner in named.items()
    }
    return {name: learner for name, learner in twins.items() if learner.task == task}


def find_learner(given: Any) -> Learner:
    """A portfolio learner by name, or any estimator by import path or as an object."""
    if is_estimator(given):
        estimator = given() if isinstance(given, type) else given
        native = False
        if isinstance(estimator, TablePipeline):
            # Scoring encodes the table itself.
            native, estimator = estimator[0].native, estimator[-1]
        kind = type(estimator)
        path = f"{kind.__module__}.{kind.__name__}"
        return Learner(kind.__name__, path, native=native, instance=estimator)
    if isinstance(given, str) and given in PORTFOLIO:
        return PORTFOLIO[given]
    if isinstance(given, str) and ("." in given or ":" in given):
        return Learner(given, given)
    raise unknown_name("learner", given, PORTFOLIO)


def find_learners(given: Any) -> dict[str, Learner]:
    """By the name that each is shown under: for an object its class's, or a mapping's key."""
    if isinstance(given, Mapping):
        named = {str(name): find_learner(learner) for name, learner in given.items()}
    else:
        single = isinstance(given, str) or is_estimator(given)
        listed = list(PORTFOLIO if given is None else [given] if single else given)
        named = {}
        for one in listed:
            learner = find_learner(one)
            name = one if isinstance(one, str) else unique_names([*named, learner.title])[-1]
            named[name] = learner
    if not named:
        raise InputError(f"No learner was named. Choose from: {', '.join(PORTFOLIO)}.")
    return named
