"""Every event kind by name, and the decorator that adds one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from metasight.errors import InputError, unknown_name
from metasight.events.kinds import likeness, published, rhythms, shapes
from metasight.events.signals import Signal
from metasight.io.series.seriesset import offsets_of

TIME, POSITION, LEAD = 0, 1, 2
FREE, AT_LEAST, BAND = range(3)


class Events(NamedTuple):
    """Case `i` has the rows `offsets[i]:offsets[i + 1]` of `parameters` (float32) and of
    `frames`, which holds each event's first and last frame in the signal."""

    parameters: np.ndarray
    frames: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True)
class Kind:
    """Every event has a `time` since its case began, a `position` (that time as a share of
    the case's length) and its kind's `own` parameters. A kind that is not `local` has at most
    one event, the whole case. `detail` tells one shape or level from another, and `lead` is how
    every condition on the kind bounds its first own parameter."""

    name: str
    own: tuple[str, ...]
    find: Callable[[Signal], Events]
    local: bool = True
    detail: str = ""
    lead: int = FREE

    def __str__(self) -> str:
        return f"{self.name} {self.detail}".rstrip()

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("time", "position", *self.own)


def _moves(sign: float, signal: Signal) -> Events:
    return Events(*shapes.moves(signal.values, signal.times, signal.offsets, *signal.swings, sign))


def _turns(sign: float, signal: Signal) -> Events:
    return Events(*(signal.peaks if sign > 0 else signal.troughs))


def _pairs(sign: float, signal: Signal) -> Events:
    return Events(*shapes.pairs(*_turns(sign, signal), *_turns(-sign, signal)))


def _stretches(signal: Signal) -> Events:
    stride = signal.scale // 3 + 1
    return Events(
        *shapes.stretches(signal.values, signal.times, signal.offsets, signal.scale, stride)
    )


def _whole(signal: Signal) -> Events:
    return Events(*shapes.wholes(signal.values, signal.times, signal.offsets))


def _fact(signal: Signal) -> Events:
    return _keeping([0, 1, 2], *_whole(signal))


def _described(
    signal: Signal, values: np.ndarray, scan: published.Scan, anchor: float, columns: list[int]
) -> Events:
    table = published.describe(values, signal.times, signal.offsets, *scan, anchor)
    return _keeping(columns, table, *scan)


def _keeping(columns: list[int], table: np.ndarray, *rest: np.ndarray) -> Events:
    return Events(table.take(columns, axis=1), *rest)


def _intervals(direction: int, signal: Signal) -> Events:
    scan = published.intervals(signal.values, signal.offsets, direction)
    columns = [0, 1, 2, 4, 3] if direction else [0, 1, 2, 3]
    return _described(signal, signal.raw, scan, 0.5, columns)


def _extremes(sign: float, signal: Signal) -> Events:
    scan = published.extremes(signal.values, signal.offsets, sign)
    return _described(signal, signal.values, scan, 0.0, [0, 1, 2])


def _runs(signal: Signal) -> Events:
    scan = published.runs(signal.values, signal.offsets)
    return _described(signal, signal.values, scan, 0.0, [0, 1, 3])


def _rhythms(signal: Signal) -> Events:
    return Events(*rhythms.rhythms(signal.values, signal.times, signal.offsets))


def _spells(level: float, sign: float, signal: Signal) -> Events:
    return Events(*shapes.spells(signal.values, signal.times, signal.offsets, level, sign))


def _matches(weights: np.ndarray, signal: Signal) -> Events:
    where = signal.values, signal.times, signal.offsets
    return Events(*likeness.matches(*where, *signal.windows, weights, signal.step))


def _detailed(name: str) -> Kind | None:
    """The kind that is named as in "shape like 013797310" or "spell above 2.5"."""
    family, _, detail = name.partition(" ")
    if re.fullmatch(rf"shape like [0-9]{{{likeness.POINTS}}}", name) and len(set(name[11:])) > 1:
        points = np.array([float(digit) for digit in name[11:]])
        points -= points.sum() / len(points)
        find = partial(_matches, points / np.sqrt(len(points) * (points @ points)))
        return Kind(family, ("likeness", "sd", "mean"), find, detail=detail, lead=AT_LEAST)
    if found := re.fullmatch(r"spell (above|below) (-?\d+\.?\d*(e[-+]?\d+)?)", name):
        find = partial(_spells, float(found[2]), 1.0 if found[1] == "above" else -1.0)
        return Kind(family, ("duration", "height", "area"), find, detail=detail)
    return None


