"""How a column's cells are read: decided once from training rows, then applied cell by cell."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
lazy import pyarrow as pa

from metasight.errors import InputError, listing
from metasight.io.columns import (
    MISSING_WORDS,
    as_numbers,
    by_frequency,
    factorize,
    fold,
    merge_spellings,
)
from metasight.table.hints import Hint, hints_of
lazy from metasight.io.formats import dates

# Values and, for text, the levels that they index.
Cells = tuple[np.ndarray, tuple[str, ...] | None]

_PART_OF_A_DATE = re.compile(r"\d[-/. ,]")
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01", "us")
# Numbers that may be dates: their range, and the days since 1970 of the number zero and of one
# step. A spreadsheet's run from 1927 to 2064, and Unix times from 1973 to 2096.
_COUNTED_DATES = {
    "spreadsheet": (10_000, 60_000, -25_569, 1),
    "unix": (1e8, 4e9, 0, 1 / 86_400),
    "unix milliseconds": (1e11, 4e12, 0, 1 / 86_400_000),
}
# From 2000 to 2035. Few amounts lie wholly in so narrow a range, so here a weaker name will do.
_RECENT_SPREADSHEET_DATES = (36_526, 49_674)
_DIGIT_DATES = (19_000_101, 21_001_231)
# A column of dates may also hold a few words, such as "unknown".
_MOST_WORDS_AMONG_DATES = 3
# Codes repeat, and measurements that are typed as both 2.5 and 2.50 mostly do not.
_FEWEST_ROWS_PER_CODE = 5


@dataclass(frozen=True)
class Numbers:
    def read(self, column: pd.Series) -> Cells:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
            return column.to_numpy().astype(float, copy=False), None
        if column.dtype.kind == "m":
            return (column / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan), None
        if column.dtype.kind in "fiub":
            return column.to_numpy(dtype=float, na_value=np.nan), None
        codes, spellings = factorize(column)
        if (numbers := as_numbers(spellings)) is None:
            text = [cell for cell in spellings if as_numbers([cell]) is None]
            raise InputError(
                f"Column {column.name!r} held numbers when the learner was fitted, but now holds "
                f"the text {listing(text)}. Correct those cells or leave them empty."
            )
        return np.append(numbers, np.nan)[codes], None


@dataclass(frozen=True)
class Levels:
    """Text. A level that the training rows lacked gets a code after theirs."""

    names: tuple[str, ...]

    def read(self, column: pd.Series) -> Cells:
        codes, spellings = factorize(column)
        unseen: dict[str, int] = {}
        found = [
            code
            if (code := self.code_of(text)) is not None
            else unseen.setdefault(text, len(self.names) + len(unseen))
            for text in spellings
        ]
        return np.append(found, np.nan)[codes], (*self.names, *unseen)

    def code_of(self, text: str) -> float | None:
        """NaN for a gap, and None for an unknown level."""
        key = fold(text)
        if key in MISSING_WORDS:
            return np.nan
        spellings = (text.strip(), *(() if self._case_matters else (key, key.rstrip("."))))
        for spelling in spellings:
            if spelling in self._codes:
                return self._codes[spelling]
        # A small file of later rows may hold only 007, which is then read as the number 7.
        return self._numbered.get(_number(key))

    @cached_property
    def _case_matters(self) -> bool:
        return len(set(map(fold, self.names))) < len(self.names)

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {name: code for code, name in enumerate(self.names)}
        folded = {fold(name): code for name, code in exact.items()}
        return {key.rstrip("."): code for key, code in folded.items()} | folded | exact

    @cached_property
    def _numbered(self) -> dict[float | None, int]:
        numbers = [_number(name) for name in self.names]
        counts = Counter(numbers)
        return {n: code for code, n in enumerate(numbers) if n is not None and counts[n] == 1}


@dataclass(frozen=True)
class Dates:
    """Moments as days since 1970, by the clock of `zone`. `form` says what a number means."""

    form: str | None = None
    day_first: bool | None = None
    zone: tzinfo = UTC
    gap_words: frozenset[str] = frozenset()

    def read(self, column: pd.Series) -> Cells:
        if column.dtype.kind == "M":
            if _zone(column) is not None:
                column = column.dt.tz_convert(self.zone).dt.tz_localize(None)
            return _days(column.astype(_EPOCH.dtype).to_numpy()), None
        if self.form and column.dtype.kind in "fiu":
            return self.from_numbers(column.to_numpy(dtype=float, na_value=np.nan)), None
        codes, spellings = factorize(column)
        if self.form and (numbers := as_numbers(spellings)) is not None:
            return self.from_numbers(np.append(numbers, np.nan)[codes]), None
        known = [fold(text) not in MISSING_WORDS | self.gap_words for text in spellings]
        texts = [text.strip() for text, filled in zip(spellings, known, strict=True) if filled]
        days = np.full(len(spellings) + 1, np.nan)
        if texts:
            days[np.flatnonzero(known)] = self._from_text(texts, column.name)
        return days[codes], None

    def from_numbers(self, numbers: np.ndarray) -> np.ndarray:
        if self.form == "digits":
            codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
            digits = [f"{number:.0f}" for number in distinct.tolist()]
            return _days(pd.to_datetime(digits, format="%Y%m%d", errors="coerce").to_numpy())[codes]
        *_, zero, step = _COUNTED_DATES[self.form or ""]
        return zero + numbers * step

    def _from_text(self, texts: list[str], name: object) -> np.ndarray:
        with suppress(dates.AmbiguousOrder):
            if parsed := dates.parse(pa.array(texts), self.day_first):
                return _days(parsed[0])
        if len(texts) > 1:
            halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            return np.concatenate([self._from_text(half, name) for half in halves])
        raise InputError(
            f"Column {name!r} held dates when the learner was fitted, and {texts[0]!r} cannot be "
            "read as one of them. Write it as 2024-01-31, or leave the cell empty."
        )


type ColumnType = Numbers | Levels | Dates
NUMBERS = Numbers()


def fit_type(
    column: pd.Series | pd.Categorical, *, as_text: bool = False
) -> tuple[ColumnType, Cells, bool]:
    """The column's type, its cells, and whether spellings that differ were taken as one value."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Split it into two real columns.")
    if kind in "fium" and not as_text:
        return NUMBERS, NUMBERS.read(column), False
    if kind == "M" and not as_text:
        found = Dates(zone=_zone(column) or UTC)
        return found, found.read(column), False
    codes, spellings = factorize(column)
    declared = as_text or isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and (numbers := as_numbers(spellings)) is not None:
        differ = differ_only_as_text(spellings, numbers)
        if not differ or len(column) < _FEWEST_ROWS_PER_CODE * len(spellings):
            return NUMBERS, (np.append(numbers, np.nan)[codes], None), differ
    if not as_text and isinstance(dated := date_type(spellings), Dates):
        return dated, dated.read(pd.Series(column)), False
    codes, merged_names, merged = merged_levels(codes, spellings)
    values, names = by_frequency(codes, merged_names)
    return Levels(names), (values, names), merged


