"""Large tables, with the limits lowered so that a small one is large."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from measures.cases import blobs, differing, everything, measures_of, one

from metasight.measures.describe import describe
from metasight.measures.shared import sampling

SUMMARIES = ["mean", "count", "sum"]


def sampled(found):
    return measures_of(name for name, reason in found.reasons.items() if "sample" in reason)


@pytest.mark.parametrize(
    ("limits", "flagged", "close"),
    [
        (
            {"PAIR_ROWS": 500, "GRAPH_ROWS": 300, "NORMALITY_ROWS": 300},
            {"cohesiveness", "sil", "one_nn", "n3", "t1", "hubs", "l2", "nr_norm"},
            ["cohesiveness.mean", "impconceptvar.sum", "n3.count", "hubs.count", "lsc", "density"],
        ),
        (
            {"PAIR_COLUMNS": 8, "MATRIX_COLUMNS": 8},
            {"cor", "attr_conc", "two_itemset", "eigenvalues", "linear_discr", "t4"},
            ["cor.count", "attr_conc.count", "two_itemset.sum", "eigenvalues.count", "t4"],
        ),
        ({"CLASS_PAIRS": 3}, {"f2", "f4", "l1"}, ["f3.count", "l2.count"]),
    ],
)
def test_samples_are_flagged_rescaled_and_overridden(monkeypatch, limits, flagged, close):
    X, y = blobs(1000, 12, 4)
    whole = everything(X, y, summaries=SUMMARIES)
    for name, limit in limits.items():
        monkeypatch.setattr(sampling, name, limit)
    found = everything(X, y, summaries=SUMMARIES)
    assert flagged <= sampled(found)
    assert differing(whole, found) <= sampled(found)
    np.testing.assert_allclose(found.values[close], whole.values[close], rtol=0.12)
    exact = everything(X, y, summaries=SUMMARIES, exact=True)
    assert not differing(whole, exact)
    assert not sampled(exact)


def test_indicators_do_not_multiply_a_large_table(monkeypatch):
    X, y = blobs(1200, 2)
    frame = pd.DataFrame(X).assign(kind=[f"k{at % 20}" for at in range(1200)])
    whole = everything(frame, y)
    monkeypatch.setattr(sampling, "PAIR_ROWS", 100)
    monkeypatch.setattr(sampling, "INDICATOR_CELLS", 22 * 600)
    found = everything(frame, y)
    assert "600 of the 1,200 rows" in found.reasons["leaves"]
    assert differing(whole, found) <= sampled(found)
    close = ["leaves", "ch", "cohesiveness.mean", "t2", "t3", "mean.mean"]
    np.testing.assert_allclose(found.values[close], whole.values[close], rtol=0.25)


def test_rare_levels_past_the_hundredth_share_an_indicator():
    frame = pd.DataFrame({"town": [f"t{at % 150}" for at in range(600)]})
    found = describe(frame, measures="mean")
    assert found.vectors["mean"] == pytest.approx([1 / 150] * 99 + [51 / 150])
    assert "'town'" in found.reasons["mean.max"]
    assert len(one(frame, None, "mean", exact=True)) == 150


def test_a_sample_keeps_each_class_and_its_share():
    strata = np.repeat([0, 1, 2, 3], [9000, 996, 3, 1])
    rows = sampling.stratified_rows(strata, 1000, np.random.default_rng(0))
    assert len(set(rows)) == 1000
    assert np.abs(np.bincount(strata[rows]) - [898, 99, 2, 1]).max() <= 1


@pytest.mark.parametrize(
    ("shape", "measures", "megabytes"),
    [
        ((25_000, 10), ["nr_inst", "skewness", "attr_ent", "class_ent"], 15),
        ((6_000, 4), ["concept", "clustering", "one_nn", "t1", "n1", "lsc", "n4"], 40),
    ],
)
def test_memory_follows_the_table(shape, measures, megabytes):
    X, y = blobs(*shape)
    describe(X[:50], y[:50], measures=measures)
    tracemalloc.start()
    found = describe(X, y, measures=measures, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < megabytes * 1e6
    assert not found.reasons
