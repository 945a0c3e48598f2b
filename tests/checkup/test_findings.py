"""Each kind of finding where it is planted, and none where it is not."""

import numpy as np
import pandas as pd
import pytest
from leaks import LEAKS
from tables import customers, synthetic

import metasight as ms


def plain(seed=0, rows=600, numeric=False):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 4)), columns=[*"abcd"])
    y = X["a"] + 0.5 * X["b"] + random.normal(0, 0.8, rows)
    return X, y if numeric else (y > 0.3).map({True: "yes", False: "no"})


def only(found, kind):
    (finding,) = (finding for finding in found.findings if finding.kind == kind)
    return finding


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("plant", LEAKS)
def test_a_leak_comes_first_with_its_columns_and_the_score_without(plant, numeric):
    X, y = plain(numeric=numeric)
    *leaking, guilty = plant(X, y, np.random.default_rng(0))
    first = ms.check(*leaking).findings[0]
    assert (first.kind, set(first.columns), first.serious) == ("leak", guilty, True)
    if "record_id" not in guilty:
        assert first.honest == pytest.approx(ms.check(X, y).score, abs=0.03)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("numeric", [False, True])
def test_a_clean_table_has_no_fault(seed, numeric):
    assert {it.kind for it in ms.check(*plain(seed, numeric=numeric)).findings} <= {"mislabelled"}


@pytest.mark.parametrize("signal", [2, 3])
def test_a_strong_honest_predictor_is_no_leak(signal):
    X, y = plain(rows=2_000)
    X["test"] = np.random.default_rng(1).normal(signal * (y == "yes"))
    assert ms.check(X, y).serious == ()


def test_a_measurement_that_nearly_sets_a_number_is_no_leak():
    X, _ = plain(rows=2_000)
    carat = np.exp(X.pop("a") / 2)
    price = carat**2 * np.exp(np.random.default_rng(1).normal(0, 0.15, len(X)))
    assert ms.check(X.assign(carat=carat), price).serious == ()


@pytest.mark.parametrize("rows", [60, 120, 300])
def test_an_honest_column_of_few_rows_shows_no_cliff_by_luck(rows):
    tables = (synthetic(seed, rows=rows, signal=1.5 + seed % 2 / 2) for seed in range(20))
    assert [leak.message for table in tables for leak in ms.advise(*table).findings] == []


def test_sorted_rows_are_told_but_are_no_leak():
    X, y = plain()
    order = np.argsort(y.to_numpy(), kind="stable")
    found = ms.check(X.iloc[order], y.iloc[order])
    assert only(found, "order")
    assert found.serious == ()


