"""One condition as people read it, and many as the arrays that are run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from metasight.compiled import thread_map
from metasight.events.channels import Symbol
from metasight.events.compiling import plain
from metasight.events.conditions.counting import count_inside
from metasight.events.kinds.registry import Events
from metasight.events.spaces import Space, decimals, events_of
from metasight.io.series.convert import as_series
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet

_BATCH_FRAMES = 2**16
_BATCH_CASES = (32, 2048)


@dataclass(frozen=True)
class Condition:
    """True of a series with at least `count` events of one space inside `ranges`.

    `ranges` gives up to three parameters their inclusive bounds; an open side is infinite.
    `support` is the share of each class's training cases of which it is true, and `weights`
    is what it then adds to each class's score; zeros are left out. `seen` gives the times
    between which most such events lay in training, for a model's weightiest conditions.
    `stability` is the share of resamples of the training cases in which a short model kept it.
    """

    space: Space
    ranges: dict[str, tuple[float, float]]
    count: int
    support: dict[Any, float] = field(default_factory=dict)
    weights: dict[Any, float] = field(default_factory=dict)
    seen: tuple[float, float] | None = None
    stability: float | None = None
    layout: Layout | None = field(default=None, compare=False)

    @property
    def kind(self) -> str:
        return self.space.kind.name

    @property
    def channel(self) -> str:
        return self.space.channel

    @property
    def scale(self) -> int:
        return self.space.scale

    def __str__(self) -> str:
        limits = " and ".join(_range_text(name, *bounds) for name, bounds in self.ranges.items())
        if self.kind == "fact" and limits:
            source, (low, high) = self.space.source, self.ranges["value"]
            if isinstance(source, Symbol) and (low <= 0 <= high) != (low <= 1 <= high):
                return f"{source.channel} is {'not ' if low <= 0 else ''}{source.symbol}"
            return _range_text(str(source), low, high)
        curve = self.space.named(self.layout.pace if self.layout else 1)
        if not self.space.kind.local:
            return f"{curve} has {limits or 'values'}"
        if self.kind == "rhythm" and self.count == 1 and re.match(r"period \S+ to", limits):
            period = limits.removeprefix("period ").replace(" and ", " with ", 1)
            return f"{curve} has a rhythm that repeats every {period}"
        events = f"{self.count} {self.kind if self.count == 1 else _plural(self.kind)}"
        events = f"{events} {self.space.kind.detail}".rstrip()
        return f"{curve} has at least {events}" + (f" with {limits}" if limits else "")

    def __repr__(self) -> str:
        return f"Condition({str(self)!r})"

    def matches(self, X: Any) -> pd.DataFrame:
        """The events inside the ranges, as `find_events` lists them, in series of any form."""
        data = as_series(X) if self.layout is None else self.layout.at_pace(self.layout.conform(X))
        return self.events_in(data)

    def events_in(self, data: SeriesSet) -> pd.DataFrame:
        """As `matches`, for series that are already as the model takes them."""
        events = self.space.table(data)
        inside = np.ones(len(events), dtype=bool)
        for name, (low, high) in self.ranges.items():
            inside &= events[name].between(low, high).to_numpy()
        return events[inside].reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        names = ["channel", "kind", "scale", "ranges", "count", "support", "weights", "seen"]
        names += ["stability"] * (self.stability is not None)
        return {"condition": str(self), **{name: getattr(self, name) for name in names}}


def _plural(kind: str) -> str:
    if kind in ("rise", "fall", "peak", "trough", "plateau", "run", "rhythm", "shape", "spell"):
        return f"{kind}s"
    return "stretches" if kind == "stretch" else f"{kind} events"


def _range_text(name: str, low: float, high: float) -> str:
    first, last = (repr(bound).removesuffix(".0") for bound in (low, high))
    if np.isinf(low) or np.isinf(high):
        return f"{name} <= {last}" if np.isinf(low) else f"{name} >= {first}"
    return f"{name} {first} to {last}"


@dataclass(frozen=True)
class ConditionTable:
    """Condition `i` asks for `counts[i]` events of `spaces[space_of[i]]` whose three
    `parameters[i]` lie within `bounds[i]` (float32). `space_of` never falls."""

    spaces: Sequence[Space]
    space_of: np.ndarray
    parameters: np.ndarray
    bounds: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> ConditionTable:
        """These rows, which must be in order, without the spaces that none of them uses."""
        used, space_of = np.unique(self.space_of[rows], return_inverse=True)
        spaces = [self.spaces[at] for at in used]
        return ConditionTable(
            spaces, space_of, self.parameters[rows], self.bounds[rows], self.counts[rows]
        )

    def condition(self, row: int, **learned: Any) -> Condition:
        space = self.spaces[self.space_of[row]]
        ranges: dict[str, tuple[float, float]] = {}
        bounds = decimals(self.bounds[row]).tolist()
        for parameter, (low, high) in sorted(zip(self.parameters[row], bounds, strict=True)):
            if (low, high) != (-np.inf, np.inf):
                name = space.kind.parameters[parameter]
                known = ranges.get(name, (low, high))
                ranges[name] = (max(low, known[0]), min(high, known[1]))
        return Condition(space, ranges, int(self.counts[row]), **learned)

    def evaluate(self, data: SeriesSet, n_jobs: int | None = None) -> np.ndarray:
        """Whether each condition (row) is true of each case (column)."""
        truth = np.empty((len(self), len(data)), dtype=bool)
        starts = np.searchsorted(self.space_of, np.arange(len(self.spaces) + 1)).tolist()
        parameters, bounds = plain(self.parameters, np.int64), plain(self.bounds, np.float32)

        def run(task: tuple[slice, SeriesSet, list[int]]) -> None:
            cases, batch, group = task
            found = events_of([self.spaces[at] for at in group], batch)
            for at, events in zip(group, found, strict=True):
                rows = slice(starts[at], starts[at + 1])
                truth[rows, cases] = holds(
                    events, parameters[rows], bounds[rows], self.counts[rows]
                )

        groups = work_groups(self.spaces, n_jobs)
        for cases in batches(data):
            batch = data if cases.stop - cases.start == len(data) else data[cases]
            thread_map(run, [(cases, batch, group) for group in groups], n_jobs)
        return truth


def holds(
    events: Events, parameters: np.ndarray, bounds: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    return count_inside(events.parameters, events.offsets, parameters, bounds) >= counts[:, None]


def work_groups(spaces: Sequence[Space], n_jobs: int | None) -> list[list[int]]:
    """Positions in `spaces`, in runs that share a smoothed signal; for one worker, all at once."""
    if n_jobs in (None, 1):
        return [list(range(len(spaces)))]
    runs = groupby(range(len(spaces)), lambda at: (spaces[at].source, spaces[at].scale))
    return [list(run) for _, run in runs]


def batches(data: SeriesSet) -> Iterator[slice]:
    """Runs of cases whose events take little memory."""
    fewest, most = _BATCH_CASES
    size = int(np.clip(_BATCH_FRAMES * len(data) // data.offsets[-1] // 32 * 32, fewest, most))
    for start in range(0, len(data), size):
        yield slice(start, min(start + size, len(data)))
