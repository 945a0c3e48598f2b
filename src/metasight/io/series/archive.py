"""Formats with one case per line: the archives' `.ts` and UCR `.tsv`, and wide tables."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import factorize
from metasight.io.series.convert import as_series, from_arrays
from metasight.io.series.hints import by_name, common_prefix
from metasight.io.series.labels import are_measurements, label_array, tidy
from metasight.io.series.roles import find_column
from metasight.io.series.rows import from_rows, unstacked
from metasight.io.series.seriesset import MAX_MAGNITUDE, SeriesData, SeriesSet, default_names
from metasight.io.series.times import parse_times

_GAPS = ("?", "", "na", "null")
# With fewer numbered columns than this, they are more likely channels than frames.
_FEWEST_FRAMES = 10
_FRAME_PREFIXES = ("att", "t", "time", "step", "frame")
_CHANNEL_PREFIXES = ("ch", "channel", "sensor", "s", "eeg", "emg")
# The archive's largest count is 60.
_MOST_UCR_CLASSES = 100
ROWS_SEEN = 200
_PAIR = re.compile(r"\(([^(),]*),([^(),]*)\)")
_COLON_OUTSIDE_BRACKETS = re.compile(r":(?![^()]*\))")

Lines = Iterator[tuple[int, str]]
Stamped = list[tuple[list[str], np.ndarray]]


def is_ucr(first_line: str) -> bool:
    """A label and then numbers, where a long table would have its header."""
    try:
        return len(_numbers(_ucr_fields(first_line)[1:])) > 0
    except InputError:
        return False


def read_ucr(text: Iterable[str]) -> SeriesData:
    cases, labels = [], []
    for number, line in _numbered(text):
        with _on_line(number):
            label, *fields = _ucr_fields(line)
            values = _numbers(fields)
            _check_observed([values])
            cases.append(values)
            labels.append(re.sub(r"^-?\d\.\d+e\+\d\d$", lambda n: f"{float(n[0]):g}", label))
    return _ucr_data(cases, labels)


def from_ucr_table(table: pd.DataFrame) -> SeriesData | None:
    """A UCR file as a spreadsheet saved it again, with quotes, titles or decimal commas."""
    labels, values = table.iloc[:, 0], table.iloc[:, 1:]
    if values.empty or labels.hasnans or any(kind.kind not in "fiu" for kind in values.dtypes):
        return None
    codes, names = factorize(labels)
    return _ucr_data(values.to_numpy(float, na_value=np.nan), [names[code] for code in codes])


def from_wide_table(table: pd.DataFrame, target: str | None) -> SeriesData | None:
    """A table with a case in each row and a numbered column for each frame, as UCR's ARFF is."""
    frames = [name for name in table if re.search(r"\d$", str(name)) and name != target]
    rest = [name for name in table if name not in frames]
    prefix = common_prefix(frames)
    if len(frames) < _FEWEST_FRAMES or len(rest) > 2 or prefix is None or by_name("time", rest):
        return None
    if any(kind.kind not in "fiu" for kind in table[frames].dtypes):
        return None
    key = by_name("id", rest)
    if key and not table[key].is_unique:
        return None
    values = table[frames].to_numpy(float, na_value=np.nan)
    if prefix not in _FRAME_PREFIXES and (prefix in _CHANNEL_PREFIXES or _runs_down(values)):
        return None
    target = target or next((name for name in reversed(rest) if name != key), None)
    series = as_series(values).unpadded()
    series = replace(series, ids=pd.Index(table[key])) if key else series
    note = (
        f"Read each row as one series, from {frames[0]!r} to {frames[-1]!r}. If rows are moments "
        "and these are channels, name the column of times (--time) or the rate (--rate)."
    )
    y = label_array(tidy(table[find_column(target, table)])) if target else None
    return SeriesData(series, y, (note,), numeric=y is not None and are_measurements(y))


