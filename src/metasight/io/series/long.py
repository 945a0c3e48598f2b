"""Long tables: one row per case and time, or per case, time and channel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import unique_names
from metasight.io.series import roles
from metasight.io.series.calendar import calendar_parts, from_calendar
from metasight.io.series.clocks import clock_channels, clock_note
from metasight.io.series.hints import by_name, match_names, names_a_subject
from metasight.io.series.labels import label_array, tidy
from metasight.io.series.rows import from_rows, unstacked
from metasight.io.series.seriesset import SeriesData, SeriesSet
from metasight.io.series.times import as_times, restarts_before

# The name of a column, None to guess it, or False if there is none.
type Role = str | Literal[False] | None


@dataclass(frozen=True)
class Origin:
    """The files that a table was joined from. `classes_in` is "folder" or "name" if that part
    of their paths looks like a class."""

    names: Sequence[str]
    file_of_row: np.ndarray
    classes_in: str | None = None


def group_note(column: str) -> str:
    return (
        f"Cases that share a {column!r} are held out together, in every fold. Use group (--group) "
        "to choose another column, or keep (--keep) to learn from it."
    )


def is_long(table: pd.DataFrame) -> bool:
    return by_name("id", table.columns) is not None


def from_long(
    table: pd.DataFrame,
    *,
    id: Role | Sequence[str] = None,
    time: Role = None,
    target: Role = None,
    group: Role = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    channels: Collection[str] | None = None,
    per_row: bool | None = False,
    origin: Origin | None = None,
) -> tuple[SeriesData, np.ndarray]:
    """The data and each case's file. Columns that are not given are found by name, then by
    content, and the rest are channels.

    Labels come `per_row`, per case, or with None as the table has them.
    """
    reader = _Reader(table, origin or Origin(["0"], np.zeros(len(table), dtype=np.int64)))
    reader.set_aside({"id": id, "time": time, "target": target, "group": group}, drop)
    reader.reserve(channels, keep)
    if time is None:
        reader.join_calendar()
    reader.find_cases(guess=id is None)
    reader.find_times(guess=time is None and "time" not in reader.roles)
    reader.find_labels(guess=target is None, spells=per_row is not False)
    per_row = reader.split_at_restarts(per_row)
    reader.find_groups(guess=group is None)
    file_of_case = reader.origin.file_of_row[np.unique(reader.case_of_row, return_index=True)[1]]
    reader.unstack_channels()
    return reader.result(per_row), file_of_case


class _Reader:
    """Gives the columns their roles one by one. Those still `free` at the end are channels."""

    def __init__(self, table: pd.DataFrame, origin: Origin) -> None:
        names = unique_names([str(name) for name in table.columns])
        self.table = table.set_axis(names, axis=1).reset_index(drop=True)
        self.origin, self.free = origin, list(names)
        self.roles: dict[str, list[str]] = {}
        self.notes: list[str] = []

    def set_aside(self, given: dict[str, Role | Sequence[str]], drop: Collection[str]) -> None:
        for role, names in given.items():
            if names:
                self.roles[role] = roles.find_columns(names, self.table)
        if several := [role for role in ("target", "group") if self.roles.get(role, [])[1:]]:
            raise InputError(f"The {several[0]} is one column, not {given[several[0]]!r}.")
        taken = [name for names in self.roles.values() for name in names]
        self._take([*taken, *roles.find_columns(drop, self.table)])

    def reserve(self, channels: Collection[str] | None, keep: Collection[str]) -> None:
        """Channels that were asked for, so that no guess can take one."""
        self.wanted = [name for name in match_names(channels or (), self.free) if name]
        self.kept = roles.find_columns(keep, self.table)
        self._take(self.wanted + self.kept)
        first = self.free[:1]
        if first and roles.is_row_number(self.table[first[0]], self.origin.file_of_row):
            self._take(first)
            self.notes.append(f"Left out {first[0]!r}, which numbers the rows.")

    def join_calendar(self) -> None:
        if parts := calendar_parts(self.table[self.free]):
            self.table["time"] = from_calendar(self.table, parts)
            self._take(parts.values())
            self.roles["time"] = ["time"]
            self.notes.append(
                f"Joined {listing(parts.values(), 7)} into the times. See time (--time)."
            )

    def find_cases(self, *, guess: bool) -> None:
        files, names = self.origin.file_of_row, self.origin.names
        if guess:
            # A first column of dates may name the cases, if another one holds the time of day.
            hinted = by_name("time", self.free[1:]) or by_name("time", self.free)
            time = self.roles.get("time", [hinted])[-1]
            others = self.table[[name for name in self.free if name != time]]
            self._guess("id", roles.guess_ids(others, files, self.table[time] if time else None))
        if "id" not in self.roles:
            self.case_of_row, self.ids = files, pd.Index(names, name="file")
            self.notes.append(
                f"No column names cases, so {'each' if names[1:] else 'the'} file is one case. "
                "Use id (--id) to name one."
            )
            return
        keys = [self.table[name] for name in self.roles["id"]]
        if names[1:]:
            keys.insert(0, pd.Series(pd.Categorical.from_codes(files, names), name="file"))
        self.case_of_row, self.ids = _cases(keys)

    def find_times(self, *, guess: bool) -> None:
        if guess:
            self._guess("time", roles.guess_time(self.table[self.free], self.case_of_row))
        self.times: pd.Index | None = None
        for name in self.roles.get("time", ()):
            part = as_times(pd.Index(self.table[name]), self.case_of_row, self.ids)
            if self.times is not None and self.times.dtype.kind + part.dtype.kind != "Mm":
                raise InputError("Two columns of times must be the date and the time of day.")
            self.times = part if self.times is None else self.times + part
        if self.times is None:
            self.notes.append("No column holds times, so rows count as frames. See time (--time).")

    def find_labels(self, *, guess: bool, spells: bool) -> None:
        if guess:
            name = roles.guess_target(
                self.table[self.free],
                self.case_of_row,
                classes_in=self.origin.classes_in,
                spells=spells,
                skip_first=not self.wanted,
            )
            self._guess("target", [name] if name else [])
        self.labels = tidy(self.table[self.roles["target"][0]]) if "target" in self.roles else None

    def split_at_restarts(self, per_row: bool | None) -> bool:
        """Whether labels come per row. A timeline is in the file's own time, so there each run
        of a restarted clock is a case."""
        if per_row is False or not (per_row or self._labels_change()):
            return False
        if self.times is not None and not self._stacked():
            runs = restarts_before(self.times, self.case_of_row)
            if runs.any():
                case = str(self.ids[self.case_of_row[runs.argmax()]])
                self.notes.append(f"The clock restarts in case {case!r}, so each run is a case.")
                keys = [self.ids[self.case_of_row].to_series(), pd.Series(runs + 1, name="run")]
                self.case_of_row, self.ids = _cases(keys)
        return per_row or self._labels_change()

    def find_groups(self, *, guess: bool) -> None:
        if guess:
            subjects = [name for name in self.roles.get("id", ()) if names_a_subject(name)]
            name = roles.guess_group(
                self.table[subjects + self.free], self.case_of_row, self.labels
            )
            if name:
                self.roles["group"] = [name]
                self.notes.append(group_note(name))
                self._take([name])
        self.groups = None
        if "group" in self.roles:
            self.groups = self._per_case(tidy(self.table[self.roles["group"][0]]))

    def unstack_channels(self) -> None:
        """One row per value becomes one row per case and time."""
        if not (found := self._stacked()):
            if self.times is not None:
                roles.check_one_source(self.table[self.free], self.times, self.case_of_row)
            return
        channel, value = found
        self.notes.append(f"Each {channel!r} is a channel, with its values in {value!r}.")
        if (absent := self.table[channel].isna()).any():
            raise InputError(f"Row {absent.argmax() + 1} has no {channel!r}. Add it.")
        names = self.table[channel].to_numpy()
        moments = [] if self.times is None else [self.times]
        repeat = self.table.groupby([self.case_of_row, names, *moments]).cumcount()
        if self.times is not None and repeat.any():
            self._check_in_order(self.times, names, int(repeat.argmax()))
        index = pd.MultiIndex.from_arrays([self.case_of_row, *moments, repeat, names])
        wide = unstacked(self.table[value].set_axis(index)).rename(columns=str)
        frames = list(range(index.nlevels - 1))
        if self.labels is not None:
            self.labels = self.labels.set_axis(index).groupby(level=frames).first()
        self._take(found)
        others = self.table[self.free + self.wanted + self.kept].set_axis(index)
        self.table = wide.join(others.groupby(level=frames).first()) if others.shape[1] else wide
        self.free, self.wanted = list(self.table.columns), []
        self.case_of_row = wide.index.get_level_values(0).to_numpy()
        self.times = wide.index.get_level_values(1) if moments else None

    def result(self, per_row: bool) -> SeriesData:
        series = self._series(per_row)
        y = None
        if self.labels is not None and per_row:
            y = label_array(self.labels if series.rows is None else self.labels.iloc[series.rows])
        elif self.labels is not None:
            y = self._per_case(self.labels)
        notes = (*self.notes, *series.notes)
        series = replace(series, notes=notes, groups=self.groups)
        columns = {role: ",".join(names) for role, names in self.roles.items()}
        return SeriesData(series, y, notes, self.groups, columns, per_row=per_row)

    def _series(self, per_row: bool) -> SeriesSet:
        if self.wanted:
            return from_rows(self.table[self.wanted], self.case_of_row, self.ids, self.times)
        if self.labels is not None:
            twins = roles.second_labels(self.table[self.free], self.labels, per_row=per_row)
            self._leave_out(twins, "it is a second label")
        self._leave_out(
            [n for n in self.free if names_a_subject(n) and self._fixed(n)], "it is a name"
        )
        clocks = roles.dated_columns(self.table[self.free])
        self._take(clocks)
        names = [name for name in self.table if name in {*self.free, *self.kept}]
        series = from_rows(self.table[names], self.case_of_row, self.ids, self.times)
        series = replace(series, kept=tuple(self.kept))
        if clocks := clocks + clock_channels(series):
            self.notes.append(clock_note(clocks))
        return series.without(clocks)

    def _guess(self, role: str, names: list[str]) -> None:
        if names:
            self.roles[role] = names
            self._take(names)
            self.notes.append(
                f"The {role} column is {' with '.join(map(repr, names))}. "
                f"Use {role} (--{role}) to choose another."
            )

    def _take(self, names: Collection[str]) -> None:
        self.free = [name for name in self.free if name not in names]

    def _leave_out(self, names: list[str], why: str) -> None:
        self._take(names)
        self.notes += [f"Left out {n!r}: {why}. Use keep (--keep) to learn from it." for n in names]

    def _fixed(self, name: str) -> bool:
        return roles.varies(self.table[name], self.case_of_row) is None

    def _labels_change(self) -> bool:
        return self.labels is not None and roles.varies(self.labels, self.case_of_row) is not None

    def _stacked(self) -> tuple[str, str] | None:
        channel, value = by_name("channel", self.free), by_name("value", self.free)
        return (channel, value) if channel and value and not self._fixed(channel) else None

    def _check_in_order(self, times: pd.Index, names: np.ndarray, row: int) -> None:
        if not times.to_series().groupby([self.case_of_row, names]).is_monotonic_increasing.all():
            raise InputError(
                f"Case {str(self.ids[self.case_of_row[row]])!r} has two values of {names[row]!r} "
                f"at time {times[row]}. Keep one."
            )

    def _per_case(self, column: pd.Series) -> np.ndarray:
        if (case := roles.varies(column, self.case_of_row)) is not None:
            raise InputError(
                f"Case {str(self.ids[case])!r} has several values of {column.name!r} "
                f"({listing(column[self.case_of_row == case].dropna().unique())}), and a case "
                "takes one. Check the columns of cases (--id) and labels (--target), or use "
                "read_recordings for a label per row."
            )
        return label_array(column.groupby(self.case_of_row).first())


def _cases(keys: list[pd.Series]) -> tuple[np.ndarray, pd.Index]:
    """Cases keep their order if each one's rows are together, and are sorted by id if not."""
    for key in keys:
        if key.hasnans:
            raise InputError(
                f"Row {key.isna().argmax() + 1} of the data has no {key.name!r}. "
                "Give every row its case."
            )
    codes = roles.joint_codes(*keys)
    firsts = np.unique(codes, return_index=True)[1]
    parts = [np.asarray(key.iloc[firsts]) for key in keys]
    if (np.diff(codes) < 0).any():
        order = np.lexsort([pd.factorize(part, sort=True)[0] for part in reversed(parts)])
        codes, parts = np.argsort(order)[codes], [part[order] for part in parts]
    ids = ["/".join(map(str, row)) for row in zip(*parts, strict=True)] if parts[1:] else parts[0]
    return codes, pd.Index(ids, name="/".join(str(key.name) for key in keys))
