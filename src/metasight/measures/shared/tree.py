"""An unpruned decision tree on presorted columns.

Each column is a list of entries, a value's rank in the high bits and its row in the low ones,
in order. A node is one stretch of every list, and a split parts each stretch stably, so that
nothing is sorted twice. Only ranks are compared: the columns' scales cannot matter.

No cut falls among a stretch's lowest values, which in a sparse column are most of it. So they
are not moved: their run keeps an entry of their rank at each end, and anything in between.
"""

from typing import NamedTuple

import numpy as np

from metasight.compiled import frozen, kernel, prefetch, thread_map
from metasight.measures.shared.sampling import shares_of

ROW = 0xFFFFFFFF
# The fields of a node. A leaf's column is -1; a cut lies between the values of two rows.
COLUMN, DEPTH, SIZE, CLASS, BELOW, ABOVE = range(6)

_TIE = 1e-12
# Beyond this many entries the lists leave the cache, and each short stretch would wait for memory.
_CACHED_ENTRIES, _FETCHED_AHEAD = 2**18, 200
# Park and Miller's random numbers.
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1


class Target(NamedTuple):
    """Class codes as floats and integers, or numbers with zeros for codes.

    With two classes Gini is the variance of the code, so they are split as numbers are, and
    `purity` is empty. Otherwise it holds a class's term for each count: c², or c log c.
    """

    values: np.ndarray
    codes: np.ndarray
    classes: int
    purity: np.ndarray
    entropy: bool

    @classmethod
    def of(cls, y: np.ndarray, criterion: str = "gini") -> Target:
        if y.dtype.kind == "f":
            centred = y / 2 - np.median(y / 2)
            scaled = centred / (np.abs(centred).max() or 1)
            return cls(scaled, np.zeros(len(y), np.uint32), 1, np.empty(0), False)
        classes, entropy = len(np.bincount(y)), criterion == "entropy"
        counts = np.arange(len(y) + 1.0 if entropy or classes > 2 else 0.0)
        purity = counts * (np.log(np.maximum(counts, 1)) if entropy else counts)
        return cls(y.astype(float), y.astype(np.uint32), classes, purity, entropy)


class Tree(NamedTuple):
    """`nodes` has a row per node, root first. `gains` is each column's fall in impurity."""

    nodes: np.ndarray
    gains: np.ndarray


def presort(values: np.ndarray) -> np.ndarray:
    """Sorting keys that end in their row is several times faster than `argsort`."""
    values, entries = frozen(values), np.empty(values.shape, np.int64)
    row_bits = (1 << values.shape[1].bit_length()) - 1
    _as_keys(values, row_bits, entries)
    entries.sort()
    column = -1
    # Values that differ only in the bits that the rows took may be out of order.
    while (column := _add_ranks(values, column, row_bits, entries)) < len(values):
        entries[column] = values[column].argsort()
    return entries


def grow(
    entries: np.ndarray,
    target: Target,
    seed: int,
    *,
    max_depth: int | None = None,
    min_leaf: int = 1,
) -> Tree:
    """Grow a tree, using up `entries`. The seed chooses among equally good columns."""
    columns, rows = entries.shape
    training, seeds, firsts = np.ones((1, rows), bool), np.array([seed]), np.zeros(1, np.int64)
    roots, gains = np.empty((1, 6), np.int64), np.zeros((1, columns))
    limits, nodes = (max_depth or rows, min_leaf), np.empty((2 * rows, 6), np.int64)
    count = _grow(entries, entries, firsts, training, seeds, target, *limits, nodes, roots, gains)
    return Tree(nodes[:count], gains[0])


