"""Other sensible readings of a table: what the score would be if a column meant something else."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from metasight.folds import time_blocks
from metasight.table import roles
from metasight.table.encoders.calendar import collection_dates, has_steady_trend
from metasight.table.encoders.training import Training
from metasight.table.giveaway import chi_squared
from metasight.table.hints import IDENTIFYING, hints_of
from metasight.table.prepare import Prepared, prepare

# Each reading costs another round of probes.
_MOST_READINGS = 2
# A column whose stretches differ in their classes by fewer standard errors cannot move a score.
_RELATED = 3
_STRETCHES = 10


class Reading(NamedTuple):
    """`option` is "keep" or "groups", to be given the `column`. `meaning` starts a sentence."""

    column: str
    option: str
    meaning: str

    def applied_to(self, table: Prepared) -> Prepared:
        options: dict[str, Any] = {self.option: self.column}
        return prepare(table, **options)


def other_readings(table: Prepared) -> list[Reading]:
    """Of a table as `prepare` gave it, the likeliest first."""
    if table.request is None:
        return []
    found = [*_of_identities(table), *_of_row_numbers(table), *_of_dates(table)]
    return found[:_MOST_READINGS]


def _of_identities(table: Prepared) -> Iterator[Reading]:
    for found in table.candidates[:1] if table.request and table.request["groups"] is None else ():
        if found.is_group:
            meaning = f"That is for new values of {found.name!r}. For known ones"
            yield Reading(found.name, "keep", meaning)
        else:
            meaning = f"That is for known values of {found.name!r}. For new ones"
            yield Reading(found.name, "groups", meaning)


def _of_row_numbers(table: Prepared) -> Iterator[Reading]:
    for name in table.schema.having(roles.ROW_NUMBER.name):
        if not hints_of(name) & IDENTIFYING:
            reading = Reading(name, "keep", f"If {name!r} is a measurement and no row number")
            kept = reading.applied_to(table)
            if _is_related(kept.features.values[:, kept.features.names.index(name)], kept):
                yield reading


def _of_dates(table: Prepared) -> Iterator[Reading]:
    columns, training = table.features, Training(table.task, 0)
    if table.times is not None or roles.DATE.name not in columns.roles:
        return
    marking = collection_dates(columns, table.task)
    for name, role, days in zip(columns.names, columns.roles, columns.values.T, strict=True):
        unused = role == roles.DATE.name and name not in marking
        if unused and _is_related(days, table) and not has_steady_trend(days, training):
            meaning = f"The target shifts along {name!r}. For new rows of the same period"
            yield Reading(name, "keep", meaning)


def _is_related(values: np.ndarray, table: Prepared) -> bool:
    """By the classes in stretches of the column."""
    known = ~np.isnan(values)
    squares, freedom = chi_squared(time_blocks(values[known], _STRETCHES), table.task.strata[known])
    return bool(squares > freedom + _RELATED * np.sqrt(2 * freedom))