_MOVE = ("start_value", "end_value", "size", "duration", "steepness")
_TURN = ("value", "prominence", "left_side", "right_side", "width", "left_width")
_TREND = ("average", "gradient", "duration")
_WHOLE = ("mean", "minimum", "maximum", "sd", "first_value", "last_value", "duration")
_BUILT_IN = (
    Kind("rise", _MOVE, partial(_moves, 1.0)),
    Kind("fall", _MOVE, partial(_moves, -1.0)),
    Kind("peak", _TURN, partial(_turns, 1.0)),
    Kind("trough", _TURN, partial(_turns, -1.0)),
    Kind("peak_then_trough", ("gap", "peak", "trough"), partial(_pairs, 1.0)),
    Kind("trough_then_peak", ("gap", "trough", "peak"), partial(_pairs, -1.0)),
    Kind("stretch", ("value", "change_in", "change_out", "change", "bulge"), _stretches),
    Kind("increasing", _TREND, partial(_intervals, 1)),
    Kind("decreasing", _TREND, partial(_intervals, -1)),
    Kind("plateau", ("average", "duration"), partial(_intervals, 0)),
    Kind("local_max", ("value",), partial(_extremes, 1.0)),
    Kind("local_min", ("value",), partial(_extremes, -1.0)),
    Kind("run", ("duration",), _runs),
    Kind("rhythm", ("period", "height", "strength"), _rhythms, lead=BAND),
    Kind("whole", _WHOLE, _whole, local=False),
    Kind("fact", ("value",), _fact, local=False),
)
_KINDS = {kind.name: kind for kind in _BUILT_IN}

Finder = Callable[[np.ndarray, np.ndarray], Iterable[Sequence[float]]]


def kind_of(kind: str | Finder) -> Kind:
    """The kind of this name, or the one that `event_kind` made of this function."""
    if isinstance(made := getattr(kind, "kind", None), Kind):
        return made
    if not isinstance(kind, str) or not (found := _KINDS.get(kind) or _detailed(kind)):
        raise unknown_name("event kind", kind, [*_KINDS, "shape like 013797310", "spell above 2.5"])
    return found


def event_kind(*parameters: str) -> Callable[[Finder], Finder]:
    """Make an event kind of a function `(times, values)` over one channel of one case.

    The function returns or yields a row per event: its first frame, its last frame and then
    one number for each name in `parameters`. The channel comes smoothed and without gaps.
    """
    reserved = {"time", "position", "case", "start", "end", "kind", "channel", "scale"}
    names = {name for name in parameters if isinstance(name, str) and name not in reserved}
    if not parameters or len(names) != len(parameters):
        raise InputError(
            'Name the parameters, as in @event_kind("height"). They must differ from each other '
            f"and from {', '.join(sorted(reserved))}."
        )

    def register(function: Finder) -> Finder:
        name = function.__name__
        if _KINDS.get(name) in _BUILT_IN:
            raise InputError(f"{name!r} is a built-in event kind. Rename the function.")
        _KINDS[name] = Kind(name, parameters, _CaseByCase(function, len(parameters)))
        # On the function too, which reaches worker processes that never ran this decorator.
        function.kind = _KINDS[name]  # type: ignore[attr-defined]
        return function

    return register


class _CaseByCase:
    def __init__(self, function: Finder, parameters: int) -> None:
        self.function, self.width = function, 2 + parameters

    def __call__(self, signal: Signal) -> Events:
        found = [self._rows(signal, *bounds) for bounds in pairwise(signal.offsets)]
        counts = [len(rows) for rows in found]
        table = np.concatenate(found)
        frames = table[:, :2].astype(np.int64) + np.repeat(signal.offsets[:-1], counts)[:, None]
        span = signal.times[np.repeat(signal.offsets[1:] - 1, counts)]
        table[:, TIME] = signal.times[frames].mean(axis=1)
        table[:, POSITION] = table[:, TIME] / np.where(span > 0, span, 1)
        return Events(table.astype(np.float32), frames, offsets_of(counts))

    def _rows(self, signal: Signal, first: int, end: int) -> np.ndarray:
        times, values = signal.times[first:end].copy(), signal.values[first:end].copy()
        rows = list(self.function(times, values)) if end > first else []
        for row in rows:
            fits = np.shape(row) == (self.width,) and 0 <= row[0] <= row[1] < end - first
            if not fits or not np.isfinite(row).all():
                raise InputError(
                    f"{self.function.__name__} gave {row!r} for a case of {end - first} frames. "
                    f"An event is its first frame, its last and {self.width - 2} finite number(s)."
                )
        return np.array(rows, dtype=float).reshape(-1, self.width)
