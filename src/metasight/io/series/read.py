"""Read series from files and folders, with their labels wherever those are kept."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.formats.source import Given
from metasight.io.read import naming
from metasight.io.series import annotations, paths
from metasight.io.series.archive import from_wide_table
from metasight.io.series.convert import as_series
from metasight.io.series.files import Files, Paths, read_files, read_labels
from metasight.io.series.hints import by_name, match_names, named
from metasight.io.series.labels import amounts_of, are_measurements, label_array, tidy
from metasight.io.series.long import Origin, Role, from_long, group_note
from metasight.io.series.seriesset import SeriesData

# The options that a model remembers, to read new files as it read its own.
_REMEMBERED = ("label_pattern", "background", "rate", "time_left")


def read_series(path: Paths, **options: Any) -> SeriesData:
    """Series as `.X`, a label per case as `.y`, subjects as `.groups`, every guess as `.notes`.

    Parameters
    ----------
    path : a file, a folder, or a list of them.
    id, time, target, group : columns, which are guessed unless given; False if there is none.
        `id` may list several, and `time` a date and a time of day.
    drop, keep : columns to leave out, and to learn from whatever they look like.
    channels : the only columns to take as channels.
    labels : a file or folder of intervals (start, end, label), of changes (time, label), or of
        one label per row or case.
    label_pattern, group_pattern : a regular expression that finds the class, or the subject,
        in each file's name or path.
    background : the class of rows without a label; "" leaves them out.
    rate : rows per second, where no column holds times.
    time_left : label each row with the time until its recording ends, up to this much.
    task : "classification" or "regression", if numbers as labels could be either.
    like : the `.columns` of earlier data, to read these files in the same way.
    sep, decimal, ... : as for `read_table`.
    """
    return read_any(path, per_row=False, **options)


def read_recordings(path: Paths, **options: Any) -> SeriesData:
    """As `read_series`, with a label in `.y` for each row of all recordings in turn.

    Labels may come from a column, from intervals in a second file, or from each file's path.
    """
    return read_any(path, per_row=True, **options)


def read_any(path: Paths, *, per_row: bool | None = None, **options: Any) -> SeriesData:
    """With `per_row=None`, labels come per row only if they change within a case."""
    own = {name: options.pop(name) for name in list(options) if name in _Request.__annotations__}
    request = _Request(**own, overrides=options).completed()
    long = bool(request.id or request.time or request.rate or "time" in request.like)
    files = read_files(path, options, long=long or bool(per_row), besides=request.labels)
    names = [*files.tables, *files.series]
    with naming(names[0]) if len(names) == 1 else nullcontext():
        if len(files.tables) == 1 and not long and not per_row:
            contents = files.tables[names[0]]
            table = contents.frame.drop(columns=list(request.drop), errors="ignore")
            if contents.named and (wide := from_wide_table(table, request.target or None)):
                return _finished(wide, request, [*files.notes, *wide.notes], per_row)
        if files.series:
            return _finished(_from_lines(files, request), request, files.notes, per_row)
        data = _from_tables(files, request, per_row)
        return _finished(data, request, [*files.notes, *data.notes], per_row)


@dataclass(frozen=True)
class _Request:
    overrides: dict[str, Any]
    id: Role | Sequence[str] = None
    time: Role = None
    target: Role = None
    group: Role = None
    drop: Collection[str] = ()
    keep: Collection[str] = ()
    channels: Collection[str] | None = None
    labels: Given | None = None
    label_pattern: str | None = None
    group_pattern: str | None = None
    background: str | None = None
    rate: float | None = None
    time_left: float | None = None
    task: Literal["classification", "regression"] | None = None
    like: Mapping[str, str] = field(default_factory=dict)

    def completed(self) -> _Request:
        like = self.like or {}
        found: dict[str, Any] = {
            name: like.get(name) if getattr(self, name) is None else getattr(self, name)
            for name in _REMEMBERED
        }
        for name in ("rate", "time_left"):
            if found[name] is not None and not float(found[name]) > 0:
                raise InputError(f"{name} must be above 0, not {found[name]!r}.")
            found[name] = found[name] and float(found[name])
        for name in ("drop", "keep"):
            found[name] = [it] if isinstance(it := getattr(self, name), str) else list(it)
        if self.task not in (None, "classification", "regression"):
            raise InputError(f'task must be "classification" or "regression", not {self.task!r}.')
        return replace(self, like=like, **found)

    def roles(self, table: pd.DataFrame) -> dict[str, Any]:
        """New data may lack ids and labels, but without its times every slope would change."""
        roles = {role: getattr(self, role) for role in ("id", "time", "target", "group")}
        for role in [role for role in roles if roles[role] is None and self.like]:
            earlier = self.like.get(role, "")
            present = match_names([earlier], table.columns)
            present = present if all(present) else match_names(earlier.split(","), table.columns)
            if all(present):
                roles[role] = present
            elif role == "time" and earlier and not self.rate:
                roles[role] = None if any(named("time", name) for name in table) else earlier
            elif role in ("target", "group") and (earlier or role == "group"):
                roles[role] = False
        elsewhere = self.labels or self.time_left or (self.label_pattern and not self.like)
        if roles["target"] is None and elsewhere:
            roles["target"] = False
        return roles


def _from_lines(files: Files, request: _Request) -> SeriesData:
    roles = (request.id, request.time, request.target, request.group)
    if given := [*filter(None, roles), *request.drop]:
        raise InputError(f"It has no columns, so {listing(given)} cannot be found.")
    first, *others = parts = list(files.series.values())
    if not others:
        return first
    labels = [part.y for part in parts if part.y is not None]
    y = np.concatenate(labels) if len(labels) == len(parts) else None
    return replace(first, X=as_series([case for part in parts for case in part.X]), y=y)


def _from_tables(files: Files, request: _Request, per_row: bool | None) -> SeriesData:
    table, file_of_row = files.joined()
    names = list(files.tables)
    parts = paths.parts_of(names) if names[1:] else []
    classes = paths.class_part(parts)
    roles = request.roles(table)
    kept_apart = files.labels if request.labels is None else read_labels(request.labels)
    for role in ("target", "group"):
        name = getattr(request, role)
        if name and name not in table and any(name in it for it in kept_apart.values()):
            roles[role] = False
    if kept_apart and not roles["target"] and not by_name("target", table):
        roles["target"] = False
    origin = Origin(paths.short_names(names), file_of_row, classes.place if classes else None)
    wanted: dict[str, Any] = {
        "drop": request.drop,
        "keep": request.keep,
        "channels": request.channels,
    }
    data, file_of_case = from_long(table, per_row=per_row, origin=origin, **roles, **wanted)

    if request.rate and data.X.times is None:
        data = replace(data, X=replace(data.X, times=pd.Index(data.X.elapsed / request.rate)))
        data = replace(data, notes=tuple(n for n in data.notes if "count as frames" not in n))
    if data.y is None and request.target is not False:
        if request.time_left and (request.labels or not request.like):
            at_end = pd.concat(kept_apart.values()) if request.labels else None
            data = _with_time_left(data, request.time_left, at_end)
        elif kept_apart:
            data = _with_labels(data, kept_apart, names, request)
        elif request.label_pattern or (classes and not request.like):
            data = _with_path_labels(data, request, classes, names, file_of_case)
    if data.groups is None and request.group is not False and not request.like:
        data = _with_path_groups(data, request.group_pattern, parts, names, file_of_case)
    return data


def _with_time_left(data: SeriesData, most: float, at_end: pd.DataFrame | None) -> SeriesData:
    series = data.X
    ends = series.elapsed[series.offsets[1:] - 1]
    if at_end is not None:
        further = annotations.labels_by_case(at_end, series, None)
        if further.dtype.kind not in "fiu":
            raise InputError("The labels must be numbers: the time left after each recording.")
        ends = ends + further.to_numpy()
    y = np.minimum(np.repeat(ends, series.lengths) - series.elapsed, most)
    return replace(data, y=y, per_row=True, numeric=True)


def _with_labels(
    data: SeriesData, tables: Mapping[str, pd.DataFrame], names: list[str], request: _Request
) -> SeriesData:
    target, series = request.target or None, data.X
    note = f"The labels are in {listing(tables, 2)}. Use labels (--labels) to choose another file."
    data = replace(data, notes=(*data.notes, note))
    if all(annotations.labels_rows(table, series) for table in tables.values()):
        files = list(zip(paths.short_names(list(tables), names), tables.values(), strict=True))
        y = annotations.interval_labels(files, series, target)
        return replace(data, y=label_array(y), per_row=True)
    table = pd.concat(tables.values())
    group = request.group or annotations.subject_column(table, series)
    with naming(next(iter(tables))):
        if group and group in table and data.groups is None and request.group is not False:
            groups = label_array(annotations.labels_by_case(table, series, group))
            data = replace(data, groups=groups, notes=(*data.notes, group_note(group)))
            table = table.drop(columns=group)
        y = annotations.labels_by_case(table, series, target)
    return replace(data, y=label_array(y), per_row=False)


def _with_path_labels(
    data: SeriesData,
    request: _Request,
    part: paths.Part | None,
    names: list[str],
    file_of_case: np.ndarray,
) -> SeriesData:
    pattern = request.label_pattern or (part.pattern if part else "")
    values = paths.matched(pattern, names, required=not request.like)
    notes = data.notes
    if part and not request.label_pattern:
        notes += (
            f"Each file's {part.place} gives its class: {listing(dict.fromkeys(values))}. Use "
            "label_pattern (--label-pattern) to choose another part of the path.",
        )
    y = label_array(tidy(pd.Series(values, dtype=object)))[file_of_case]
    if request.task == "regression":
        y = pd.to_numeric(y, errors="coerce")
    columns = data.columns | {"label_pattern": pattern}
    return replace(data, y=y, per_row=False, notes=notes, columns=columns)


def _with_path_groups(
    data: SeriesData,
    pattern: str | None,
    parts: list[paths.Part],
    names: list[str],
    file_of_case: np.ndarray,
) -> SeriesData:
    labels = None
    if data.y is not None and not data.per_row:
        labels = data.y[np.unique(file_of_case, return_index=True)[1]].tolist()
    notes = data.notes
    if pattern:
        groups = np.array(paths.matched(pattern, names, required=True))[file_of_case]
    elif part := paths.subject_part(parts, labels):
        groups = np.array(part.values)[file_of_case]
        notes += (
            f"Each file's {part.place} gives its subject: {listing(dict.fromkeys(part.values), 3)}"
            ". A subject's cases are held out together, in every fold. Use group_pattern "
            "(--group-pattern) to choose another part of the path.",
        )
    elif 2 < len(names) < len(file_of_case) and (labels is None or _mixed(data.y, file_of_case)):
        groups = np.array(paths.short_names(names))[file_of_case]
        notes += ("The cases of one file are held out together. See group (--group).",)
    else:
        return data
    return replace(data, groups=groups, notes=notes)


def _mixed(y: Any, file_of_case: np.ndarray) -> bool:
    """Whether each class is in several files, so that holding a file out leaves some of it."""
    return bool(pd.Series(file_of_case).groupby(y).nunique().min() > 1)


def _finished(
    data: SeriesData, request: _Request, notes: list[str], per_row: bool | None
) -> SeriesData:
    y = None if request.target is False else data.y
    numeric = data.numeric or (y is not None and are_measurements(y, per_row=data.per_row))
    if request.task:
        numeric = request.task == "regression"
    elif numeric and not data.numeric and not request.like:
        notes.append("The labels are taken as amounts. Use task (--task) if they are classes.")
    if y is not None and numeric and y.dtype.kind not in "fiu":
        y = amounts_of(y)
    if y is not None and data.per_row and not numeric:
        labels, said = annotations.with_background(pd.Series(y), data.X, request.background)
        y, notes = label_array(labels), notes + said
    if per_row is False and data.per_row:
        raise InputError("Its labels change within a case. Read it with read_recordings.")
    if per_row and y is not None and not data.per_row:
        y = np.repeat(y, data.X.lengths)
    chosen = {name: str(it) for name in _REMEMBERED if (it := getattr(request, name)) is not None}
    series = replace(data.X, notes=tuple(notes), groups=data.groups, rows=None)
    columns = data.columns | chosen
    return SeriesData(
        series, y, series.notes, data.groups, columns, per_row or data.per_row, numeric
    )
