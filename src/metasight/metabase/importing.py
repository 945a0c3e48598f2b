"""Scores and meta-features that were made elsewhere, matched to a metabase's datasets."""

import os

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import factorize
from metasight.table.schema import read_types
lazy from metasight.io.read import read_frame

type Matrix = pd.DataFrame | str | os.PathLike[str]


def matched(
    source: Matrix, datasets: pd.DataFrame, on: str | None
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The numbers indexed by dataset name, the lineages given with them, and notes.

    Rows are labelled by the index of a DataFrame or the first column of a file. With `on`,
    the labels are values of that column of `datasets`, and rows without a match are left out.
    """
    notes: list[str] = []
    if not isinstance(source, pd.DataFrame):
        contents = read_frame(source, header=True)
        source = contents.frame.set_index(contents.frame.columns[0])
        notes += contents.notes
    source = source.set_axis(_texts(source.index.to_series()))
    if source.index.hasnans or source.index.has_duplicates:
        repeated = source.index[source.index.duplicated() | source.index.isna()]
        raise InputError(f"Each row needs a dataset name of its own; check {listing(repeated)}.")
    if on is not None:
        if on not in datasets:
            raise unknown_name("dataset property", on, datasets.columns)
        keys = pd.Series(_texts(datasets[on]), index=datasets.index)
        keys = keys[keys.isin(source.index)]
        notes.append(f"Matched {keys.nunique():,} of {len(source):,} rows by {on}.")
        source = source.loc[keys].set_axis(keys.index)
    lineages = source["lineage"].dropna().astype(str).to_dict() if "lineage" in source else {}
    columns = read_types(source.drop(columns="lineage", errors="ignore"), dated=False)[1]
    if columns.categorical.any():
        text = listing(np.array(columns.names)[columns.categorical])
        raise InputError(f"Only numbers can be imported, but there is text in {text}. Remove it.")
    if not np.isfinite(columns.values).any():
        raise InputError("There is nothing to import. Give one row per dataset, named first.")
    return pd.DataFrame(columns.values, source.index, columns.names), lineages, notes


def cells(frame: pd.DataFrame) -> list[tuple[str, str, float]]:
    values = frame.to_numpy()
    return [
        (frame.index[row], frame.columns[column], float(values[row, column]))
        for row, column in np.argwhere(np.isfinite(values)).tolist()
    ]


def _texts(labels: pd.Series) -> pd.Index:
    codes, spellings = factorize(labels)
    return pd.Index(np.array([*spellings, None], dtype=object)[codes])
