"""One file, many files or folders of them, as one table."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.formats.source import Given, Source, name_of, opened
from metasight.io.read import naming, read_frame
from metasight.io.series import archive
from metasight.io.series.annotations import holds_intervals, named_intervals
from metasight.io.series.hints import by_name, match_names, named
from metasight.io.series.matlab import read_mat
from metasight.io.series.paths import files_under
from metasight.io.series.seriesset import SeriesData
from metasight.io.table import Contents

type Paths = Given | Sequence[Given]

_TABLE_STARTS = (b"PAR1", b"PK\3\4", b"\xd0\xcf\x11\xe0")
# A header that is the last of some comment lines, as in "# Columns: time,x,y".
_COMMENT_MARK = r"(?i)^[#%/]*\s*(?:(?:columns|fields)\b[:=\s]*|(?:header|format)[:=]\s*)?(?=\w)"
_SPLIT = re.compile(r"(?i)_(train|test)\.")
# Some loggers end each line of values with a semicolon.
_TERMINATED = re.compile(r"[^;]+,[^;]+,[^;]+;")


@dataclass
class Files:
    """By the file's name: its table, its series if it holds a case per line, or its labels."""

    tables: dict[str, Contents] = field(default_factory=dict)
    series: dict[str, SeriesData] = field(default_factory=dict)
    labels: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def joined(self) -> tuple[pd.DataFrame, np.ndarray]:
        """All rows, and the file that each is from."""
        frames = [contents.frame for contents in self.tables.values()]
        table = pd.concat(frames, ignore_index=True) if frames[1:] else frames[0]
        return table, np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])


def listed(paths: Paths) -> list[tuple[Given, bool]]:
    """Each file, and whether it was only found in a folder."""
    files: list[tuple[Given, bool]] = []
    for path in paths if isinstance(paths, Iterable) and not _is_one(paths) else [paths]:
        if isinstance(path, str | os.PathLike) and Path(path).is_dir():
            files += [(file, True) for file in files_under(Path(path))]
        else:
            files.append((path, False))  # type: ignore[arg-type]
    if not files:
        raise InputError("No file was given. Name a file or a folder.")
    return files


def read_files(
    paths: Paths, overrides: dict[str, Any], *, long: bool, besides: Given | None = None
) -> Files:
    """`long` says that rows are known to be moments. `besides` is a file or folder to pass over."""
    files, in_folder, empty = Files(), set(), []
    every = listed(paths)
    # The archives' sets come as two files. Where there are more, each is a recording.
    long |= len(every) > 2 and not any(_SPLIT.search(name_of(path)) for path, _ in every)
    for path, found in every:
        name = name_of(path)
        if besides and Path(name).resolve().is_relative_to(Path(name_of(besides)).resolve()):
            continue
        if found and not Path(name).stat().st_size:
            empty.append(name)
            continue
        with naming(path), opened(path) as source:
            contents = _read(source, name, overrides, long)
        if isinstance(contents, SeriesData):
            files.series[name] = contents
        elif (found or not _is_one(paths)) and holds_intervals(table := named_intervals(contents)):
            files.labels[name] = table
        else:
            files.tables[name] = contents
        if found:
            in_folder.add(name)
    if empty:
        files.notes.append(f"Passed over {listing(empty)}: empty.")
    if files.series and files.tables:
        raise InputError(
            f"{listing(files.series, 2)} has a case in each line, but {listing(files.tables, 2)} "
            "has a moment in each. Give files of one sort."
        )
    if not files.series and not files.tables:
        raise InputError(f"There are no signals in {listing([*files.labels, *empty])}. Add them.")
    if len(files.tables) > 1:
        _align(files, in_folder)
    read: list[Contents | SeriesData] = [*files.tables.values(), *files.series.values()]
    guesses = {
        _gist(note): note for contents in reversed(read) for note in reversed(contents.notes)
    }
    files.notes[:0] = reversed(guesses.values()) if read[1:] else read[0].notes
    return files


def read_labels(path: Given) -> dict[str, pd.DataFrame]:
    """The tables in a file of labels, or in a folder of them."""
    return {name_of(file): named_intervals(read_frame(file)) for file, _ in listed(path)}


