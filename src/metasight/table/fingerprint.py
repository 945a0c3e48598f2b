"""Recognise a table whatever the order of its rows and columns, or the names in it."""

import numpy as np

from metasight.table.copies import as_bits, scrambled
from metasight.table.prepare import Prepared


def fingerprint(table: Prepared) -> str:
    """`features-labels`: two tables with the same first half differ only in their labels."""
    rows = np.zeros(len(table.columns), dtype=np.uint64)
    for column, levels in zip(table.columns.values.T, table.columns.levels, strict=True):
        if levels is not None:
            # A level is known by its count, which no renaming or reordering changes.
            codes = np.nan_to_num(column, nan=len(levels)).astype(np.intp)
            column = np.bincount(codes)[codes].astype(float)
        # The low 29 bits are rounded away, so that single-precision copies match too.
        rows += scrambled((as_bits(column) + np.uint64(1 << 28)) >> np.uint64(29))
    rows = scrambled(rows)
    strata = table.task.strata
    classes = np.zeros(strata.max() + 1, dtype=np.uint64)
    np.add.at(classes, strata, rows)
    return f"{rows.sum():016x}-{scrambled(classes).sum():016x}"


def same_features(first: str, second: str) -> bool:
    return first.partition("-")[0] == second.partition("-")[0]
