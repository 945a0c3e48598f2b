"""Rows that repeat because they were copied, told from rows that are equal by coincidence.

Copies (from oversampling, a join, or a file appended to itself) flatter any learner that is
tested on one and trained on another. Coincidences, in a table of few values, are separate cases:
new rows will equal them too, and holding them out together would hide a true signal.
"""

import numpy as np
import pandas as pd

from metasight.table.columns import Columns
from metasight.table.roles import DATE
from metasight.table.task import Task

# At most this share of what is called a copy may be a coincidence.
_FALSE_SHARE = 0.25
# By luck, this many sets of equal rows all have an even size one time in a thousand.
_FEWEST_SETS_FOR_A_FACTOR = 10
# Copies share their label. Equal rows that differ in it this often, against any two rows, don't.
_MOST_DISAGREEMENT = 0.15
# An oversampled class repeats at least this share of its rows, at these odds against the class
# with the most distinct rows, and this many standard errors above it.
_OVERSAMPLED_SHARE, _OVERSAMPLED_ODDS, _OVERSAMPLED_ERRORS = 0.4, 4, 3
_HEAD_ROWS = 2_000
# Rows without a twin only show how common values are, for which a sample of them is enough.
_MOST_LONE_ROWS = 100_000


def find_copies(columns: Columns, task: Task) -> np.ndarray | None:
    """A code per row that only its copies share, or None if there are none."""
    values = columns.values[:, _compared(columns)]
    if task.times is not None:
        values = np.column_stack([values, task.times])
    if not values.size or (sets := equal_rows(values)) is None:
        return None
    labels = task.strata
    labelled = pd.factorize(sets * (labels.max() + 1) + labels)[0]
    sizes = np.bincount(labelled)
    factor = np.gcd.reduce(sizes) if len(sizes) >= _FEWEST_SETS_FOR_A_FACTOR else 1
    # Where every row comes in twos or threes, the whole table was repeated.
    case = np.arange(len(sets))
    if factor > 1:
        case[np.argsort(labelled, kind="stable")] = case // factor
    once = _first_rows(case)
    set_of_case, labels = sets[once], labels[once]
    copied = _beyond_chance(values, sets, np.bincount(set_of_case), set_of_case, labels)
    copied |= _oversampled(set_of_case, labels)
    if factor == 1 and not copied.any():
        return None
    return pd.factorize(np.where(copied[sets], sets, len(copied) + case))[0]


def _compared(columns: Columns) -> list[int] | slice:
    """All but what may be an identifier: whole numbers, text or times that never repeat."""
    head = np.sort(columns.values[:_HEAD_ROWS], axis=0)
    unique = (head[1:] > head[:-1]).all(axis=0)
    stamps = np.array([role == DATE.name for role in columns.roles])
    suspects = np.flatnonzero(unique & (stamps | (head == np.floor(head)).all(axis=0)))
    if len(suspects) == len(stamps) or not len(suspects):
        return slice(None)
    ids = {at for at in suspects if len(np.unique(columns.values[:, at])) == len(columns)}
    return [at for at in range(len(stamps)) if at not in ids] if ids else slice(None)


def equal_rows(values: np.ndarray) -> np.ndarray | None:
    """A code per set of equal rows, or None if all differ.

    Rows are hashed on ever more columns, and most tables have no tie left after the first few.
    """
    tied, start = np.arange(len(values)), 0
    hashes = np.zeros(len(values), dtype=np.uint64)
    while start < values.shape[1]:
        block = values[:, start : 3 * start + 2]
        for column in block.T if len(tied) == len(values) else block[tied].T:
            hashes = scrambled(hashes ^ as_bits(column))
        ordered = np.sort(hashes)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(repeated):
            return None
        if len(repeated) < len(tied) / 4:
            still = pd.Series(hashes).isin(repeated).to_numpy()
            tied, hashes = tied[still], hashes[still]
        start += block.shape[1]
    sets = np.arange(len(values))
    sets[tied] = len(values) + pd.factorize(hashes)[0]
    return pd.factorize(sets)[0]