def _gist(note: str) -> str:
    """Files of one set mostly need the same guesses, and differ only in what the notes quote."""
    return re.sub(r"'.*'|\d+", "", note)


def _is_one(paths: Any) -> bool:
    return isinstance(paths, str | os.PathLike) or hasattr(paths, "read")


def _read(
    source: Source, name: str, overrides: dict[str, Any], long: bool
) -> Contents | SeriesData:
    suffixes = Path(name.lower()).suffixes
    if source.start(6) == b"MATLAB" or ".mat" in suffixes:
        return read_mat(source.path)
    if data := _read_archive(source, suffixes, overrides.get("encoding"), long):
        return data
    given = _unterminated(source)
    try:
        contents = read_frame(given, **overrides)
    except InputError as error:
        raise type(error)(str(error).removeprefix(f"{name_of(given)}: ")) from None
    frame = contents.frame
    if contents.named:
        first = frame.columns[:1].astype(str).str.replace(_COMMENT_MARK, "", regex=True)
        return replace(contents, frame=frame.set_axis([*first, *frame.columns[1:]], axis=1))
    if long or archive.is_recording(frame.head(archive.ROWS_SEEN)):
        return contents
    if ".tsv" in suffixes and (data := archive.from_ucr_table(frame)):
        return replace(data, notes=(*contents.notes, *data.notes))
    raise InputError(
        "It has no header. Name the columns in a first row (id, time, channels, label), give "
        "their roles (--time column_1) or the rate (--rate), or save a file with one series per "
        "line as .tsv."
    )


def _unterminated(source: Source) -> Given:
    lines = source.start(2**12).decode("latin-1").splitlines()[1:-1]
    if not lines or not all(_TERMINATED.fullmatch(line.strip()) for line in lines):
        return source.path
    return io.BytesIO(re.sub(rb"(?m),?;(?=\s*?$)", b"", source.path.read_bytes()))


def _read_archive(
    source: Source, suffixes: list[str], encoding: str | None, long: bool
) -> SeriesData | None:
    if source.start(4) in _TABLE_STARTS:
        return None
    original = source.path
    source.decode(encoding)
    first = source.first_line()
    is_arff = first.lower().startswith("@relation")
    with source.lines() as text:
        if ".ts" in suffixes or (first.startswith("@") and not is_arff):
            return archive.read_ts(text)
        if not long and ".csv" not in suffixes and archive.is_ucr(first):
            recording = archive.is_recording(archive.first_rows(text))
            text.seek(0)
            if not recording:
                return archive.read_ucr(text)
    source.path = original
    return None


def _holds_labels(path: Path, table: pd.DataFrame) -> bool:
    hinted = named("labels", path.stem) or named("labels", path.parent.name)
    return hinted or bool(by_name("case", table) and by_name("target", table))


def _align(files: Files, in_folder: set[str]) -> None:
    """Spell each file's columns as most files do, and pass over what is no recording."""
    cells: Counter[tuple[str, ...]] = Counter()
    for contents in files.tables.values():
        cells[tuple(contents.frame.columns)] += contents.frame.size
    usual = cells.most_common(1)[0][0]
    foreign, partial = [], {}
    for name, contents in list(files.tables.items()):
        own = match_names(usual, contents.frame.columns)
        absent = [column for column, found in zip(usual, own, strict=True) if found is None]
        stranger = 2 * len(absent) >= len(usual)
        if stranger and _holds_labels(Path(name), contents.frame):
            files.labels[name] = files.tables.pop(name).frame
            continue
        if stranger:
            if name not in in_folder:
                raise InputError(
                    f"{name}: It lacks the columns {listing(absent)} of the other files. Give "
                    "recordings with the same columns."
                )
            foreign.append(name)
            del files.tables[name]
            continue
        renamed = contents.frame.rename(columns=dict(zip(own, usual, strict=True)))
        files.tables[name] = replace(contents, frame=renamed)
        if absent := [column for column in absent if not named("marker", column)]:
            partial[name] = absent
    if foreign:
        files.notes.append(f"Passed over {listing(foreign)}, with other columns than the rest.")
    if partial:
        columns = dict.fromkeys(column for absent in partial.values() for column in absent)
        files.notes.append(f"{listing(columns)} is missing in {listing(partial, 3)}: a gap.")
