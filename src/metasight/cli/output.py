"""Results to standard output; notes and progress to standard error."""

import csv
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import zip_longest
from shutil import get_terminal_size
from textwrap import wrap
from threading import Timer
from typing import Any
lazy from time import monotonic

lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
)

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+]?\d[\d.,e+-]*( \(|$)|$")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# A longer table is for a pager or a script, where each row is best on one line.
_MOST_WRAPPED_ROWS = 1_000
_GAP = "   "
_NARROWEST = 10
_PATIENCE = 2.0

Rows = Sequence[Mapping[str, Any]]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def say(*lines: str) -> None:
    print(_printable("\n".join(lines)))


def records(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows, its index first."""
    return frame.reset_index().to_dict("records")


def two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}" if math.isfinite(value) else ""


def notes(lines: Iterable[str]) -> None:
    for line in lines:
        print(_printable(f"note: {line}"), file=sys.stderr)


def error(message: str) -> None:
    print(_printable(f"error: {message}"), file=sys.stderr)


def show(format: Format, document: Any, rows: Rows, *, title: str | None = None) -> None:
    """`document` as JSON, or `rows` as CSV or a table."""
    if format is Format.json:
        print(json.dumps(_plain(document), indent=2, allow_nan=False))
    elif format is Format.csv:
        names = _column_names(rows)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_inert, names))
        writer.writerows([_inert(_plain(row.get(name))) for name in names] for row in rows)
    else:
        table(rows, title=title)


def table(rows: Rows, *, title: str | None = None) -> None:
    """Padded here, since rich takes longer to lay out a description than it takes to compute."""
    if title:
        say(title)
    names = _column_names(rows)
    cells = [[_cell(_plain(row.get(name))) for name in names] for row in rows]
    numeric = [all(_NUMBER.match(row[at]) for row in cells) for at in range(len(names))]
    heads = [_cell(name) for name in names]
    widths = [max(map(cell_len, column)) for column in zip(heads, *cells, strict=True)]
    rule = []
    if len(cells) <= _MOST_WRAPPED_ROWS:
        gaps = len(_GAP) * (len(names) - 1)
        room = get_terminal_size().columns - gaps
        while sum(widths) > room and max(widths, default=0) > _NARROWEST:
            widths[widths.index(max(widths))] -= 1
        unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
        rule = [("─" if unicode else "-") * (sum(widths) + gaps)]
    lines = [line for row in cells for line in _lines(row, widths, numeric)]
    print("\n".join([*_lines(heads, widths, numeric), *rule, *lines]))


def _lines(row: list[str], widths: list[int], numeric: list[bool]) -> Iterator[str]:
    wrapped = (
        [cell] if cell_len(cell) <= width else wrap(cell, width, break_on_hyphens=False)
        for cell, width in zip(row, widths, strict=True)
    )
    for parts in zip_longest(*wrapped, fillvalue=""):
        pads = (" " * (width - cell_len(part)) for part, width in zip(parts, widths, strict=True))
        sides = zip(parts, pads, numeric, strict=True)
        yield _GAP.join(pad + part if right else part + pad for part, pad, right in sides).rstrip()


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int, str], None]]:
    """Yield `update(done, total, current)`: a bar in a terminal, a line each 10 s in a log."""
    if not sys.stderr.isatty():
        yield _progress_lines(title)
        return

    with Progress(
        TextColumn(title),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, current: bar.update(
            task, completed=done, total=total, description=_printable(current)
        )


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """Say what is going on, once a step that cannot count its progress has taken two seconds."""
    notice = Timer(_PATIENCE, lambda: print(f"{title}...", file=sys.stderr))
    notice.start()
    try:
        yield
    finally:
        notice.cancel()


def _progress_lines(title: str) -> Callable[[int, int, str], None]:

    due = monotonic() + _PATIENCE

    def update(done: int, total: int, current: str) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + 10
            print(_printable(f"{title}: {done}/{total} {current}"), file=sys.stderr)

    return update


def _column_names(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _plain(value: Any) -> Any:
    """Built-in types only, with None for what JSON cannot hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any) -> str:
    if isinstance(value, float):
        if 1_000 <= abs(value) < 1e9:
            return f"{value:,.0f}"
        return f"{value:.3f}" if 0.001 <= abs(value) < 1e6 or value == 0 else f"{value:.3g}"
    return "" if value is None else _printable(str(value))


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a name such as =1+1. A label such as -1 is harmless."""
    risky = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
    return f"'{value}" if risky and not re.fullmatch(r"[-+]\d*\.?\d*", value) else value


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