def _beyond_chance(
    values: np.ndarray,
    sets: np.ndarray,
    sizes: np.ndarray,
    set_of_case: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Per set, whether it is larger than the frequencies of its values can explain."""
    if sizes.max() == 1:
        return sizes > 1
    step = len(sizes) // _MOST_LONE_ROWS + 1
    seen = np.flatnonzero((sizes > 1) | (np.arange(len(sizes)) % step == 0))
    distinct = values.T.take(_first_rows(sets)[seen], axis=1)
    expected, has_own_value = np.zeros(len(sizes)), np.zeros(len(sizes), dtype=bool)
    weights = np.where(sizes[seen] > 1, sizes[seen], step)
    expected[seen], has_own_value[seen] = _expected_sizes(distinct, weights)
    # Markov's bound, which holds however wrong the shape of the estimate is; then Benjamini and
    # Hochberg's rule, so that a table of many copies may convict on less.
    chances = np.where(sizes > 1, expected / np.maximum(sizes - 1, 1), 1)
    ordered = np.sort(chances)
    passing = ordered[ordered <= _FALSE_SHARE * np.arange(1, len(sizes) + 1) / len(sizes)]
    copied = chances <= passing.max(initial=-1)
    inside = copied[set_of_case]
    if _disagreement(set_of_case[inside], labels[inside], labels) > _MOST_DISAGREEMENT:
        return copied & has_own_value
    return copied


def _expected_sizes(distinct: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows would equal each by chance, and whether it has a value that no other has.

    `distinct` is (columns, sets). A value's chance is its share of all rows or, if that is more,
    of the other rows that agree on the earlier columns: columns that go together collide more.
    """
    total = sizes.sum()
    coded = [pd.factorize(column, use_na_sentinel=False)[0] for column in distinct]
    expected, own = np.full(len(sizes), float(total)), np.zeros(len(sizes), dtype=bool)
    prefix, agreeing = np.zeros(len(sizes), dtype=np.intp), np.full(len(sizes), total)
    for codes in sorted(coded, key=np.max):
        holding = np.bincount(codes, sizes)[codes]
        prefix = pd.factorize(prefix * (codes.max() + 1) + codes)[0]
        before, agreeing = agreeing, np.bincount(prefix, sizes)[prefix]
        expected *= np.maximum(holding / total, (agreeing - sizes) / before)
        own |= holding == sizes
    return expected, own


def _disagreement(sets: np.ndarray, labels: np.ndarray, all_labels: np.ndarray) -> float:
    """How often two rows of a set differ in label, as a share of how often any two rows do."""
    shares = np.bincount(all_labels) / len(all_labels)
    if not len(sets) or shares.max() == 1:
        return 0.0
    cells = pd.factorize(sets * len(shares) + labels)[0]
    agreeing = (np.bincount(cells)[cells] - 1) / (np.bincount(sets)[sets] - 1)
    return float((1 - agreeing.mean()) / (1 - shares @ shares))


def _oversampled(sets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Per set, whether it repeats in a class that repeats far more than another does."""
    classes = labels.max() + 1
    cells, sizes = np.unique(sets * classes + labels, return_counts=True)
    of_set, label = np.divmod(cells, classes)
    distinct = np.maximum(np.bincount(label), 1)
    repeated = np.bincount(label, sizes > 1)
    share, fullest = repeated / distinct, distinct.argmax()
    pooled = (repeated + repeated[fullest]) / (distinct + distinct[fullest])
    error = np.sqrt(pooled * (1 - pooled) * (1 / distinct + 1 / distinct[fullest]))
    oversampled = (
        (share > _OVERSAMPLED_SHARE)
        & (share * (1 - share[fullest]) > _OVERSAMPLED_ODDS * share[fullest] * (1 - share))
        & (share - share[fullest] > _OVERSAMPLED_ERRORS * error)
    )
    return np.bincount(of_set, oversampled[label] & (sizes > 1)) > 0


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """For each code from 0 up, the first position that holds it."""
    first = np.empty(codes.max() + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def as_bits(column: np.ndarray) -> np.ndarray:
    """Equal values as equal integers: adding zero joins -0.0 and 0.0, and NaN has many forms."""
    return np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)


def scrambled(values: np.ndarray) -> np.ndarray:
    for factor in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        values = (values ^ (values >> np.uint64(31))) * np.uint64(factor) + np.uint64(1)
    return values ^ (values >> np.uint64(29))
