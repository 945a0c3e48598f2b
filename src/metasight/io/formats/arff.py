"""ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metasight.errors import InputError, LimitError, listing
from metasight.io.columns import MAX_SPARSE_CELLS, check_size
from metasight.io.formats import body, cells, numbers, text
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents
from metasight.memory import check_memory

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens a value only at its start, so that O'Brien needs none.
_OPENED = rf"(?<![^\s,{{])(?:{_QUOTED})"
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:\s*+[^\s,'"][^\s,]*+)*+)\s*+(,|$)""")
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['"])[^,]++)\s*+(?:,|$)""")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]++")
# A % that ends a word, as in 5%, is text. One inside the last word starts a comment.
_BEFORE_COMMENT = re.compile(rf"""(?:{_OPENED}|[^%]|(?<=[^\s,}}'"])%)*+""")
_BEFORE_ANY_PERCENT = re.compile(rf"(?:{_OPENED}|[^%])*+")
_DECLARATION = re.compile(r"@([a-z]+)\s*+(.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*+(.*)")
_WEIGHT = re.compile(r"(?<=[^\s,])\s*+,?\s*+\{\s*+[\d.]++\s*+\}$")
_CLASS_INDEX = re.compile(r"%\s*CLASSINDEX:\s*(\d{1,9}|first|last)\s*", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"} | {
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XXX": "%z", "EEE": "%a"},
}
_GAPS = {"?", "<null>", ""}

type Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()
    date_format: str = ""


@dataclass
class _Header:
    attributes: list[_Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    class_index: str | None = None


def read(source: Source, overrides: Overrides) -> Contents:
    notes = overrides.notes_on_unused("ARFF", "encoding", "missing")
    with source.lines() as stream:
        stripped = enumerate(map(str.strip, stream), 1)
        lines = ((at, line) for at, line in stripped if line and not line.startswith("```"))
        header = _read_header(lines)
        attributes = header.attributes
        data = {at: _without_comment(line, attributes) for at, line in lines if line[0] != "%"}
    if not data:
        raise InputError("It has no rows after @data. Check that it was saved in full.")
    if weights := {
        at: w for at, row in data.items() if row[-1] == "}" and (w := _WEIGHT.search(row))
    }:
        notes.append("The file's row weights are not used: every row counts once.")
        data |= {at: data[at][: weight.start()] for at, weight in weights.items()}
    names = body.distinct_names([attribute.name for attribute in attributes], notes)
    typed = {
        name: _typed(attribute, text.without(column, overrides.missing), data, notes)
        for name, attribute, column in zip(
            names, attributes, _columns(data, attributes), strict=True
        )
    }
    targets = _targets(header, names)
    if header.inputs and targets:
        used = {*_declared(header.inputs, names), *targets}
        if unused := [name for name in names if name not in used]:
            notes.append(f"Left out {listing(unused)}: not among the file's @inputs.")
            typed = {name: typed[name] for name in names if name in used}
    return Contents(cells.as_frame(typed), tuple(notes), targets)


def _read_header(lines: Lines) -> _Header:
    header = _Header()
    for at, line in lines:
        if line[0] == "%":
            if found := _CLASS_INDEX.fullmatch(line):
                header.class_index = found[1].lower()
            continue
        found = _DECLARATION.fullmatch(_before(_BEFORE_COMMENT, line))
        keyword, rest = (found[1].lower(), found[2]) if found else ("", "")
        if keyword == "attribute":
            header.attributes.append(_attribute(rest, at, lines))
        elif keyword in ("input", "inputs"):
            header.inputs += _split(rest, at)
        elif keyword in ("output", "outputs"):
            header.outputs += _split(rest, at)
        elif keyword == "data" and header.attributes and rest[:1] in "%":
            return header
        elif keyword != "relation":
            raise InputError(
                f"Line {at:,} ({line[:40]!r}) is not a declaration. The header is @relation, "
                "an @attribute for each column, then @data on a line of its own."
            )
    raise InputError("It has no @data line. Check that it was saved in full.")


def _attribute(declared: str, at: int, lines: Lines) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(declared)
    name, kind = (_unquoted(found[1]), found[2]) if found else ("", "")
    while kind.startswith("{") and not kind.endswith("}") and (more := next(lines, None)):
        if more[1][0] == "@":
            break
        kind += " " + _before(_BEFORE_COMMENT, more[1])
    if kind.startswith("{") and kind.endswith("}"):
        levels = _split(kind[1:-1], at)
        return _Attribute(name, "nominal", tuple(dict.fromkeys(filter(None, levels))))
    word = re.split(r"[\s\[(%]", kind, maxsplit=1)[0].lower()
    if word in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if word in ("string", "date"):
        return _Attribute(name, word, date_format=_unquoted(kind[len(word) :].strip()))
    raise InputError(
        f"Line {at:,} gives attribute {name[:40]!r} the type {kind[:40]!r}. A table's types are "
        "numeric, real, integer, string, date and a list of values in braces."
    )


def _before(comment: re.Pattern[str], line: str) -> str:
    found = comment.match(line) if "%" in line else None
    return found[0].rstrip() if found else line


def _without_comment(line: str, attributes: list[_Attribute]) -> str:
    if "%" not in line:
        return line
    short, long = _before(_BEFORE_ANY_PERCENT, line), _before(_BEFORE_COMMENT, line)
    bare = re.sub(_OPENED, "x", short)
    complete = len(bare.split("," if "," in bare else None)) >= len(attributes) and bare[0] != "{"
    declared = long.endswith(tuple(level for level in attributes[-1].levels if "%" in level))
    return short if complete and not declared else long


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value.strip()
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _split(line: str, at: int, width: int | None = None) -> list[str]:
    """Values between commas or, if that does not give `width` of them, between spaces too."""
    values: list[str] = []
    if "'" not in line and '"' not in line:
        values = [value.strip() for value in line.split(",")]
    else:
        position = 0
        while found := _VALUE.match(line, position):
            values.append(_unquoted(found[1]))
            position = found.end()
            if found[2] != ",":
                break
        else:
            values = []
    if width is not None and len(values) == width + 1 and not values[-1]:
        values.pop()
    if values and (width is None or len(values) == width):
        return values
    words = _WORD.findall(line) if not values or "," not in line else []
    if any(word[0] in "'\"" and not re.fullmatch(_QUOTED, word) for word in words):
        raise InputError(f"Line {at:,} has a quote that is not closed. Close it.")
    if width is None or len(words) == width:
        return [_unquoted(word) for word in words]
    raise InputError(
        f"Line {at:,} has {len(words or values):,} value(s) for {width:,} attributes. "
        "Write ? for a missing value, and put quotes around one that holds a comma."
    )


def _columns(data: dict[int, str], attributes: list[_Attribute]) -> Iterator[text.Column]:
    rows, width = len(data), len(attributes)
    check_size(rows, width)
    check_memory(8 * rows * width, "The table")
    if not any(line[0] == "{" for line in data.values()):
        yield from text.as_columns((_split(line, at, width) for at, line in data.items()), width)
        return
    if rows * width > MAX_SPARSE_CELLS:
        raise LimitError(
            f"Its {rows * width:,} sparse cells would take {8e-9 * rows * width:,.1f} GB of "
            f"memory; the limit is {MAX_SPARSE_CELLS:,} cells. Use a part of it."
        )
    given: list[dict[int, str]] = [{} for _ in attributes]
    for row, (at, line) in enumerate(data.items()):
        pairs = _sparse(line, at, width) if line[0] == "{" else enumerate(_split(line, at, width))
        for position, value in pairs:
            given[position][row] = value
    for attribute, values in zip(attributes, given, strict=True):
        omitted = next(iter(attribute.levels), "0" if attribute.kind == "numeric" else "?")
        codes = np.zeros(rows, np.int32)
        codes[list(values)] = np.arange(1, len(values) + 1)
        yield pa.chunked_array([pa.array([omitted, *values.values()]).take(codes)])


def _sparse(line: str, at: int, width: int) -> Iterator[tuple[int, str]]:
    inside, position = line[1:-1].strip(), 0
    while (found := _SPARSE_VALUE.match(inside, position)) and int(found[1]) < width:
        yield int(found[1]), _unquoted(found[2])
        position = found.end()
    if position < len(inside) or not line.endswith("}"):
        raise InputError(
            f"Line {at:,} is not a sparse row. Write {{position value, ...}} with positions "
            f"from 0 to {width - 1:,}."
        )


def _typed(attribute: _Attribute, column: text.Column, data: dict, notes: list[str]) -> Any:
    if attribute.kind == "numeric" and (values := numbers.bare(column)) is not None:
        return numbers.whole_if_possible(values)
    coded = text.Coded.of(column)
    if attribute.kind == "numeric":
        spellings = numbers.Spellings.of(coded.values)
        if (wrong := np.append(~spellings.fits["."] & ~spellings.gaps, False)[coded.codes]).any():
            row = int(wrong.argmax())
            raise InputError(
                f"Line {list(data)[row]:,} has {column[row].as_py()[:40]!r} for the numeric "
                f"attribute {attribute.name!r}. Write a number or ?, or list it in missing "
                "(--missing)."
            )
        return np.append(spellings.values("."), np.nan)[coded.codes]
    if attribute.kind == "nominal":
        distinct = coded.values.to_pylist()
        declared = dict.fromkeys(s for s in map(str.strip, attribute.levels) if s not in _GAPS)
        if extra := [v for v in distinct if v not in declared and v not in _GAPS]:
            notes.append(f"Kept values that {attribute.name!r} does not declare: {listing(extra)}.")
        position = {level: code for code, level in enumerate([*declared, *extra])}
        codes = np.array([*(position.get(value, -1) for value in distinct), -1])
        return pd.Categorical.from_codes(codes[coded.codes], list(position))
    written = coded.text(text.among(coded.values, _GAPS))
    if attribute.kind == "date":
        try:
            moments = pd.to_datetime(written, format=_strptime(attribute.date_format), utc=True)
            return moments.dt.tz_localize(None).to_numpy()
        except ValueError, OverflowError, re.error:
            notes.append(f"The dates in {attribute.name!r} do not fit their format, so stay text.")
    return written


def _strptime(java: str) -> str:
    def translate(found: re.Match[str]) -> str:
        return found[1] if found[1] is not None else _JAVA_DATES.get(found[0], found[0])

    return re.sub(r"'([^']*)'|([a-zA-Z])\2*", translate, java) or "ISO8601"


def _declared(wanted: list[str], names: list[str]) -> list[str]:
    known = {name.casefold(): name for name in names} | {name: name for name in names}
    if absent := [name for name in wanted if name and name.casefold() not in known]:
        raise InputError(f"@inputs or @outputs names {listing(absent)}, but no @attribute does.")
    return list(dict.fromkeys(known.get(name) or known[name.casefold()] for name in wanted if name))


def _targets(header: _Header, names: list[str]) -> tuple[str, ...]:
    """KEEL's @outputs, or the CLASSINDEX comment of Weka's collections."""
    if header.outputs or header.class_index is None:
        return tuple(_declared(header.outputs, names))
    number = {"first": 1, "last": len(names)}.get(header.class_index) or int(header.class_index)
    return tuple(names[number - 1 : number]) if number else ()
