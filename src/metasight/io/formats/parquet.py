"""Parquet as pandas reads it, with its index as columns."""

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
        with pa.OSFile(bytes(source.path)) as stream:
            stored = parquet.read_metadata(stream)
            check_size(stored.num_rows, stored.num_columns)
            check_memory(_CELL_BYTES * stored.num_rows * stored.num_columns, "The table")
            frame = _with_index_as_columns(pd.read_parquet(stream), notes)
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


def _with_index_as_columns(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    # Unnamed whole numbers are the row positions that a filter or a shuffle left behind.
    if frame.index.names == [None] and frame.index.dtype.kind in "iu":
        return frame.reset_index(drop=True)
    frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(distinct_names(list(map(str, frame.columns)), notes), axis=1)