def test_a_date_of_collection_is_a_leak():
    X, y = plain()
    days = np.random.default_rng(0).integers(30, size=len(y)) + 30 * (y == "yes")
    X["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    assert only(ms.check(X, y), "leak").columns == ("seen",)


def test_copies_are_listed_with_both_scores():
    X, y = synthetic(rows=150, signal=0)
    finding = only(ms.check(pd.concat([X] * 3), np.tile(y, 3)), "copies")
    assert finding.rows == tuple(range(150, 450))
    assert finding.serious
    assert finding.honest < 0.6 < 0.7 < finding.score


def test_rows_are_counted_in_the_table_as_it_was_given():
    X, y = synthetic(rows=400, signal=6)
    y = np.where(y, "yes", "no").astype(object)
    y[:5], y[7] = None, "a class of one"
    X.iloc[300] = X.iloc[20]
    y[300] = "yes" if y[20] == "no" else "no"
    found = ms.check(X, y)
    assert only(found, "conflicts").rows == (20, 300)
    assert only(found, "mislabelled").rows == (300,)
    assert "row 21, 301" in only(found, "conflicts").message
    assert list(found.curve.index[-3:]) == [400, 800, 1_600]


def test_flipped_labels_are_listed_beyond_the_sample_too(monkeypatch):
    monkeypatch.setattr("metasight.measures.probe.folds.MAX_ROWS", 1_000)
    random = np.random.default_rng(0)
    X = pd.DataFrame({"kind": random.choice([*"pqrstu"], 3_000), "x": random.normal(size=3_000)})
    flipped = random.random(3_000) < 0.03
    y = (X["kind"].isin([*"pqr"]) ^ (X["x"] > 0)) ^ flipped
    listed = list(only(ms.check(X, y), "mislabelled").rows)
    assert flipped[listed].mean() > 0.85
    assert len(listed) > 0.75 * flipped.sum()


def test_a_far_wrong_number_is_listed():
    X, y = plain(numeric=True)
    y[123] += 20
    assert only(ms.check(X, y), "mislabelled").rows == (123,)


@pytest.mark.parametrize("name", ["patient", "batch"])
def test_groups_get_the_honest_score_beside_the_shuffled_one(name):
    X, y, person = customers()
    finding = only(
        ms.check(X.assign(**{name: person * 37 % 90 + 0.5 * (name == "batch")}), y), "groups"
    )
    assert (finding.columns, finding.serious) == ((name,), True)
    assert finding.honest < 0.65 < 0.9 < finding.score


@pytest.mark.parametrize("dated", [True, False])
def test_drift_gets_the_forward_score_beside_the_shuffled_one(dated):
    X, _ = plain(rows=1_500)
    late = np.arange(len(X)) > 0.6 * len(X)
    y = np.where(late, X["b"], X["a"]) + np.random.default_rng(1).normal(0, 0.3, len(X)) > 0
    if dated:
        X["day"] = pd.date_range("2024-01-01", periods=len(X), freq="h")
        X = X.sample(frac=1, random_state=0)
    finding = only(ms.check(X, y[X.index]), "drift")
    assert finding.columns == ("day",) * dated
    assert finding.honest < finding.score - 0.04


@pytest.mark.parametrize("code", [-999, 9999, -1, 0])
def test_a_placeholder_is_named(code):
    X, y = plain()
    X["a"] = (80 + 10 * X["a"]).round().mask(X.index % 12 == 0, code)
    X["visits"] = np.random.default_rng(0).geometric(0.2, len(X)) - 1
    finding = only(ms.check(X, y), "placeholder")
    assert finding.columns == ("a",)
    assert f"{code} in 8.3% of 'a'" in finding.message


@pytest.mark.parametrize(
    ("convert", "units"),
    [
        (lambda x: x * 1000, "grams"),
        (lambda x: x * 2.2046, "pounds"),
        (lambda x: x * 1.8 + 32, "Fahrenheit"),
        (lambda x: x.map("{:.1f} lb".format), "'kg', 'lb'"),
    ],
)
def test_mixed_units_are_named(convert, units):
    X, y = plain()
    amounts = (37 + 2 * X["a"]).round(1)
    others = amounts.map("{} kg".format) if "lb" in units else amounts
    X["a"] = convert(amounts).where(X.index % 3 == 0, others)
    finding = only(ms.check(X, y), "units")
    assert finding.columns == ("a",)
    assert units in finding.message


def test_constant_and_redundant_columns_are_named():
    X, y = plain()
    kind = pd.Series(np.random.default_rng(0).choice([*"pqr"], len(X)))
    X = X.assign(one=1, none=None, twin=-np.exp(X["b"]), kind=kind, label=kind + "!")
    found = ms.check(X, y)
    assert set(only(found, "constant").columns) == {"one", "none"}
    assert set(only(found, "redundant").columns) == {"b", "twin", "kind", "label"}


def test_advice_leads_with_a_partial_leak_and_names_the_columns():
    X, y = plain()
    refund = (y == "yes") & (np.random.default_rng(0).random(len(y)) < 0.7)
    advice = ms.advise(X.assign(refund=refund * 25.0), y)
    assert advice.headline[0].startswith("'refund' gives part of the target away")
    assert advice.leading_columns[:2] == ["refund", "a"]
    assert ms.advise(X, y).findings == ()
