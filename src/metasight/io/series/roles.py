"""Which columns of a long table hold the case, the time, the label and the subject."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from metasight.errors import InputError, unknown_name
from metasight.io.columns import fold
from metasight.io.names import named_as_identifier
from metasight.io.series.hints import (
    all_by_name,
    by_name,
    common_prefix,
    named,
    names_a_subject,
)
from metasight.io.series.times import is_clock_time

# A label holds for a while and takes few values, where a sensor's readings do neither.
_SPELL_ROWS, _MOST_LABELS = 5, 30
# Without a hint in its name, a column with fewer values is a fact such as sex or site.
_FEWEST_SUBJECTS = 6


def find_column(name: str, table: pd.DataFrame) -> str:
    """The column of this name, whatever its letter case."""
    found = [name] if name in table else [c for c in table if fold(c) == fold(str(name))]
    if len(found) != 1:
        raise unknown_name("column", name, table.columns)
    return found[0]


def find_columns(names: str | Collection[str], table: pd.DataFrame) -> list[str]:
    """Several columns, as a list or with commas between them."""
    if isinstance(names, str):
        whole = fold(names) in map(fold, table.columns)
        names = [names] if whole else [name.strip() for name in names.split(",")]
    return [find_column(name, table) for name in names]


def varies(column: pd.Series, case_of_row: np.ndarray) -> int | None:
    """The first case in which the column has several values."""
    values = column if column.dtype.kind in "fiuMm" else _codes(column)
    grouped = values.reset_index(drop=True).groupby(case_of_row)
    several = grouped.max() > grouped.min()
    return int(several.idxmax()) if several.any() else None


def joint_codes(*parts: np.ndarray | pd.Series) -> np.ndarray:
    """A number for each combination of values, in the order in which they appear."""
    codes = np.zeros(len(parts[0]), dtype=np.int64)
    for part in parts:
        own, distinct = pd.factorize(part, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def is_row_number(column: pd.Series, file_of_row: np.ndarray) -> bool:
    nameless = _is_nameless(column.name) or fold(str(column.name)) in ("index", "row", "id")
    if not nameless or column.dtype.kind not in "iu" or len(column) < 2:
        return False
    return not pd.MultiIndex.from_arrays([file_of_row, column]).has_duplicates


def guess_ids(table: pd.DataFrame, file_of_row: np.ndarray, time: pd.Series | None) -> list[str]:
    """The columns that tell a file's cases apart: none if it is one recording."""
    subjects = [name for name in table if names_a_subject(name)]
    hinted = [n for n in dict.fromkeys(all_by_name("id", table) + subjects) if not _is_label(n)]
    several_files = file_of_row[-1] > 0
    chosen: list[str] = []
    cases = file_of_row
    for name in dict.fromkeys([*hinted, *table.columns[:1]]):
        column = table[name]
        if _is_measured(column) or _is_label(name):
            continue
        sure = name in subjects or named("case", name) or (name in hinted and not chosen)
        if varies(column, cases) is None:
            if sure and not chosen and not several_files and column.notna().all():
                chosen.append(name)
            continue
        split = joint_codes(cases, column)
        if column.dtype.kind == "M" and not sure and not _labelled_by_day(table, split):
            continue
        if split.max() + 1 == len(split) and not chosen:
            if sure and column.dtype.kind not in "fiu":
                raise InputError(
                    f"Every row has its own {name!r}, so each case would be one frame long. Give "
                    "one row per case and time, and name the column of cases with id (--id)."
                )
            continue
        in_blocks = np.count_nonzero(np.diff(split)) == split.max() < len(split) / 2
        # A column such as `sample` may count the rows of each case.
        counts_rows = bool(np.mean(np.diff(split) != 0) > 0.5) and time is None and bool(chosen)
        counts_rows |= column.dtype.kind in "iu" and bool((column.diff() == 1).mean() > 0.9)
        if sure:
            fits = not counts_rows and split.max() + 1 < len(split)
        else:
            first = not chosen and not several_files and table.shape[1] > 1
            fits = (first and in_blocks) or _separates(time, cases, split)
        if fits:
            chosen.append(name)
            cases = split
    return [name for name in table if name in chosen]


