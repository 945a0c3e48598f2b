"""Labels in a file of their own: intervals, moments of change, or one for each row or case."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import factorize
from metasight.io.series.hints import all_by_name, by_name, named, names_a_subject
from metasight.io.series.labels import tidy
from metasight.io.series.seriesset import SeriesSet, comparable, frames_of
from metasight.io.series.times import parse_times
from metasight.io.table import Contents

BACKGROUND = "none"


def holds_intervals(table: pd.DataFrame) -> bool:
    ends = by_name("end", table) or by_name("duration", table)
    return bool(by_name("start", table) and ends) and table.shape[1] > 2


def named_intervals(contents: Contents) -> pd.DataFrame:
    """The table, with names if it is a label track as Audacity writes one: without a header."""
    table = contents.frame
    numbers = [kind.kind in "fiu" for kind in table.dtypes]
    if contents.named or numbers != [True, True, False]:
        return table
    track = table.set_axis(["start", "end", "label"], axis=1)
    in_turn = (track["end"] >= track["start"]).all() and track["end"].is_monotonic_increasing
    return track if in_turn else table


def labels_rows(table: pd.DataFrame, data: SeriesSet) -> bool:
    """Whether a table of labels has them for rows, and not for whole cases."""
    if table.shape[1] == 1:
        return len(table) != len(data) and len(table) in data.lengths
    if holds_intervals(table):
        return True
    key = _case_column(table, _Names(data))
    return _change_column(table) is not None and not (key and table[key].is_unique)


def interval_labels(
    files: Sequence[tuple[str, pd.DataFrame]], data: SeriesSet, target: str | None
) -> pd.Series:
    """A label for each row of `data` that an interval holds: from `start`, and before `end`."""
    labels = np.full(data.offsets[-1], None, dtype=object)
    for name, table in files:
        try:
            _mark(labels, name, table, data, target)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if pd.isna(labels).all():
        raise InputError(
            f"No interval of {listing(name for name, _ in files)} holds a row. Give start and end "
            "in the recordings' own time and unit."
        )
    return tidy(pd.Series(labels).infer_objects())


def with_background(
    labels: pd.Series, data: SeriesSet, background: str | None
) -> tuple[pd.Series, list[str]]:
    """Rows without a label are left out of training, or are a class if only events are marked."""
    if not (absent := int(labels.isna().sum())):
        return labels, []
    known = np.add.reduceat(labels.notna().to_numpy(), data.offsets[:-1], dtype=int)
    sparse = 2 * known.sum() < data.lengths[known > 0].sum()
    if background is None and (labels.nunique() == 1 or sparse):
        background = BACKGROUND
    if not background:
        return labels, [
            f"{absent:,} row(s) have no label, and are not learned from or scored. "
            "Use background (--background) to make them a class."
        ]
    codes, names = factorize(labels)
    note = (
        f"{absent:,} row(s) have no label, and count as class {background!r}. Use background "
        "(--background) to rename it, or an empty name to leave them out."
    )
    return pd.Series(np.array([*names, background], dtype=object)[codes]), [note]


def subject_column(table: pd.DataFrame, data: SeriesSet) -> str | None:
    """In a table with a row for each case, who several of them come from."""
    key = _case_column(table, _Names(data))
    subjects = (name for name in table if name != key and names_a_subject(name))
    return next((name for name in subjects if 1 < table[name].nunique() < len(table)), None)


def labels_by_case(table: pd.DataFrame, data: SeriesSet, target: str | None) -> pd.Series:
    """From a table that names each case, or from one column with a line for each."""
    if table.shape[1] == 1:
        if len(table) != len(data):
            raise InputError(
                f"It has {len(table):,} labels for {len(data):,} cases. Give one each."
            )
        return tidy(table.iloc[:, 0])
    names = _Names(data)
    key = _case_column(table, names) or table.columns[0]
    values = table[_label_column(table.drop(columns=key), target)]
    labels = np.full(len(data), None, dtype=object)
    for name, label in zip(table[key], values, strict=True):
        labels[names.cases(name) or names.numbered.get(name, [])] = label
    if (absent := pd.isna(labels)).any():
        raise InputError(f"It has no label for case {listing(data.ids[absent])}. Add it.")
    return tidy(pd.Series(labels).infer_objects())


def _mark(
    labels: np.ndarray, file: str, table: pd.DataFrame, data: SeriesSet, target: str | None
) -> None:
    names = _Names(data)
    if table.shape[1] == 1:
        for case in names.owners(file, table.index):
            if len(table) != data.lengths[case]:
                raise InputError(f"It has {len(table):,} labels for {data.lengths[case]:,} rows.")
            labels[slice(*data.offsets[case : case + 2])] = table.iloc[:, 0]
        return
    start = by_name("start", table) or _change_column(table)
    end = by_name("end", table) or by_name("duration", table)
    key = _case_column(table, names)
    values = table[_label_column(table.drop(columns=list(filter(None, [start, end, key]))), target)]
    starts = _moments(table[start])
    bounds = comparable(starts)[:, None]
    if end is not None:
        ends = _moments(table[end])
        if by_name("end", table) is None:
            dated = starts.dtype.kind in "Mm"
            ends = starts + (pd.to_timedelta(ends, unit="s") if dated else ends)
        if (wrong := ~(comparable(ends) >= comparable(starts))).any():
            raise InputError(f"Interval {wrong.argmax() + 1} ends before its start. Correct it.")
        bounds = np.column_stack([bounds, comparable(ends)])
    owners = [names.owners(file, starts)] if key is None else [names.cases(n) for n in table[key]]
    times = _times_like(starts, start, data)
    for row in np.argsort(bounds[:, 0], kind="stable").tolist():
        for case in owners[row if key else 0]:
            own = slice(*data.offsets[case : case + 2])
            # Without an end, a label holds until a later one takes its place.
            low, *high = np.searchsorted(times[own], bounds[row])
            labels[own][low : high[0] if high else None] = values.iloc[row]


def _times_like(starts: pd.Index, column: object, data: SeriesSet) -> np.ndarray:
    """Each row's time, counted as the intervals count it."""
    if data.times is None or (named("rows", column) and starts.dtype.kind in "iu"):
        if starts.dtype.kind in "Mm":
            raise InputError("The recordings have no times. Give their column (--time).")
        return frames_of(np.zeros_like(data.lengths), data.lengths)
    times = comparable(data.times)
    if times.dtype.kind in "Mm" and starts.dtype.kind in "fiu":
        return data.elapsed
    if starts.dtype.kind in "Mm" and starts.dtype.kind != times.dtype.kind:
        raise InputError("Its times are not of the same sort as the recordings'. Convert them.")
    return times


