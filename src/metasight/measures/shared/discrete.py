"""The discrete view, and the counts of its two-way tables.

An item is one level or bin of one column. Items are numbered across the whole table.
"""

from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import MakeRng, Qualified, Undefined, intermediate
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.quantiles import quantiles


class Items(NamedTuple):
    """`cells` is (rows, columns). Column j owns the items from starts[j] to starts[j + 1]."""

    cells: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray


class ItemPairs(NamedTuple):
    """`agreement[a, b]` sums count² / (size of a's item) over the table of two of `columns`.

    `apart[k]` counts the pairs of items that k rows have exactly one of. Each pair of columns
    stands for `scale` of the table's.
    """

    columns: np.ndarray
    agreement: np.ndarray
    apart: np.ndarray
    scale: float


@intermediate
def items(
    raw: np.ndarray,
    sorted_raw: np.ndarray,
    filled_counts: np.ndarray,
    is_categorical: np.ndarray,
    settings: Settings,
) -> Items:
    """Numeric columns in bins of equal frequency. A column's gaps are one more item."""
    columns, rows = raw.shape
    bins = min(settings.bins or int(rows ** (1 / 3)), rows)
    bins = max(bins, 2)
    edges = quantiles(sorted_raw, filled_counts, np.arange(1, bins) * (1 / bins))
    cells, starts = np.empty((rows, columns), np.uint32), np.zeros(columns + 1, np.int64)
    sizes = _number_items(raw, sorted_raw, filled_counts, is_categorical, edges, cells, starts)
    return Items(cells, starts, sizes)


@intermediate
def class_by_item(class_sizes: np.ndarray, strata: np.ndarray, items: Items) -> np.ndarray:
    """Rows of each class that have each item."""
    counts = np.zeros((len(class_sizes), len(items.sizes)), np.int64)
    _count_by_class(items.cells, strata, counts)
    return counts


@intermediate
def item_columns(raw: np.ndarray, settings: Settings, make_rng: MakeRng) -> np.ndarray | Qualified:
    if len(raw) < 2:
        raise Undefined("There is only one column, so there are no pairs.")
    return sampling.at_most(sampling.PAIR_COLUMNS, len(raw), "columns", settings.exact, make_rng)


@intermediate
def item_pairs(item_columns: np.ndarray, items: Items, n_jobs: int) -> ItemPairs:
    (rows, total), count = items.cells.shape, len(item_columns)
    cells = items.cells if count == total else items.cells.take(item_columns, axis=1)
    agreement = np.zeros((count, count))
    lanes = sampling.threads_for(rows * count**2 / 2, n_jobs)
    aparts = np.zeros((lanes, rows + 1), np.int64)

    def count_lane(lane: int) -> None:
        _cross(cells, item_columns, *items[1:], lane, lanes, agreement, aparts[lane])

    thread_map(count_lane, range(lanes), lanes)
    apart = np.add.reduce(aparts)
    return ItemPairs(item_columns, agreement, apart, total * (total - 1) / (count * (count - 1)))


@kernel
def _number_items(
    raw: np.ndarray,
    ordered: np.ndarray,
    filled: np.ndarray,
    categorical: np.ndarray,
    edges: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Fill `cells` and `starts`, and give the items' sizes."""
    columns, rows = raw.shape
    slots, slot_of = np.zeros(columns, np.int64), np.zeros(rows, np.int64)
    total = 0
    for column in range(columns):
        high = ordered[column, max(filled[column] - 1, 0)]
        # A value on an edge goes below it. Where the top value fills every bin, cut just under it.
        if not edges[column, 0] < high:
            edges[column, 0] = np.nextafter(high, -np.inf)
        slots[column] = 2 + (int(high) if categorical[column] and filled[column] else len(edges[0]))
        total += slots[column]
    sizes = np.zeros(total, np.int64)
    for column in range(columns):
        counts = np.zeros(slots[column], np.int64)
        for row in range(rows):
            value, slot = raw[column, row], 0
            if value != value:
                slot = len(counts) - 1
            elif categorical[column]:
                slot = int(value)
            else:
                for edge in range(edges.shape[1]):
                    slot += edges[column, edge] < value
            slot_of[row] = slot
            counts[slot] += 1
        item = starts[column]
        for slot in range(len(counts)):
            if counts[slot]:
                sizes[item], counts[slot] = counts[slot], item
                item += 1
        starts[column + 1] = item
        for row in range(rows):
            cells[row, column] = counts[slot_of[row]]
    return sizes[: starts[columns]]


@kernel
def _count_by_class(cells: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            counts[codes[row], cells[row, column]] += 1


@kernel
def _cross(
    cells: np.ndarray,
    chosen: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    lane: int,
    lanes: int,
    agreement: np.ndarray,
    apart: np.ndarray,
) -> None:
    """The lane's columns against all later ones, an item at a time, so that no table is held."""
    rows, columns = cells.shape
    order = np.zeros(rows, np.int64)
    joint, ends = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    for first in range(lane, columns - 1, lanes):
        low, high, place = starts[chosen[first]], starts[chosen[first] + 1], 0
        for item in range(low, high):
            ends[item] = place
            place += sizes[item]
        for row in range(rows):
            order[ends[cells[row, first]]] = row
            ends[cells[row, first]] += 1
        for item in range(low, high):
            size = sizes[item]
            for place in range(ends[item] - size, ends[item]):
                row = order[place]
                for second in range(np.uint64(first + 1), np.uint64(columns)):
                    joint[cells[row, second]] += 1
            for later in range(first + 1, columns):
                forward = backward = 0.0
                for other in range(starts[chosen[later]], starts[chosen[later] + 1]):
                    both = joint[np.uint64(other)]
                    joint[np.uint64(other)] = 0
                    forward += both * both
                    backward += both * both / sizes[np.uint64(other)]
                    apart[np.uint64(size + sizes[np.uint64(other)] - 2 * both)] += 1
                agreement[first, later] += forward / size
                agreement[later, first] += backward
