"""The one step before every use of a table: fit its schema, and state its task."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing, unknown_name
from metasight.folds import FOLDS
from metasight.io.columns import as_frame
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table import roles
from metasight.table.column_types import Dates, fit_type
from metasight.table.columns import level_codes
from metasight.table.labels import LabelMap, as_vector
from metasight.table.prepared import Prepared
from metasight.table.schema import Schema, names_of
from metasight.table.task import Task
lazy from metasight.table.grouping import group_candidates, group_codes

# R² on a fold of fewer than four rows means nothing.
FEWEST_NUMBERS = 4 * FOLDS
# More numbered classes than this may well be ratings or counts.
_FEW_CLASSES = 3


def prepare(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    task: str | None = None,
) -> Prepared:
    """Type the columns, give each its role, and note each step.

    `groups` and `time` are a column's name or one value per row. `drop`, `keep` and
    `categorical` name columns, and override the rules. `task` is "classification" or
    "regression", and is otherwise found from `y`. A prepared `X` takes further options.
    """
    lists = {"drop": drop, "keep": keep, "categorical": categorical}
    request: dict[str, Any] = {option: column_names(given) for option, given in lists.items()}
    request |= {"y": y, "groups": groups, "time": time, "task": task}
    if isinstance(X, Prepared):
        return _prepared_again(X, request)
    request["X"] = as_frame(X)
    named = {"groups": groups, "time": time}
    options = {option: given if isinstance(given, str) else None for option, given in named.items()}
    options |= {option: request[option] for option in lists}
    return _prepared(**request, options=options, request=request)


def for_scoring(table: Prepared) -> Prepared:
    """The table without classes too rare to cross-validate, or the reason it cannot be."""
    if (y := table.y) is None:
        raise InputError("There are no labels. Pass y, or name the target column.")
    guessed = _task_note(table)
    if table.classes is not None:
        table = _without_rare_classes(table)
    elif y.min() == y.max():
        raise InputError("The target has one value only. Check that it is the right column.")
    elif (count := len((table := table.for_learners).task.cases)) < FEWEST_NUMBERS:
        raise InputError(
            f"The table has {count} distinct rows, and a numeric target needs {FEWEST_NUMBERS}."
        )
    if table.groups is not None and (count := len(np.unique(table.groups))) < FOLDS:
        raise InputError(
            f"There are {count} groups, and {FOLDS} folds need at least {FOLDS}. Use finer groups."
        )
    return table.noting(guessed) if guessed else table


def _task_note(table: Prepared) -> str | None:
    """Where numbers could be classes or amounts, and the user did not say."""
    labels = table.schema.labels
    if table.request is None or table.request["task"] or not (labels and labels.numbered):
        return None
    if table.classes is None:
        return "The target is taken as an amount. If it holds class codes, set task (--task)."
    if len(table.classes) > _FEW_CLASSES:
        count = len(table.classes)
        return f"The target's {count} numbers are taken as classes. For amounts, set task (--task)."
    return None


def _without_rare_classes(table: Prepared) -> Prepared:
    classes = table.classes or ()
    if len(classes) < 2:
        raise InputError(
            f"The target has one class only ({listing(classes)}); at least two are needed. "
            "Check that it is the right column."
        )
    table = table.for_learners
    y, copied = table.task.codes, table.task.copies is not None
    rare = np.bincount(y[table.task.cases] if copied else y) < FOLDS
    rows = f"{FOLDS} distinct rows" if copied else f"{FOLDS} rows"
    if (~rare).sum() < 2:
        raise InputError(
            f"Fewer than two of the target's {len(classes):,} classes have the {rows} that "
            "cross-validation needs. Check that it is the right column, or add rows."
        )
    if rare.any():
        names = listing(np.array(classes)[rare])
        table = table.take(np.flatnonzero(~rare[y])).noting(
            f"Left out {rare[y].sum():,} row(s) of classes with under {rows}: {names}."
        )
    return table


def column_names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _prepared_again(table: Prepared, request: dict[str, Any]) -> Prepared:
    lists = ("drop", "keep", "categorical")
    more = {
        k: given for k, given in request.items() if (given if k in lists else given is not None)
    }
    if not more:
        return table
    if table.request is None:
        raise InputError(
            f"{listing(more)} cannot be applied to a part of a prepared table. Give the options to "
            "prepare, with the table as it was read."
        )
    joined = {option: [*table.request[option], *request[option]] for option in lists}
    joined["keep"] = [name for name in joined["keep"] if name not in request["drop"]]
    merged: dict[str, Any] = table.request | more | joined
    return prepare(**merged)


def _prepared(
    X: pd.DataFrame,
    y: Any,
    groups: Any,
    time: Any,
    drop: list[str],
    keep: list[str],
    categorical: list[str],
    task: str | None,
    options: dict[str, Any],
    request: dict[str, Any],
) -> Prepared:
    if 0 in X.shape:
        raise InputError(
            f"The table is empty: it has {len(X)} rows and {X.shape[1]} feature columns. "
            "Check the file and the target."
        )
    named = [given for given in (groups, time) if isinstance(given, str)]
    for name in (*drop, *keep, *categorical, *named):
        if name not in names_of(X):
            raise unknown_name("column", name, names_of(X))
    known, stated, labels, notes = _task(X, y, groups, time, task)
    X = X if known is None else X.take(known)
    # The weekday and hour of the time are known for new rows, as a group's name is not.
    dated = isinstance(time, str) and isinstance(fit_type(_vector(X, time, "time"))[0], Dates)
    dropped = {*drop, *named} - ({time} - {*drop} if dated else set())
    schema, columns, typing = Schema.fit(
        X, drop=dropped, keep=keep, categorical=categorical, labels=labels
    )
    features, told = columns.select(schema.used), (*notes, *typing, *schema.notes)
    table = Prepared(
        schema, features, stated, told, options=options, request=request, kept_rows=known
    )
    if set(schema.roles) != {roles.NUMBER.name}:
        table = _with_found_group(table)
    if not table.features.names:
        raise InputError(" ".join(("No feature column is left.", *table.notes)))
    return table


def _task(
    X: pd.DataFrame, y: Any, groups: Any, time: Any, kind: str | None
) -> tuple[np.ndarray | None, Task, LabelMap | None, list[str]]:
    """The rows with a label (None if all), their task, the map of the labels, and notes."""
    if kind not in (None, CLASSIFICATION, REGRESSION):
        raise unknown_name("task", kind, (CLASSIFICATION, REGRESSION))
    times, codes = None if time is None else _times(_vector(X, time, "time")), None
    if groups is not None:
        column = _vector(X, groups, "groups")
        # Spellings of one name are one group.
        cells = column if column.dtype.kind in "iu" else fit_type(column, as_text=True)[1][0]
        codes = group_codes(cells)
    if y is None:
        return None, Task(groups=codes, times=times), None, []
    labels, values, notes = LabelMap.fit(as_vector(y, "y", len(X)), kind)
    if (unlabelled := np.count_nonzero(gaps := np.isnan(values))) == len(values):
        raise InputError("The target is empty in every row. Check that it is the right column.")
    if kind == REGRESSION and labels.classes is not None:
        raise InputError(f"Regression needs numbers, but the target has {listing(labels.classes)}.")
    known = None
    if unlabelled:
        notes.insert(0, f"Left out {unlabelled:,} row(s) without a label.")
        known = np.flatnonzero(~gaps)
        values = values[known]
        codes, times = (None if part is None else part[known] for part in (codes, times))
    if labels.classes is None:
        return known, Task(REGRESSION, values, None, codes, times), labels, notes
    task = Task(CLASSIFICATION, values.astype(np.intp), labels.classes, codes, times)
    return known, task, labels, notes


def _vector(X: pd.DataFrame, given: Any, what: str) -> pd.Series:
    if isinstance(given, str):
        return X.iloc[:, names_of(X).index(given)]
    return as_vector(given, what, len(X))


def _times(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        # A local clock runs backward once a year.
        times, spellings = Dates(zone=UTC).read(column)
    else:
        times, spellings = fit_type(column)[1]
    if (gaps := np.flatnonzero(np.isnan(times))).size:
        raise InputError(f"The time is missing in row {gaps[0] + 1}. Fill it in or remove the row.")
    if spellings is None:
        return times
    # Months and years, as 2024-01, are times but not dates.
    moments = pd.to_datetime(spellings, format="ISO8601", utc=True, errors="coerce")
    if moments.hasnans:
        raise InputError(
            f"The time {spellings[moments.isna().argmax()]!r} cannot be put in order. "
            "Use numbers or dates written as 2024-01-31, or read the file with day_first "
            "(--day-first or --month-first)."
        )
    return moments.asi8[level_codes(times)].astype(float)


def _with_found_group(table: Prepared) -> Prepared:
    features, task = table.features, table.task
    if not (candidates := group_candidates(features, task, table.schema.kept)):
        return table
    if task.groups is not None or task.times is not None or len(features.names) == 1:
        # The user's own folds show how many of the new rows are of known ones.
        candidates = [found._replace(is_group=False) for found in candidates]
    others = [found._replace(is_group=False) for found in candidates[1:]]
    table = replace(table, candidates=(*candidates[:1], *others))
    if not candidates[0].is_group:
        return table
    name = candidates[0].name
    codes = group_codes(features.values[:, features.names.index(name)])
    stale = set(table.schema.notes)
    notes = tuple(note for note in table.notes if note not in stale)
    table = replace(table, task=replace(task, groups=codes), notes=notes)
    return table.with_roles({name: roles.GROUP.name})