def _labelled_by_day(table: pd.DataFrame, day_of_row: np.ndarray) -> bool:
    """Otherwise a column of dates is a part of the time, in a recording that passes midnight."""
    label = by_name("target", table) or table.columns[-1]
    return day_of_row.max() > 2 and varies(table[label], day_of_row) is None


def _separates(time: pd.Series | None, cases: np.ndarray, split: np.ndarray) -> bool:
    """Whether times repeat within `cases`, out of order, and no longer do within `split`."""
    if time is None or 2 * split.max() >= len(split):
        return False
    moments = joint_codes(cases, time)
    scattered = np.count_nonzero(np.diff(moments)) > moments.max()
    return scattered and joint_codes(split, time).max() + 1 == len(split)


def check_one_source(table: pd.DataFrame, time: pd.Series, case_of_row: np.ndarray) -> None:
    """Rows that share a time because two devices write to one file must not be run together."""
    texts = [name for name in table if table[name].dtype.kind not in "fiubMm"]
    if not texts or (moments := joint_codes(case_of_row, time)).max() + 1 > 0.6 * len(moments):
        return
    for name in texts:
        column = table[name]
        if column.nunique() <= _MOST_LABELS and joint_codes(moments, column).max() + 1 == len(time):
            raise InputError(
                f"Rows that share a time differ in {name!r}, so they seem to come from several "
                "sources. Add that column to id (--id), or give each source its own columns."
            )


def guess_time(table: pd.DataFrame, case_of_row: np.ndarray) -> list[str]:
    """The column of times, or those of the day and the time of day."""
    dated = dated_columns(table)
    hinted = all_by_name("time", table)
    clocks = [n for n in all_by_name("clock", table) if _rises(table[n], case_of_row, 0.9)]
    found = [n for n in dict.fromkeys([*hinted, *dated, *clocks]) if not _is_label(n)]
    moving = [name for name in found if varies(table[name], case_of_row) is not None]
    if not moving:
        first = [n for at, n in enumerate(table.columns[:3]) if not at or _is_nameless(n)]
        rising = [name for name in first if _rises(table[name], case_of_row, 1.0, strictly=True)]
        return rising[:1] if table.shape[1] > 1 else []
    days = [n for n in dated if table[n].dtype.kind == "M" and _is_whole_days(table[n])]
    hours = [name for name in moving if name in dated and table[name].dtype.kind != "M"]
    if days and hours:
        return [days[0], hours[0]]
    # Of two clocks, one that gives each row a time of its own is the better.
    fine = (n for n in moving if _rises(table[n], case_of_row, 0.9, strictly=True))
    return [next(fine, moving[0]) if moving[1:] else moving[0]]


def tells_time(column: pd.Series, case_of_row: np.ndarray) -> bool:
    rises = _rises(column, case_of_row, 0.9) or _is_time_of_day(column)
    return rises and varies(column, case_of_row) is not None


def guess_target(
    table: pd.DataFrame,
    case_of_row: np.ndarray,
    *,
    classes_in: str | None,
    spells: bool,
    skip_first: bool,
) -> str | None:
    """A weak guess yields to the part of the paths that `classes_in` names. Only with `spells`
    may a column without a telling name change within a case."""
    if (name := by_name("target", table)) is not None:
        return name
    others = [n for n in table if not (names_a_subject(n) or named("clock", n))]
    others = [n for n in others if table[n].dtype.kind not in "Mm"]
    folders = classes_in == "folder"
    for name in reversed(others):
        column = table[name]
        if named("outcome", name):
            return name
        if (folders and column.dtype.kind in "fiub") or (skip_first and name == table.columns[0]):
            continue
        if varies(column, case_of_row) is None and column.nunique() > 1:
            return name
    if not spells or table.shape[1] < 2:
        return None
    lasting = [name for name in others if _holds_spells(table[name])]
    if lasting and lasting[-1] == others[-1]:
        return None if folders and table[lasting[-1]].dtype.kind in "fiub" else lasting[-1]
    return lasting[0] if len(lasting) == 1 and classes_in is None else None


