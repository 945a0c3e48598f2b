"""Columns of text, held by Arrow."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import batched

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasight.io.columns import check_size

type Column = pa.ChunkedArray

# Rows are turned into columns in batches, so that few Python objects live at once.
_BATCH_CELLS = 20_000


@dataclass(frozen=True)
class Coded:
    """A column as its distinct trimmed values, and for each row a code; -1 where it is null."""

    values: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, column: Column) -> Coded:
        coded = column.cast(pa.large_string()).dictionary_encode().combine_chunks()
        values, codes = trimmed(coded.dictionary), coded.indices.fill_null(-1).to_numpy()
        if values.equals(coded.dictionary):
            return cls(values, codes)
        merged = values.dictionary_encode()
        return cls(merged.dictionary, np.append(merged.indices, -1)[codes])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def text(self, gaps: np.ndarray) -> pd.Series:
        missing = np.append(gaps, True)[self.codes]
        return self.values.take(pa.array(self.codes, mask=missing)).to_pandas()


def as_columns(rows: Iterable[list[str]], width: int) -> list[Column]:
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    for batch in batched(rows, max(100, _BATCH_CELLS // width), strict=False):
        check_size(count := count + len(batch), width)
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(values, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def trimmed(column: Column) -> Column:
    return pc.utf8_trim(column, " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff")


def without(column: Column, words: Collection[str]) -> Column:
    """The column with null in place of these words."""
    return pc.if_else(among(trimmed(column), words), None, trimmed(column)) if words else column


def among(values: Column, words: Iterable[str]) -> np.ndarray:
    return np.asarray(pc.is_in(values, pa.array(list(words), values.type)))


def matches(values: Column, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(values, pattern))
