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
        with pa.OSFile(str(source.path)) as stream:
            metadata = parquet.read_metadata(stream)
            check_size(metadata.num_rows, metadata.num_columns)
            return Contents(pd.read_parquet(stream), tuple(overrides.notes_on_unused("Parquet")))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It cannot be read as Parquet ({cause}). Save it again.") from None
