"""Columns of text become numbers, dates or text, by what the whole file shows."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import MISSING_WORDS
from metasight.io.formats import dates, numbers
from metasight.io.formats.numbers import Spellings
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.text import Coded, Column, among, matches, without

_EXAMPLES = 50
# Below this, starting threads costs more than they save.
_THREADED_ROWS = 100_000
# A few words or limits among many different numbers are slips and readings, not categories.
_FEWEST_DISTINCT_NUMBERS = 10
_MOST_STRAY_WORDS = 10
_BATCH_CELLS = 1_000_000
_UNPADDED = r"^-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?$"
_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"
_KEEP = "Use text (--text) to keep a column as written."
_ORDER = "day_first (--day-first or --month-first)"


def as_frame(columns: dict[str, Any]) -> pd.DataFrame:
    # A small table is worth a copy: pandas is slow with one block per column.
    return pd.DataFrame(columns, copy=len(next(iter(columns.values()))) * len(columns) < 10**7)


def typed_frame(
    names: list[str],
    columns: list[Column],
    overrides: Overrides,
    notes: list[str],
    *,
    sep: str | None = None,
    shown_mark: str = "",
) -> pd.DataFrame:
    """Empties `columns` as it goes. Some may be floats already, written with `shown_mark`.

    `sep` is None for a workbook, where 1.234 is a stored number and never thousands.
    """
    for name in overrides.text:
        if name not in names:
            raise unknown_name("column", name, names)
    converter = _Converter(overrides, sep, set(shown_mark))
    rows = len(columns[0])
    large = rows > _THREADED_ROWS
    if not (large or overrides.missing):
        free = [at for at, name in enumerate(names) if name not in overrides.text]
        written = [at for at in free if columns[at].type == pa.string()]
        for batch in batched(written, _BATCH_CELLS // rows, strict=False):
            settled = converter.unpadded([columns[at] for at in batch])
            for at, values in zip(batch, settled, strict=True):
                columns[at] = columns[at] if values is None else values

    def convert(at: int) -> Any:
        column, columns[at] = columns[at], None
        if large:
            pa.default_memory_pool().release_unused()
        if isinstance(column, np.ndarray):
            return numbers.whole_if_possible(column)
        if column.type != pa.float64():
            return converter.convert(names[at], column)
        if shown_mark == ",":
            converter.remark_on_marks(names[at], "a decimal comma")
        return numbers.whole_if_possible(column.to_numpy())

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list((pool.map if large else map)(convert, range(len(names))))
    typed = {n: it() if isinstance(it, partial) else it for n, it in zip(names, found, strict=True)}
    for message, which in sorted(converter.remarks.items()):
        notes.append(message.replace("{}", listing(filter(which.__contains__, names)), 1))
    return as_frame(typed)


@dataclass
class _Converter:
    """Holds what the columns of one file share: the decimal marks shown, and the remarks."""

    overrides: Overrides
    sep: str | None
    marks: set[str]
    remarks: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def remark(self, name: str, message: str) -> None:
        self.remarks[message].add(name)

    def remark_on_marks(self, name: str, what: str) -> None:
        if self.overrides.decimal is None:
            self.remark(name, f"Read {what} in {{}}. Use decimal (--decimal) to override.")

    def convert(self, name: str, column: Column) -> Any:
        """The values, or a `partial` to call once the other columns have shown the decimal mark."""
        column, given = without(column, self.overrides.missing), self.overrides.decimal
        if name in self.overrides.text:
            return without(column, [""]).to_pandas().astype("category")
        measured = numbers.measured_with(name, column[:_EXAMPLES].to_pylist()) == "."
        if measured and given != "," and (values := numbers.bare(column)) is not None:
            self.marks.update("." if self.sep else "")
            return numbers.whole_if_possible(values)
        if (values := numbers.integers(column)) is not None:
            return values
        coded = Coded.of(column)
        if (values := numbers.integers(coded.values)) is not None and coded.codes.min() >= 0:
            return values[coded.codes]
        examples = [v for v in coded.values[: 4 * _EXAMPLES].to_pylist() if not numbers.is_gap(v)]
        if not examples and (values := numbers.bare(column)) is not None:
            return values
        if examples and 2 * sum(map(numbers.looks_like_one, examples)) >= len(examples):
            spellings = Spellings.of(coded.values)
            stored = not self.sep and numbers.bare(column) is not None
            mark = "." if stored else given or spellings.shown_mark()
            if _mostly_numbers(coded, spellings, mark or "."):
                if mark is None and (example := spellings.doubtful()):
                    return partial(self._doubtful_numbers, name, coded, spellings, example)
                self.marks.update("" if stored else mark or "")
                return self._numbers(name, coded, spellings, mark or ".")
        return self._dates_or_text(name, coded)

    def unpadded(self, columns: list[Column]) -> list[np.ndarray | None]:
        """Each column's numbers, or None if it needs a closer look. One pass suits wide tables."""
        coded = Coded.of(pa.chunked_array([part for column in columns for part in column.chunks]))
        cells, codes = coded.values, coded.codes.reshape(len(columns), -1).astype(np.intp)
        number, pointed, thousands = (matches(cells, f) for f in (_UNPADDED, r"\.", _THOUSANDS))
        settled = (number | among(cells, numbers.COMMON_GAPS))[codes].all(axis=1)
        if self.sep:
            shown = (pointed & ~thousands)[codes].any(axis=1) & (self.overrides.decimal != ",")
            settled &= shown | ~pointed[codes].any(axis=1)
            self.marks.update("." if (settled & shown).any() else "")
        values = pc.if_else(number, cells, "nan").cast(pa.float64()).to_numpy()
        return [values[row] if done else None for row, done in zip(codes, settled, strict=True)]

    def _doubtful_numbers(self, name: str, coded: Coded, spellings: Spellings, example: str) -> Any:
        if len(self.marks) == 1:
            return self._numbers(name, coded, spellings, *self.marks)
        if self.sep == "," or (self.sep != ";" and "." in example):
            return self._numbers(name, coded, spellings, ".")
        raise InputError(
            f"In column {name!r}, {example!r} may have a decimal mark or a thousands "
            "separator. Say which mark is the decimal one: decimal (--decimal . or ,)."
        )

    def _numbers(self, name: str, coded: Coded, spellings: Spellings, mark: str) -> Any:
        fits, values = spellings.fits[mark], spellings.values(mark)
        limits = fits & matches(coded.values, numbers.LIMIT)
        twins = fits & pd.Index(values).duplicated(keep=False)
        if (bands := limits.any() and _are_bands(fits, limits, twins)) or (
            twins.any() and _are_codes(name, coded, spellings, twins)
        ):
            example = listing(coded.values.filter(limits if bands else twins).to_pylist(), 2)
            self.remark(name, f"Kept {{}} as written, since {example} look like codes.")
            return coded.text(spellings.gaps).astype("category")
        if (twins & ~limits & matches(spellings.text, r"^0\d|[.,]\d*[1-9]0+$")).any():
            self.remark(name, f"Read {{}} as measurements, where extra zeros mean nothing. {_KEEP}")
        written = spellings.text.filter(fits)
        if mark == "," and matches(written, ",").any():
            self.remark_on_marks(name, "a decimal comma")
        if matches(written, "[ '.,]".replace(mark, "")).any():
            self.remark_on_marks(name, "thousands separators")
        if matches(coded.values.filter(fits), numbers.UNIT).any():
            self.remark(name, f"Dropped currency and percent signs in {{}}. {_KEEP}")
        strays = ~fits & ~among(spellings.text, MISSING_WORDS | {"na"})
        for odd, what in ((strays, "no number as missing"), (limits, "a limit sign as the limit")):
            if odd.any():
                words = listing((word[:30] for word in coded.values.filter(odd)[:4].to_pylist()), 3)
                count = coded.counts()[odd].sum()
                self.remark(name, f"In {{}}, took {count:,} cell(s) with {what}: {words}. {_KEEP}")
        return numbers.whole_if_possible(np.append(values, np.nan)[coded.codes])

    def _dates_or_text(self, name: str, coded: Coded) -> Any:
        lower = pc.utf8_lower(coded.values)
        # MySQL writes a missing date with zeros.
        gaps = among(lower, numbers.GAPS) | np.asarray(pc.starts_with(lower, "0000-00-00"))
        filled = coded.values.filter(~gaps)
        try:
            parsed = dates.parse(filled, self.overrides.day_first)
        except dates.AmbiguousOrder:
            self.remark(
                name,
                f"The dates in {{}}, such as {filled[0].as_py()!r}, may have the day or the month "
                f"first, so they stay text. To use them as times, set {_ORDER}.",
            )
            return coded.text(gaps)
        if parsed is None:
            # NA is a gap, except among codes such as EU and US.
            is_code = (matches(filled, "^[A-Z]{2}$") & ~among(filled, {"NO", "OK"})).any()
            return coded.text(among(lower, MISSING_WORDS) | among(coded.values, {"NA"}) & ~is_code)
        moments, day_first = parsed
        if day_first is not None:
            order = "day" if day_first else "month"
            self.remark(name, f"Read {{}} with the {order} first. Use {_ORDER} to override.")
        distinct = np.full(len(gaps) + 1, "NaT", dtype=moments.dtype)
        distinct[np.flatnonzero(~gaps)] = moments
        return distinct[coded.codes]


