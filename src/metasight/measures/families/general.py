"""Counts of rows, columns and classes."""

from functools import partial
from math import inf, nan

import numpy as np

from metasight.measures.registry import measure

general = partial(measure, family="general", bounds=(0, inf), cost="1", source="Michie 1994")


@general(grows=True)
def nr_inst(raw: np.ndarray) -> int:
    """Number of rows."""
    return raw.shape[1]


@general
def nr_attr(raw: np.ndarray) -> int:
    """Number of columns."""
    return len(raw)


@general(cost="n")
def nr_class(class_sizes: np.ndarray) -> int:
    """Number of classes."""
    return len(class_sizes)


@general(source="Engels 1998")
def nr_cat(is_categorical: np.ndarray) -> int:
    """Number of categorical columns."""
    return int(np.count_nonzero(is_categorical))


@general(source="Engels 1998")
def nr_num(nr_attr: int, nr_cat: int) -> int:
    """Number of numeric columns."""
    return nr_attr - nr_cat


@general(cost="p n log n")
def nr_bin(distinct_counts: np.ndarray) -> int:
    """Number of columns, of either type, with exactly two values."""
    return int(np.count_nonzero(distinct_counts == 2))


@general(source="Kalousis 1999")
def attr_to_inst(nr_attr: int, nr_inst: int) -> float:
    """Columns per row."""
    return nr_attr / nr_inst


@general(grows=True, source="Kuba 2002")
def inst_to_attr(nr_inst: int, nr_attr: int) -> float:
    """Rows per column."""
    return nr_inst / nr_attr


@general(undefined="there is no numeric column", source="Feurer 2014")
def cat_to_num(nr_cat: int, nr_num: int) -> float:
    """Categorical columns per numeric column."""
    return nr_cat / nr_num if nr_num else nan


@general(undefined="there is no categorical column", source="Feurer 2014")
def num_to_cat(nr_num: int, nr_cat: int) -> float:
    """Numeric columns per categorical column."""
    return nr_num / nr_cat if nr_cat else nan


@general(vector=True, bounds=(0, 1), cost="n", source="Lindner 1999")
def freq_class(class_sizes: np.ndarray, nr_inst: int) -> np.ndarray:
    """Share of the rows in each class."""
    return class_sizes / nr_inst
