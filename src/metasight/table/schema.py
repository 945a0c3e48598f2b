"""What each column is: decided once from training rows, and applied to any later rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import arrays_of, as_frame, as_list, check_size, unique_names
from metasight.table.column_types import (
    NUMBERS,
    ColumnType,
    could_be_numbered_dates,
    fit_type,
    numbered_date_type,
)
from metasight.table.columns import Columns
from metasight.table.labels import LabelMap
from metasight.table.roles import NUMBER, ROLES, assign_roles


@dataclass(frozen=True)
class Schema:
    """The name, type and role of each column that was read, and the map of the labels.

    `kept` are the columns that the user wants used. `given_names` include dropped ones.
    """

    names: tuple[str, ...]
    types: tuple[ColumnType, ...]
    roles: tuple[str, ...]
    kept: frozenset[str]
    given_names: tuple[str, ...]
    labels: LabelMap | None = None

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        *,
        drop: Collection[str] = (),
        keep: Collection[str] = (),
        categorical: Collection[str] = (),
        labels: LabelMap | None = None,
    ) -> tuple[Schema, Columns, list[str]]:
        """The schema, every column that was not dropped, and notes."""
        given = names_of(frame) if drop else None
        if drop:
            frame = frame.set_axis(given, axis=1).drop(columns=list(drop))
        types, columns, notes = read_types(frame, categorical)
        kept = frozenset((*keep, *categorical))
        roles = assign_roles(columns, types, kept)
        schema = cls(columns.names, types, roles, kept, given or columns.names, labels)
        return schema, Columns(columns.names, columns.values, columns.levels, roles), notes

    @property
    def used(self) -> list[int]:
        """Positions of the columns that learners see."""
        return [at for at, role in enumerate(self.roles) if ROLES[role].encoders]

    @property
    def notes(self) -> list[str]:
        """What was done with each column that is more than a number or a category."""
        told = [role for role in dict.fromkeys(self.roles) if ROLES[role].note]
        return [ROLES[role].note.replace("{}", listing(self.having(role))) for role in told]

    def having(self, role: str) -> list[str]:
        return [name for name, own in zip(self.names, self.roles, strict=True) if own == role]

    def with_roles(self, changed: Mapping[str, str]) -> Schema:
        pairs = zip(self.names, self.roles, strict=True)
        return replace(self, roles=tuple(changed.get(name, role) for name, role in pairs))

    def select(self, positions: Sequence[int]) -> Schema:
        return replace(
            self,
            names=tuple(self.names[at] for at in positions),
            types=tuple(self.types[at] for at in positions),
            roles=tuple(self.roles[at] for at in positions),
        )

    def read(self, X: Any) -> Columns:
        """The used columns of later rows. No row's values depend on another row."""
        frame, used = as_frame(X), self.select(self.used)
        names = names_of(frame)
        if isinstance(frame.columns, pd.RangeIndex) and len(names) == len(self.given_names):
            names = self.given_names
        position = {name: at for at, name in enumerate(names)}
        if absent := [name for name in used.names if name not in position]:
            raise InputError(f"The table lacks {listing(absent)}, which the learner was fitted on.")
        frame = frame.iloc[:, [position[name] for name in used.names]].set_axis(used.names, axis=1)
        if set(used.types) == {NUMBERS} and all(a.dtype.kind in "fiu" for a in arrays_of(frame)):
            return Columns(
                used.names, _finite(_floats(frame)), (None,) * len(used.names), used.roles
            )
        pairs = zip(used.types, frame.items(), strict=True)
        values, levels = zip(*(kind.read(column) for kind, (_, column) in pairs), strict=True)
        return Columns(used.names, _finite(np.array(values).T), levels, used.roles)


def names_of(frame: pd.DataFrame) -> tuple[str, ...]:
    return unique_names([str(name) for name in as_list(frame.columns)])


def read_types(
    frame: pd.DataFrame, categorical: Collection[str] = (), *, dated: bool = True
) -> tuple[tuple[ColumnType, ...], Columns, list[str]]:
    """Each column's type, the columns as plain numbers and text, and notes.

    Without `dated`, no number is taken for a date. The caller's data is never written to.
    """
    check_size(*frame.shape)
    names, arrays = names_of(frame), arrays_of(frame)
    types: list[ColumnType] = [NUMBERS] * len(names)
    levels: list[tuple[str, ...] | None] = [None] * len(names)
    merged, notes = [], []
    if not categorical and _one_plain_type(arrays):
        given = _floats(frame)
    else:
        given = np.empty(frame.shape, order="F")
        for at, (name, array) in enumerate(zip(names, arrays, strict=True)):
            if type(array) is np.ndarray and array.dtype.kind in "fiu" and name not in categorical:
                given[:, at] = array
                continue
            column = array if isinstance(array, pd.Categorical) else frame.iloc[:, at]
            types[at], (given[:, at], levels[at]), was_merged = fit_type(
                column, as_text=name in categorical
            )
            merged += [name] * was_merged
    values = _finite(given)
    if values is not given:
        infinite = np.isinf(given)
        where = listing(np.array(names)[infinite.any(axis=0)])
        notes.append(f"Took {infinite.sum():,} infinite value(s) as missing, in {where}.")
    if merged:
        notes.append(
            f"In {listing(merged)}, spellings that differ only by case, spaces, a final stop or "
            "zeros were taken as one value."
        )
    for at in could_be_numbered_dates(values[:64]) if dated else ():
        if types[at] is NUMBERS and (dates := numbered_date_type(names[at], values[:, at])):
            values = values.copy(order="F") if values is given else values
            types[at], values[:, at] = dates, dates.from_numbers(values[:, at])
    return tuple(types), Columns(names, values, tuple(levels), (NUMBER.name,) * len(names)), notes


def _one_plain_type(arrays: list[Any]) -> bool:
    """Such a table is most often one array already, which need not be copied."""
    return all(array.dtype.kind in "fiu" and array.dtype == arrays[0].dtype for array in arrays)


def _floats(frame: pd.DataFrame) -> np.ndarray:
    return np.asfortranarray(frame.to_numpy(dtype=float, na_value=np.nan))


def _finite(values: np.ndarray) -> np.ndarray:
    if np.count_nonzero(infinite := np.isinf(values)):
        return np.asfortranarray(np.where(infinite, np.nan, values))
    return values
