"""Every kind of frame gives the same prepared table, and none is changed."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from metasight.table.prepare import for_scoring, prepare

rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(30, 4)) * (rng.random((30, 4)) < 0.5)
NUMBERS[3, 1], NUMBERS[4, 2] = np.nan, np.inf
LABELS = [None, "rare", *["yes", "no"] * 14]
MIXED = {
    "real": [None, *rng.normal(size=29).tolist()],
    "whole": [*rng.integers(5, size=29).tolist(), None],
    "flag": [True, False, None] * 10,
    "kind": ["b", "a", None, "c", "b"] * 6,
    "day": pd.date_range("2024-01-01", periods=30).date.tolist(),
}


def snapshot(data):
    if isinstance(data, pd.DataFrame | pd.Series):  # their pickles hold caches
        return data.to_csv(), str(data.dtypes)
    return pickle.dumps(data)


def key(X, y):
    before = snapshot(X), snapshot(y)
    found = for_scoring(prepare(X, y)).content_key()
    assert (snapshot(X), snapshot(y)) == before
    return found


def test_a_pandas_without_its_private_way_to_the_columns(monkeypatch):
    frame = pd.DataFrame(MIXED).astype({"kind": "category"})
    expected = key(frame, LABELS)
    monkeypatch.setattr(pd.DataFrame, "_iter_column_arrays", None)
    assert for_scoring(prepare(frame, LABELS)).content_key() == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda data: pd.DataFrame(data, dtype=object),
        lambda data: pd.DataFrame(data, index=range(30, 0, -1)),
        lambda data: pd.DataFrame(data).astype({"kind": "category"}),
        lambda data: pd.DataFrame(data).convert_dtypes(),
        lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
        lambda data: (
            pl.DataFrame(data)
            .cast({"kind": pl.Categorical})
            .to_pandas(use_pyarrow_extension_array=True)
        ),
        lambda data: pd.DataFrame(data).to_numpy(),
        pl.DataFrame,
        pl.LazyFrame,
        lambda data: pl.DataFrame(data).cast({"kind": pl.Categorical}),
        pa.table,
    ],
)
def test_mixed_columns(make):
    assert key(make(MIXED), LABELS) == key(pd.DataFrame(MIXED), LABELS)


@pytest.mark.parametrize(
    "make",
    [
        np.copy,
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        lambda values: pd.DataFrame(values).astype("Float64"),
        lambda values: pd.DataFrame(values).astype(pd.SparseDtype(float, 0.0)),
        lambda values: pl.DataFrame(values, orient="row"),
    ],
)
def test_numbers(make):
    assert key(make(NUMBERS.copy()), LABELS) == key(pd.DataFrame(NUMBERS.copy()), LABELS)


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        pd.Series,
        pd.Categorical,
        lambda labels: pd.Series(labels, dtype="string"),
        lambda labels: pd.Series(labels, dtype=pd.ArrowDtype(pa.string())),
        lambda labels: pd.DataFrame({"y": labels}),
        pl.Series,
        pa.array,
        lambda labels: pa.chunked_array([labels[:9], labels[9:]]),
    ],
)
def test_labels(make):
    assert key(NUMBERS.copy(), make(LABELS)) == key(NUMBERS.copy(), LABELS)
