"""A table with its schema and task, as measures and learners get it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from metasight.table import roles
from metasight.table.columns import Columns
from metasight.table.schema import Schema
from metasight.table.task import Task
lazy from metasight.table.copies import as_bits, find_copies
lazy from metasight.table.encoders.numbers import long_tailed
lazy from metasight.table.grouping import Candidate

# Where a smaller share of the average class has a twin, recalling them all adds under a fiftieth
# of what the AUC lacks, which is far within its noise.
_NEGLIGIBLE_TWINS = 0.02


@dataclass(frozen=True)
class Prepared:
    """A table ready for measures and learners.

    `features` are the columns that learners see. `candidates` are those that are, or might be, the
    fold group. `options` are the column names that `prepare` was given, and `request` all of its
    arguments, so that more options can be applied. `kept_rows` is None where no row was left out.
    """

    schema: Schema
    features: Columns
    task: Task
    notes: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    request: dict[str, Any] | None = field(default=None, repr=False)
    examined: bool = False
    kept_rows: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def columns(self) -> Columns:
        """What meta-features see: no dates or free text, unless there is nothing else."""
        hidden = {role for role in set(self.features.roles) if not roles.ROLES[role].measured}
        shown = hidden and [at for at, role in enumerate(self.features.roles) if role not in hidden]
        return self.features.select(shown) if shown else self.features

    @property
    def y(self) -> np.ndarray | None:
        return self.task.y

    @property
    def classes(self) -> tuple[str, ...] | None:
        return self.task.classes

    @property
    def groups(self) -> np.ndarray | None:
        return self.task.groups

    @property
    def times(self) -> np.ndarray | None:
        return self.task.times

    @property
    def positions(self) -> np.ndarray:
        """Where each row stands in the user's table."""
        return np.arange(len(self.features)) if self.kept_rows is None else self.kept_rows

    @property
    def for_learners(self) -> Prepared:
        """The table with its copies and far outliers found, which no plain measure needs."""
        return self if self.examined else self._examined

    @cached_property
    def _examined(self) -> Prepared:
        table = replace(self, request=None, examined=True)
        return _with_long_tails(table if self.y is None else _with_copies(table))

    def take(self, rows: np.ndarray) -> Prepared:
        """These row positions; classes and levels that they lack are forgotten."""
        features, task = self.features.take(rows), self.task.take(rows)
        kept = self.positions[rows]
        return replace(self, features=features, task=task, request=None, kept_rows=kept)

    def without(self, names: Collection[str]) -> Prepared:
        others = [at for at, name in enumerate(self.features.names) if name not in names]
        return replace(self, features=self.features.select(others))

    def noting(self, *notes: str) -> Prepared:
        return replace(self, notes=(*self.notes, *notes))

    def with_roles(self, changed: dict[str, str]) -> Prepared:
        """The table with these features in other roles, and a note of it."""
        pairs = zip(self.features.names, self.features.roles, strict=True)
        features = replace(self.features, roles=tuple(changed.get(n, role) for n, role in pairs))
        used = [at for at, role in enumerate(features.roles) if roles.ROLES[role].encoders]
        schema = self.schema.with_roles(changed)
        notes = (note for note in schema.notes if note not in self.notes)
        return replace(self, schema=schema, features=features.select(used)).noting(*notes)

    def content_key(self) -> str:
        """Equal for tables that every learner and measure treats alike, whatever the file.

        What a plain table lacks adds nothing to its key. A new role or fold rule therefore rescores
        only the tables that it touches.
        """
        columns, task = self.for_learners.features, self.for_learners.task
        digest = hashlib.sha256(repr(columns.values.shape).encode())
        digest.update(columns.categorical.tobytes())
        for part in (*columns.values.T, task.y, task.groups, task.times):
            digest.update(b"none" if part is None else as_bits(part).astype("<u8").tobytes())
        for at, role in enumerate(columns.roles):
            if role not in (roles.NUMBER.name, roles.CATEGORY.name):
                encoders = roles.ROLES[role].encoders
                digest.update(
                    repr((at, encoders, "words" in encoders and columns.levels[at])).encode()
                )
        if task.classes is None:
            digest.update(str(task.kind).encode() * (task.y is not None))
        if task.units is not None:
            digest.update(task.splits(seed=0)[0][0].astype("<u8").tobytes())
        return digest.hexdigest()[:20]


def _with_copies(table: Prepared) -> Prepared:
    copies = find_copies(table.features, table.task)
    if copies is None:
        return table
    task = replace(table.task, copies=copies)
    cases, strata = task.cases, task.strata
    count = len(copies) - len(np.unique(copies))
    sizes = np.bincount(strata)
    lone = np.bincount(strata, np.bincount(copies)[copies] == 1)
    if np.mean(1 - lone[sizes > 0] / sizes[sizes > 0]) < _NEGLIGIBLE_TWINS:
        return table.noting(f"{count:,} repeated row(s) are copies, too few to matter to a score.")
    table = replace(table, task=task).noting(
        f"{count:,} repeated row(s) are copies of others. Each stays in the fold of its original, "
        "so that the score is one for new rows."
    )
    # An identifier that was copied with its row shows for what it is only among the originals.
    schema = table.schema.select(table.schema.used)
    again = roles.assign_roles(table.features.take(cases), schema.types, schema.kept)
    misleading = (roles.ROW_NUMBER.name, roles.IDENTIFIER.name)
    found = {n: role for n, role in zip(schema.names, again, strict=True) if role in misleading}
    return table.with_roles(found) if 0 < len(found) < len(again) else table


def _with_long_tails(table: Prepared) -> Prepared:
    features = table.features
    numbers = [at for at, role in enumerate(features.roles) if role == roles.NUMBER.name]
    found = [numbers[at] for at in long_tailed(features.values, numbers)]
    if not found:
        return table
    return table.with_roles({features.names[at]: roles.LONG_TAILED.name for at in found})
