from itertools import product

import numpy as np
import pandas as pd
import pytest
from tables import synthetic

import metasight as ms
from metasight.table.prepare import for_scoring, prepare


def copies(X, y):
    found = prepare(X, y).for_learners.task.copies
    return 0 if found is None else len(found) - len(set(found))


def few_values(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.integers(3, size=(rows, columns)))
    return X, (X[0] + X[1] + random.integers(3, size=rows) > 3).to_numpy()


@pytest.mark.parametrize(
    "identifier",
    [
        {},
        {"id": np.arange(400)},
        {"ref": [f"R{at}" for at in range(400)]},
        {"stamp": pd.date_range("2024-01-01", periods=400, freq="h")},
        {"x": np.random.default_rng(0).choice(10**9, 400, replace=False)},
        {"n": np.tile(np.arange(200), 2)},
    ],
    ids=["none", "id", "text", "time", "random number", "copied row number"],
)
def test_copies_are_counted_and_share_a_fold_whatever_identifies_them(identifier):
    X, y = synthetic(rows=200)
    twice = np.tile(np.arange(200), 2)
    table = for_scoring(prepare(X.iloc[twice].assign(**identifier), y[twice]))
    assert "200 repeated row(s) are copies" in " ".join(table.notes)
    assert "n" not in table.features.names
    for train, test in table.task.splits(seed=0):
        assert not {*twice[train]} & {*twice[test]}
    assert table.task.effective_rows() == pytest.approx(200)


def test_a_few_copies_are_found_among_measurements_with_gaps():
    X, y = synthetic(rows=200)
    X.iloc[:3, 0] = np.nan
    rows = np.append(np.arange(200), [0, 1, 1, 7, 9])
    assert copies(X.iloc[rows], y[rows]) == 5


@pytest.mark.parametrize(("rows", "columns"), [(2_000, 2), (600, 4), (600, 6), (900, 9)])
def test_rows_equal_by_coincidence_are_separate_cases(rows, columns):
    X, y = few_values(rows, columns)
    assert X.duplicated().sum() > 10
    assert copies(X, y) == 0
    assert copies(X.assign(again=X[0], once_more=X[1]), y) == 0


@pytest.mark.parametrize("columns", [3, 6])
def test_a_doubled_table_of_few_values_has_as_many_cases_as_before(columns):
    X, y = few_values(300, columns)
    assert copies(pd.concat([X, X]), np.tile(y, 2)) == 300


def test_an_oversampled_class_is_found_among_few_values():
    X = pd.DataFrame(product(range(4), repeat=5))
    rare = np.random.default_rng(0).choice(len(X), 60, replace=False)
    rows = np.append(np.arange(len(X)), np.random.default_rng(1).choice(rare, 300))
    assert copies(X.iloc[rows], np.isin(rows, rare)) == 300


def test_oversampled_noise_is_advised_as_chance():
    random = np.random.default_rng(0)
    rows = np.append(np.arange(330), random.integers(300, 330, 270))
    X, y = random.normal(size=(330, 8))[rows], rows >= 300
    advice = ms.advise(X, y)
    assert advice.scores["score"].max() < 0.65
    assert not advice.beats_chance
    assert "270 repeated row(s)" in advice.notes[0]
    assert ms.evaluate(X, y, learners=["knn", "dt"])["auc"].max() < 0.65


def test_a_class_of_few_rows_stays_rare_however_often_it_is_copied():
    X, y = synthetic(rows=100)
    y[:2] = 2
    rows = np.append(np.arange(100), [0, 1] * 20)
    assert for_scoring(prepare(X.iloc[rows], y[rows])).classes == ("0", "1")