def grow_in_folds(
    entries: np.ndarray,
    target: Target,
    training: np.ndarray,
    seeds: np.ndarray,
    n_jobs: int,
    *,
    columns: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The root and the gains of a tree on each fold's `training` rows.

    Where `columns` names one for each fold, the tree is a stump on that column.
    """
    folds, rows = training.shape
    stumps, width = columns is not None, len(entries) if columns is None else 1
    firsts = np.zeros(folds, np.int64) if columns is None else columns
    roots, gains = np.empty((folds, 6), np.int64), np.zeros((folds, width))

    def of_folds(share: slice) -> None:
        lists = np.empty((width, rows), np.int64)
        given = entries, lists, firsts[share], training[share], seeds[share], target
        nodes = np.empty((1 if stumps else 2 * rows, 6), np.int64)
        _grow(*given, rows, 1, nodes, roots[share], gains[share])

    shares = shares_of(folds, width * rows * (30 if stumps else 300), n_jobs)
    thread_map(of_folds, shares, len(shares))
    return roots, gains


@kernel
def _as_keys(values: np.ndarray, row_bits: int, keys: np.ndarray) -> None:
    for column in range(len(values)):
        for row in range(values.shape[1]):
            bits = np.float64(abs(values[column, row])).view(np.int64)
            keys[column, row] = (-bits if values[column, row] < 0 else bits) & ~row_bits | row


@kernel
def _add_ranks(values: np.ndarray, redone: int, row_bits: int, entries: np.ndarray) -> int:
    """Turn keys into entries, from column `redone` to the next one out of order, which it gives."""
    for column in range(max(redone, 0), len(values)):
        rank, last, ordered = 0, values[column, entries[column, 0] & row_bits], True
        for at in range(entries.shape[1]):
            row = entries[column, at] & row_bits
            value = values[column, np.uint64(row)]
            rank, ordered, last = rank + (value > last), ordered & (value >= last), value
            entries[column, at] = rank << 32 | row
        if not ordered and column > redone:
            return column
    return len(values)


@kernel(inline="always")
def _entry(entries: np.ndarray, column: int, at: int) -> int:
    # Unsigned positions spare the test for negative ones.
    return entries[np.uint64(column), np.uint64(at)]


@kernel(inline="always")
def _fetch_ahead(entries: np.ndarray, column: int, start: int, stop: int) -> None:
    """Ask for the two ends of the stretch in the column after next."""
    if entries.size > _CACHED_ENTRIES:
        first = np.int64(entries.ctypes.data) + (column + 2) * entries.strides[0]
        prefetch(first + 8 * start)
        for at in range(stop - 1, max(start, stop - _FETCHED_AHEAD), -8):
            prefetch(first + 8 * at)


@kernel
def _grow(
    presorted: np.ndarray,
    entries: np.ndarray,
    firsts: np.ndarray,
    training: np.ndarray,
    seeds: np.ndarray,
    target: Target,
    max_depth: int,
    min_leaf: int,
    nodes: np.ndarray,
    roots: np.ndarray,
    gains: np.ndarray,
) -> int:
    """A tree for each fold, in `entries`, on the columns from its first, until `nodes` is full.

    Gives the number of nodes of the last.
    """
    total_rows, values = presorted.shape[1], target.values
    totals, moved = np.zeros(target.classes, np.int64), np.zeros(target.classes, np.int64)
    goes_left, spare = np.zeros(total_rows, np.uint8), np.zeros(total_rows, np.int64)
    members, weights = np.zeros(total_rows, np.int64), np.zeros((total_rows, 3))
    # A waiting node's start, stop and depth.
    waiting = np.zeros((min(total_rows, max_depth) + 2, 3), np.int64)
    count = 0
    for fold in range(len(training)):
        rows = _filter(presorted[firsts[fold] :], training[fold], entries, members)
        waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, rows, 0
        count, height, random = 0, 1, seeds[fold] % (_MODULUS - 1) + 1
        while height:
            height -= 1
            start, stop, depth = waiting[height, 0], waiting[height, 1], waiting[height, 2]
            size, node = stop - start, count
            count += 1

            for code in range(target.classes):
                totals[code] = 0
            total, mixed, first = 0.0, False, values[members[start]]
            for at in range(start, stop):
                row = members[np.uint64(at)] & ROW
                totals[target.codes[row]] += 1
                total += values[row]
                mixed |= values[row] != first
            commonest = 0
            for code in range(target.classes):
                if totals[code] > totals[commonest]:
                    commonest = code
            nodes[node, COLUMN], nodes[node, DEPTH] = -1, depth
            nodes[node, SIZE], nodes[node, CLASS] = size, commonest
            if not mixed or depth >= max_depth or size < 2 * min_leaf:
                continue

            _weigh_cuts(target, size, total / size, weights)
            column, cut, gain, random = _best_cut(
                entries, start, stop, target, totals, moved, weights, min_leaf, random
            )
            if column < 0:
                continue
            gains[fold, column] += gain
            below, above = entries[column, cut - 1] & ROW, entries[column, cut] & ROW
            nodes[node, COLUMN], nodes[node, BELOW], nodes[node, ABOVE] = column, below, above
            if count == len(nodes):
                break
            for low, high in ((cut, stop), (start, cut)):
                waiting[height, 0], waiting[height, 1], waiting[height, 2] = low, high, depth + 1
                height += 1
            mixed = _part_members(entries[column], start, cut, stop, values, members, goes_left)
            # Two leaves need no stretches.
            if mixed and depth + 1 < max_depth:
                _part(entries, start, cut, stop, goes_left, spare)
        for field in range(6):
            roots[fold, field] = nodes[0, field]
        roots[fold, COLUMN] += firsts[fold] * (nodes[0, COLUMN] >= 0)
    return count


@kernel
def _filter(
    presorted: np.ndarray, wanted: np.ndarray, entries: np.ndarray, members: np.ndarray
) -> int:
    """Copy the `wanted` rows' entries, and list those rows in `members`. Gives their number."""
    count = 0
    for column in range(len(entries)):
        count = 0
        for at in range(presorted.shape[1]):
            entry = entries[column, np.uint64(count)] = presorted[column, at]
            count += wanted[entry & ROW]
    for at in range(count):
        members[at] = entries[0, at] & ROW
    return count


@kernel
def _weigh_cuts(target: Target, size: int, mean: float, weights: np.ndarray) -> None:
    """Row k gets the terms of a cut's score that depend only on there being k rows above it."""
    purity = target.purity
    for above in range(1, size):
        if target.entropy:
            weights[above, 0] = weights[above, 1] = 1.0
            weights[above, 2] = purity[size] - purity[above] - purity[size - above]
        elif len(purity):
            weights[above, 0], weights[above, 1] = 1 / above, 1 / (size - above)
        else:
            weights[above, 0], weights[above, 1] = size / (above * (size - above)), above * mean


@kernel(fastmath={"contract"})
def _best_cut(
    entries: np.ndarray,
    start: int,
    stop: int,
    target: Target,
    totals: np.ndarray,
    moved: np.ndarray,
    weights: np.ndarray,
    min_leaf: int,
    random: int,
) -> tuple[int, int, float, int]:
    """The column (-1 if there is no cut), the position, the gain, and the new random state."""
    values, codes, classes, purity, entropy = target
    by_class, whole = len(purity) > 0, 0.0
    for code in range(classes if by_class else 0):
        whole += purity[totals[code]]
    best, chosen, cut, ties = -1.0, -1, 0, 0
    for column in range(len(entries)):
        _fetch_ahead(entries, column, start, stop)
        # From the top down to the lowest value, which in a sparse column is most of the rows.
        floor = _entry(entries, column, start) | ROW
        at, entry = stop - 1, _entry(entries, column, stop - 1)
        bar, score, found = best * (1 - _TIE) - _TIE**2, 0.0, -1
        upper, lower = 0.0, whole
        for code in range(classes if by_class and entry > floor else 0):
            moved[code] = 0
        while entry > floor:
            above, following = np.uint64(stop - at), _entry(entries, column, at - 1)
            if by_class:
                label = codes[entry & ROW]
                before, rest = moved[label], totals[label] - moved[label]
                moved[label] = before + 1
                upper += purity[np.uint64(before + 1)] - purity[np.uint64(before)]
                lower += purity[np.uint64(rest - 1)] - purity[np.uint64(rest)]
                here = upper * weights[above, 0] + lower * weights[above, 1] + weights[above, 2]
            else:
                upper += values[entry & ROW]
                excess = upper - weights[above, 1]
                here = excess * excess * weights[above, 0]
            if here >= bar and entry > following | ROW and min(stop - at, at - start) >= min_leaf:
                bar, score, found = here * (1 - _TIE) - _TIE**2, here, at
            at, entry = at - 1, following
        if found >= 0:
            # The k-th of equally good columns takes over with chance 1 / k.
            ties = 1 if bar > best else ties + 1
            random = random * _MULTIPLIER % _MODULUS
            if random * ties < _MODULUS:
                best, chosen, cut = score, column, found
    unsplit = whole if entropy else whole / (stop - start)
    return chosen, cut, max(best - unsplit, 0.0), random


@kernel
def _part_members(
    chosen: np.ndarray,
    start: int,
    cut: int,
    stop: int,
    values: np.ndarray,
    members: np.ndarray,
    goes_left: np.ndarray,
) -> bool:
    """Mark and part the rows by the `chosen` column. Gives whether a side has mixed targets."""
    for at in range(start, stop):
        goes_left[members[np.uint64(at)] & ROW] = 1
    for at in range(cut, stop):
        goes_left[chosen[np.uint64(at)] & ROW] = 0
    left = start
    for at in range(start, stop):
        row = members[np.uint64(left)] = members[np.uint64(at)] & ROW
        left += int(goes_left[row])
    for at in range(cut, stop):
        members[np.uint64(at)] = chosen[np.uint64(at)] & ROW
    for at in range(start, stop):
        if values[members[at] & ROW] != values[members[start if at < cut else cut] & ROW]:
            return True
    return False


@kernel
def _part(
    entries: np.ndarray, start: int, cut: int, stop: int, goes_left: np.ndarray, spare: np.ndarray
) -> None:
    for column in range(len(entries)):
        _fetch_ahead(entries, column, start, stop)
        lowest, at = _entry(entries, column, start), stop - 1
        left, right = 0, stop - 1
        entry = _entry(entries, column, at)
        while entry > lowest | ROW:
            entries[column, np.uint64(right)] = spare[np.uint64(left)] = entry
            side = int(goes_left[entry & ROW])
            left, right, at = left + side, right - 1 + side, at - 1
            entry = _entry(entries, column, at)
        if right >= cut:
            entries[column, np.uint64(cut)] = entries[column, np.uint64(right)] = lowest
        for at in range(left):
            entries[column, np.uint64(cut - 1 - at)] = spare[at]
        if cut - left > start:
            entries[column, np.uint64(cut - 1 - left)] = lowest
