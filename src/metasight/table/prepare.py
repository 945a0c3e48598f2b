"""The one step before every use of a table."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import Columns, as_columns
from metasight.metrics import FOLDS
from metasight.table import column_rules
from metasight.table.labels import as_labels, as_vector


@dataclass(frozen=True)
class Prepared:
    """A table ready for measures and learners.

    `y` holds codes into `classes`; or floats, with `classes` None, for a continuous target;
    or is None. `groups` holds codes of rows that stay in one fold, and `times` their order.
    """

    columns: Columns
    y: np.ndarray | None = None
    classes: tuple[str, ...] | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @property
    def codes(self) -> np.ndarray:
        """The class codes of a table that `for_scoring` has accepted."""
        assert self.y is not None
        assert self.classes is not None
        return self.y

    def take(self, rows: np.ndarray) -> Prepared:
        """These row positions; classes and levels that they lack are forgotten."""
        y, groups, times = (v if v is None else v[rows] for v in (self.y, self.groups, self.times))
        classes = self.classes
        if y is not None and classes is not None:
            present, y = np.unique(y, return_inverse=True)
            classes = tuple(classes[code] for code in present)
        return Prepared(self.columns.take(rows), y, classes, groups, times, self.notes)

    def noting(self, *notes: str) -> Prepared:
        return replace(self, notes=(*self.notes, *notes))

    def content_key(self) -> str:
        """Equal for tables that every learner and measure treats alike, whatever the file."""
        digest = hashlib.sha256(repr(self.columns.values.shape).encode())
        digest.update(self.columns.categorical.tobytes())
        for part in (*self.columns.values.T, self.y, self.groups, self.times):
            if part is None:
                digest.update(b"none")
            else:
                # Adding zero gives -0.0 the bytes of 0.0; NaN has many byte forms too.
                digest.update(np.where(np.isnan(part), np.inf, part + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()[:20]


def prepare(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
) -> Prepared:
    """Type the columns, leave out what would mislead, and note each step.

    `groups` and `time` are a column's name or one value per row. `drop`, `keep` and
    `categorical` name columns, and override the rules.
    """
    if isinstance(X, Prepared):
        return X
    drop, keep, categorical = (column_names(given) for given in (drop, keep, categorical))
    columns = as_columns(X, categorical=categorical)
    if not columns.values.size:
        raise InputError(
            f"The table is empty: it has {len(columns)} rows and {len(columns.names)} "
            "feature columns. Check the file and the target."
        )
    roles = [given for given in (groups, time) if isinstance(given, str)]
    for name in (*drop, *keep, *categorical, *roles):
        if name not in columns.names:
            raise unknown_name("column", name, columns.names)
    table = Prepared(columns, groups=_group_codes(groups, columns), times=_times(time, columns))
    table = _without_infinities(_labelled(table, y))
    return _without_misleading(table, drop={*drop, *roles}, keep={*keep, *categorical})


def for_scoring(table: Prepared) -> Prepared:
    """The table without classes too rare to cross-validate, or the reason it cannot be."""
    if table.y is None:
        raise InputError("There are no labels. Pass y, or name the target column.")
    if table.classes is None:
        raise InputError(
            f"The target is continuous ({len(np.unique(table.y)):,} different numbers), and only "
            "classes can be scored. Choose another target, or bin it into classes."
        )
    sizes = np.bincount(table.y)
    if len(sizes) < 2:
        raise InputError(
            f"The target has one class only ({listing(table.classes)}); at least two are needed. "
            "Check that it is the right column."
        )
    rare = sizes < FOLDS
    if (~rare).sum() < 2:
        raise InputError(
            f"Fewer than two of the target's {len(sizes):,} classes have the {FOLDS} rows that "
            "cross-validation needs. Check that it is the right column, or add rows."
        )
    if rare.any():
        names = listing(np.array(table.classes)[rare])
        table = table.take(np.flatnonzero(~rare[table.y])).noting(
            f"Left out {sizes[rare].sum():,} row(s) of classes with under {FOLDS} rows: {names}."
        )
    if table.groups is not None and (count := len(np.unique(table.groups))) < FOLDS:
        raise InputError(
            f"There are {count} groups, and {FOLDS} folds need at least {FOLDS}. Use finer groups."
        )
    return table


def column_names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _group_codes(groups: Any, columns: Columns) -> np.ndarray | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        groups = columns.values[:, columns.names.index(groups)]
    codes = pd.factorize(as_vector(groups, "groups", len(columns)))[0]
    # A row without a group is tied to no other.
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def _times(time: Any, columns: Columns) -> np.ndarray | None:
    if time is None:
        return None
    if isinstance(time, str):
        source = columns.select([columns.names.index(time)])
    else:
        source = as_columns(as_vector(time, "time", len(columns)).to_frame())
    times, spellings = source.values[:, 0], source.levels[0]
    if (gaps := np.flatnonzero(np.isnan(times))).size:
        raise InputError(f"The time is missing in row {gaps[0] + 1}. Fill it in or remove the row.")
    if spellings is None:
        return times
    moments = pd.to_datetime(spellings, format="ISO8601", utc=True, errors="coerce")
    if moments.hasnans:
        raise InputError(
            f"The time {spellings[moments.isna().argmax()]!r} cannot be put in order. "
            "Use numbers or dates written as 2024-01-31, or read the file with day_first "
            "(--day-first or --month-first)."
        )
    return moments.asi8[times.astype(np.intp)].astype(float)


def _labelled(table: Prepared, y: Any) -> Prepared:
    if y is None:
        return table
    labels = as_labels(as_vector(y, "y", len(table.columns)))
    known = ~np.isnan(labels.values)
    if not known.any():
        raise InputError("The target is empty in every row. Check that it is the right column.")
    if not known.all():
        table = table.take(np.flatnonzero(known))
        table = table.noting(f"Left out {(~known).sum():,} row(s) without a label.")
    values = labels.values[known].astype(float if labels.classes is None else np.intp)
    return replace(table, y=values, classes=labels.classes).noting(*labels.notes)


def _without_infinities(table: Prepared) -> Prepared:
    infinite = np.isinf(table.columns.values)
    if not infinite.any():
        return table
    values = np.asfortranarray(np.where(infinite, np.nan, table.columns.values))
    names = listing(np.array(table.columns.names)[infinite.any(axis=0)])
    return replace(table, columns=replace(table.columns, values=values)).noting(
        f"Took {infinite.sum():,} infinite value(s) as missing, in {names}."
    )


def _without_misleading(table: Prepared, *, drop: set[str], keep: set[str]) -> Prepared:
    columns = table.columns
    verdicts = column_rules.misleading(columns, keep=keep | drop)
    repeating = [at for at, kind in verdicts.items() if kind == column_rules.REPEATED_IDENTIFIER]
    if repeating and table.groups is None and table.times is None:
        at = max(repeating, key=lambda at: _fitness_as_group(columns, at))
        name = columns.names[at]
        del verdicts[at]
        drop = drop | {name}
        table = replace(table, groups=_group_codes(name, columns)).noting(
            f"Column {name!r} is an identifier that repeats, so rows that share it stay in one "
            "fold. Use keep (--keep) to make it a feature instead."
        )
    for kind in dict.fromkeys(verdicts.values()):
        names = listing(columns.names[at] for at in verdicts if verdicts[at] == kind)
        table = table.noting(f"Left out {names}: {kind}. Use keep (--keep) to override.")
    kept = [at for at, name in enumerate(columns.names) if at not in verdicts and name not in drop]
    if not kept:
        continuous = table.y is not None and table.classes is None
        also = ", and the target is continuous" if continuous else ""
        raise InputError(" ".join((f"No feature column is left{also}.", *table.notes)))
    return replace(table, columns=columns.select(kept))


def _fitness_as_group(columns: Columns, at: int) -> tuple[bool, int]:
    return column_rules.names_an_entity(columns.names[at]), len(pd.unique(columns.values[:, at]))
