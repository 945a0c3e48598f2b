"""Columns, the learning curve, subgroups and the command."""

import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import synthetic

import metasight as ms
from metasight.checkup.model import Model


def caused(seed=0, rows=800):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 12))).add_prefix("x")
    X["town"] = [f"T{at}" for at in random.integers(200, size=rows)]
    return X, 2 * X["x3"] * X["x7"] + X["x9"] + random.normal(0, 0.7, rows)


@pytest.mark.parametrize("numeric", [False, True])
def test_the_true_columns_lead_though_two_act_only_together(numeric):
    X, y = caused()
    found = ms.check(X.assign(id=range(len(X))), y if numeric else y > 0)
    assert set(found.columns.index[:3]) == set(found.effects) == {"x3", "x7", "x9"}
    assert abs(found.columns.loc["town", "importance"]) < 0.02
    assert found.columns.loc["id", ["role", "importance"]].tolist() == ["a row number", 0]
    assert found.effects["x9"]["rows"].sum() == len(X)
    assert found.effects["x9"].iloc[-1, -1] > found.effects["x9"].iloc[0, -1] + 0.3


@pytest.mark.parametrize(
    ("rule", "name"),
    [(planted.weekday_evenings, "when"), (planted.key_words, "comment")],
)
def test_dates_and_text_get_their_importance_and_a_telling_plot(rule, name):
    X, y, _ = rule(0, 1_500)
    found = ms.check(X, y)
    assert found.columns.index[0] == name
    assert found.effects[name]["True"].max() > y.mean() + 0.1


@pytest.mark.parametrize("classes", [0, 3])
def test_swapped_scores_equal_those_of_rows_really_swapped(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 5))
    y = X[:, 0] + np.abs(X[:, 1]) + X[:, 3] ** 2
    model = Model.fit(X, np.digitize(y, [1, 2.5]) if classes else y, classes)
    sources, donors = np.array([[0, 0], [1, 1], [1, 1], [2, 0], [2, 2]]), X[::-1]
    found = model.swapped_scores(X, donors, sources, 3)
    assert len(model.pairs) == 0
    for source in range(3):
        swapped = np.where((sources == source).any(axis=1), donors, X)
        np.testing.assert_allclose(
            found[:, source], model.scores(*model.inputs(swapped)), atol=1e-9
        )


def test_the_curve_tells_more_rows_from_better_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(2_400, 60))
    y = X.sum(axis=1) + random.normal(0, 2, len(X)) > 0
    starved, fed = ms.check(X[:150], y[:150]), ms.check(*synthetic(rows=2_000, signal=0.7))
    assert starved.outlook.startswith("More rows")
    assert fed.outlook.startswith("Better columns")
    assert starved.curve["measured"].tolist() == [True] * 4 + [False] * 2
    score, low, high, _ = starved.curve.loc[600]
    assert score > starved.score + 0.03
    assert low < ms.check(X[:600], y[:600]).score < high


def test_noise_has_no_columns_no_gain_and_no_subgroups():
    found = [ms.check(*synthetic(seed, signal=0)) for seed in range(8)]
    assert not any(it.beats_chance or it.effects or it.subgroups or it.serious for it in found)
    assert all(it.curve["score"].iloc[-1] <= max(it.score, 0.5) + 1e-9 for it in found)


@pytest.mark.parametrize("numeric", [False, True])
def test_the_subgroup_where_the_model_fails_is_found(numeric):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=2_000), "age": random.integers(18, 80, 2_000)})
    X["shop"] = random.choice(["north", "south", "east"], len(X))
    murky = ((X["shop"] == "east") & (X["age"] > 48)).to_numpy()
    y = X["x"] + random.normal(size=len(X)) * np.where(murky, 3, 0.1)
    first = ms.check(X, y if numeric else y > 0).subgroups[0]
    assert str(first).startswith(("shop = east and age > 4", "age > 4"))
    assert (first.matches(X) == murky).mean() > 0.97
    assert first.rows == first.matches(X).sum()
    assert first.error > 5 * first.error_elsewhere


def test_results_ignore_threads_and_the_units_of_the_target():
    X, y = caused(rows=2_000)
    one, two = ms.check(X, y, n_jobs=1), ms.check(X, y * 2.0**900, n_jobs=2)
    pd.testing.assert_frame_equal(one.columns, two.columns)
    pd.testing.assert_frame_equal(one.curve, two.curve)


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "average_precision", "rmse", "mae"])
def test_any_metric_improves_along_the_curve(metric):
    X, y = caused()
    found = ms.check(X, y if metric in ("rmse", "mae") else y > 0, metric=metric)
    scores = found.curve["score"] * (1 if metric in ("accuracy", "average_precision") else -1)
    assert scores.iloc[0] < scores.iloc[-3] <= scores.iloc[-1]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(200) % 2, {"metric": "rmse"}, "no classification metric 'rmse'"),
        (np.ones(200), {"task": "regression"}, "one value only"),
        (np.arange(200) // 100, {"groups": np.zeros(200)}, "1 groups"),
        (np.arange(200) // 100, {"time": np.arange(200) // 100}, "No fold"),
        (None, {}, "no labels"),
    ],
)
def test_bad_input_is_refused(y, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.check(synthetic()[0], y, **options)


def test_the_command_fails_a_pipeline_only_when_strict_and_serious(command, mixed, tmp_path):
    X, y = mixed
    file = tmp_path / "loans.csv"
    X.assign(status=y.str.upper(), outcome=y).to_csv(file, index=False)
    status, printed, _ = command("check", file, "--format", "json")
    document = json.loads(printed)
    assert status == 0
    assert (document["findings"][0]["kind"], document["findings"][0]["columns"]) == (
        "leak",
        ["status"],
    )
    assert document["columns"][0]["column"] == "status"
    assert [point["rows"] for point in document["curve"]][-3:] == [200, 400, 800]
    status, printed, _ = command("check", file, "--strict")
    assert status == 1
    assert "LEAK: 'status' gives the target away" in printed
    assert command("check", file, "--strict", "--drop", "status")[0] == 0


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), rows=st.sampled_from([12, 25, 140]), numeric=st.booleans())
def test_any_odd_table_is_checked_or_refused(seed, rows, numeric):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    columns = {
        "x": x,
        "huge": x * 1e300,
        "flat": np.ones(rows),
        "rare": np.where(np.arange(rows) == 3, 1.0, np.nan),
        "gappy": np.where(x > 0, random.normal(size=rows), np.nan),
        "count": random.poisson(0.3, rows),
        "kind": random.choice(["a", "b", None], rows),
        "user_id": random.integers(rows // 2, size=rows),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
        "note": [f"some words about case {at} here" for at in range(rows)],
    }
    X = pd.DataFrame(columns).sample(random.integers(1, 5), axis=1, random_state=seed)
    y = np.maximum(x + random.normal(size=rows) * random.random(), 0)
    with suppress(ms.InputError):
        found = ms.check(X, y if numeric else y > 0, task="regression" if numeric else None)
        assert set(found.columns.index) == set(X)
        assert np.isfinite(found.curve[["score", "low", "high"]]).all(axis=None)
        assert not any(re.search(r"\b(nan|inf)\b", it.message) for it in found.findings)