def is_recording(rows: pd.DataFrame) -> bool:
    """Whether the first rows of a file without a header are moments, and not UCR's cases."""
    numbers = rows.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(numbers) < _FEWEST_FRAMES:
        return False
    first, *second = np.diff(numbers[:, :2], axis=0).T
    same = rows.iloc[1:, 0].to_numpy() == rows.iloc[:-1, 0].to_numpy()
    timed = (first >= 0).all() and (first > 0).mean() > 0.9
    numbered = bool(second) and same.mean() > 0.8 and (second[0][same] > 0).all()
    measured = (numbers[:, 0] % 1 > 0).any() or rows.iloc[:, 0].nunique() > _MOST_UCR_CLASSES
    narrow = numbers.shape[1] < _FEWEST_FRAMES
    words = np.isnan(numbers[:, 1:]).all(axis=0) & rows.iloc[:, 1:].map(_is_word).all().to_numpy()
    return bool(timed or numbered or words.any() or (measured and (narrow or _runs_down(numbers))))


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and cell.lower() not in (*_GAPS, "nan")


def first_rows(text: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame([_ucr_fields(line) for _, line in islice(_numbered(text), ROWS_SEEN)])


def _runs_down(values: np.ndarray) -> bool:
    """Whether values change less from row to row than from column to column."""
    centred = np.ma.masked_invalid(values[:ROWS_SEEN])
    centred -= centred.mean(axis=0)
    down, across = (np.abs(np.ma.diff(centred, axis=axis)).mean() for axis in (0, 1))
    return len(values) > 1 and bool(down < across)


def _ucr_data(padded: Iterable[np.ndarray], labels: list[str]) -> SeriesData:
    # The archive pads shorter series with NaN.
    cases = [case[: np.flatnonzero(case == case).max(initial=0) + 1] for case in padded]
    note = "Read as a UCR file: each line is a label and then one series."
    y = np.array(labels)
    amounts = pd.to_numeric(y, errors="coerce")
    numeric = bool((amounts % 1 > 0).any()) and are_measurements(amounts)
    return SeriesData(from_arrays(cases), amounts if numeric else y, (note,), numeric=numeric)


def read_ts(text: Iterable[str]) -> SeriesData:
    lines = _numbered(text)
    tags = _header(lines)
    numeric, stamped = _flag(tags, "targetlabel"), _flag(tags, "timestamps")
    labelled = numeric or _flag(tags, "classlabel")
    declared = {label.casefold(): label for label in tags.get("classlabel", [])[1:]}
    exact = set(tags.get("classlabel", [])[1:])
    count = _declared_channels(tags)
    cases: list = []
    labels, numbers = [], []
    for number, line in lines:
        with _on_line(number):
            fields = _COLON_OUTSIDE_BRACKETS.split(line) if stamped else line.split(":")
            if labelled:
                label = fields.pop().strip()
                if not fields or not label:
                    raise InputError("It does not end with a colon and a label. Is it cut short?")
                if declared and label.casefold() not in declared:
                    raise InputError(
                        f"Its label {label[:40]!r} is not one of those after @classLabel "
                        f"({listing(declared.values())}). Is the line cut short?"
                    )
                label = label if label in exact else declared.get(label.casefold(), label)
                labels.append(_number(label) if numeric else label)
            count = count or len(fields)
            if len(fields) != count:
                raise InputError(f"It has {len(fields)} channel(s), where the file has {count}.")
            cases.append(_stamped_case(fields) if stamped else _plain_case(fields))
            numbers.append(number)
    if not cases:
        raise InputError("It has no cases after @data. Check that it was saved in full.")
    series = _join_stamped(cases, numbers) if stamped else from_arrays(cases)
    return SeriesData(series, np.array(labels) if labelled else None, numeric=numeric)


def _numbered(text: Iterable[str]) -> Lines:
    for number, line in enumerate(text, 1):
        if (line := line.strip()) and line[0] not in "#%":
            yield number, line


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number}: {error}") from None


