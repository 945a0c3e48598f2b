"""Parquet, exactly as pandas reads it."""

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from metasight.errors import InputError
from metasight.io.columns import check_size
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents


def read(source: Source, overrides: Overrides) -> Contents:
    try:
        with pa.OSFile(bytes(source.path)) as stream:
            metadata = parquet.read_metadata(stream)
            check_size(metadata.num_rows, metadata.num_columns)
            frame = pd.read_parquet(stream)
        # Arrow does not check stored text, and damaged text would fail much later.
        for _, column in frame.select_dtypes(exclude="number").items():
            text = column.cat.categories if column.dtype == "category" else column
            if isinstance(text.array, pd.arrays.ArrowExtensionArray):
                pa.array(text.array).validate(full=True)
        return Contents(frame, tuple(overrides.notes_on_unused("Parquet")))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It cannot be read as Parquet ({cause}). Save it again.") from None
