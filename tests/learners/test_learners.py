import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from tables import customers, synthetic

import metasight as ms
from metasight.learners.portfolio import portfolio_for

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", portfolio_for("classification"))
def test_a_user_fits_what_was_scored(name, mixed):
    X, y = mixed
    X = X.assign(row=np.arange(len(X)))
    own = cross_val_score(ms.make_learner(name), X, y, cv=FOLDS, scoring="roc_auc").mean()
    assert ms.evaluate(X, y, learners=[name]).loc[name, "auc"] == pytest.approx(own, abs=2e-3)


def test_the_pipeline_equals_scikit_learns_own_steps(mixed):
    X, y = mixed
    steps = make_column_transformer(
        (SimpleImputer(strategy="median"), ["income", "age"]),
        (OneHotEncoder(sparse_output=False), ["region", "owner"]),
    )
    twin = make_pipeline(steps, StandardScaler(), LogisticRegression(max_iter=1000)).fit(X, y)
    ours = ms.make_learner("lr").fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), twin.predict_proba(X), atol=1e-8)


def test_an_unseen_level_is_like_a_level_of_no_effect():
    town = np.random.default_rng(0).integers(50, size=1_000)
    X, y = (
        pd.DataFrame({"town": [f"town {at}" for at in town], "kind": ["a", "b"] * 500}),
        town < 25,
    )
    fitted = ms.make_learner("lr").fit(X, y)
    new = pd.DataFrame({"kind": "c", "town": ["town 1", "elsewhere", "TOWN 40 "]})
    chances = fitted.predict_proba(new)[:, 1]
    assert chances[0] > 0.95
    assert chances[2] < 0.05
    assert (
        not fitted[0].encoding_.steps[-1][1].apply(fitted[0].schema_.read(new).select([0]))[1].any()
    )


def test_prediction_names_a_column_that_is_absent_or_turned_to_text(mixed):
    X, y = mixed
    fitted = ms.make_learner("nb").fit(X, y)
    with pytest.raises(ms.InputError, match="lacks 'age'"):
        fitted.predict(X.drop(columns="age"))
    with pytest.raises(ms.InputError, match="'age' held numbers"):
        fitted.predict(X.assign(age="old"))


def test_groups_take_away_what_random_folds_leak():
    X, y, person = customers()
    assert ms.evaluate(X, y, learners=["knn"])["auc"].item() > 0.95
    assert ms.evaluate(X, y, learners=["knn"], groups=person)["auc"].item() < 0.65


def test_time_takes_away_what_shuffling_leaks():
    X, y, _ = customers()
    ordered = ms.evaluate(X.assign(day=np.arange(len(y))), y, learners=["knn"], time="day")
    assert ordered["auc"].item() < 0.65


def test_groups_reach_a_table_that_was_prepared_without_them():
    X, y, person = customers()
    assert ms.evaluate(ms.prepare(X, y), learners="knn", groups=person)["auc"].item() < 0.65


def test_estimators_may_be_given_as_objects(mixed):
    strong = LogisticRegression(max_iter=1000)
    found = ms.evaluate(*mixed, learners=["lr", strong, strong, ms.make_learner("nb")])["auc"]
    assert list(found.index) == ["lr", "LogisticRegression", "LogisticRegression.1", "GaussianNB"]
    assert found.iloc[:3].nunique() == 1
    assert ms.evaluate(*mixed, learners={"mine": strong})["auc"]["mine"] == found["lr"]
    assert not hasattr(strong, "coef_")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", portfolio_for("classification"))
def test_every_learner_gives_probabilities(name):
    X, y = synthetic(rows=60, classes=3)
    np.testing.assert_allclose(ms.make_learner(name).fit(X, y).predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_svm_keeps_its_margins_and_is_as_calibrated_as_scikit_learns(classes):
    X, y = synthetic(rows=1_500, classes=classes)
    train, test = slice(500), slice(500, None)
    ours = ms.make_learner("svm").fit(X[train], y[train])
    plain = make_pipeline(StandardScaler(), SVC()).fit(X[train], y[train])
    np.testing.assert_allclose(ours.decision_function(X), plain.decision_function(X), atol=1e-6)
    twin = CalibratedClassifierCV(plain, ensemble=False).fit(X[train], y[train])
    losses = [log_loss(y[test], model.predict_proba(X[test])) for model in (ours, twin)]
    assert losses[0] < losses[1] + 0.02


def test_the_pipeline_reads_labels_as_they_were_scored():
    X, y = synthetic(rows=200, signal=3)
    typed = np.where(y, np.tile(["Yes", "Yes", "YES", "yes "], 50), "No").astype(object)
    typed[:6] = [None, "", np.nan, "n/a", "?", None]
    fitted = ms.make_learner("lr").fit(X, typed, model__sample_weight=np.ones(200))
    assert fitted.classes_.tolist() == ["No", "Yes"]
    clean = ms.make_learner("lr").fit(X[6:], y[6:])
    np.testing.assert_allclose(fitted.predict_proba(X), clean.predict_proba(X))
    assert fitted.score(X, typed) == clean.score(X[6:], y[6:]) > 0.9


@pytest.mark.parametrize("labels", [(False, True), (3, 7), (0.5, 1.5), ("10", "9"), ("b", "a")])
def test_predictions_have_the_type_of_the_labels(labels):
    X, y = synthetic(signal=8)
    given = [labels[code] for code in y]
    fitted = ms.make_learner("nb").fit(X, given)
    assert fitted.predict(X).tolist() == given
    assert fitted.classes_.tolist() == sorted(labels)
    assert fitted.classes_[fitted.predict_proba(X).argmax(axis=1)].tolist() == given


def test_a_regressor_gets_numbers():
    X, _ = synthetic()
    y = (3 * X["x0"]).round()
    assert ms.make_learner("sklearn.linear_model.Ridge").fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    "spoil",
    [
        lambda column: column.mask(column.index < 6, 999_999_999),
        lambda column: column.mask(column.index < 6, 70),
        lambda column: column.mask(column.index < 6, -1e300),
        lambda column: column * 1e300,
        lambda column: column * 1e-300,
        lambda column: column + 1e12,
    ],
)
def test_outliers_and_magnitudes_do_not_erase_a_column(spoil):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)))
    y = X[0] + np.random.default_rng(1).normal(size=600) > 0
    learners = ["dt", "lr", "knn"]
    clean = ms.evaluate(X, y, learners=learners)["auc"]
    X[0] = spoil(X[0])
    assert (ms.evaluate(X, y, learners=learners)["auc"] - clean).min() > -0.035


def test_a_learner_that_raises_is_reported_beside_the_others():
    found = ms.evaluate(*synthetic(classes=3), learners=["sklearn.svm.SVC", "standins.Raiser"])
    assert found["status"].tolist() == ["ok", "failed"]
    assert found["auc"].iloc[0] > 0.8
    assert np.isnan(found["log_loss"].iloc[0])
    assert "no luck" in found.notes[-1]


@pytest.mark.parametrize(
    ("name", "message"),
    [("svn", "Did you mean 'svm'"), ("no.such", "Cannot import"), ("time.time", "not a scikit")],
)
def test_a_wrong_learner_is_refused(name, message):
    with pytest.raises(ms.InputError, match=message):
        ms.make_learner(name)
