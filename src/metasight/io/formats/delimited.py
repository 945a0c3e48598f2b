"""CSV, TSV, UCI `.data` and other text with one separator."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, tee
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from metasight.errors import InputError
from metasight.io.columns import check_size
from metasight.io.formats import body, cells, layout, numbers
from metasight.io.formats.layout import Row
from metasight.io.formats.overrides import SEPARATORS, Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents

# On a tie the earlier wins: commas and spaces also occur inside values.
_CANDIDATES = "\t;|, "
_ANY_SEPARATOR = re.compile(r"[\t;|,]")
_SPACED_NUMBERS = re.compile(r"(\d  |\.\d+ ) *-?\d")
_SEPARATOR_LINE = re.compile(r'"?sep=([\t;|, :])"?[,;]*\s*', re.IGNORECASE)
_SINGLE_QUOTED = re.compile(r"(?:^|[\t;|, ])'[^'\n]*'(?=[\t;|, \r]|$)", re.MULTILINE)
_SNIFFED_LINES = 200
_SNIFFED_CHARACTERS = 2**16
_BLOCK_BYTES = 2**21
# Not 1.234, which may be a thousand and more.
_SURE_DECIMAL = re.compile(r"^ *-?(?![1-9]\d{0,2}[.,]\d{3} *$)\d+([.,])\d+ *$", re.MULTILINE)
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class _Dialect:
    """A space as `sep` stands for any run of spaces and tabs."""

    sep: str
    quote: str | None

    @property
    def escape(self) -> str | None:
        # Single quotes come from Weka, which escapes them with a backslash.
        return "\\" if self.quote == "'" else None

    def rows(self, lines: Iterable[str], skip: int = 0, *, strict: bool = False) -> Iterator[Row]:
        """The rows that hold anything, after `skip` lines."""
        lines = islice(lines, skip, None)
        if self.sep == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        lines, copies = tee(lines)
        reader = self._reader(lines)
        line = skip + 1
        try:
            for values in reader:
                own = list(islice(copies, skip + reader.line_num + 1 - line))
                # Strict parsing finds a quote that swallowed a line end, but forbids padding.
                if strict and values and (len(own) > 1 or values[-1].endswith(("\n", "\r"))):
                    list(self._reader(own, strict=True))
                if any(map(str.strip, values)):
                    yield Row(line, values)
                line += len(own)
        except csv.Error:
            raise InputError(
                f"A quote in the row at line {line:,} is not closed where its value ends. "
                "Fix it, or use quote (--quote none) if quotes are part of the values."
            ) from None

    def _reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.sep,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


def read(source: Source, overrides: Overrides) -> Contents:
    csv.field_size_limit(2**31 - 1)
    notes: list[str] = []
    skip = overrides.skip_rows or 0
    with source.lines() as lines:
        sample = islice(lines, skip, None)
        first = next(sample, "")
        declared = _SEPARATOR_LINE.fullmatch(first)
        skip += bool(declared)
        sep = overrides.sep or (declared[1] if declared else None)
        dialect = _sniff(_sample([] if declared else [first], sample), sep, overrides.quote, notes)
    with source.lines() as lines:
        top = layout.find_top(dialect.rows(lines, skip), overrides)
    mark, plain = _plain_columns(top, dialect.sep, overrides)
    columns = (
        (_read_regular(source, dialect, top, mark, plain) if plain else None)
        or _read_regular(source, dialect, top)
        or _read_by_row(source, dialect, top, overrides)
    )
    names, columns = body.tidy(top, columns, overrides, notes)
    frame = cells.typed_frame(names, columns, overrides, notes, sep=dialect.sep, parsed_mark=mark)
    return Contents(frame, tuple(notes), named=top.header is not None)


def _sample(start: list[str], lines: Iterator[str]) -> list[str]:
    size = 0
    for line in islice(lines, _SNIFFED_LINES):
        start.append(line)
        size += len(line)
        if size > _SNIFFED_CHARACTERS and len(start) > 20:
            break
    return start


def _sniff(lines: list[str], sep: str | None, quote: str | None, notes: list[str]) -> _Dialect:
    text = "".join(lines)
    if quote is None:
        single = len(_SINGLE_QUOTED.findall(text))
        quote = "'" if single > text.count('"') and 2 * single > 0.8 * text.count("'") else '"'
        if quote == "'":
            notes.append("Took ' as the quote mark. Use quote (--quote) to override.")
    mark = None if quote == "none" else quote
    if sep is not None:
        return _Dialect(sep, mark)
    fits = {sep: _fit(_Dialect(sep, mark), lines) for sep in _CANDIDATES if sep in text}
    sep = max(fits, key=fits.__getitem__) if any(fits.values()) else ","
    if sep != ",":
        word = next(word for word in SEPARATORS if SEPARATORS[word] == sep)
        notes.append(f"Took {word}s as the separator. Use sep (--sep) to override.")
    return _Dialect(sep, mark)


def _fit(dialect: _Dialect, lines: list[str]) -> float:
    """High when the rows are equally long and their values hold no other separator."""
    rows = [row.cells for row in dialect.rows(lines)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * widths.total() <= len(rows) and max(widths.values(), default=0) < 10:
        return 0
    values = [value for row in rows[-20:] for value in row[:100]]
    split = sum(map(_is_one_value, values))
    return max(widths.values()) / len(rows) + split / len(values) / 2


def _is_one_value(text: str) -> bool:
    if _SPACED_NUMBERS.search(text):
        return False
    return not _ANY_SEPARATOR.search(text) or numbers.looks_like_one(text)


def _plain_columns(top: layout.Top, sep: str, overrides: Overrides) -> tuple[str | None, set[int]]:
    """The decimal mark that the first rows show, and the columns that are plain numbers there.

    Arrow can parse those without keeping their text, which halves the time and the memory.
    """
    if overrides.missing or overrides.text:
        return None, set()
    columns = ["\n".join(values) + "\n" for values in zip(*top.examples, strict=True)]
    marks = {found[1] for column in columns if (found := _SURE_DECIMAL.search(column))}
    mark = overrides.decimal or (marks.pop() if len(marks) == 1 else None)
    if mark is None and (marks or sep != ","):
        return None, set()
    gaps = "|".join(map(re.escape, cells.COMMON_GAPS))
    plain = re.compile(
        rf"(?: *-?\d*+[{mark or '.'}]?\d*(?:[eE][-+]?\d+)?(?<=\d) *\n|(?:{gaps})\n)++"
    )
    return mark, {
        at for at, text in enumerate(columns) if plain.fullmatch(text) and _DIGIT.search(text)
    }


def _read_regular(
    source: Source,
    dialect: _Dialect,
    top: layout.Top,
    mark: str | None = None,
    plain: Collection[int] = (),
) -> list[cells.Text] | None:
    """Arrow's parallel reader, if every line is one full row and `plain` holds only numbers."""
    if dialect.sep == " ":
        return None
    names = [str(at) for at in range(top.width)]
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.OSFile(bytes(source.path)),
            arrow_csv.ReadOptions(
                skip_rows=top.first_line - 1,
                column_names=names,
                block_size=max(_BLOCK_BYTES, min(2**14 * top.width, 2**28)),
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.sep,
                quote_char=dialect.quote or False,
                escape_char=dialect.escape or False,
            ),
            arrow_csv.ConvertOptions(
                column_types={n: pa.float64() if int(n) in plain else pa.string() for n in names},
                null_values=list(cells.COMMON_GAPS),
                decimal_point=mark or ".",
            ),
        )
        check_size(*table.shape)
        columns = table.columns
        text = (part for at, c in enumerate(columns) if at not in plain for part in c.chunks)
        if not any(_is_misquoted(part, dialect) for part in text):
            return columns
    return None


def _is_misquoted(chunk: pa.StringArray, dialect: _Dialect) -> bool:
    """Arrow reads on past a quote that is never closed, and misses one after a space."""
    text = bytes(chunk.buffers()[2] or b"")
    if b"\n" in text or b"\r" in text:
        return True
    quote = dialect.quote
    return bool(quote and quote.encode() in text and cells.any_match(chunk, f"^ +{quote}"))


def _read_by_row(
    source: Source, dialect: _Dialect, top: layout.Top, overrides: Overrides
) -> list[cells.Text]:
    with source.lines() as lines:
        rows = dialect.rows(lines, top.first_line - 1, strict=True)
        return cells.as_text_columns(body.evened(rows, top, overrides), top.width)
