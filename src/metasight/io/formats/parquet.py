"""Parquet as pandas reads it, with its index as columns."""

import math

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from metasight.errors import InputError
from metasight.io.columns import check_size
from metasight.io.formats.body import distinct_names
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents
from metasight.memory import check_memory

# Arrow's copy of a number, and that of pandas.
_CELL_BYTES = 16


def read(source: Source, overrides: Overrides) -> Contents:
    notes = overrides.notes_on_unused("Parquet")
    try:
        frame = _with_index_as_columns(_frame(source), notes)
        # Arrow does not check stored text, and damaged text would fail much later.
        for _, column in frame.select_dtypes(exclude="number").items():
            text = column.cat.categories if column.dtype == "category" else column
            if isinstance(text.array, pd.arrays.ArrowExtensionArray):
                pa.array(text.array).validate(full=True)
        return Contents(frame, tuple(notes))
    except InputError, MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It cannot be read as Parquet ({cause}). Save it again.") from None


def _frame(source: Source) -> pd.DataFrame:
    try:
        table = _table(pa.OSFile(bytes(source.path)))
    except pa.ArrowNotImplementedError:
        return _with_long_integers(source)
    try:
        return table.to_pandas()
    except TypeError:  # pandas cannot parse the names of some types that it writes
        frame = table.to_pandas(ignore_metadata=True)
        return frame.drop(columns="__index_level_0__", errors="ignore")


def _table(stream: pa.NativeFile) -> pa.Table:
    with stream:
        file = parquet.ParquetFile(stream)
        check_size(*(shape := (file.metadata.num_rows, file.metadata.num_columns)))
        check_memory(_CELL_BYTES * math.prod(shape), "The table")
        return file.read()


def _with_long_integers(source: Source) -> pd.DataFrame:
    """Polars stores Int128 as 16 bytes, under a schema that Arrow refuses unless it is hidden."""
    data, key, rest = source.path.read_bytes().rpartition(b"ARROW:schema")
    table = _table(pa.BufferReader(data + key.lower() + rest))
    frame = table.to_pandas()
    for field in (field for field in table.schema if field.type == pa.binary(16)):
        cells = table[field.name].to_pylist()
        frame[field.name] = [cell and int.from_bytes(cell, "little", signed=True) for cell in cells]
    return frame


def _with_index_as_columns(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    # Unnamed whole numbers are the row positions that a filter or a shuffle left behind.
    if frame.index.names == [None] and frame.index.dtype.kind in "iu":
        return frame.reset_index(drop=True)
    frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(distinct_names(list(map(str, frame.columns)), notes), axis=1)
