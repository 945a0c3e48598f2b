"""Dates and times. The order of day and month is read from the values, never assumed."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"([T ,]{1,3}\d\d?:\d\d[\d:.,+\- apmzutcg]{0,30})?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"\d\d?[-/]\d\d?[-/](\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
_IN_WORDS = rf"\d\d?[- ]{_MONTH}[- ,]{{1,2}}(\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}}"
_ANY = re.compile(rf"({_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}){_CLOCK}", re.IGNORECASE)
_YEAR_AT_EITHER_END = r"^\d\d-(0\d|1[0-2])-([0-2]\d|3[01])($|\D)"
_PARTS = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"


class AmbiguousOrder(Exception):
    """The values are dates in more than one order of day, month and year."""


def looks_like_one(value: str) -> bool:
    return bool(_ANY.fullmatch(value))


def parse(values: pa.Array, day_first: bool | None) -> tuple[np.ndarray, bool | None] | None:
    """The moments, in UTC where a zone is given, and the order found; None if not all dates."""
    if not len(values) or not looks_like_one(values[0].as_py()):
        return None
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.timestamp("us")).to_numpy(), None
    if not pc.all(pc.match_substring_regex(values, f"^{_ANY.pattern}$", ignore_case=True)).as_py():
        return None
    if day_first is None and pc.all(pc.match_substring_regex(values, _YEAR_AT_EITHER_END)).as_py():
        raise AmbiguousOrder
    for years, century in (("69|[7-9][0-9]", 19), ("[0-6][0-9]", 20)):
        short = rf"^(\d\d?[-/.]\d\d?)[-/.]({years})($|\D)"
        values = pc.replace_substring_regex(values, short, rf"\1-{century}\2\3")
    readings = {}
    for order in (True, False) if day_first is None else (day_first,):
        text = pc.replace_substring_regex(values, _PARTS, r"\3-\2-\1" if order else r"\3-\1-\2")
        # Left to itself, pandas would swap a month over 12 with the day.
        if not pc.any(pc.match_substring_regex(text, r"^\d{4}\D(1[3-9]|[2-9]\d)")).as_py():
            readings[order] = text
    if not readings:
        return None
    order, text = next(iter(readings.items()))
    if any(not other.equals(text) for other in readings.values()):
        raise AmbiguousOrder
    moments = _moments(text.to_pandas())
    guessed = day_first is None and len(readings) == 1
    return None if moments is None else (moments, order if guessed else None)


def with_format(values: pd.Series, format: str | None) -> np.ndarray | None:
    with suppress(ValueError, OverflowError, re.error), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        moments = pd.to_datetime(values, format=format, utc=True)
        return moments.dt.tz_localize(None).to_numpy()
    return None


def _moments(text: pd.Series) -> np.ndarray | None:
    # From the fastest to the most tolerant. None takes the format of the first value.
    for format in ("ISO8601", None, "mixed"):
        if (moments := with_format(text, format)) is not None:
            return moments
    return None
