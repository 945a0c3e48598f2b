"""Dates and times. The order of day and month is read from the values, never assumed."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_DAYS = (
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?",
    # With points and a short year, only 01.02.24: 1.2.24 is a version number.
    r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",
    rf"\d\d?[-/ ]{_MONTH}[-/ ,]{{1,2}}(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}}",
)
_CLOCK = (
    r"(?:[T ,]{1,3}(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,:](?P<fraction>\d{1,6})\d*)?)? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?)?"
)
_MOMENT = rf"(?i)^(?P<date>{'|'.join(_DAYS)}){_CLOCK}$"
_THREE_PARTS = r"^(?P<first>\w+)\W+(?P<middle>\w+)\W+(?P<last>\w+)"
_YEAR_AT_EITHER_END = r"^\d\d-(0\d|1[0-2])-([0-2]\d|3[01])$"
# As in POSIX, 69 is 1969 and 68 is 2068.
_FIRST_SHORT_YEAR = 1969


class AmbiguousOrder(Exception):
    """The values are dates in more than one order of day, month and year."""


def looks_like_one(value: str) -> bool:
    return bool(re.match(_MOMENT, value, re.ASCII))


def parse(values: pa.Array, day_first: bool | None) -> tuple[np.ndarray, bool | None] | None:
    """The moments, and the order if the values showed one; None unless all are dates.

    Moments are in microseconds, which span the years 1 to 9999, and in UTC where a zone is given.
    """
    if not len(values) or values.null_count or not looks_like_one(values[0].as_py()):
        return None
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.timestamp("us")).to_numpy(), None
    found = pc.extract_regex(pc.ascii_lower(values), _MOMENT)
    if found.null_count or (clock := _since_midnight(found)) is None:
        return None
    written = pc.struct_field(found, "date")
    if day_first is None and pc.all(pc.match_substring_regex(written, _YEAR_AT_EITHER_END)).as_py():
        raise AmbiguousOrder
    parts = pc.extract_regex(written, _THREE_PARTS).flatten()
    orders = (True, False) if day_first is None else (day_first,)
    readings = [(days, order) for order in orders if (days := _days(parts, order)) is not None]
    if not readings:
        return None
    days, order = readings[0]
    if (days != readings[-1][0]).any():
        raise AmbiguousOrder
    return days + clock, order if len(readings) < len(orders) else None


def _days(parts: list[pa.Array], day_first: bool) -> np.ndarray | None:
    """None if one of them is not in the calendar."""
    first, middle, last = map(_numbers, parts)
    first_named, middle_named = (np.asarray(pc.ascii_is_alpha(part)) for part in parts[:2])
    year_first = (np.asarray(pc.binary_length(parts[0])) == 4) & ~first_named
    month_first = first_named | ~(year_first | middle_named | day_first)
    short = ~year_first & (np.asarray(pc.binary_length(parts[2])) == 2)
    year = np.where(year_first, first, last)
    year = np.where(short, _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100, year)
    month = np.where(month_first, first, middle)
    day = np.select([year_first, month_first], [last, middle], first)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    return (
        days
        if ((month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)).all()
        else None
    )


def _since_midnight(found: pa.StructArray) -> np.ndarray | None:
    part = dict(zip(found.type.names, found.flatten(), strict=True))
    hour, half = _numbers(part["hour"]), np.asarray(part["half"])
    if (hour > 24).any():
        return None
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    zone = 60 * _numbers(part["zone_hour"]) + _numbers(part["zone_minute"])
    zone = np.where(pc.equal(part["sign"], "-"), -zone, zone)
    seconds = 60 * (60 * hour + _numbers(part["minute"]) - zone) + _numbers(part["second"])
    fraction = _numbers(pc.ascii_rpad(part["fraction"], 6, "0"))
    return (seconds * 10**6 + fraction).astype("timedelta64[us]")


def _numbers(part: pa.Array) -> np.ndarray:
    """Digits as they are, a month's name as its number, and nothing as 0."""
    coded = part.dictionary_encode()
    numbers = [
        _MONTHS.index(text[:3]) + 1 if text.isalpha() else int(text or 0)
        for text in coded.dictionary.to_pylist()
    ]
    return np.array(numbers)[coded.indices.to_numpy()]