def _mostly_numbers(coded: Coded, spellings: Spellings, mark: str) -> bool:
    fits = spellings.fits[mark]
    if not (strays := ~fits & ~spellings.gaps).any():
        return True
    share, counts = 0.05 if strays.sum() <= _MOST_STRAY_WORDS else 0.005, coded.counts()
    few = counts[strays].sum() <= max(1, share * counts[fits].sum())
    return few and fits.sum() >= _FEWEST_DISTINCT_NUMBERS


def _are_bands(fits: np.ndarray, limits: np.ndarray, twins: np.ndarray) -> bool:
    """Whether the limits name ranges, as in <=50 and >50, or in 0, 1, 2 and >2."""
    return (fits & ~limits).sum() < (_FEWEST_DISTINCT_NUMBERS if (twins & limits).any() else 2)


def _are_codes(name: str, coded: Coded, spellings: Spellings, twins: np.ndarray) -> bool:
    """Whether the `twins`, which differ as text and are equal as numbers, mean different things."""
    text, counts = spellings.text, coded.counts()
    if (twins & matches(text, r"^\d{16,}$")).sum() > 1:
        return True  # too long for a float to tell apart
    leading, final = (twins & matches(text, form) for form in (r"^0\d+$", r"^\d+\.\d*[1-9]0+$"))
    if not (padded := leading | final).any():
        return False
    named = bool(numbers.CODE_NAME.search(name))
    # A code is used much like the others, while a slip of the hand is rare.
    usual = counts[padded].mean() >= max(2, np.median(counts) / 4)
    if leading.any():
        return named or usual or len(counts) < _FEWEST_DISTINCT_NUMBERS
    # Sections and versions count up to 1.10 and on.
    minors = {value.partition(".")[2] for value in text.filter(~spellings.gaps).to_pylist()}
    counted = {"", *map(str, range(10 + sum(len(minor) > 1 for minor in minors)))}
    return (named and 4 * len(counts) <= counts.sum()) or (usual and minors <= counted)
