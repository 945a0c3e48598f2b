"""A table's feature columns as one typed array, and the conversion from any frame."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals

from metasight.errors import InputError, LimitError
from metasight.io.formats.dates import looks_like_one

MAX_ROWS = 100_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 1_000
# A sparse matrix is made dense, which at this size takes 4 GB that its owner may not expect.
MAX_SPARSE_CELLS = 500_000_000

MISSING_WORDS = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "<na>"})
_ANSWERS = frozenset({"y", "n", "t", "f", "m", "no", "ok"})


@dataclass(frozen=True)
class Columns:
    """`values` is (rows, columns) float64 in column-major order, NaN where missing.

    A categorical column holds codes into its `levels`, which are ordered by frequency, then
    first appearance, so that nothing downstream depends on their names. A numeric column has
    None there. Columns named in `dates` were dates: real ones hold days since 1970.
    """

    names: tuple[str, ...]
    values: np.ndarray
    levels: tuple[tuple[str, ...] | None, ...]
    dates: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> np.ndarray:
        return np.array([levels is not None for levels in self.levels], dtype=bool)

    def select(self, positions: Sequence[int]) -> Columns:
        if list(positions) == list(range(len(self.names))):
            return self
        return replace(
            self,
            names=tuple(self.names[at] for at in positions),
            values=self.values.T[list(positions)].T,
            levels=tuple(self.levels[at] for at in positions),
        )

    def take(self, rows: np.ndarray) -> Columns:
        """These row positions, with the levels they hold put back in order."""
        values = self.values.T.take(rows, axis=1).T
        levels = list(self.levels)
        for at, names in enumerate(self.levels):
            if names is not None:
                codes = np.nan_to_num(values[:, at], nan=-1).astype(np.intp)
                values[:, at], levels[at] = _by_frequency(codes, names)
        return replace(self, values=values, levels=tuple(levels))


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
        X = frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else np.asarray(X)
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but it has {X.ndim} dimension(s). "
            "Pass a DataFrame or a 2-D array; read a file with read_table first."
        )
    return pd.DataFrame(X, copy=False)


def as_columns(X: Any, *, categorical: Collection[str] = ()) -> Columns:
    """Type every column of X. The caller's data is never written to."""
    if isinstance(X, Columns):
        return X
    frame = as_frame(X)
    check_size(*frame.shape)
    names = unique_names([str(name) for name in frame.columns.tolist()])
    plain = [
        dtype.kind in "fiu" and name not in categorical
        for name, dtype in zip(names, frame.dtypes.tolist(), strict=True)
    ]
    levels: list[tuple[str, ...] | None] = [None] * len(names)
    if all(plain):
        values = np.asfortranarray(frame.to_numpy(dtype=float, na_value=np.nan))
        return Columns(names, values, tuple(levels))
    values = np.empty(frame.shape, order="F")
    dates = set()
    for at, (name, (_, column)) in enumerate(zip(names, frame.items(), strict=True)):
        values[:, at], levels[at], is_date = typed(column, categorical=name in categorical)
        if is_date:
            dates.add(name)
    return Columns(names, values, tuple(levels), frozenset(dates))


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


def typed(
    column: pd.Series, *, categorical: bool = False
) -> tuple[np.ndarray, tuple[str, ...] | None, bool]:
    """One column's values, its levels if it is categorical, and whether it holds dates."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Split it into two real columns.")
    if kind in "fiu" and not categorical:
        return column.to_numpy(dtype=float, na_value=np.nan), None, False
    if kind in "Mm" and not categorical:
        if kind == "M":
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        days = column / pd.Timedelta(days=1)
        return days.to_numpy(dtype=float, na_value=np.nan), None, kind == "M"
    codes, spellings = factorize(column)
    declared = categorical or isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and (numbers := as_numbers(spellings)) is not None:
        return np.append(numbers, np.nan)[codes], None, False
    values, levels = _by_frequency(*merge_spellings(codes, spellings))
    is_date = bool(levels) and not categorical and all(map(looks_like_one, levels))
    return values, levels, is_date


def factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes (-1 where missing) and the text of each distinct value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.array.codes, column.dtype.categories
    else:
        try:
            codes, distinct = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise InputError(
                f"Column {column.name!r} holds lists or other nested values. "
                "Give each its own column, or drop it."
            ) from None
    return codes, [_spelling(value) for value in distinct.tolist()]


def merge_spellings(codes: np.ndarray, spellings: list[str]) -> tuple[np.ndarray, list[str]]:
    """Join values that differ by spaces, case or a final stop, under their commonest spelling."""
    keys = [fold(text) for text in spellings]
    if all(len(key) <= 2 for key in keys) and not _ANSWERS.issuperset(set(keys) - MISSING_WORDS):
        # In short codes, such as the genotypes Aa and aa, case is the meaning.
        keys = [unicodedata.normalize("NFKC", text).strip() for text in spellings]
    words = set(keys)
    keys = [
        key[:-1] if len(key) > 2 and key[-1] == "." and key[:-1] in words else key for key in keys
    ]
    counts = _counts(codes, len(keys))
    position: dict[str, int] = {}
    names: list[str] = []
    recode = np.full(len(keys) + 1, -1)
    for old in np.argsort(-counts, kind="stable").tolist():
        if keys[old] not in MISSING_WORDS and counts[old]:
            recode[old] = position.setdefault(keys[old], len(names))
            if len(position) > len(names):
                names.append(spellings[old].strip())
    return recode[codes], names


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


def _counts(codes: np.ndarray, levels: int) -> np.ndarray:
    """Rows of each level; -1 is a gap."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=levels + 1)[1:]


def _by_frequency(codes: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    counts = _counts(codes, len(names))
    # The first rows usually show every level, and the rest then need no search.
    appearing = pd.unique(codes[:10_000])
    if np.count_nonzero(appearing >= 0) < np.count_nonzero(counts):
        appearing = pd.unique(codes)
    appearing = appearing[appearing >= 0]
    order = appearing[np.argsort(-counts[appearing], kind="stable")]
    recode = np.full(len(names) + 1, np.nan)
    recode[order] = np.arange(len(order))
    return recode[codes], tuple(names[old] for old in order.tolist())