def _header(lines: Lines) -> dict[str, list[str]]:
    tags: dict[str, list[str]] = {}
    for number, line in lines:
        tag, *words = line.split()
        if not tag.startswith("@"):
            raise InputError(f"Line {number}: Values start before @data. Add that line above.")
        if tag.lower() == "@data":
            return tags
        tags[tag[1:].lower()] = words
    raise InputError("It has no @data line. Check that it was saved in full.")


def _flag(tags: dict[str, list[str]], name: str) -> bool:
    word = "".join(tags.get(name, ["false"])[:1]).lower()
    if word not in ("true", "false"):
        raise InputError(f"@{name} must be followed by true or false, not {word!r}.")
    return word == "true"


def _declared_channels(tags: dict[str, list[str]]) -> int | None:
    words = tags.get("dimensions", tags.get("dimension"))
    if words is None:
        return 1 if _flag(tags, "univariate") else None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", " ".join(words)):
        raise InputError(f"@dimensions must be followed by a count, not {' '.join(words)!r}.")
    return int(words[0])


def _ucr_fields(line: str) -> list[str]:
    separator = "\t" if "\t" in line else "," if "," in line else None
    return [field.strip() for field in line.split(separator)]


def _numbers(fields: list[str]) -> np.ndarray:
    try:
        values = np.array(fields, dtype=float)
    except ValueError:
        values = np.array([_number(field) for field in fields])
    if (huge := np.abs(values) > MAX_MAGNITUDE).any():
        raise InputError(f"{fields[huge.argmax()][:40]!r} is too large. Write ? for a gap.")
    return values


def _number(field: str) -> float:
    try:
        return np.nan if field.strip().lower() in _GAPS else float(field)
    except ValueError:
        raise InputError(f"{field[:40]!r} is not a number. Write ? for a gap.") from None


def _check_observed(channels: list[np.ndarray]) -> None:
    if all(np.isnan(values).all() for values in channels):
        raise InputError("The case has no values. Remove the line.")


def _plain_case(fields: list[str]) -> np.ndarray:
    channels = [_numbers(field.split(",")) for field in fields]
    _check_observed(channels)
    case = np.full((len(channels), max(map(len, channels))), np.nan)
    for row, values in zip(case, channels, strict=True):
        row[: len(values)] = values
    return case


def _stamped_case(fields: list[str]) -> Stamped:
    channels = []
    for field in fields:
        if rest := _PAIR.sub("", field).replace(",", "").strip():
            raise InputError(f"{rest[:40]!r} is not a (time,value) pair.")
        pairs = _PAIR.findall(field)
        channels.append(([time for time, _ in pairs], _numbers([value for _, value in pairs])))
    _check_observed([values for _, values in channels])
    return channels


def _join_stamped(cases: list[Stamped], numbers: list[int]) -> SeriesSet:
    """A case's frames are all the times at which any of its channels has a value."""
    sizes = np.array([[len(values) for _, values in case] for case in cases])
    case_of, channel_of = (np.repeat(at.ravel(), sizes.ravel()) for at in np.indices(sizes.shape))
    text = pd.Index([time for case in cases for times, _ in case for time in times])
    try:
        times = parse_times(text)
    except InputError:
        # Name the first line that is unreadable, or whose times are of another sort.
        first = text[:1]
        for case, number in enumerate(numbers):
            with _on_line(number):
                parse_times(first.append(text[case_of == case]))
        raise
    index = pd.MultiIndex.from_arrays([case_of, times, channel_of])
    if (repeated := index.duplicated()).any():
        at = repeated.argmax()
        raise InputError(f"Line {numbers[case_of[at]]}: A channel has two values at {text[at]}.")
    stacked = pd.Series(np.concatenate([values for case in cases for _, values in case]), index)
    wide = unstacked(stacked).reindex(columns=range(sizes.shape[1]))
    wide.columns = default_names(sizes.shape[1])
    case_of_row, times = (wide.index.get_level_values(level) for level in (0, 1))
    return from_rows(wide, case_of_row, pd.RangeIndex(len(cases)), times)
