"""Read series from a file: `.ts`, UCR `.tsv`, or a long table in any format of `read_frame`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import fold
from metasight.io.formats.source import Given, Source, name_of, opened
from metasight.io.read import read_frame
from metasight.io.series import archive
from metasight.io.series.long import from_long
from metasight.io.series.seriesset import SeriesData

_TABLE_STARTS = (b"PAR1", b"PK\3\4", b"\xd0\xcf\x11\xe0")


def read_series(
    path: Given,
    *,
    id: str | None = None,
    time: str | None = None,
    target: str | Literal[False] | None = None,
    group: str | None = None,
    drop: Collection[str] = (),
    channels: Collection[str] | None = None,
    like: Mapping[str, str] | None = None,
    **overrides: Any,
) -> SeriesData:
    """The series in a file as `.X`, their labels as `.y`, and every guess as `.notes`.

    In a long table, `id`, `time`, `target` and `group` name columns. The others are channels,
    except those in `drop`, or those not in `channels` if it is given. `target=False` reads a
    table without labels. `like` takes the `.columns` of an earlier file, to read this one in
    the same way. The overrides are those of `read_frame`.
    """
    roles: dict[str, Any] = {"id": id, "time": time, "target": target, "group": group}
    drop = [drop] if isinstance(drop, str) else list(drop)
    with _naming(path), opened(path) as source:
        if data := _read_archive(source, name_of(path), overrides.get("encoding")):
            return _without_columns(data, roles, drop)
        try:
            contents = read_frame(source.path, **overrides)
        except InputError as error:
            raise type(error)(str(error).removeprefix(f"{source.path}: ")) from None
        if not contents.named and id is None:
            is_tsv = ".tsv" in Path(name_of(path).lower()).suffixes
            if is_tsv and (data := archive.from_ucr_table(contents.frame)):
                data = replace(data, notes=(*contents.notes, *data.notes))
                return _without_columns(data, roles, drop)
            raise InputError(
                "It has no header. Name the columns in a first row (id, time, channels, label), "
                "or save a file with one series per line as .tsv."
            )
        if like:
            roles = _roles_like(like, roles, contents.frame)
        data = from_long(contents.frame, drop=drop, channels=channels, **roles)
        return replace(data, notes=(*contents.notes, *data.notes))


def _without_columns(data: SeriesData, roles: dict[str, Any], drop: list[str]) -> SeriesData:
    if given := [*filter(None, roles.values()), *drop]:
        raise InputError(f"It has no columns, so {listing(given)} cannot be found.")
    return replace(data, y=None) if roles["target"] is False else data


def _read_archive(source: Source, name: str, encoding: str | None) -> SeriesData | None:
    if source.start(4) in _TABLE_STARTS:
        return None
    original = source.path
    source.decode(encoding)
    first, suffixes = source.first_line(), Path(name.lower()).suffixes
    is_arff = first.lower().startswith("@relation")
    with source.lines() as text:
        if ".ts" in suffixes or (first.startswith("@") and not is_arff):
            return archive.read_ts(text)
        if ".csv" not in suffixes and archive.is_ucr(first):
            return archive.read_ucr(text)
    source.path = original
    return None


def _roles_like(like: Mapping[str, str], given: dict[str, Any], table: pd.DataFrame) -> dict:
    """New data may lack labels, but a missing time column would change every slope."""
    roles = {role: like.get(role) if name is None else name for role, name in given.items()}
    present = {fold(str(name)) for name in table.columns}
    for role in ("target", "group"):
        if given[role] is None and fold(roles[role] or "") not in present:
            roles[role] = False
    return roles


@contextmanager
def _naming(path: Given) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, UnicodeError) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{name_of(path)}: {error}") from None
