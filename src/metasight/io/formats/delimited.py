"""CSV, TSV, UCI `.data` and other text with one separator."""

from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
from pyarrow import csv as arrow_csv

from metasight.io.columns import check_size
from metasight.io.formats import body, cells, layout, numbers, text
from metasight.io.formats.dialect import Dialect, find_dialect
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents
from metasight.memory import check_memory

_BLOCK_BYTES = 2**21


def read(source: Source, overrides: Overrides) -> Contents:
    notes: list[str] = []
    dialect = find_dialect(source, overrides, notes)
    with source.lines() as lines:
        top = layout.find_top(dialect.rows(lines, dialect.skip), overrides)
    if top.examples:
        cell_bytes = sum(len(",".join(row)) + 1 for row in top.examples) / len(top.examples)
        check_memory(8 * top.width * source.path.stat().st_size / cell_bytes, "The table")
    mark, measured = _measured_columns(top, overrides)
    columns = _read_regular(source, dialect, top, mark, measured) if measured else None
    if not (columns := columns or _read_regular(source, dialect, top)):
        with source.lines() as lines:
            rows = dialect.rows(lines, top.first_line - 1, strict=True)
            columns = text.as_columns(body.evened(rows, top, overrides), top.width)
    names, columns = body.tidy(top, columns, overrides, notes)
    frame = cells.typed_frame(names, columns, overrides, notes, sep=dialect.sep, shown_mark=mark)
    return Contents(frame, tuple(notes), named=top.header is not None)


def _measured_columns(top: layout.Top, overrides: Overrides) -> tuple[str, set[int]]:
    """The columns whose first rows can only be measurements, and their decimal mark.

    Arrow can parse those without keeping their text, which halves the time and the memory.
    """
    names = top.header or [""] * top.width
    examples = enumerate(zip(*top.examples, strict=True))
    marks = {
        at: mark for at, cells in examples if (mark := numbers.measured_with(names[at], cells))
    }
    shown = set(marks.values())
    if overrides.missing or overrides.text or len(shown | {overrides.decimal} - {None}) != 1:
        return "", set()
    return "".join(shown), set(marks)


def _read_regular(
    source: Source, dialect: Dialect, top: layout.Top, mark: str = ".", measured: Collection = ()
) -> list[text.Column] | None:
    """Arrow's parallel reader, if every line is one full row and `measured` holds only numbers."""
    if dialect.sep == " " or dialect.backslashes:
        return None
    types = {str(at): pa.float64() if at in measured else pa.string() for at in range(top.width)}
    with suppress(pa.ArrowInvalid), pa.OSFile(bytes(source.path)) as stream:
        table = arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                skip_rows=top.first_line - 1,
                column_names=list(types),
                block_size=max(_BLOCK_BYTES, min(2**14 * top.width, 2**28)),
            ),
            arrow_csv.ParseOptions(delimiter=dialect.sep, quote_char=dialect.quote or False),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=list(numbers.COMMON_GAPS), decimal_point=mark
            ),
        )
        check_size(*table.shape)
        parts = (part for c in table.columns if c.type != pa.float64() for part in c.chunks)
        if not any(_is_misquoted(part, dialect.quote) for part in parts):
            return table.columns
    return None


def _is_misquoted(part: pa.Array, quote: str | None) -> bool:
    """Arrow reads on past a quote that is never closed, and misses one after a space."""
    written = bytes(part.buffers()[2] or b"")
    if b"\n" in written or b"\r" in written:
        return True
    return bool(quote and quote.encode() in written and text.matches(part, f"^ +{quote}").any())
