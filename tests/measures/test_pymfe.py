"""Agreement with pymfe, and the right value where it has a defect."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from measures.cases import assert_matches, blobs, differing, everything, one, undefined
from pymfe.mfe import MFE
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from metasight.measures import registry
from metasight.measures.describe import describe
from metasight.measures.registry import PYMFE

TREE = {m.name for m in registry.measures() if m.family == "model-based"}
SEEDED = {*TREE, "random_node", "worst_node", "elite_nn", "l3", "n4"}
# pymfe's own approximations, and how far they may go.
APPROXIMATE = {
    **dict.fromkeys(("can_cor", "p_trace", "w_lambda", "lh_trace", "roy_root"), 1e-3),
    **dict.fromkeys(("joint_ent", "mut_inf", "eq_num_attr", "ns_ratio"), 1e-3),
    **dict.fromkeys(("attr_conc", "class_conc"), 1e-4),
    **dict.fromkeys(("l1", "l2", "t1"), 0.06),
}
DEFECTIVE = {"sd_ratio", "vdu", "f1v"}


def pymfe(X, y, seed=0, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names, values = MFE(random_state=seed, **settings).fit(X, y).extract()
    return pd.Series(values, names, dtype=float)


@pytest.mark.parametrize("table", [blobs(217, 6, 3), blobs(125, 9, 2, seed=1)])
def test_clean_numeric_tables_agree(table):
    summaries = ["min", "mean", "max", "sd"]
    theirs = pymfe(*table, groups=list(PYMFE), summary=summaries)
    ours = describe(*table, families="pymfe", summaries=summaries).values
    assert list(ours.index) == list(theirs.index)
    for name, value in ours.items():
        measure = name.partition(".")[0]
        if measure not in SEEDED | DEFECTIVE:
            room = APPROXIMATE.get(measure, 1e-6)
            assert value == pytest.approx(theirs[name], rel=room, abs=room / 10, nan_ok=True), name


def test_the_tree_measures_agree_where_no_splits_tie():
    X, y = blobs(150, 1, 2)
    X[:, 0] += 3 * y
    ours = describe(X, y, families="model-based", summaries=["mean", "sd"]).values
    np.testing.assert_allclose(ours, pymfe(X, y, groups=["model-based"])[ours.index])


def test_seeded_measures_agree_in_distribution():
    X, y = blobs(100, 4)
    names = [
        "leaves",
        "tree_depth",
        "nodes_repeated",
        "random_node",
        "worst_node",
        "elite_nn",
        "l3",
    ]
    seeds = range(12)
    theirs = pd.DataFrame(
        [pymfe(X, y, seed, groups="all", features=names, summary="mean") for seed in seeds]
    )
    ours = pd.DataFrame(
        [describe(X, y, measures=names, summaries="mean", seed=seed).values for seed in seeds]
    )
    error = np.sqrt((ours.var() + theirs.var()) / len(seeds))
    assert ((ours.mean() - theirs.mean()).abs() <= 3.5 * error + 1e-9).all()


def test_every_summary_agrees():
    X, y = blobs(70, 6)
    summaries = [name for name in MFE.valid_summary() if "quantiles" not in name]
    theirs = pymfe(X, y, groups="all", features=["cor", "two_itemset"], summary=summaries)
    ours = describe(X, y, measures=["cor", "two_itemset"], summaries=summaries).values
    pd.testing.assert_series_equal(ours, theirs, check_names=False, check_index_type=False)


def test_quantiles():
    X, y = blobs(70, 6)
    for name in ("cor", "two_itemset"):
        found = describe(X, y, measures=name, summaries="quantiles")
        np.testing.assert_allclose(found.values, np.quantile(found.vectors[name], np.arange(5) / 4))


def test_each_difference_is_documented():
    page = (Path(__file__).parents[2] / "docs/from-pymfe.md").read_text(encoding="utf-8")
    assert [name for name in {*APPROXIMATE, *DEFECTIVE} if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("load", "name", "value"),
    [
        (load_iris, "sd_ratio", 1.27087),
        (load_wine, "sd_ratio", 1.3509),
        (load_breast_cancer, "sd_ratio", 1.513),
        (load_iris, "vdu", 0.0585),
        (load_iris, "gravity", 3.208),
    ],
)
def test_known_values(load, name, value):
    assert one(*load(return_X_y=True), name) == pytest.approx(value, rel=5e-4)


def test_interpolated_digits_are_easy():
    assert one(*load_digits(return_X_y=True), "n4").mean() < 0.015


@pytest.mark.parametrize("flip", [False, True])
def test_a_lopsided_copy_of_the_label_keeps_its_two_bins(flip):
    y = np.arange(120) < 25
    assert one((y ^ flip)[:, None] * 1.0, y, "mut_inf") == pytest.approx(0.738, abs=1e-3)


def test_identical_rows_are_near():
    y = np.repeat([0, 1], 10)
    X = np.c_[y, y] * 1.0
    assert_matches(X, y, {"n1": 0.1, "n3": 0, "f1v": 0})
    assert one(X, y, "density") < 0.8


@pytest.mark.parametrize("form", [list, lambda y: y + 0.5, lambda y: pd.Series(y).astype(str)])
def test_labels_of_any_type(form):
    X, y = blobs()
    assert not differing(everything(X, y), everything(X, form(y)))


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_one_missing_cell_changes_little(gap):
    X, y = blobs(150)
    frame = pd.DataFrame(X).astype(object).assign(kind=np.where(X[:, 1] > 20, "high", "low"))
    whole = everything(frame, y)
    frame.iloc[3, 0] = frame.iloc[5, 4] = gap
    found = everything(frame, y)
    assert undefined(found) == undefined(whole)
    for name in ("mut_inf.mean", "cor.mean", "nr_inst", "t2", "sil", "conceptvar.mean"):
        assert found.values[name] == pytest.approx(whole.values[name], rel=0.1)
    assert "2 cell(s) are missing" in found.notes[0]


def test_a_constant_column_is_skipped_and_counted():
    X, y = blobs()
    plain, found = everything(X, y), everything(np.c_[X, np.full(len(X), 0.1)], y)
    assert undefined(found) == undefined(plain)
    spared = {"cor", "skewness", "kurtosis", "sd_ratio", "f1", "f2", "attr_conc", "class_conc"}
    assert not spared & differing(plain, found)
    assert found.reasons["cor.mean"].startswith("Skipped 4 of 10")


def test_a_one_row_class_and_a_negative_value_spoil_nothing_else():
    X, y = blobs()
    y[0], X[1, 0] = 9, -1
    found = everything(X, y)
    assert undefined(found) == {"num_to_cat"}
    assert "Left out 1 class" in found.reasons["sd_ratio"]
    assert "negative" in found.reasons["g_mean.mean"]
