"""Read a frame from a file. The format is told from the content, not from the name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from metasight.errors import InputError, LimitError
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Given, Source, name_of, opened
from metasight.io.table import Contents

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".arff", ".dat", ".data")
# What counts as a table in a folder: `path.name.lower().endswith(SUFFIXES)`.
SUFFIXES = (
    *(text + packed for text in _TEXT_SUFFIXES for packed in ("", ".gz", ".bz2", ".xz", ".zip")),
    *(".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)

# A file's first bytes -> its module in formats/.
_BINARY_FORMATS = {b"PAR1": "parquet", b"PK\3\4": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_OTHER_FORMATS = {
    (b"%PDF",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "an image",
    (b"SQLite format",): "an SQLite database",
    (b"ARROW1",): "a Feather file",
    (b"\x93NUMPY",): "a NumPy array",
    (b"\x80\x04\x95", b"\x80\x05\x95"): "a pickle",
    (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"): "JSON",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
    (b"version https://git-lfs",): "a Git LFS pointer",
}


def read_frame(path: Given, **overrides: Any) -> Contents:
    """All of a file's columns as `.frame`, and every guess as `.notes`.

    `path` is a local file, which may be packed, "-" for standard input, or an open file.
    Dates become datetime64, in UTC if they name a zone. Dates such as 01/02/2024 whose order no
    row settles stay text, with a note: whoever needs them as times asks for `day_first`.

    Each override replaces a guess:

    - `sep`: one character, or comma, tab, semicolon, pipe or space (any run of blanks).
    - `quote`: `"`, `'` or "none".
    - `decimal`: "." or ",". The other mark then separates thousands.
    - `encoding`: such as "cp1251".
    - `header`: whether the table's first row holds names.
    - `skip_rows`, `skip_footer`: the lines above the table, and the non-blank rows below it.
    - `sheet`: a workbook's sheet, by name or by number from 1.
    - `day_first`: whether 01/02/2024 is in February.
    - `missing`: more spellings of a missing value, such as ["-999"].
    - `text`: columns to keep as written, as categories.
    """
    settings = Overrides(**overrides)
    with naming(path), opened(path) as source:
        contents = _read(source, settings)
        if contents.frame.empty:
            raise InputError("It has no rows of data. Check that it was saved in full.")
        return contents


def _read(source: Source, overrides: Overrides) -> Contents:
    start = source.start(32)
    if module := _BINARY_FORMATS.get(start[:4]):
        return _read_as(module, source, overrides)
    for starts, what in _OTHER_FORMATS.items():
        if start.startswith(starts):
            raise InputError(f"It is {what}. Give the table as CSV, Excel, Parquet or ARFF.")
    notes = source.decode(overrides.encoding)
    first = source.first_line().lower()
    if first.startswith("@problemname"):
        raise InputError("It holds time series. Use `metasight events`, or read_series.")
    if first.count("\0") > len(first) / 3:
        raise InputError("It is binary, or needs its encoding (--encoding), such as utf-16-le.")
    declared = first.startswith(("@relation", "@attribute"))
    contents = _read_as("arff" if declared else "delimited", source, overrides)
    return replace(contents, notes=(*notes, *contents.notes))


def _read_as(format: str, source: Source, overrides: Overrides) -> Contents:
    """Each module in formats/ is imported only when it is needed, so that commands start fast."""
    return import_module(f"metasight.io.formats.{format}").read(source, overrides)


@contextmanager
def naming(path: Given) -> Iterator[None]:
    """Put the file's name before each message."""
    name = name_of(path)
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{name}: The text cannot be decoded ({error}). "
            "Give its encoding (--encoding), such as cp1252."
        ) from None
    except MemoryError:
        raise LimitError(f"{name}: It does not fit in memory. Use a part of it.") from None
    except OSError as error:
        raise InputError(f"{name}: It cannot be read ({error.strerror or error}).") from None
