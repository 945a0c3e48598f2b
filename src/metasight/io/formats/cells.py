"""Columns of text become numbers, dates or text, by what the whole file shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import MISSING_WORDS, check_size
from metasight.io.formats import dates, numbers
from metasight.io.formats.overrides import Overrides

type Text = pa.ChunkedArray

_BATCH_CELLS = 20_000
_GLANCE = 200
COMMON_GAPS = ("", "?", "NA", "N/A", "n/a", "null", "NULL", "None", "#N/A")
_MAYBE_THOUSANDS = r"^\s*[-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})\s*$"
# A few words among many different numbers are slips, not categories.
_FEWEST_DISTINCT_NUMBERS = 10
_MOST_STRAY_WORDS = 10


def as_text_columns(rows: Iterable[list[Any]], width: int) -> list[Text]:
    """Rows of `width` strings each, in batches so that few Python objects live at once."""
    rows = iter(rows)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        count += len(batch)
        check_size(count, width)
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(values, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def any_match(column: Text, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def without(column: Text, words: Collection[str]) -> Text:
    """The column with null in place of these words."""
    if not words:
        return column
    column = _trimmed(column)
    return pc.if_else(pc.is_in(column, pa.array(list(words))), None, column)


def plain_numbers(column: Text) -> np.ndarray | None:
    """The correctly rounded floats, if each cell is a gap or a number as programs write them."""
    for clean in (lambda text: text, lambda text: without(text, COMMON_GAPS)):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so try one chunk at a time, and a few cells first.
            parts = [clean(part).cast(pa.float64()) for part in (column[:20], *column.chunks)]
            return pa.chunked_array(parts[1:], pa.float64()).to_numpy()
    return None


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    for part in (values[:_GLANCE], values):
        if not ((np.abs(part) < 2**53) & (np.floor(part) == part)).all():
            return values
    return values.astype(np.int64)


def as_frame(columns: dict[str, Any]) -> pd.DataFrame:
    # A small table is worth a copy: pandas is slow with one block per column.
    return pd.DataFrame(columns, copy=len(next(iter(columns.values()))) * len(columns) < 10**7)


def typed_frame(
    names: list[str],
    columns: list[Text],
    overrides: Overrides,
    notes: list[str],
    *,
    sep: str | None = None,
    parsed_mark: str | None = None,
    stored_numbers: bool = False,
) -> pd.DataFrame:
    """Empties `columns` as it goes. Some may be floats already, parsed with `parsed_mark`.

    With `stored_numbers`, a plain 1.234 is never thousands.
    """
    for name in overrides.text:
        if name not in names:
            raise unknown_name("column", name, names)
    typist = _Typist(overrides, sep, stored_numbers)
    typist.marks.update(parsed_mark or "")
    large = len(columns[0]) > 100_000

    def settle(at: int) -> Any:
        column, columns[at] = columns[at], None
        if column.type == pa.float64():
            found = whole_if_possible(column.to_numpy())
            if parsed_mark == "," and (np.floor(found) < found).any():
                typist.remark_on_marks(names[at], "a decimal comma")
        else:
            found = typist.first_pass(names[at], column)
        if large:
            del column
            pa.default_memory_pool().release_unused()
        return found

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list((pool.map if large else map)(settle, range(len(names))))
    typed = {
        name: typist.second_pass(name, column) if isinstance(column, _Undecided) else column
        for name, column in zip(names, found, strict=True)
    }
    position = {name: at for at, name in enumerate(names)}
    for message, which in sorted(typist.remarks.items()):
        notes.append(message.replace("{}", listing(sorted(which, key=position.__getitem__)), 1))
    return as_frame(typed)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct trimmed values, and for each row a code; -1 where it is null."""

    values: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, column: Text) -> Coded:
        coded = column.cast(pa.large_string()).dictionary_encode().combine_chunks()
        return cls(_trimmed(coded.dictionary), coded.indices.fill_null(-1).to_numpy())

    def rows_with(self, flags: np.ndarray) -> int:
        return int(np.append(flags, False)[self.codes].sum())

    def text(self, gaps: np.ndarray) -> pd.Series:
        rows = pa.array(self.codes, mask=np.append(gaps, True)[self.codes])
        return self.values.take(rows).to_pandas()


@dataclass(frozen=True)
class _Undecided:
    """Numbers that wait for the other columns to show the decimal mark."""

    coded: Coded
    spellings: numbers.Spellings
    example: str


