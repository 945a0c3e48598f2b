"""What the headline says where a plain ranking would mislead."""

import numpy as np
import pandas as pd
import pytest
from tables import customers, synthetic

import metasight as ms


def fitted_by(code, X, y):
    names = {"metasight": ms, "X": X, "y": y}
    exec(code, names)
    return names["model"]


@pytest.mark.parametrize("rows", [10, 40, 300])
def test_noise_seldom_beats_chance_and_the_headline_says_so_first(rows):
    advices = [ms.advise(*synthetic(seed, rows=rows, signal=0)) for seed in range(10)]
    doubted = [advice for advice in advices if not advice.beats_chance]
    assert len(doubted) >= 9
    for advice in doubted:
        assert advice.headline[0].startswith("No learner can be told from chance")
        assert advice.scores["low"].max() <= 0.5


def test_signal_beats_chance():
    advice = ms.advise(*synthetic(rows=100, signal=0.9))
    assert advice.beats_chance is True
    assert advice.headline[0].startswith(f"Try {advice.scores.index[0]} first")


def stores(name, count, rows=1_200):
    random = np.random.default_rng(0)
    store = random.integers(count, size=rows)
    y = random.normal(0, 2, count)[store] + random.logistic(size=rows) > 0
    return pd.DataFrame({"x": random.normal(size=rows), name: store}), y


def test_known_and_new_stores_are_both_given():
    X, y = stores("store_id", 40)
    advice = ms.advise(X, y)
    (new,) = advice.alternatives
    assert advice.scores["score"].iloc[0] > 0.8
    assert new.score == ms.advise(X, y, groups="store_id").scores["score"].iloc[0] < 0.6
    assert "For new ones" in advice.headline[1]
    assert "--group store_id" in advice.headline[1]


def test_new_and_known_patients_are_both_given():
    X, y, person = customers()
    advice = ms.advise(X.assign(patient=person), y)
    assert advice.alternatives[0].score > 0.95
    assert "--keep patient" in advice.headline[1]
    assert "groups='patient'" in advice.code


@pytest.mark.parametrize(("name", "count"), [("category_id", 40), ("device", 12)])
def test_a_category_with_an_identifiers_name_is_a_feature(name, count):
    X, y = stores(name, count)
    assert ms.advise(X, y).scores["score"].iloc[0] > 0.8


def test_a_counter_that_may_be_a_measurement_gets_both_scores():
    X, _ = synthetic(rows=300, signal=0)
    y = np.random.default_rng(0).random(300) < np.linspace(0, 1, 300)
    assert ms.advise(X.assign(age=np.arange(300)), y).scores["score"].iloc[0] > 0.75
    advice = ms.advise(X.assign(n=np.arange(300)), y)
    assert advice.scores["score"].iloc[0] < 0.62
    assert advice.alternatives[0][:2] == ("n", "keep")
    assert advice.alternatives[0].score > 0.75
    assert not ms.advise(X.assign(id=np.arange(300)), y).alternatives


def test_a_date_that_marks_collection_is_reported_and_not_used():
    X, y = synthetic(rows=400, signal=0)
    days = np.random.default_rng(0).integers(400, size=400) + 400 * y
    X["collected"] = days.astype("datetime64[D]")
    advice = ms.advise(X, y)
    assert advice.giveaway.columns == advice.giveaway.unused == ("collected",)
    assert advice.giveaway.score == advice.scores["score"].iloc[0] < 0.62
    assert "only marks when each class was collected" in advice.headline[1]
    assert ms.evaluate(X, y, learners=["lr", "dt"])["auc"].max() < 0.6


def test_rare_levels_in_a_file_sorted_by_class_give_nothing_away():
    X, y = synthetic(rows=400, signal=0)
    X["street"] = np.random.default_rng(0).integers(900, size=400).astype(str) + "a"
    assert ms.advise(X, np.sort(y)).giveaway is None


def test_the_printed_code_leaves_a_row_number_out_of_any_sample():
    X, y = synthetic(rows=400)
    X, y = X.assign(n=np.arange(400)).iloc[np.argsort(y)].assign(n=np.arange(400)), np.sort(y)
    few = np.random.default_rng(0).permutation(400)[:80]
    assert "n" not in fitted_by(ms.advise(X, y).code, X.iloc[few], y[few])[0].columns_


def test_after_verifying_the_headline_and_the_code_name_one_learner():
    advices = [ms.advise(*synthetic(seed, rows=60), verify=3) for seed in range(4)]
    assert any(advice.best != advice.scores.index[0] for advice in advices)
    for advice in advices:
        assert advice.best == advice.verified["auc"].idxmax()
        assert advice.headline[0].startswith(f"Try {advice.best} first")
        assert f"make_learner({advice.best!r}" in advice.code


def test_an_error_that_was_always_under_one_is_not_clipped_there(tmp_path):
    features = pd.DataFrame({"a": np.linspace(0, 1, 30)}, [f"d{at}" for at in range(30)])
    base = ms.MetaBase(tmp_path / "base.db")
    base.import_features(features)
    errors = pd.DataFrame({"one": features["a"], "other": 1 - features["a"]})
    base.import_scores(errors, metric="rmse", higher_is_better=False)
    assert ms.Advisor().fit(base).model.bounds.tolist() == [-np.inf, 0]
