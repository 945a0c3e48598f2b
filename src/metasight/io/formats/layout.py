"""Where the table lies in a grid of text: titles, the header, units, blank rows and totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metasight.errors import InputError, listing
from metasight.io.columns import unique_names
from metasight.io.formats import dates, numbers
from metasight.io.formats.cells import Text
from metasight.io.formats.overrides import Overrides

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 60
_MOST_FOOTER_ROWS = 10
# A wide table's first and last columns say enough about its header.
_JUDGED_AT_EACH_END = 25
_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totaal|totale|sum|summe|gesamt|average|mean)( ?[:(].*)?",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def reach(self) -> int:
        """The number of cells without the blank ones at the end."""
        reach = len(self.cells)
        while reach and not self.cells[reach - 1].strip():
            reach -= 1
        return reach


@dataclass(frozen=True)
class Top:
    """The data starts at `first_line`. Its rows have `width` cells, the first `used` in use."""

    header: list[str] | None
    first_line: int
    width: int
    used: int
    notes: tuple[str, ...]


class _Evidence(NamedTuple):
    """How a row compares with the values in its columns."""

    numbers: list[str]  # numbers and dates, in columns of those
    words: int  # anything else in such columns
    known: int  # values that recur in their column of text
    strangers: int  # values that do not, where the others do

    @property
    def only_labels(self) -> bool:
        return self.words > 0 and not self.numbers and not self.known


class _Profile:
    """What the columns hold in the first rows."""

    def __init__(self, rows: list[Row]) -> None:
        lengths = Counter(len(row.cells) for row in reversed(rows))
        self.width = max(lengths, key=lambda length: (length > 1, lengths[length]))
        regular = [row for row in rows if len(row.cells) == self.width]
        self.used = max(row.reach for row in regular)
        self.copies = Counter(tuple(row.cells) for row in regular)
        self.usual_filled = np.median([len(row.filled) for row in regular[-20:]])
        self.has_row_names = len({row.cells[0] for row in regular}) == len(regular)
        every = range(self.used)
        self.counts: dict[int, Counter[str]] = {}
        self.numeric = set()
        for at in {*every[:_JUDGED_AT_EACH_END], *every[-_JUDGED_AT_EACH_END:]}:
            values = [v for row in regular if not numbers.is_gap(v := row.cells[at].strip())]
            self.counts[at] = Counter(values)
            later = values[len(values) // 2 :][-30:]
            if 2 * sum(map(_is_number_or_date, later)) > len(later):
                self.numeric.add(at)

    def fits(self, row: Row) -> bool:
        # R writes no name above its row names.
        return len(row.cells) >= self.used - 1 and row.reach <= self.width + 1

    def is_full(self, row: Row) -> bool:
        return self.fits(row) and 2 * len(row.filled) > self.usual_filled

    def evidence(self, row: Row) -> _Evidence:
        found, words, known, strangers = [], 0, 0, 0
        own = self.copies[tuple(row.cells)]
        # A header may recur where files were joined, but a row that recurs often is data.
        own = own if own <= 1 or self.numeric else 1
        cells = [""] * (self.used - len(row.cells)) + row.cells
        for at, counts in sorted(self.counts.items()):
            if numbers.is_gap(value := cells[at].strip()):
                continue
            if at in self.numeric:
                if _is_number_or_date(value):
                    found.append(value)
                else:
                    words += 1
            elif counts[value] > own:
                known += 1
            else:
                strangers += sum(count == 1 for count in counts.values()) <= 1 < len(counts)
        return _Evidence(found, words, known, strangers)


def find_top(rows: list[Row], overrides: Overrides) -> Top:
    """Find the header and the first row of data among the first non-blank rows."""
    if not rows:
        raise InputError("It is empty. Check that it was saved in full.")
    profile = _Profile(rows)
    start, first = 0, 1
    if overrides.skip_rows is None:
        start, first = _find_start(rows, profile)
    named = overrides.header
    if named is None:
        named = len(rows) == 1 or _is_header(rows[start], profile)
    elif named:
        first = start + 1
    if not named and overrides.skip_rows is None:
        # Without a header to mark the start, a sparse row may be data: skip mere titles.
        start = next((at for at in range(start) if len(rows[at].filled) > 2), start)
        while start and profile.fits(rows[start - 1]) and _holds_data(rows[start - 1], profile):
            start -= 1
    first = first if named else start
    if first >= len(rows):
        raise InputError("It has a header but no rows. Check that it was saved in full.")
    notes = []
    if start:
        notes.append(
            f"Skipped {rows[start].line - 1} line(s) above the table, starting with "
            f"{rows[0].filled[0][:40]!r}. Use skip_rows (--skip-rows) to override."
        )
    if first > start + 1:
        notes.append(
            f"Skipped line {rows[start + 1].line} as units ({listing(rows[start + 1].filled, 3)}). "
            "Use header=True (--header) to read it as data."
        )
    if not named and overrides.header is None:
        notes.append(
            "The first row looks like data, so the columns are named column_1, column_2 and so "
            "on. Use header=True (--header) to override."
        )
    header, used = None, profile.used
    if named:
        header = _aligned(rows[start], rows[first], profile, notes)
        used = max(used, Row(0, header).reach)
    return Top(header, rows[first].line, profile.width, used, tuple(notes))


def evened(rows: Iterable[Row], top: Top, overrides: Overrides) -> Iterator[list[str]]:
    """Each row at the table's width. Only a footer may be ragged; `tidy` removes it."""
    ragged: list[Row] = []
    for row in rows:
        cells = row.cells
        if len(cells) < top.used or (len(cells) > top.width and row.reach > top.width):
            if cells[0].startswith("#") and row.reach < top.used / 2 + 1:
                continue
            ragged.append(row)
        elif ragged:
            ragged.append(row)
        if len(ragged) > max(_MOST_FOOTER_ROWS, overrides.skip_footer or 0):
            raise _ragged_error(ragged[0], top.used)
        yield cells if len(cells) == top.width else (cells + [""] * top.width)[: top.width]
    if overrides.skip_footer is not None:
        is_footer = len(ragged) <= overrides.skip_footer
    else:
        is_footer = all(_is_remark(row.cells) or _is_total(row.cells) for row in ragged)
    if not is_footer:
        raise _ragged_error(ragged[0], top.used)


