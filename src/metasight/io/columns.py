"""Any frame as a DataFrame, and the spellings in its columns."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import ArrowStringArray
lazy import narwhals

from metasight.errors import InputError, LimitError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 1_000
# A sparse matrix is made dense, which at this size takes 4 GB that its owner may not expect.
MAX_SPARSE_CELLS = 500_000_000

MISSING_WORDS = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "<na>"})
_ANSWERS = frozenset({"y", "n", "t", "f", "m", "no", "ok"})


def check_size(rows: int, columns: int, *, most_cells: int | None = None) -> None:
    for found, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells or MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise LimitError(
                f"The table has {found:,} {what}; the limit is {limit:,}. Use a part of it."
            )


def as_frame(X: Any) -> pd.DataFrame:
    """pandas, polars, Arrow, NumPy, SciPy sparse or nested lists, as a DataFrame."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "toarray"):
        check_size(*X.shape, most_cells=MAX_SPARSE_CELLS)
        X = X.toarray(order="F")
    elif isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    elif not isinstance(X, np.ndarray | pd.Series):
        frame = narwhals.from_native(X, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        X = _to_pandas(frame) if isinstance(frame, narwhals.DataFrame) else np.asarray(X)
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but it has {X.ndim} dimension(s). "
            "Pass a DataFrame or a 2-D array; read a file with read_table first."
        )
    return pd.DataFrame(X, copy=False)


def as_array(values: Any) -> np.ndarray:
    """A list, an array or any library's column, with each value's own type."""
    if isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    if type(values).__module__.startswith("polars") and hasattr(values, "to_frame"):
        return as_frame(values.to_frame()).to_numpy()
    return np.asarray(values)


def _to_pandas(frame: narwhals.DataFrame[Any]) -> pd.DataFrame:
    # Arrow, through which the frame passes, has no integers of 128 bits.
    long = narwhals.selectors.by_dtype(narwhals.Int128, narwhals.UInt128)
    return frame.with_columns(long.cast(narwhals.Float64)).to_pandas()


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats of a name, as pandas does: `size`, `size.1`."""
    seen: dict[str, None] = {}
    for name in names:
        unique, repeat = name, 0
        while unique in seen:
            repeat += 1
            unique = f"{name}.{repeat}"
        seen[unique] = None
    return tuple(seen)


def arrays_of(frame: pd.DataFrame) -> list[Any]:
    """Each column's own array, not to be written to.

    pandas' public ways there, `items` and `dtypes`, take longer than measuring a small table.
    """
    own = getattr(frame, "_iter_column_arrays", None)
    return list(own()) if own else [column.array for _, column in frame.items()]


def factorize(column: pd.Series | pd.Categorical) -> tuple[np.ndarray, list[str]]:
    """Codes (-1 where missing) and the text of each distinct value."""
    if isinstance(array := getattr(column, "array", column), pd.Categorical):
        codes, distinct = array.codes, array.categories
    else:
        try:
            codes, distinct = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise InputError(
                f"Column {column.name!r} holds lists or other nested values. "
                "Give each its own column, or drop it."
            ) from None
    return codes, [_spelling(value) for value in as_list(distinct)]


def merge_spellings(codes: np.ndarray, spellings: list[str]) -> tuple[np.ndarray, list[str]]:
    """Join values that differ by spaces, case or a final stop, under their commonest spelling."""
    keys = [fold(text) for text in spellings]
    words = set(keys) - MISSING_WORDS
    if all(len(word) <= 2 for word in words) and not _ANSWERS.issuperset(words):
        # In short codes, such as the genotypes Aa and aa, case is the meaning.
        keys = [
            unicodedata.normalize("NFKC", text).strip() if key in words else key
            for key, text in zip(keys, spellings, strict=True)
        ]
    keys = [
        key[:-1] if len(key) > 2 and key[-1] == "." and key[:-1] in words else key for key in keys
    ]
    counts = _counts(codes, len(keys))
    position: dict[str, int] = {}
    names: list[str] = []
    recode = [-1] * (len(keys) + 1)
    for old in sorted(range(len(keys)), key=counts.__getitem__, reverse=True):
        if keys[old] not in MISSING_WORDS and counts[old]:
            recode[old] = position.setdefault(keys[old], len(names))
            if len(position) > len(names):
                names.append(spellings[old].strip())
    return np.array(recode).take(codes), names


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def _spelling(value: object) -> str:
    # 1.0 and 1 are one level: a gap turns a column of integers into floats.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_numbers(spellings: list[str]) -> np.ndarray | None:
    numbers = np.empty(len(spellings))
    for at, text in enumerate(spellings):
        if (word := fold(text)) in MISSING_WORDS or word in ("na", "none"):
            numbers[at] = np.nan
            continue
        try:
            # float() would read the code 2019_01 as 201901.
            numbers[at] = float(word.replace("_", "x"))
        except ValueError:
            return None
    return numbers


def _counts(codes: np.ndarray, levels: int) -> list[int]:
    """Rows of each level; -1 is a gap."""
    return np.bincount(codes.astype(np.intp, copy=False) + 1, minlength=levels + 1).tolist()[1:]


def by_frequency(codes: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """The levels that occur, commonest first and then by first appearance; NaN for a gap."""
    counts = _counts(codes, len(names))
    order = [old for old, count in enumerate(counts) if count]
    if len(set(counts)) < len(counts):
        first = np.zeros(len(names) + 1, dtype=np.intp)
        first[codes[::-1]] = np.arange(len(codes), 0, -1)
        order.sort(key=first.tolist().__getitem__)
    order.sort(key=counts.__getitem__, reverse=True)
    recode = [np.nan] * (len(names) + 1)
    for new, old in enumerate(order):
        recode[old] = new
    return np.array(recode).take(codes), tuple([names[old] for old in order])


def as_list(index: pd.Index) -> list[Any]:
    """pandas lists Arrow's text by way of NumPy, which takes ten times as long."""
    array = index.array
    return (
        array.__arrow_array__().to_pylist()
        if isinstance(array, ArrowStringArray)
        else index.tolist()
    )
