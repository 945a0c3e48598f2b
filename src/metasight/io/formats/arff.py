"""ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import check_size
from metasight.io.formats import body, cells, numbers
from metasight.io.formats.overrides import Overrides
from metasight.io.formats.source import Source
from metasight.io.table import Contents

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens a value only at its start, so that O'Brien needs none.
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:\s*+[^\s,'"][^\s,]*+)*+)\s*+(,|$)""")
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['"])[^,]++)\s*+(?:,|$)""")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]++")
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<=[^\s,}}'"])%)*+""")
_DECLARATION = re.compile(r"@([a-z]+)\s*+(.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*+(.*)")
_WEIGHT = re.compile(r",\s*+\{\s*+[\d.]++\s*+\}$")
_CLASS_INDEX = re.compile(r"%\s*CLASSINDEX:\s*(\d{1,9}|first|last)\s*", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"} | {
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XXX": "%z", "EEE": "%a"},
}
_GAPS = {"?", "<null>", ""}

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()
    date_format: str = ""

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return self.levels[0] if self.levels else "0" if self.kind == "numeric" else "?"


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
        data = [(at, line) for at, line in lines if line[0] != "%"]
    attributes = header.attributes
    if not data:
        raise InputError("It has no rows after @data. Check that it was saved in full.")
    check_size(len(data), len(attributes))
    names = body.distinct_names([attribute.name for attribute in attributes], notes)
    columns = cells.as_text_columns(_rows(data, attributes, notes), len(attributes))
    typed = {}
    for name, attribute, column in zip(names, attributes, columns, strict=True):
        typed[name] = _typed(attribute, cells.without(column, overrides.missing), data, notes)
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
        if line[0] in "%#":
            if found := _CLASS_INDEX.fullmatch(line):
                header.class_index = found[1].lower()
            continue
        found = _DECLARATION.fullmatch(_uncommented(line))
        keyword, rest = (found[1].lower(), found[2]) if found else ("", "")
        if keyword == "attribute":
            while "{" in rest and "}" not in rest and (more := next(lines, None)):
                rest += " " + _uncommented(more[1])
            header.attributes.append(_attribute(rest, at))
        elif keyword in ("input", "inputs"):
            header.inputs += _split(rest, at)
        elif keyword in ("output", "outputs"):
            header.outputs += _split(rest, at)
        elif keyword == "data" and header.attributes and not rest:
            return header
        elif keyword != "relation":
            raise InputError(
                f"Line {at:,} ({line[:40]!r}) is not a declaration. The header is @relation, "
                "an @attribute for each column, then @data on a line of its own."
            )
    raise InputError("It has no @data line. Check that it was saved in full.")


def _attribute(text: str, at: int) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(text)
    name, kind = (_unquoted(found[1]), found[2]) if found else ("", "")
    if kind.startswith("{") and kind.endswith("}"):
        levels = _split(kind[1:-1], at)
        return _Attribute(name, "nominal", tuple(dict.fromkeys(filter(None, levels))))
    word = re.split(r"[\s\[(]", kind, maxsplit=1)[0].lower()
    if word in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if word in ("string", "date"):
        return _Attribute(name, word, date_format=_unquoted(kind[len(word) :].strip()))
    raise InputError(
        f"Line {at:,} gives attribute {name[:40]!r} the type {kind[:40]!r}. A table's types are "
        "numeric, real, integer, string, date and a list of values in braces."
    )


def _uncommented(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return found[0].rstrip() if found else line


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text.strip()
    if "\\" not in text:
        return text[1:-1]
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])


def _split(text: str, at: int, width: int | None = None) -> list[str]:
    """Values between commas or, if that does not give `width` of them, between spaces too."""
    values: list[str] = []
    if "'" not in text and '"' not in text:
        values = [value.strip() for value in text.split(",")]
    else:
        position = 0
        while found := _VALUE.match(text, position):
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
    words = _WORD.findall(text) if not values or "," not in text else []
    if any(word[0] in "'\"" and not re.fullmatch(_QUOTED, word) for word in words):
        raise InputError(f"Line {at:,} has a quote that is not closed. Close it.")
    if width is None or len(words) == width:
        return [_unquoted(word) for word in words]
    raise InputError(
        f"Line {at:,} has {len(words or values):,} value(s) for {width:,} attributes. "
        "Write ? for a missing value, and put quotes around one that holds a comma."
    )


