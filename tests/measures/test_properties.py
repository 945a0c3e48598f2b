"""What must not matter, and what no table may cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.cases import FAMILIES, blobs, differing, everything, undefined

from metasight.measures import registry
from metasight.measures.describe import describe
from metasight.measures.plan import measure_of, output_names

pytestmark = pytest.mark.filterwarnings("error")


def family(*names):
    return {measure.name for measure in registry.measures() if measure.family in names}


IN_UNITS = {
    *("min", "max", "mean", "median", "range", "sd", "var", "iq_range", "mad", "t_mean"),
    *("g_mean", "h_mean", "cov", "eigenvalues", "gravity", "int"),
}
DRAWN = {"l3", "n4"}


@st.composite
def awkward_tables(draw):
    """Few rows of ties, gaps, constants, copies and extremes, with any kind of target."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows = draw(st.sampled_from([1, 2, 3, 5, 12, 40]))
    kinds = {
        "normal": lambda: random.normal(size=rows),
        "huge": lambda: random.normal(size=rows) * 1e200,
        "limit": lambda: random.choice([-8e307, 0, 8e307], rows),
        "tiny": lambda: random.normal(size=rows) * 1e-310,
        "ties": lambda: random.integers(3, size=rows) / 10,
        "constant": lambda: np.full(rows, 0.3),
        "gaps": lambda: np.r_[1.5, random.choice([np.nan, 1.5, 2.5], rows - 1)],
        "text": lambda: np.r_[["red"], random.choice(["red", "green", "blue", None], rows - 1)],
        "flag": lambda: random.random(rows) < 0.5,
    }
    chosen = draw(st.lists(st.sampled_from(list(kinds)), min_size=1, max_size=7))
    X = pd.DataFrame({f"c{at}": kinds[kind]() for at, kind in enumerate(chosen)})
    classes = draw(st.sampled_from([None, 0, 1, 2, 2, 3, 7]))
    if classes is None:
        return X, None
    return X, random.integers(classes, size=rows) if classes else random.normal(size=rows)


@settings(max_examples=250)
@given(
    awkward_tables(),
    st.sampled_from(["accuracy", "auc", "kappa"]),
    st.sampled_from([None, None, "standard", "robust"]),
)
def test_any_table_gives_every_name_in_range_or_with_a_reason(table, score, scaling):
    found = everything(*table, score=score, scaling=scaling)
    assert list(found.values.index) == output_names(families=FAMILIES)
    for name, value in found.values.items():
        if np.isnan(value):
            assert found.reasons[name].startswith("Undefined"), name
        elif not name.endswith("relative"):
            low, high = measure_of(name).bounds
            assert np.isfinite(value) and low - 1e-12 <= value <= high + 1e-12, name


@settings(max_examples=40)
@given(awkward_tables(), st.permutations("pqrstuvxyz"))
def test_names_of_classes_and_categories_do_not_matter(table, letters):
    X, y = table
    renamed = X.replace(dict(zip(["red", "green", "blue"], letters[:3], strict=True)))
    labels = np.array(letters)[y] if y is not None and y.dtype.kind == "i" else y
    pd.testing.assert_series_equal(everything(X, y).values, everything(renamed, labels).values)


@settings(max_examples=15)
@given(awkward_tables())
def test_any_table_can_be_resampled(table):
    found = everything(*table, bootstrap=3)
    assert not (found.intervals["low"] > found.values).any()
    assert not (found.intervals["high"] < found.values).any()


def with_categories(seed):
    X, y = blobs(150, seed=seed)
    random = np.random.default_rng(seed)
    kinds = {name: random.choice(list("uvw"), 150, p=[0.6, 0.3, 0.1]) for name in "ab"}
    return pd.DataFrame(X).assign(**kinds), y


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_row_order_matters_only_through_folds_draws_and_ties(seed):
    X, y = with_categories(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    changed = differing(everything(X, y), everything(X.iloc[order], y[order]), rtol=1e-6)
    assert changed <= family("landmarking") | DRAWN | {"t1", "l1", "l2"}


@settings(max_examples=8)
@given(st.integers(0, 1000), st.permutations(range(6)))
def test_column_order_matters_only_through_draws_and_ties(seed, order):
    X, y = with_categories(seed)
    first, second = (describe(table, y, families="pymfe") for table in (X, X.iloc[:, order]))
    tied = family("model-based") | {"f4", "best_node", "worst_node", "elite_nn", "random_node"}
    assert differing(first, second, rtol=1e-6) <= tied | DRAWN | {"l1", "l2"}


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-9, 0), (1e40, 0), (1e-200, 0), (1e200, 0), (1, 1e9)]
)
def test_scale_and_offset_change_only_what_has_units(scale, shift):
    X, y = blobs(150)
    plain, moved = everything(X, y), everything(X * scale + shift, y)
    assert differing(plain, moved, rtol=1e-4) <= IN_UNITS
    assert undefined(moved) - undefined(plain) == (
        {"var", "cov", "eigenvalues"} if scale > 1e150 else set()
    )
    for name in ("sd.mean", "int", "gravity"):
        assert moved.values[name] / scale == pytest.approx(plain.values[name])


def test_only_the_infinite_is_lost_with_more_columns_than_rows():
    found = everything(*blobs(20, 60))
    assert undefined(found) == {"num_to_cat", "lh_trace", "roy_root", "sd_ratio"}
    assert (found.values["can_cor.min"], found.values["l2.max"]) == (1, 0)


def test_duplicate_rows_lose_nothing():
    X, y = blobs(40)
    assert undefined(everything(np.r_[X, X, X], np.r_[y, y, y[::-1]])) == {"num_to_cat"}


def test_threads_change_no_bit():
    X, y = blobs(2000, 50)
    alone, shared = everything(X, y, n_jobs=1), everything(X, y, n_jobs=4)
    pd.testing.assert_series_equal(alone.values, shared.values, check_exact=True)
