"""The channels that a model was fitted on, and new series brought into line with them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.io.columns import factorize, fold
from metasight.io.series.convert import as_series
from metasight.io.series.long import from_long, is_long
from metasight.io.series.seriesset import Levels, SeriesSet, default_names

_OTHER_UNIT = 20


@dataclass(frozen=True)
class Layout:
    """`step` is the usual time between frames, and `span` that from first to last."""

    channels: tuple[str, ...]
    symbolic: tuple[bool, ...]
    step: float
    span: float

    @classmethod
    def of(cls, data: SeriesSet) -> Layout:
        symbolic = tuple(levels is not None for levels in data.levels)
        return cls(data.channels, symbolic, data.step, _span(data))

    @property
    def named(self) -> bool:
        return self.channels != default_names(len(self.channels))

    def positions(self, data: SeriesSet) -> list[int | None]:
        """Where each of our channels is in `data`, by name."""
        exact = {name: at for at, name in enumerate(data.channels)}
        folded = {fold(name): at for name, at in exact.items()}
        return [exact.get(name, folded.get(fold(name))) for name in self.channels]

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
                "Arrays are ordered (case, channel, time)."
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
        times = self._times(data)
        return replace(
            data, values=values, channels=self.channels, levels=tuple(levels), times=times
        )

    def _convert(self, X: Any) -> SeriesSet:
        flat = isinstance(X, pd.DataFrame) and X.index.nlevels == 1
        if flat and set(self.channels) <= set(X.columns):
            # A constant channel must not be taken for labels, nor one case for many.
            return (
                from_long(X, channels=self.channels, target=False).X
                if is_long(X)
                else as_series([X])
            )
        return as_series(X)

    def _times(self, data: SeriesSet) -> pd.Index | None:
        if data.times is None:
            # Frames without times are taken to be spaced as in training.
            return None if self.step == 1 else pd.Index(data.elapsed * self.step)
        ratios = np.array([data.step / self.step, _span(data) / (self.span or np.nan)])
        if ratios[1] > 0 and ((ratios > _OTHER_UNIT).all() or (ratios < 1 / _OTHER_UNIT).all()):
            warnings.warn(
                f"Frames are {data.step:g} apart, but were {self.step:g} apart in training. "
                "Check that times are in the same unit.",
                stacklevel=2,
            )
        return data.times


def _span(data: SeriesSet) -> float:
    if data.times is None:
        return float(np.median(data.lengths)) - 1
    return float(np.median(data.elapsed[data.offsets[1:] - 1]))


def _as_symbols(numbers: np.ndarray) -> tuple[np.ndarray, Levels]:
    codes, symbols = factorize(pd.Series(numbers))
    return np.where(codes < 0, np.nan, codes), tuple(symbols)
