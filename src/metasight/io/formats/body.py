"""The rows under the header: ragged and blank ones, repeats of the header, totals and remarks."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metasight.errors import InputError, listing
from metasight.io.columns import unique_names
from metasight.io.formats import numbers
from metasight.io.formats.layout import Row, Top, is_number_or_date, ragged_error
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.text import Column

_MOST_FOOTER_ROWS = 10
_JUDGED_COLUMNS = 25
_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totaal|totale|sum|summe|gesamt|average|mean)( ?[:(].*)?",
    re.IGNORECASE,
)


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
            raise ragged_error(ragged[0], top.used)
        yield cells if len(cells) == top.width else (cells + [""] * top.width)[: top.width]
    if overrides.skip_footer is not None:
        is_footer = len(ragged) <= overrides.skip_footer
    else:
        is_footer = all(_is_remark(row.cells) or _is_total(row.cells) for row in ragged)
    if not is_footer:
        raise ragged_error(ragged[0], top.used)


def tidy(
    top: Top, columns: list[Column], overrides: Overrides, notes: list[str]
) -> tuple[list[str], list[Column]]:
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


def _equal_to(value: str, column: Column) -> np.ndarray:
    if column.type == pa.float64():
        return column.is_null().to_numpy() & (not value.strip())
    same = pc.equal(pc.utf8_trim_whitespace(column), value.strip())
    return same.fill_null(not value.strip()).to_numpy()


def _rows_equal_to(values: list[str], columns: list[Column]) -> np.ndarray:
    same = np.ones(len(columns[0]), dtype=bool)
    # Floats are the quickest to rule rows out.
    for at in sorted(range(len(values)), key=lambda at: columns[at].type != pa.float64()):
        same[same] = _equal_to(values[at], columns[at] if same.all() else columns[at].filter(same))
        if not same.any():
            break
    return same


def _is_remark(cells: list[str]) -> bool:
    """A sentence such as "Source: survey" or "(150 rows)", or a closing code fence."""
    text = cells[0].strip()
    alone = not any(map(str.strip, cells[1:]))
    return alone and not is_number_or_date(text) and bool(re.search(r"[ :`#*=\x1a]|--", text))


def _is_total(cells: list[str]) -> bool:
    first = next((cell for cell in map(str.strip, cells) if cell), "")
    rest = [cell for cell in map(str.strip, cells) if cell][1:]
    return bool(_TOTAL.fullmatch(first)) and all(map(numbers.looks_like_one, rest))


def _count_footer(columns: list[Column], rows: np.ndarray, notes: list[str]) -> int:
    count, first = 0, ""
    for at in rows[:0:-1][:_MOST_FOOTER_ROWS].tolist():
        values = (column[at].as_py() for column in columns[:_JUDGED_COLUMNS])
        cells = ["" if value is None else str(value) for value in values]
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