def _rows(
    data: list[tuple[int, str]], attributes: list[_Attribute], notes: list[str]
) -> Iterator[list[str]]:
    omitted = [attribute.omitted for attribute in attributes]
    weighted = False
    for at, line in data:
        line = _uncommented(line)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            line, weighted = line[: weight.start()].rstrip(), True
        yield _sparse(line, at, omitted) if line[:1] == "{" else _split(line, at, len(omitted))
    if weighted:
        notes.append("The file's row weights are not used: every row counts once.")


def _sparse(line: str, at: int, omitted: list[str]) -> list[str]:
    values, text, position = omitted.copy(), line[1:-1].strip(), 0
    while (found := _SPARSE_VALUE.match(text, position)) and int(found[1]) < len(values):
        values[int(found[1])] = _unquoted(found[2])
        position = found.end()
    if position < len(text) or not line.endswith("}"):
        raise InputError(
            f"Line {at:,} is not a sparse row. Write {{position value, ...}} with positions "
            f"from 0 to {len(values) - 1:,}."
        )
    return values


def _typed(
    attribute: _Attribute, column: cells.Text, data: list[tuple[int, str]], notes: list[str]
) -> Any:
    if attribute.kind == "numeric" and (values := cells.plain_numbers(column)) is not None:
        return cells.whole_if_possible(values)
    coded = cells.Coded.of(column)
    if attribute.kind == "numeric":
        spellings = numbers.Spellings.of(coded.values)
        if (wrong := np.append(~spellings.fits["."] & ~spellings.gaps, False)[coded.codes]).any():
            row = int(wrong.argmax())
            raise InputError(
                f"Line {data[row][0]:,} has {column[row].as_py()[:40]!r} for the numeric attribute "
                f"{attribute.name!r}. Write a number or ?, or list it in missing (--missing)."
            )
        return np.append(spellings.values("."), np.nan)[coded.codes]
    distinct = coded.values.to_pylist()
    if attribute.kind == "nominal":
        declared = dict.fromkeys(s for s in map(str.strip, attribute.levels) if s not in _GAPS)
        if extra := [v for v in dict.fromkeys(distinct) if v not in declared and v not in _GAPS]:
            notes.append(f"Kept values that {attribute.name!r} does not declare: {listing(extra)}.")
        position = {level: code for code, level in enumerate([*declared, *extra])}
        codes = np.array([*(position.get(value, -1) for value in distinct), -1])
        return pd.Categorical.from_codes(codes[coded.codes], list(position))
    text = coded.text(np.array([value in _GAPS for value in distinct], dtype=bool))
    if attribute.kind == "string":
        return text
    try:
        moments = pd.to_datetime(text, format=_strptime(attribute.date_format), utc=True)
    except ValueError, OverflowError, re.error:
        notes.append(f"The dates in {attribute.name!r} do not fit their format, so they stay text.")
        return text
    return moments.dt.tz_localize(None).to_numpy()


def _strptime(java: str) -> str:
    def translate(found: re.Match[str]) -> str:
        return found[1] if found[1] is not None else _JAVA_DATES.get(found[0], found[0])

    return re.sub(r"'([^']*)'|([a-zA-Z])\2*", translate, java) or "ISO8601"


def _declared(wanted: list[str], names: list[str]) -> list[str]:
    known = {name.casefold(): name for name in names} | {name: name for name in names}
    found = [known.get(name) or known.get(name.casefold()) for name in wanted if name]
    if None in found:
        absent = [name for name in wanted if name and name.casefold() not in known]
        raise InputError(f"@inputs or @outputs names {listing(absent)}, but no @attribute does.")
    return list(dict.fromkeys(filter(None, found)))


def _targets(header: _Header, names: list[str]) -> tuple[str, ...]:
    """KEEL's @outputs, or the CLASSINDEX comment of Weka's collections."""
    if header.outputs or header.class_index is None:
        return tuple(_declared(header.outputs, names))
    number = {"first": 1, "last": len(names)}.get(header.class_index) or int(header.class_index)
    return tuple(names[number - 1 : number]) if number else ()
