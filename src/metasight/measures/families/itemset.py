"""How often the levels and bins of the discrete view occur, alone and in pairs."""

from functools import partial

import numpy as np

from metasight.measures.registry import measure
from metasight.measures.shared.discrete import ItemPairs, Items
from metasight.measures.summaries import Vector

itemset = partial(measure, family="itemset", vector=True, bounds=(0, 1), source="Song 2012")


@itemset(cost="p n log n")
def one_itemset(items: Items) -> np.ndarray:
    """Share of the rows that have each level or bin of each column."""
    return items.sizes / len(items.cells)


@itemset(cost="n p²")
def two_itemset(item_pairs: ItemPairs, nr_inst: int) -> Vector:
    """For each two levels or bins of different columns, the share of rows with exactly one."""
    rows = np.flatnonzero(item_pairs.apart)
    return Vector(rows / nr_inst, counts=item_pairs.apart[rows], scale=item_pairs.scale)