def _change_column(table: pd.DataFrame) -> str | None:
    return by_name("start", table) or by_name("time", table)


class _Names:
    """Finds cases by their id, or by a file's name with or without its folders and ending."""

    def __init__(self, data: SeriesSet) -> None:
        self.count = len(data)
        self.known: dict[str, list[int]] = {}
        for case, name in enumerate(map(str, data.ids)):
            path = PurePosixPath(name)
            for key in {name, path.name, _stem(name), str(path.parent / _stem(name))}:
                self.known.setdefault(key, []).append(case)
        ends = [re.search(r"\d+$", _stem(str(name))) for name in data.ids]
        numbers = {int(found[0]): [case] for case, found in enumerate(ends) if found}
        self.numbered = numbers if len(numbers) == self.count else {}

    def cases(self, name: object) -> list[int]:
        path = PurePosixPath(str(name).replace("\\", "/"))
        found = self.known.get(str(path)) or self.known.get(path.name, [])
        if len(found) > 1:
            raise InputError(f"{str(name)!r} names {len(found)} recordings. Add its folder.")
        return found

    def owners(self, file: str, starts: pd.Index) -> list[int]:
        """The recordings of intervals that name none: run1_labels.csv belongs to run1.csv."""
        folder, stem = PurePosixPath(file).parent, _stem(file)
        for end in range(len(stem), 0, -1):
            if not stem[end : end + 1].isalnum():
                for key in (str(folder / stem[:end]), stem[:end]):
                    if len(self.known.get(key, ())) == 1:
                        return self.known[key]
        beside = {cases[0] for key, cases in self.known.items() if key.startswith(f"{folder}/")}
        if len(beside) == 1:
            return list(beside)
        if self.count > 1 and starts.dtype.kind != "M":
            raise InputError("It does not say whose intervals these are. Add a column named file.")
        return list(range(self.count))


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0]


def _case_column(table: pd.DataFrame, names: _Names) -> str | None:
    """Numbers that name no case may count the intervals or the samples."""
    hinted = [*all_by_name("case", table), *filter(names_a_subject, table.columns)]
    matching = (
        n for n in hinted if names.count > 1 and table[n].astype(str).isin(names.known).any()
    )
    numbering = (
        n for n in hinted if not holds_intervals(table) and set(table[n]) == names.numbered.keys()
    )
    texts = (name for name in hinted if table[name].dtype.kind not in "fiu")
    repeating = (name for name in hinted if not table[name].is_unique)
    return next(chain(matching, numbering, texts, repeating), None)


def _label_column(table: pd.DataFrame, target: str | None) -> str:
    if not table.shape[1]:
        raise InputError("It has no column of labels. Add one named label.")
    texts = [name for name in table if table[name].dtype.kind not in "fiuMm"]
    hinted = by_name("target", table) or by_name("outcome", table)
    return target if target and target in table else hinted or [*table.columns, *texts][-1]


def _moments(column: pd.Series) -> pd.Index:
    return pd.Index(column) if column.dtype.kind in "fiuMm" else parse_times(pd.Index(column))
