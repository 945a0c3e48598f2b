"""Where the table starts in a grid of text: titles, the header and a row of units."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from metasight.errors import InputError, listing
from metasight.io.columns import check_size
from metasight.io.formats import dates, numbers
from metasight.io.formats.overrides import Overrides

_HEAD_ROWS = 200
_HEAD_CELLS = 1_000_000
_RULE = re.compile(r":?[-=+]{3,}:?")  # under the names in Markdown and in SQL output
_COMMENT = re.compile(r"#+(\s+(?!of )((columns|fields|names): *)?|$)", re.IGNORECASE)
_EXAMPLES = 50
_MOST_TITLE_ROWS = 60
# A wide table's first and last columns say enough about its header.
_JUDGED_AT_EACH_END = 25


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
    examples: list[list[str]]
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
        firsts = {row.cells[0] for row in regular if not re.fullmatch(r"-?\d*\.\d+", row.cells[0])}
        self.has_row_names = len(firsts) == len(regular)
        every = range(self.used)
        self.counts: dict[int, Counter[str]] = {}
        self.numeric = set()
        for at in {*every[:_JUDGED_AT_EACH_END], *every[-_JUDGED_AT_EACH_END:]}:
            values = [v for row in regular if not numbers.is_gap(v := row.cells[at].strip())]
            self.counts[at] = Counter(values)
            later = values[len(values) // 2 :][-30:]
            if 2 * sum(map(is_number_or_date, later)) > len(later):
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
        own = own if own <= 1 or 10 * own < self.copies.total() else 1
        cells = [""] * (self.used - len(row.cells)) + row.cells
        for at, counts in sorted(self.counts.items()):
            if numbers.is_gap(value := cells[at].strip()):
                continue
            if at in self.numeric:
                if is_number_or_date(value):
                    found.append(value)
                else:
                    words += 1
            elif counts[value] > own:
                known += 1
            else:
                strangers += sum(count == 1 for count in counts.values()) <= 1 < len(counts)
        return _Evidence(found, words, known, strangers)


def find_top(filled_rows: Iterable[Row], overrides: Overrides) -> Top:
    """Find the header and the first row of data among the first non-blank rows."""
    rows = _head(filled_rows)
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
    if first < len(rows) and all(map(_RULE.fullmatch, rows[first].filled)):
        first += 1
    elif named and overrides.header is None and first < len(rows) - 1:
        first += set(rows[first].filled) == {"-"}  # units, where no column has one
    if first >= len(rows):
        raise InputError("It has a header but no rows. Check that it was saved in full.")
    _check_start(rows[start:], profile)
    notes = []
    if start:
        notes.append(
            f"Skipped {rows[start].line - 1} line(s) above the table, starting with "
            f"{rows[0].filled[0][:40]!r}. Use skip_rows (--skip-rows) to override."
        )
    if first > start + 1 and not _RULE.fullmatch(rows[start + 1].filled[0]):
        notes.append(
            f"Skipped line {rows[start + 1].line} as units ({listing(rows[start + 1].filled, 3)}). "
            "Use header=True (--header) to read it as data."
        )
    if not named and overrides.header is None:
        notes.append(
            "The first row looks like data, so the columns are named column_1, column_2 and so "
            "on. Use header=True (--header) to override."
        )
    if named and overrides.header is None and profile.evidence(rows[start]).numbers:
        notes.append(
            f"Took line {rows[start].line} as the header, although it holds numbers. "
            "Use header=False (--no-header) to override."
        )
    header, used = None, profile.used
    if named:
        header = _aligned(rows[start], start > 0, profile, notes)
        used = max(used, Row(0, header).reach)
    examples = [row.cells for row in rows[first:][:_EXAMPLES] if len(row.cells) == profile.width]
    return Top(header, rows[first].line, profile.width, used, examples, tuple(notes))


def _head(rows: Iterable[Row]) -> list[Row]:
    rows, head = iter(rows), list[Row]()
    comments = list(islice(rows, 1))
    while comments and _COMMENT.match(comments[-1].cells[0]) and (row := next(rows, None)):
        comments.append(row)
    # The last comments may be the names and their units. With no row after them, all are data.
    if comments and not _COMMENT.match(comments[-1].cells[0]):
        del comments[1:-4]
    for row in islice(chain(comments, rows), _HEAD_ROWS):
        check_size(1, len(row.cells))
        head.append(row)
        if len(head) >= 20 and len(head) * len(row.cells) > _HEAD_CELLS:
            break
    if not head:
        raise InputError("It is empty. Check that it was saved in full.")
    return head


def is_number_or_date(value: str) -> bool:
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
            if adjacent:
                labels.append(at)
            elif (
                not labels
                or (
                    rows[at - 1].line < row.line - 1
                    and len(row.filled) >= len(rows[labels[0]].filled)
                )
                or not profile.is_full(rows[labels[0]])
            ):
                labels = [at]
        elif profile.is_full(row):
            records += 1
            if records > 1 or (labels and profile.is_full(rows[labels[-1]]) and profile.used > 4):
                break
    if labels:
        best = max(labels, key=lambda at: _rank_as_names(rows[at]))
        if profile.is_full(rows[best]) or profile.used == 2 == len(rows[best].cells):
            return best, labels[-1] + 1
    full = [at for at, row in enumerate(rows[:_MOST_TITLE_ROWS]) if profile.is_full(row)] or [0]
    start = full[0]
    # Without numbers to go by, the data starts with the first value that recurs. The header is
    # the last row before it that follows a blank line or is fuller than the rest.
    data = next((at for at in full if _holds_data(rows[at], profile)), start)
    for at in (at for at in full[1:] if at < data):
        after_blank = rows[at - 1].line < rows[at].line - 1
        if (after_blank and at == data - 1) or len(rows[at].filled) > len(rows[start].filled):
            start = at
    return start, start + 1


def _rank_as_names(row: Row) -> tuple[int, bool]:
    return len(set(row.filled)), not _COMMENT.match(row.cells[0])


def _check_start(rows: list[Row], profile: _Profile) -> None:
    """Where the first two rows agree, a later width is at fault, however many rows have it."""
    first, width = rows[0], len(rows[0].cells)
    if len(rows) > 2 and len(rows[1].cells) == width and not profile.used <= width <= profile.width:
        for row in rows:
            if len(row.cells) > 1 and (len(row.cells) < first.reach or row.reach > width):
                raise ragged_error(row, width)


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
    if not words and len(found) < 4 and not all(map(str.isdigit, found)):
        return False
    if words + strangers > known:
        return ordered or words > len(found) or (words > 1 and not known)
    positions = [str(at) for at in range(profile.used)]
    return profile.used > 2 and row.filled in (positions, positions[:-1]) and not known


def _aligned(header: Row, titled: bool, profile: _Profile, notes: list[str]) -> list[str]:
    cells = header.cells
    if cells[0] == "#" and len(cells) == profile.used + 1:  # as numpy.savetxt writes it
        cells = cells[1:]
    elif (comment := _COMMENT.match(cells[0])) and (comment[2] or (titled and comment[1])):
        cells = [cells[0][comment.end() :], *cells[1:]]
    if len(cells) == profile.used - 1 and profile.has_row_names:
        notes.append("The header is one name short, so the first column holds row names.")
        cells = ["", *cells]
    if len(cells) < profile.used or any(map(str.strip, cells[profile.width :])):
        raise ragged_error(header, profile.used)
    return (cells + [""] * profile.width)[: profile.width]


def ragged_error(row: Row, expected: int) -> InputError:
    return InputError(
        f"Line {row.line:,} has {len(row.cells):,} value(s) where {expected:,} are expected. "
        "Fix the line (a value that holds the separator needs quotes), or set sep (--sep), "
        "skip_rows (--skip-rows) or skip_footer (--skip-footer)."
    )
