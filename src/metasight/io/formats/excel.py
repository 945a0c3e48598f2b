"""Excel and OpenDocument workbooks."""

from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import check_size
from metasight.io.formats import cells, layout
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents

# A sheet with fewer rows, or one column, is a cover page if another holds more.
_FEWEST_ROWS = 10


def read(source: Source, overrides: Overrides) -> Contents:
    try:
        with source.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _choose_sheet(book, overrides.sheet)
        sheet = book.get_sheet_by_name(name)
        check_size(sheet.height, sheet.width)
        values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None
    notes = []
    if overrides.sheet is None and (others := [n for n in book.sheet_names if n != name]):
        notes.append(
            f"Read sheet {name!r}, not {listing(others)}. Use sheet (--sheet) to override."
        )
    rows = [layout.Row(line, list(map(_text, row))) for line, row in enumerate(values, 1)]
    rows = [row for row in rows[overrides.skip_rows :] if row.filled]
    top = layout.find_top(rows[: layout.HEAD_ROWS], overrides)
    body = cells.as_text_columns((r.cells for r in rows if r.line >= top.first_line), top.width)
    names, body = layout.tidy(top, body, overrides, notes)
    frame = cells.typed_frame(names, body, overrides, notes, stored_numbers=True)
    return Contents(frame, tuple(notes), named=top.header is not None)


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
        sheet = book.get_sheet_by_name(name)
        if sheet.height >= _FEWEST_ROWS and sheet.width > 1:
            return name
        sizes[name] = sheet.height * sheet.width
    return max(sizes, key=sizes.__getitem__)


def _text(value: object) -> str:
    # A float's text is the shortest that reads back as the same float.
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
