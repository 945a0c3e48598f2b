"""The time-series archives' text formats, `.ts` and UCR `.tsv`: one case per line."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import factorize
from metasight.io.series.convert import from_arrays
from metasight.io.series.long import from_rows, parse_times
from metasight.io.series.seriesset import MAX_MAGNITUDE, SeriesData, SeriesSet, default_names

_GAPS = ("?", "", "na", "null")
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


def _ucr_data(padded: Iterable[np.ndarray], labels: list[str]) -> SeriesData:
    # The archive pads shorter series with NaN.
    cases = [case[: np.flatnonzero(case == case).max(initial=0) + 1] for case in padded]
    note = "Read as a UCR file: each line is a label and then one series."
    return SeriesData(from_arrays(cases), np.array(labels), (note,))


def read_ts(text: Iterable[str]) -> SeriesData:
    lines = _numbered(text)
    tags = _header(lines)
    labelled, stamped = _flag(tags, "classlabel"), _flag(tags, "timestamps")
    if _flag(tags, "targetlabel"):
        raise InputError("It has numeric targets (@targetLabel), and only classes are supported.")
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
                labels.append(label if label in exact else declared.get(label.casefold(), label))
            count = count or len(fields)
            if len(fields) != count:
                raise InputError(f"It has {len(fields)} channel(s), where the file has {count}.")
            cases.append(_stamped_case(fields) if stamped else _plain_case(fields))
            numbers.append(number)
    if not cases:
        raise InputError("It has no cases after @data. Check that it was saved in full.")
    series = _join_stamped(cases, numbers) if stamped else from_arrays(cases)
    return SeriesData(series, np.array(labels) if labelled else None)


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
    wide = stacked.unstack().reindex(columns=range(sizes.shape[1]))
    wide.columns = default_names(sizes.shape[1])
    case_of_row, times = (wide.index.get_level_values(level) for level in (0, 1))
    return from_rows(wide, case_of_row, pd.RangeIndex(len(cases)), times)
