"""Columns whose values may be cases of their own, such as patients or stores.

New rows are then either of known ones, and the column is a feature, or of new ones, and it is
the fold group. The name is a hint; whether the rows of one value belong together decides.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.table import roles
from metasight.table.columns import Columns
from metasight.table.hints import Hint, hints_of
from metasight.table.task import Task

# Rows are alike where the value explains this much of the other columns, on average; and the
# label belongs to the value, not to the row, where it explains this much of that.
_ALIKE, _ONE_LABEL = 0.5, 0.9
# One or two columns may simply be coarser names for the value, as a region is for a town.
_FEWEST_LIKE_COLUMNS = 3
# With fewer rows to a value than this, new rows mostly bring new values.
_FEW_ROWS = 3
_JUDGED_ROWS, _JUDGED_COLUMNS = 5_000, 20


class Candidate(NamedTuple):
    """Candidates sort by how well they would serve as the group."""

    is_group: bool
    is_person: bool
    distinct: int
    name: str


def group_candidates(columns: Columns, task: Task, kept: frozenset[str]) -> list[Candidate]:
    """Columns for which "known ones" and "new ones" both make sense, the likeliest group first."""
    coded = (roles.MANY_LEVELS.name, roles.PHRASES.name, roles.CODE.name, roles.CATEGORY.name)
    found = (
        _judge(columns, at, task)
        for at, (name, role) in enumerate(zip(columns.names, columns.roles, strict=True))
        if role in coded and name not in kept
    )
    return sorted(filter(None, found), reverse=True)


def group_codes(values: np.ndarray | pd.Series) -> np.ndarray:
    codes = pd.factorize(values)[0]
    # A row without a group is tied to no other.
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def _judge(columns: Columns, at: int, task: Task) -> Candidate | None:
    name, levels = columns.names[at], columns.levels[at]
    if levels is not None and len(levels) < roles.FEWEST_IDENTITIES:
        return None
    hints = hints_of(name)
    named = bool(hints & (Hint.IDENTIFIER | Hint.THING))
    if Hint.KIND in hints or (not named and columns.roles[at] == roles.CATEGORY.name):
        return None
    codes, values = pd.factorize(columns.values[:, at])
    if len(values) < roles.FEWEST_IDENTITIES:
        return None
    # Whole values are judged, since a sample of rows would leave few to each.
    rows = np.flatnonzero((codes >= 0) & (codes % (len(codes) // _JUDGED_ROWS + 1) == 0))
    others = [other for other in range(len(columns.names)) if other != at][:_JUDGED_COLUMNS]
    shares = [explained(codes[rows], halves(columns.values[rows, other])) for other in others]
    shares = [share for share in shares if not np.isnan(share)]
    alike = len(shares) >= _FEWEST_LIKE_COLUMNS and np.mean(shares) >= _ALIKE
    one_label = task.y is not None and _one_label(codes[rows], task.rows(rows).strata)
    # Twelve phone models are a category, and twelve serial numbers are twelve phones.
    identities = named and (len(values) > roles.MOST_INDICATORS or _look_like_codes(levels))
    few_rows = np.count_nonzero(codes >= 0) < _FEW_ROWS * len(values)
    if is_person := Hint.PERSON in hints:
        is_group = identities or alike or one_label or Hint.NUMBERED in hints
    elif identities:
        is_group = alike or one_label or (few_rows and Hint.IDENTIFIER in hints)
    else:
        is_group = alike and one_label
    if is_group or is_person or identities or alike:
        return Candidate(bool(is_group), is_person, len(values), name)
    return None


def _look_like_codes(levels: tuple[str, ...] | None) -> bool:
    """Numbers, or text such as S01 and S02 that differs only in its digits."""
    return levels is None or len({re.sub(r"\d+", "0", level) for level in levels}) <= 2


def halves(column: np.ndarray) -> np.ndarray:
    """The column as two values, which no outlier or order of levels can dominate."""
    known = column[~np.isnan(column)]
    return column > (np.median(known) if len(known) else 0)


def _one_label(codes: np.ndarray, strata: np.ndarray) -> bool:
    return bool(explained(codes, strata == np.bincount(strata).argmax()) >= _ONE_LABEL)


def explained(codes: np.ndarray, values: np.ndarray) -> float:
    """One less the variance within the codes over that of all rows; NaN if that has no meaning."""
    sizes, sums = np.bincount(codes), np.bincount(codes, values)
    spare = len(codes) - np.count_nonzero(sizes)
    if spare < roles.FEWEST_IDENTITIES or (values == values[0]).all():
        return np.nan
    within = (np.square(values).sum() - (sums**2 / np.maximum(sizes, 1)).sum()) / spare
    return float(1 - within / values.var(ddof=1))
