import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables import customers, synthetic

import metasight as ms
from metasight.learners.portfolio import PORTFOLIO

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", PORTFOLIO)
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


def test_levels_are_capped_and_unseen_ones_allowed():
    X = pd.DataFrame({"town": [f"town {at % 50}" for at in range(400)], "kind": ["a", "b"] * 200})
    encoder = ms.make_learner("nb")[0].fit(X)
    encoded = encoder.transform(pd.DataFrame({"kind": ["c"], "town": ["elsewhere"]}))
    assert encoded.shape == (1, 34)
    assert np.flatnonzero(encoded).tolist() == [31]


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


def test_a_learner_that_raises_is_reported_beside_the_others():
    found = ms.evaluate(*synthetic(classes=3), learners=["svm", "standins.Raiser"])
    assert found["status"].tolist() == ["ok", "failed"]
    assert found.loc["svm", "auc"] > 0.8
    assert np.isnan(found.loc["svm", "log_loss"])
    assert "no luck" in found.notes[-1]


@pytest.mark.parametrize(
    ("name", "message"),
    [("svn", "Did you mean 'svm'"), ("no.such", "Cannot import"), ("time.time", "not a scikit")],
)
def test_a_wrong_learner_is_refused(name, message):
    with pytest.raises(ms.InputError, match=message):
        ms.make_learner(name)