def merged_levels(codes: np.ndarray, spellings: list[str]) -> tuple[np.ndarray, list[str], bool]:
    """Codes, their names, and whether any name stands for several spellings."""
    recoded, names = merge_spellings(codes, spellings)
    used = len(spellings) > len(names) and np.count_nonzero(np.bincount(codes[recoded >= 0]))
    return recoded, names, bool(used > len(names))


def differ_only_as_text(spellings: list[str], numbers: np.ndarray) -> bool:
    """Whether there are pairs like 1.1 and 1.10, or 7 and 007. 1 and 1.0 are not one."""
    known = ~np.isnan(numbers)
    distinct = len(np.unique(numbers[known]))
    if distinct == known.sum():
        return False
    written = {re.sub(r"\.0*$", "", fold(spellings[at])) for at in np.flatnonzero(known)}
    return len(written) > distinct


def date_type(spellings: list[str] | tuple[str, ...]) -> Dates | Literal["ambiguous"] | None:
    """The type of text that spells dates; "ambiguous" if day and month cannot be told apart."""
    if not any(
        map(_PART_OF_A_DATE.search, spellings[: _MOST_WORDS_AMONG_DATES + len(MISSING_WORDS) + 1])
    ):
        return None
    texts, words = [], set()
    for text in spellings:
        if dates.looks_like_one(text.strip()):
            texts.append(text.strip())
        elif (word := fold(text)) not in MISSING_WORDS:
            words.add(word)
            if len(words) > _MOST_WORDS_AMONG_DATES:
                return None
    if len(texts) <= 3 * len(words):
        return None
    try:
        parsed = dates.parse(pa.array(texts), None)
    except dates.AmbiguousOrder:
        return "ambiguous"
    return parsed and Dates(day_first=parsed[1], gap_words=frozenset(words))


def numbered_date_type(name: str, numbers: np.ndarray) -> Dates | None:
    """Dates written as 20240131 show it by their digits. Counted ones need the name's hint too."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if _DIGIT_DATES[0] <= low < high <= _DIGIT_DATES[1] and not (numbers % 1 > 0).any():
        found = Dates("digits")
        distinct = np.unique(numbers[~np.isnan(numbers)])
        # Any one number of eight digits is a date one time in thirty.
        convincing = len(distinct) > 3 or Hint.DATE in hints_of(name)
        if convincing and not np.isnan(found.from_numbers(distinct)).any():
            return found
    if Hint.DATE in hints_of(name):
        for form, (first, last, *_) in _COUNTED_DATES.items():
            if first <= low <= high <= last:
                return Dates(form)
    first, last = _RECENT_SPREADSHEET_DATES
    if Hint.EVENT in hints_of(name) and first <= low < high <= last:
        return Dates("spreadsheet")
    return None


def could_be_numbered_dates(head: np.ndarray) -> list[int]:
    """Columns of these first rows; a screen that spares the others a closer look."""
    least = _COUNTED_DATES["spreadsheet"][0]
    return [
        at
        for at, first in enumerate(head[0].tolist() if len(head) else ())
        if not first < least and np.fmin.reduce(head[:, at]) >= least
    ]


def _zone(column: pd.Series) -> tzinfo | None:
    """Arrow's days have no clock, and so no zone to ask for."""
    return None if str(column.dtype).startswith(("date32", "date64")) else column.dt.tz


def _days(moments: np.ndarray) -> np.ndarray:
    return (moments.astype(_EPOCH.dtype) - _EPOCH) / _DAY


def _number(text: str) -> float | None:
    numbers = as_numbers([text])
    return None if numbers is None or np.isnan(numbers[0]) else float(numbers[0])
