"""A text file's separator and quotes, and its rows under them."""

import csv
import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, tee

from metasight.errors import InputError
from metasight.io.formats.layout import Row
from metasight.io.formats.overrides import SEPARATORS, Overrides
from metasight.io.formats.source import Source

_SEPARATOR_LINE = re.compile(r'"?sep=([\t;|, :])"?[,;]*\s*', re.IGNORECASE)
# Each pattern starts with its quote and then looks behind, so that the search can skip to one.
_SINGLE_QUOTED = re.compile(r"'(?<![^\s;|,]')(?:[^'\n\\]|\\.)*+'(?![^\s;|,])")
_SPACED_NUMBERS = re.compile(r"(?<!\S)-?\d++(?:[.,]\d++| ) ++-?\d[\d.,]*+(?!\S)| -?\d+,\d+ ")
# Enough to see past a long title or one long quoted value.
_SAMPLE_CHARACTERS = 2**18
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class Dialect:
    """A space as `sep` stands for any run of blanks. The first `skip` lines are not read."""

    sep: str
    quote: str | None
    backslashes: bool
    skip: int

    def rows(self, lines: Iterable[str], skip: int, *, strict: bool = False) -> Iterator[Row]:
        """The rows that hold anything, after `skip` lines."""
        lines = islice(lines, skip, None)
        if self.sep == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.backslashes:  # one that escapes nothing, as in C:\data, is text
            lone = re.compile(rf"""(\\[\\"'%{re.escape(self.sep)}])|(\\)""")
            lines = map(partial(lone.sub, r"\1\2\2"), lines)
        csv.field_size_limit(2**31 - 1)
        parse = partial(
            csv.reader,
            delimiter=self.sep,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=True,
        )
        lines, copies = tee(lines)
        reader, line = parse(lines), skip + 1
        try:
            for values in reader:
                own = list(islice(copies, skip + reader.line_num + 1 - line))
                # Strict parsing finds a quote that swallowed a line end, but forbids padding.
                if strict and values and (len(own) > 1 or values[-1].endswith(("\n", "\r"))):
                    list(parse(own, strict=True))
                if any(map(str.strip, values)):
                    yield Row(line, values)
                line += len(own)
        except csv.Error:
            raise InputError(
                f"A quote in the row at line {line:,} is not closed where its value ends. "
                "Fix it, or use quote (--quote none) if quotes are part of the values."
            ) from None


def find_dialect(source: Source, overrides: Overrides, notes: list[str]) -> Dialect:
    sep, quote, skip = overrides.sep, overrides.quote, overrides.skip_rows or 0
    with source.lines() as stream:
        lines = [*islice(stream, skip, skip + 20), *stream.readlines(_SAMPLE_CHARACTERS)]
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        sep, skip = sep or declared[1], skip + 1
    if quote is None:
        top = "".join(lines[:_SAMPLE_LINES])
        rest, single = _SINGLE_QUOTED.subn("", top)
        quote = "'" if single > max(top.count('"'), 2 * rest.count("'")) else '"'
        if quote == "'":
            notes.append("Took ' as the quote mark. Use quote (--quote) to override.")
    mark = None if quote == "none" else quote
    if backslashes := mark is not None and _escapes_by_backslash(source, mark):
        notes.append("Read a backslash before a quote as an escape.")
    if sep is None and (sep := _separator("".join(lines), mark, backslashes)) != ",":
        word = next(word for word in SEPARATORS if SEPARATORS[word] == sep)
        notes.append(f"Took {word}s as the separator. Use sep (--sep) to override.")
    return Dialect(sep or ",", mark, backslashes, skip)


def _quoted(quote: str, backslashes: bool) -> str:
    inside = rf"[^{quote}\\]++|\\." if backslashes else f"[^{quote}]++"
    return rf"{quote}(?<![^\s;|,]{quote})(?:{inside}|{quote}{quote})*+(?:{quote}(?![^\s;|,])|\Z)"


def _separator(text: str, quote: str | None, backslashes: bool) -> str:
    """The one that splits the most lines alike. `csv.Sniffer` is thrown by a mere title."""
    text = re.sub(_quoted(quote, backslashes), "x", text) if quote else text
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
    lines = ([line for line in lines if line[0] != "#"] or lines)[:_SAMPLE_LINES]
    # On a tie the earlier wins: commas also occur inside values.
    counts = {sep: [line.count(sep) for line in lines] for sep in "\t;|,"}
    counts[" "] = [len(line.split()) - 1 if " " in line else 0 for line in lines]
    alike = {sep: max(Counter(filter(None, n)).values(), default=0.0) for sep, n in counts.items()}
    # Blanks occur inside most text, so they count in full only where they stand between numbers.
    spaced = 2 * sum(bool(_SPACED_NUMBERS.search(line[:1000])) for line in lines) > len(lines)
    alike[" "] = alike[" "] + 0.5 if spaced else alike[" "] / 2
    best = max(alike, key=alike.__getitem__)
    return best if alike[best] > min(5, len(lines) / 5) else ","


def _escapes_by_backslash(source: Source, quote: str) -> bool:
    r"""Whether the lines with \" in them leave fewer quotes unexplained if it is an escape."""
    if not source.path.stat().st_size:
        return False
    with (
        source.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if (first := data.find(b"\\")) < 0 or (at := data.find(f"\\{quote}".encode(), first)) < 0:
            return False
        text = data[data.rfind(b"\n", 0, at) + 1 : at + _SAMPLE_CHARACTERS].decode(errors="replace")
    lines = [line for line in text.splitlines() if f"\\{quote}" in line]
    doubled, escaped = (
        sum(quote in re.sub(pattern, "", line) for line in lines)
        for pattern in (_quoted(quote, False), rf"{_quoted(quote, True)}|\\.")
    )
    return escaped < doubled