def guess_group(
    table: pd.DataFrame, case_of_row: np.ndarray, labels: pd.Series | None
) -> str | None:
    """A column that names who or what several cases come from."""
    cases = case_of_row.max() + 1
    firsts = np.unique(case_of_row, return_index=True)[1]
    ranked: list[tuple[int, int, str]] = []
    for name, column in table.items():
        if column.dtype.kind in "Mm" or _is_measured(column):
            continue
        if varies(column, case_of_row) is not None:
            continue
        values = column.groupby(case_of_row).first()
        if values.hasnans or not 1 < (count := values.nunique()) < cases:
            continue
        text = column.dtype.kind not in "fiub"
        if names_a_subject(name) or (named_as_identifier(str(name)) and not _is_label(name)):
            # One person's sessions are alike, so they too must stay together.
            sure = names_a_subject(name) and not named("case", name)
            ranked.append((not sure, count, name))
        elif text and count > 2 and common_prefix(values.unique()):
            ranked.append((2, count, name))
        elif _FEWEST_SUBJECTS <= count <= cases / 2 and (text or np.ptp(values) == count - 1):
            # Numbers in a row may be a setting, unless each has a label of its own to give away.
            own = None if labels is None else labels.iloc[firsts]
            nested = own is not None and varies(own, pd.factorize(values)[0]) is None
            if text or (nested and own is not None and 2 * own.nunique() <= count):
                ranked.append((3, count, name))
    return str(min(ranked, key=lambda rank: rank[:2])[2]) if ranked else None


def second_labels(table: pd.DataFrame, labels: pd.Series, *, per_row: bool) -> list[str]:
    """Columns that annotate the rows as the label does, and would give it away."""
    count = labels.nunique()
    found = []
    for name, column in table.items():
        if _is_measured(column):
            continue
        twin = per_row and 1 < column.nunique() <= count <= _MOST_LABELS
        if named("marker", name) or (twin and joint_codes(column, labels).max() + 1 == count):
            found.append(str(name))
    return found if len(found) < table.shape[1] else []


def dated_columns(table: pd.DataFrame) -> list[str]:
    return [str(n) for n, c in table.items() if c.dtype.kind in "Mm" or _is_time_of_day(c)]


def _codes(column: pd.Series) -> pd.Series:
    codes = pd.factorize(column)[0]
    return pd.Series(np.where(codes < 0, np.nan, codes))


def _is_nameless(name: object) -> bool:
    return bool(re.fullmatch(r"|unnamed.*|column.?\d+", fold(str(name))))


def _is_label(name: str) -> bool:
    return named("marker", name) or named("outcome", re.sub(r"(?i)[ _]?id$", "", name))


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column.head(10_000) % 1 > 0).any())


def _is_time_of_day(column: pd.Series) -> bool:
    return column.dtype.kind not in "fiubMm" and is_clock_time(column)


def _is_whole_days(column: pd.Series) -> bool:
    return bool((column == column.dt.normalize()).all())


def _rises(
    column: pd.Series, case_of_row: np.ndarray, share: float, *, strictly: bool = False
) -> bool:
    if column.dtype.kind not in "fiuMm":
        return False
    steps = column.reset_index(drop=True).groupby(case_of_row).diff().dropna()
    zero = pd.Timedelta(0) if column.dtype.kind in "Mm" else 0
    return bool(len(steps)) and (steps > zero if strictly else steps >= zero).mean() >= share


def _holds_spells(column: pd.Series) -> bool:
    if _is_measured(column) or not 1 < column.nunique() <= _MOST_LABELS:
        return False
    return bool(np.count_nonzero(np.diff(pd.factorize(column)[0])) < len(column) / _SPELL_ROWS)