class _Typist:
    def __init__(self, overrides: Overrides, sep: str | None, stored_numbers: bool) -> None:
        self.overrides, self.sep, self.stored_numbers = overrides, sep, stored_numbers
        self.marks: set[str] = set()
        self.remarks: defaultdict[str, list[str]] = defaultdict(list)

    def first_pass(self, name: str, column: Text) -> Any:
        column = without(column, self.overrides.missing)
        if name in self.overrides.text:
            return without(column, [""]).to_pandas().astype("category")
        values = plain_numbers(column)
        if values is not None and (
            self.stored_numbers or not self._may_be_thousands(column, values)
        ):
            return whole_if_possible(values)
        coded = Coded.of(column)
        glance = [v for v in coded.values[:_GLANCE].to_pylist() if not numbers.is_gap(v)]
        if glance and 2 * sum(map(numbers.looks_like_one, glance)) >= len(glance):
            spellings = numbers.Spellings.of(coded.values)
            mark = self.overrides.decimal or spellings.shown_mark()
            if _mostly_numbers(coded, spellings, mark or "."):
                if mark is None and (example := spellings.doubtful()):
                    return _Undecided(coded, spellings, example)
                self.marks.update(mark or "")
                return self._numbers(name, coded, spellings, mark or ".")
        return self._dates_or_text(name, coded)

    def second_pass(self, name: str, column: _Undecided) -> np.ndarray:
        if len(self.marks) == 1:
            (mark,) = self.marks
        elif self.sep == "," or (self.sep != ";" and "." in column.example):
            mark = "."
        else:
            raise InputError(
                f"In column {name!r}, {column.example!r} may have a decimal mark or a thousands "
                "separator. Say which mark is the decimal one: decimal (--decimal . or ,)."
            )
        return self._numbers(name, column.coded, column.spellings, mark)

    def remark_on_marks(self, name: str, what: str) -> None:
        if self.overrides.decimal is None:
            self.remarks[f"Read {what} in {{}}. Use decimal (--decimal) to override."].append(name)

    def _may_be_thousands(self, column: Text, values: np.ndarray) -> bool:
        """Whether 1.234 in this column of plain numbers could stand for 1234."""
        if self.overrides.decimal == ".":
            return False
        for part in (slice(_GLANCE), slice(None)):
            fractions = (np.floor(values[part]) < values[part]).any()
            unlike = pc.match_substring_regex(column[part], _MAYBE_THOUSANDS).fill_null(True)
            if (~unlike.to_numpy() & ~np.isnan(values[part])).any():
                if fractions:
                    self.marks.add(".")
                return False
            if not fractions and self.sep == "," and self.overrides.decimal is None:
                return False
        return any_match(column, r"\.")

    def _numbers(
        self, name: str, coded: Coded, spellings: numbers.Spellings, mark: str
    ) -> np.ndarray:
        fits = spellings.fits[mark]
        written = spellings.text.filter(pa.array(fits))
        if mark == "," and any_match(written, ","):
            self.remark_on_marks(name, "a decimal comma")
        if any_match(written, "[ ',]" if mark == "." else "[ '.]"):
            self.remark_on_marks(name, "thousands separators")
        advice = "Use text (--text) to keep a column as written."
        if spellings.has_units:
            self.remarks[f"Dropped currency and percent signs in {{}}. {advice}"].append(name)
        if (strays := ~fits & ~_among(spellings.text, MISSING_WORDS | {"na"})).any():
            words = listing((w[:30] for w in coded.values.filter(pa.array(strays)).to_pylist()), 3)
            count = coded.rows_with(strays)
            message = f"In {{}}, took {count:,} cell(s) with no number as missing: {words}."
            self.remarks[f"{message} {advice}"].append(name)
        return whole_if_possible(np.append(spellings.values(mark), np.nan)[coded.codes])

    def _dates_or_text(self, name: str, coded: Coded) -> Any:
        lower = pc.utf8_lower(coded.values)
        gaps = _among(lower, numbers.GAPS)
        filled = coded.values.filter(pa.array(~gaps))
        advice = "day_first (--day-first or --month-first)"
        try:
            parsed = dates.parse(filled, self.overrides.day_first)
        except dates.AmbiguousOrder:
            self.remarks[
                f"The dates in {{}}, such as {filled[0].as_py()!r}, may have the day or the month "
                f"first, so they stay text. To use them as times, set {advice}."
            ].append(name)
            return coded.text(gaps)
        if parsed is None:
            # NA is a gap, except among codes such as EU and US.
            codes = pc.match_substring_regex(filled, "^[A-Z]{2}$").to_numpy(zero_copy_only=False)
            is_code = (codes & ~_among(filled, {"NO", "OK"})).any()
            return coded.text(
                _among(lower, MISSING_WORDS) | (_among(coded.values, {"NA"}) & ~is_code)
            )
        moments, day_first = parsed
        if day_first is not None:
            order = "day" if day_first else "month"
            self.remarks[f"Read {{}} with the {order} first. Use {advice} to override."].append(
                name
            )
        distinct = np.full(len(gaps) + 1, "NaT", dtype=moments.dtype)
        distinct[np.flatnonzero(~gaps)] = moments
        return distinct[coded.codes]


def _mostly_numbers(coded: Coded, spellings: numbers.Spellings, mark: str) -> bool:
    fits = spellings.fits[mark]
    strays = ~fits & ~spellings.gaps
    if not strays.any():
        return True
    share = 0.05 if strays.sum() <= _MOST_STRAY_WORDS else 0.005
    few = coded.rows_with(strays) <= max(1, share * coded.rows_with(fits))
    return few and fits.sum() >= _FEWEST_DISTINCT_NUMBERS


def _trimmed(column: Text) -> Text:
    return pc.utf8_trim(column, " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff")


def _among(values: pa.Array, words: Iterable[str]) -> np.ndarray:
    return pc.is_in(values, pa.array(list(words), values.type)).to_numpy(zero_copy_only=False)
