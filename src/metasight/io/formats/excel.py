"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from metasight.errors import InputError, LimitError, listing, unknown_name
from metasight.io.formats import body, cells, layout, text
from metasight.io.formats.layout import Row
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents
from metasight.memory import check_memory, free_memory

# A sheet with fewer rows, or one column, is a cover page if another holds more.
_FEWEST_ROWS = 10
# More than a screen of blank rows: nobody sees such a cell as part of the table.
_STRAY_BELOW_ROWS = 50
MAX_SHEET_CELLS = 100_000_000
_CELL_BYTES = 32
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


def read(source: Source, overrides: Overrides) -> Contents:
    notes: list[str] = []
    try:
        # calamine reads no merged cells from OpenDocument.
        has_merges = "content.xml" not in _checked_parts(source)
        with source.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _choose_sheet(book, overrides.sheet)
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        _check_area(sheet.total_height, sheet.total_width)
        filled = _filled_rows(sheet, sheet.merged_cell_ranges if has_merges else None)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None
    if overrides.sheet is None and (others := [n for n in book.sheet_names if n != name]):
        notes.append(
            f"Read sheet {name!r}, not {listing(others)}. Use sheet (--sheet) to override."
        )
    rows = [row for row in filled if row.line > (overrides.skip_rows or 0) and row.filled]
    while overrides.skip_footer is None and len(rows) > 2 and _is_stray(*rows[-2:]):
        notes.append(f"Skipped a stray cell in row {rows.pop().line:,}, far below the table.")
    top = layout.find_top(rows, overrides)
    columns = text.as_columns((r.cells for r in rows if r.line >= top.first_line), top.width)
    names, columns = body.tidy(top, columns, overrides, notes)
    frame = cells.typed_frame(names, columns, overrides, notes)
    return Contents(frame, tuple(notes), named=top.header is not None)


def _filled_rows(sheet: CalamineSheet, merges: list[Any] | None) -> list[Row]:
    if sheet.start is None:
        return []
    blank, margin = [""] * sheet.width, [""] * sheet.start[1]
    rows = {
        at: [*margin, *map(_text, row)] for at, row in enumerate(sheet.iter_rows()) if row != blank
    }
    # A value merged over several rows belongs to each of them.
    for (first, column), (last, _) in merges or ():
        for at in filter(rows.__contains__, range(first + 1, last + 1) if first in rows else ()):
            rows[at][column : column + 1] = rows[first][column : column + 1]
    return [Row(at + 1, row) for at, row in rows.items()]


def _is_stray(above: Row, row: Row) -> bool:
    return row.line - above.line > _STRAY_BELOW_ROWS and len(row.filled) == 1


def _checked_parts(source: Source) -> list[str]:
    """calamine allocates the whole rectangle, and one far-off cell would end the process."""
    if source.start(2) != b"PK":
        return []
    with zipfile.ZipFile(source.path) as archive:
        for name in (n for n in archive.namelist() if n.startswith("xl/worksheets/sheet")):
            with archive.open(name) as stream:
                declared = _extent(_DIMENSION.findall(stream.read(4096)))
            # Formatting alone also widens the declared range.
            if declared[0] * declared[1] > min(MAX_SHEET_CELLS, free_memory() / _CELL_BYTES):
                rows, columns = _extent(_FILLED_CELL.findall(archive.read(name)))
                _check_area(rows, columns)
                check_memory(_CELL_BYTES * rows * columns, f"A sheet that reaches row {rows:,}")
        return archive.namelist()


def _extent(addresses: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    rows = max((int(row) for _, row in addresses), default=0)
    letters = max((column.rjust(3, b"@") for column, _ in addresses), default=b"")
    return rows, sum((letter - ord("@")) * 26**at for at, letter in enumerate(letters[::-1]))


def _check_area(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise LimitError(
            f"A sheet reaches row {rows:,} and column {columns:,}; the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear any stray cells, or save the table as CSV."
        )


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        known = by_number | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in known:
            raise unknown_name("sheet", wanted, names)
        return known[str(wanted).casefold()]
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise InputError("The workbook has no visible sheet. Name one with sheet (--sheet).")
    if len(visible) == 1:
        return visible[0]
    sizes = {}
    for name in visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height >= _FEWEST_ROWS and sheet.width > 1:
            return name
        sizes[name] = sheet.height * sheet.width
    return max(sizes, key=sizes.__getitem__)


def _text(value: object) -> str:
    # A float's text is the shortest that reads back as the same float.
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
