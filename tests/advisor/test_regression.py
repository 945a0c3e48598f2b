"""Advice and scores for a numeric target, and in the user's metric."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import metasight as ms
from metasight.learners.portfolio import portfolio_for


def houses(seed=0, rows=500):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": random.lognormal(4.5, 0.3, rows),
            "age": random.integers(80, size=rows),
            "district": random.choice(["north", "south", "east"], rows),
            "garden": np.where(random.random(rows) < 0.3, np.nan, random.random(rows)),
        }
    )
    price = 2_000 * X["area"] * (1 + 0.5 * (X["district"] == "east")) - 900 * X["age"]
    return X, (price + random.normal(0, 30_000, rows) + 100_000).rename("price")


TARGETS = {
    "plain": lambda y, random: y,
    "skewed": lambda y, random: np.exp(0.6 * y / y.std()),
    "counts": lambda y, random: random.poisson((y / y.std()).clip(0) ** 2),
    "mostly zero": lambda y, random: (y - y.quantile(0.7)).clip(0),
}


@pytest.mark.parametrize("shape", TARGETS)
def test_the_advice_is_near_what_its_first_picks_measure(shape):
    X, y = houses()
    y = TARGETS[shape](y, np.random.default_rng(0))
    advice = ms.advise(X, y, task="regression", verify=2)
    assert (advice.task, advice.metric, advice.beats_chance) == ("regression", "r2", True)
    both = advice.verified[["r2"]].join(advice.scores)
    assert both["r2"].iloc[0] == pytest.approx(both["score"].iloc[0], abs=0.06)
    assert both["r2"].between(both["low"], both["high"]).all()


def test_the_printed_code_scores_on_new_rows_as_advised():
    (X, y), (new_X, new_y) = houses(), houses(1, 3_000)
    advice = ms.advise(X, y)
    names = {"metasight": ms, "X": X, "y": y}
    exec(advice.code, names)
    misses = names["model"].predict(new_X) - new_y
    assert r2_score(new_y, new_y + misses) == pytest.approx(
        advice.scores["score"].iloc[0], abs=0.04
    )
    assert advice.typical_error == pytest.approx((np.sqrt((misses**2).mean()), y.std()), rel=0.1)
    assert "The target is taken as an amount" in " ".join(advice.notes)


@pytest.mark.parametrize("name", portfolio_for("regression"))
def test_each_regressor_takes_a_raw_table_in_any_units(name):
    (X, y), (new_X, new_y) = houses(rows=300), houses(1)
    new_X.loc[0, ["district", "area"]] = "west", 1e12
    model = ms.make_learner(name).fit(X, y * 1e290)
    said = model.predict(new_X) / 1e290
    assert is_regressor(model)
    assert r2_score(new_y[1:], said[1:]) > 0.65
    assert 0 <= said[0] < 1.3 * y.max()
    assert model.predict(new_X[5:6])[0] / 1e290 == pytest.approx(said[5])


def test_boosted_trees_see_that_a_cell_is_empty():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=400)})
    empty = X.index % 4 == 0
    model = ms.make_learner("lgbm_reg").fit(X.mask(pd.Series(empty), axis=0), empty + X["x"] / 100)
    assert model.predict(pd.DataFrame({"x": [np.nan, X["x"][~empty].median()]})) == pytest.approx(
        [1, 0], abs=0.02
    )


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_errors_are_advised_in_the_targets_units(metric):
    advice = ms.advise(*houses(), metric=metric, verify=1)
    score, low, high, _ = advice.scores.iloc[0]
    assert advice.metric == metric
    assert advice.scores["score"].is_monotonic_increasing
    assert low < score < high
    assert advice.verified[metric].iloc[0] == pytest.approx(score, rel=0.1)


@pytest.mark.parametrize(
    "metric", ["accuracy", "balanced_accuracy", "average_precision", "log_loss"]
)
def test_classes_are_advised_on_in_any_metric(metric, mixed):
    advice = ms.advise(*mixed, metric=metric, verify=1)
    score, low, high, _ = advice.scores.iloc[0]
    assert 0 <= low < score < high
    assert advice.verified[metric].iloc[0] == pytest.approx(score, abs=0.06)
    assert (advice.scores["score"] * (-1 if metric == "log_loss" else 1)).is_monotonic_decreasing


def test_noise_does_not_beat_chance():
    X, y = houses()
    shuffled = (y.sample(frac=1, random_state=seed).to_numpy() for seed in range(10))
    assert not any(ms.advise(X, noise).beats_chance for noise in shuffled)


def test_ratings_go_either_way():
    X, y = houses()
    stars = pd.qcut(y, 5, labels=False) + 1
    as_found = ms.advise(X, stars)
    assert as_found.task == "classification"
    assert "5 numbers are taken as classes" in " ".join(as_found.notes)
    assert ms.advise(X, stars, task="regression").task == "regression"
    assert ms.advise(X, stars, metric="mae").task == "regression"


def test_a_giveaway_of_a_number_is_named():
    X, y = houses()
    advice = ms.advise(X.assign(tax=(0.02 * y).round()), y)
    assert advice.giveaway.columns == ("tax",)
    assert advice.giveaway.score == pytest.approx(ms.advise(X, y).scores["score"].iloc[0])


def test_evaluate_takes_twins_and_estimators_and_refuses_the_other_tasks():
    X, y = houses()
    found = ms.evaluate(X, y, learners=["knn", LinearRegression()])
    assert list(found.columns) == ["r2", "d2", "rmse", "mae", "status", "seconds"]
    assert found.loc["knn", "r2"] == ms.evaluate(X, y, learners="knn_reg")["r2"].iloc[0]
    assert found["rmse"].to_numpy() == pytest.approx(y.std() * np.sqrt(1 - found["r2"]), rel=0.02)
    with pytest.raises(ms.InputError, match="'lda' cannot learn this target"):
        ms.evaluate(X, y, learners="lda")
    with pytest.raises(ms.InputError, match="no regression metric 'auc'"):
        ms.advise(X, y, metric="auc")
    with pytest.raises(ms.InputError, match="advisor is for classification"):
        ms.Advisor.bundled().advise(X, y)


def test_one_metabase_holds_both_tasks_and_trains_an_advisor_for_each(command, mixed, tmp_path):
    for seed in range(4):
        X, y = houses(seed, 260 + seed)
        X.assign(price=y).to_csv(tmp_path / f"h{seed}.csv", index=False)
    mixed[0].assign(outcome=mixed[1]).to_csv(tmp_path / "loans.csv", index=False)
    base, model = tmp_path / "base.db", tmp_path / "advisor.npz"
    learners = ["ridge_reg", "knn_reg", "nb"]
    built = ms.build(base, tmp_path, learners=learners, families=["general", "probe"], n_jobs=1)
    assert (built.done, built.failed) == (9, 0)
    assert "Train on r2" in command("train", base, "--metric", "rmse", "--out", model)[2]
    assert command("train", base, "--metric", "r2", "--out", model)[0] == 0
    options = ["--model", model, "--metric", "rmse", "--format", "json"]
    document = json.loads(command("advise", tmp_path / "h0.csv", *options)[1])
    assert (document["task"], document["metric"]) == ("regression", "rmse")
    assert {row["learner"] for row in document["scores"]} == {"ridge_reg", "knn_reg"}
    assert 30_000 < document["scores"][0]["score"] < 45_000