def tidy(
    top: Top, columns: list[Text], overrides: Overrides, notes: list[str]
) -> tuple[list[str], list[Text]]:
    """Names and columns, without blank rows, repeated headers, the footer and unnamed blanks."""
    notes.extend(top.notes)
    keep = ~_rows_equal_to([""] * top.width, columns)
    if top.header and (repeats := _rows_equal_to(top.header, columns) & keep).any():
        keep &= ~repeats
        notes.append(f"Skipped {repeats.sum():,} repeat(s) of the header among the rows.")
    rows = np.flatnonzero(keep)
    footer = overrides.skip_footer
    if footer is None:
        footer = _count_footer(columns, rows, notes)
    rows = rows[: max(0, len(rows) - footer)]
    if not len(rows):
        raise InputError("It has no rows of data. Check that it was saved in full.")
    names, kept = [], []
    for at in range(top.width):
        # One at a time, so that a large table is never held twice.
        column, columns[at] = columns[at], None
        column = column[: len(rows)] if rows[-1] < len(rows) else column.take(rows)
        name = " ".join(top.header[at].split()) if top.header else ""
        if name or (at < top.used and top.header is None) or not _equal_to("", column).all():
            kept.append(column)
            unnamed = f"Unnamed: {at}" if top.header else f"column_{len(kept)}"
            names.append(unicodedata.normalize("NFC", name) or unnamed)
    return distinct_names(names, notes), kept


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    unique = unique_names(names)
    if renamed := [new for old, new in zip(names, unique, strict=True) if old != new]:
        notes.append(f"Column names repeat, so the later ones became {listing(renamed)}.")
    return list(unique)


def _is_number_or_date(value: str) -> bool:
    return numbers.looks_like_one(value) or dates.looks_like_one(value)


def _holds_data(row: Row, profile: _Profile) -> bool:
    evidence = profile.evidence(row)
    return not evidence.words and bool(evidence.numbers or evidence.known)


