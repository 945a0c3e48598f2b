"""The channels that a model was fitted on, and new series brought into line with them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import factorize
from metasight.io.series.convert import as_series
from metasight.io.series.hints import match_names
from metasight.io.series.long import from_long, is_long
from metasight.io.series.rates import SAME_RATE, paces, resampled, slowness
from metasight.io.series.seriesset import Levels, SeriesSet, default_names

OTHER_UNIT = 20
# Seconds, milliseconds, microseconds and nanoseconds differ by powers of this.
_PREFIX, _STEPS_FOR_A_UNIT = 1_000, 16
# With fewer than a quarter of the frames, too little is left of what a model looks for.
MAX_SLOWNESS = 4.4
# Training cases are not filled up with more frames than this for each that they have.
_MOST_FILLED = 8


@dataclass(frozen=True)
class Layout:
    """`step` is the median time between frames, and `span` that from first to last.

    If the training series were `timed`, all series are brought to `pace`, their usual time per
    frame, of which training saw up to `slowest` times as much. A model of format 1 knows neither.
    """

    channels: tuple[str, ...]
    symbolic: tuple[bool, ...]
    step: float
    span: float
    timed: bool | None = None
    pace: float = 1.0
    slowest: float = 1.0

    @classmethod
    def of(cls, data: SeriesSet) -> Layout:
        symbolic = tuple(levels is not None for levels in data.levels)
        layout = cls(data.channels, symbolic, data.step, _span(data), timed=False)
        if data.times is None or (data.lengths < 2).all():
            return layout
        own = paces(data)[0]
        pace = float(f"{np.nanquantile(own, 0.5, method='higher'):.9g}")
        # Jitter and lost rows blur the mean, so the median step is the rate that was meant.
        pace = layout.step if abs(np.log(layout.step / pace)) < np.log(SAME_RATE) else pace
        step = layout.step if (slowness(data, pace) == 1).all() else pace
        slowest = float(max(slowness(data, pace).max(), 1))
        return replace(layout, step=step, timed=True, pace=pace, slowest=slowest)

    @property
    def named(self) -> bool:
        return self.channels != default_names(len(self.channels))

    def positions(self, data: SeriesSet) -> list[int | None]:
        """Where each of our channels is in `data`, by name."""
        places = {name: at for at, name in enumerate(data.channels)}
        return [places.get(name or "") for name in match_names(self.channels, data.channels)]

    def slowness(self, data: SeriesSet) -> np.ndarray:
        """For conformed series, how many of our frames each of theirs stands for."""
        if not self.timed:
            return np.ones(len(data))
        found = slowness(data, self.pace)
        if (slow := found > MAX_SLOWNESS * self.slowest).any():
            raise InputError(
                f"Case {listing(data.ids[slow])} has a frame every "
                f"{found[slow][0] * self.pace:.3g}, and the model needs one about every "
                f"{self.pace:.3g}. Check the unit of the times, or fit a model at this rate."
            )
        return found

    def at_pace(self, data: SeriesSet) -> SeriesSet:
        """Conformed series without padding, at the sampling rate of training."""
        data = data.unpadded()
        return resampled(data, np.minimum(self.slowness(data), _MOST_FILLED))

    def conform(self, X: Any) -> SeriesSet:
        """Channels are matched by name if both sides have names, and by position if not."""
        data = self._convert(X)
        order: list[Any] = list(range(len(self.channels)))
        if self.named and data.named:
            order = self.positions(data)
            if absent := [c for c, at in zip(self.channels, order, strict=True) if at is None]:
                raise InputError(
                    f"The model needs the channel {listing(absent)}, but the series have only "
                    f"{listing(data.channels, 12)}. Add it; it may be empty."
                )
        elif len(data.channels) != len(self.channels):
            raise InputError(
                f"The model was fitted on {len(self.channels)} channel(s) "
                f"({listing(self.channels)}), but these series have {len(data.channels)}. "
                "Arrays are ordered (case, channel, time); see time_axis in as_series."
            )
        same_order = order == list(range(len(data.channels)))
        values = data.values if same_order else data.values[order]
        levels = [data.levels[at] for at in order]
        for at, (name, symbolic) in enumerate(zip(self.channels, self.symbolic, strict=True)):
            if symbolic and levels[at] is None:
                values = values.astype(float)
                values[at], levels[at] = _as_symbols(values[at])
            elif not symbolic and (symbols := levels[at]) is not None:
                raise InputError(
                    f"Channel {name!r} held numbers in training, but here it holds "
                    f"{listing(symbols)}. Correct what is not a number, or make it a gap."
                )
        data = replace(data, values=values, channels=self.channels, levels=tuple(levels))
        return self._in_our_time(data)

    def _convert(self, X: Any) -> SeriesSet:
        flat = isinstance(X, pd.DataFrame) and X.index.nlevels == 1
        if flat and set(self.channels) <= set(X.columns):
            # A constant channel must not be taken for labels, nor one case for many.
            if is_long(X):
                return from_long(X, channels=self.channels, target=False)[0].X
            X = [X]
        return as_series(X, time_axis=-1, keep=self.channels if _is_frames(X) else ())

    def _in_our_time(self, data: SeriesSet) -> SeriesSet:
        if data.times is None:
            # Frames without times are taken to be spaced as in training.
            return (
                data if self.step == 1 else replace(data, times=pd.Index(data.elapsed * self.step))
            )
        if self.timed is False:
            # The model counts frames, whatever time they take.
            return data if data.step == 1 else replace(data, unit=data.unit / data.step)
        ratios = np.array([data.step / self.step, _span(data) / (self.span or np.nan)])
        other = ratios[1] > 0 and ((ratios > OTHER_UNIT).all() or (ratios < 1 / OTHER_UNIT).all())
        if self.timed and not self.span and data.lengths.max() >= _STEPS_FOR_A_UNIT:
            # Recordings have any length, so their steps alone must show it.
            other = max(ratios[0], 1 / ratios[0]) > _PREFIX / MAX_SLOWNESS
        if other:
            unit = float(_PREFIX) ** -round(np.log(ratios[0]) / np.log(_PREFIX))
            unit = unit if self.timed and 1 / MAX_SLOWNESS < ratios[0] * unit < MAX_SLOWNESS else 1
            warnings.warn(
                f"Frames are {data.step:g} apart, but were {self.step:g} apart in training"
                + (f", so times were multiplied by {unit:g}. " if unit != 1 else ". ")
                + "Check that times are in the same unit.",
                stacklevel=2,
            )
            return replace(data, unit=data.unit * unit)
        return data


def _is_frames(X: Any) -> bool:
    return isinstance(X, list | tuple) and any(isinstance(case, pd.DataFrame) for case in X[:1])


def _span(data: SeriesSet) -> float:
    if data.times is None:
        return float(np.median(data.lengths)) - 1
    return float(np.median(data.elapsed[data.offsets[1:] - 1]))


def _as_symbols(numbers: np.ndarray) -> tuple[np.ndarray, Levels]:
    codes, symbols = factorize(pd.Series(numbers))
    return np.where(codes < 0, np.nan, codes), tuple(symbols)
