import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import metasight as ms
from metasight.folds import lineage_splits
from metasight.study import experiment, fold

RANDOM = np.random.default_rng(0)
NAMES = [f"d{at:02}" for at in range(48)]
LINEAGES = np.array([f"l{at // 2:02}" for at in range(48)])
FEATURES = pd.DataFrame(RANDOM.random((48, 4)), NAMES, ["nr_inst", "cor.mean", "leaves", "mine"])
SCORES = pd.DataFrame({"svm": FEATURES["nr_inst"], "rf": FEATURES["nr_inst"] + FEATURES["mine"]})


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    models = fold.paper_models() | {"rf": RandomForestRegressor(3)}
    monkeypatch.setattr(experiment, "paper_models", lambda: models)


def study(path, table=FEATURES, scores=SCORES, **options):
    base = ms.MetaBase(path)
    base.import_features(table.assign(lineage=LINEAGES))
    base.import_scores(scores, metric="auc", higher_is_better=True)
    return ms.run_study(base, repeats=1, **options)


def test_nothing_about_a_held_out_dataset_reaches_what_is_fitted(tmp_path):
    test = lineage_splits(LINEAGES, seed=0)[0][1]
    scores, features = SCORES.copy(), FEATURES.copy()
    scores.iloc[test] = RANDOM.random((len(test), 2))
    features.iloc[test[1:]] *= 100
    before = study(tmp_path / "a.db", n_jobs=1).predictions
    after = study(tmp_path / "b.db", features, scores, n_jobs=2).predictions
    held_out = before["dataset"] == NAMES[test[0]]
    assert held_out.sum() == 4 * 3 * 2
    assert before["predicted"][held_out].equals(after["predicted"][held_out])
    assert not before["predicted"][~held_out].equals(after["predicted"][~held_out])


def test_a_researchers_features_and_models_run_on_the_same_folds(tmp_path):
    found = study(
        tmp_path / "base.db",
        learners=["rf"],
        features={"mine": ["nr_inst", "mine"], "one_axis": PCA(1)},
        models={"ridge": Ridge(1e-6)},
    )
    scores = found.scores.set_index(["features", "model"])
    assert scores.loc[("mine", "ridge"), "r2"] == pytest.approx(1)
    assert scores.loc[("traditional", "ridge"), "r2_pooled"] < 0.7
    tests = found.tests.query("left == 'traditional' and right == 'mine'")
    assert tests["measure"].tolist() == ["r2", "rmse"]
    assert (tests["p_right"] > 0.8).all()
    assert found.importance["gini"].sum() == pytest.approx(1)
    rows = found.predictions.query("features == 'mine' and model == 'ridge'")
    np.testing.assert_allclose(rows["predicted"], rows["true"], atol=1e-4)


def test_a_metabase_too_small_to_study_says_so(tmp_path):
    with pytest.raises(ms.InputError, match="at least 8 datasets"):
        study(tmp_path / "base.db", scores=SCORES.head(5))