def _find_start(rows: list[Row], profile: _Profile) -> tuple[int, int]:
    """The position of the table's first row and, if that is a header, of its first data."""
    labels: list[int] = []
    records = 0
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if not profile.fits(row):
            continue
        if profile.evidence(row).only_labels:
            # Group names, names and units are adjacent; a blank line ends a title.
            adjacent = labels and rows[labels[-1]].line == row.line - 1
            if adjacent or not labels or len(row.filled) >= len(rows[labels[0]].filled):
                labels = [*labels, at] if adjacent else [at]
        elif profile.is_full(row):
            records += 1
            if records > 1 or (labels and profile.is_full(rows[labels[-1]]) and profile.used > 4):
                break
    if labels:
        best = max(labels, key=lambda at: len(set(rows[at].filled)))
        if profile.is_full(rows[best]) or profile.used == 2 == len(rows[best].cells):
            return best, labels[-1] + 1
    start = next((at for at, row in enumerate(rows) if profile.is_full(row)), 0)
    return start, start + 1


def _is_header(row: Row, profile: _Profile) -> bool:
    found, words, known, strangers = profile.evidence(row)
    if not found:
        return words + strangers > known or not known
    # Names may be numbers, as years, wavelengths and positions are. Those come in order.
    try:
        steps = {float(b) - float(a) for a, b in pairwise(found)}
    except ValueError:
        steps = {0}
    ordered = not steps or min(steps) > 0 or max(steps) < 0
    if words + strangers > known:
        return ordered or words > len(found) or (words > 1 and not known)
    positions = [str(at) for at in range(profile.used)]
    return profile.used > 2 and row.filled in (positions, positions[:-1]) and not known


def _aligned(header: Row, first: Row, profile: _Profile, notes: list[str]) -> list[str]:
    cells = header.cells
    if len(cells) == profile.used - 1:
        if not profile.has_row_names:
            raise _ragged_error(first, len(cells))
        notes.append("The header is one name short, so the first column holds row names.")
        cells = ["", *cells]
    if len(cells) < profile.used or header.reach > profile.width:
        raise _ragged_error(first, header.reach)
    return (cells + [""] * profile.width)[: profile.width]


def _ragged_error(row: Row, expected: int) -> InputError:
    return InputError(
        f"Line {row.line:,} has {len(row.cells):,} value(s) where {expected:,} are expected. "
        "Fix the line (a value that holds the separator needs quotes), or set sep (--sep), "
        "skip_rows (--skip-rows) or skip_footer (--skip-footer)."
    )


def _equal_to(value: str, column: Text) -> np.ndarray:
    same = pc.equal(pc.utf8_trim_whitespace(column), value.strip())
    return same.fill_null(not value.strip()).to_numpy()


def _rows_equal_to(values: list[str], columns: list[Text]) -> np.ndarray:
    same = np.ones(len(columns[0]), dtype=bool)
    for value, column in zip(values, columns, strict=True):
        if same.all():
            same = _equal_to(value, column).copy()
        elif same.any():
            same[same] = _equal_to(value, column.filter(pa.array(same)))
    return same


def _is_remark(cells: list[str]) -> bool:
    """A sentence such as "Source: survey" or "(150 rows)", or a closing code fence."""
    text = cells[0].strip()
    alone = not any(map(str.strip, cells[1:]))
    return alone and not _is_number_or_date(text) and bool(re.search(r"[ :`#*=\x1a]|--", text))


def _is_total(cells: list[str]) -> bool:
    first = next((cell for cell in map(str.strip, cells) if cell), "")
    rest = [cell for cell in map(str.strip, cells) if cell][1:]
    return bool(_TOTAL.fullmatch(first)) and all(map(numbers.looks_like_one, rest))


def _count_footer(columns: list[Text], rows: np.ndarray, notes: list[str]) -> int:
    count, first = 0, ""
    for at in rows[:0:-1][:_MOST_FOOTER_ROWS].tolist():
        cells = [column[at].as_py() or "" for column in columns[:_JUDGED_AT_EACH_END]]
        if not (_is_total(cells) or (len(columns) > 1 and _is_remark(cells))):
            break
        where = next(where for where, cell in enumerate(cells) if cell.strip())
        if _equal_to(cells[where], columns[where]).sum() > 1:
            break
        count, first = count + 1, cells[where]
    if count:
        notes.append(
            f"Skipped {count} row(s) below the table, starting with {first.strip()[:40]!r}. "
            "Use skip_footer (--skip-footer) to override."
        )
    return count
