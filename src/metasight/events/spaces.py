"""A space is one event kind on one view of one channel. This file finds its events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError
from metasight.events.channels import Channel, Source, Symbol, as_source, check_width
from metasight.events.kinds.registry import Events, Finder, Kind, kind_of
from metasight.events.signals import Signal
from metasight.io.series.clocks import clock_channels
from metasight.io.series.convert import as_series
from metasight.io.series.seriesset import SeriesSet

_ORDERS = ("", "slope of ", "curvature of ")


@dataclass(frozen=True)
class Space:
    """The source is smoothed over `scale` frames, then differenced `order` times."""

    source: Source
    kind: Kind
    scale: int = 1
    order: int = 0

    def __post_init__(self) -> None:
        check_width(self.scale, "A scale")
        if self.order not in range(len(_ORDERS)):
            raise InputError(f"order must be 0, 1 (slope) or 2 (curvature), not {self.order!r}.")

    @property
    def channel(self) -> str:
        return f"{_ORDERS[self.order]}{self.source}"

    def __str__(self) -> str:
        return self.channel + (f" smoothed over {self.scale}" if self.scale > 1 else "")

    def named(self, pace: float) -> str:
        """With the smoothing in the data's own time, where a frame lasts `pace`."""
        if pace == 1 or self.scale == 1:
            return str(self)
        return f"{self.channel} averaged over {float(f'{self.scale * pace:.4g}'):.12g}"

    def signal(self, data: SeriesSet) -> Signal:
        """The curve in which the events lie."""
        return next(views([self], data))

    def curve(self, case: SeriesSet) -> pd.Series:
        """One case's signal, indexed by its own times."""
        signal = self.signal(case)
        frames = signal.skipped[0] + np.arange(len(signal.values))
        times = case.times_at(np.zeros_like(frames), frames)
        return pd.Series(signal.values, times, name=str(self), copy=True)

    def table(self, data: SeriesSet) -> pd.DataFrame:
        """A row per event: its case, start and end in the original times, and its parameters."""
        signal = self.signal(data)
        events = self.kind.find(signal)
        cases = np.repeat(np.arange(len(data)), np.diff(events.offsets))
        frames = events.frames + (signal.skipped - signal.offsets[:-1])[cases, None]
        return pd.DataFrame(
            {
                "case": data.ids[cases],
                "start": data.times_at(cases, frames[:, 0]),
                "end": data.times_at(cases, frames[:, 1]),
                **dict(zip(self.kind.parameters, decimals(events.parameters).T, strict=True)),
            }
        )


def decimals(numbers: np.ndarray) -> np.ndarray:
    """float32 as the shortest decimals that name it: these compare as the float32 did."""
    return numbers.astype(str).astype(float)


def views(spaces: Iterable[Space], data: SeriesSet) -> Iterator[Signal]:
    """Each space's signal. Neighbours that share a source, scale or order share the work."""
    for source, of_source in groupby(spaces, lambda space: space.source):
        signal = source.signal(data)
        for scale, of_scale in groupby(of_source, lambda space: space.scale):
            orders = [signal.smoothed(scale)]
            for space in of_scale:
                while len(orders) <= space.order:
                    orders.append(orders[-1].slope())
                yield orders[space.order]


def events_of(spaces: Sequence[Space], data: SeriesSet) -> Iterator[Events]:
    for space, signal in zip(spaces, views(spaces, data), strict=True):
        yield space.kind.find(signal)


def sources_of(data: SeriesSet) -> tuple[list[Source], list[Source], list[Source]]:
    """The numeric channels that move, the symbols of those that change, and the static facts.
    Clocks are none of these."""
    numeric: list[Source] = []
    symbols: list[Source] = []
    facts: list[Source] = []
    starts, clocks = data.offsets[:-1], clock_channels(data)
    for name, levels, values in zip(data.channels, data.levels, data.values, strict=True):
        if name in clocks:
            continue
        moves = (np.fmax.reduceat(values, starts) > np.fmin.reduceat(values, starts)).any()
        if levels is None:
            (numeric if moves else facts).append(Channel(name))
        else:
            # Only symbols that these cases hold, so that held-out cases change nothing.
            held = sorted(levels[int(code)] for code in np.unique(values[values == values]))
            (symbols if moves else facts).extend(Symbol(name, symbol) for symbol in held)
    return numeric, symbols, facts


def find_events(
    X: Any,
    kind: str | Finder,
    *,
    channel: str | Source | None = None,
    symbol: str | None = None,
    scale: int = 1,
    order: int = 0,
) -> pd.DataFrame:
    """The events of one kind in one channel (by default the first) of each series.

    Parameters
    ----------
    X : series in any form of `as_series`.
    kind : its name, or an `event_kind` function.
    channel : a channel's name, or a derived channel.
    symbol : whose runs to find in a symbolic channel.
    scale : the odd width of the smoothing, in frames.
    order : 1 takes the slope, and 2 the curvature.
    """
    data = as_series(X)
    source = as_source(data.channels[0] if channel is None else channel)
    if symbol is not None:
        source = Symbol(str(source), symbol)
    elif kind == "run":
        raise InputError('Say whose runs to find, for example symbol="open".')
    return Space(source, kind_of(kind), scale, order).table(data)
