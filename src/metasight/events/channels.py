"""Sources of events: a channel as it is, or a named channel derived from others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
lazy from scipy import fft

from metasight.errors import InputError, unknown_name
from metasight.events.signals import Signal
from metasight.io.columns import fold
from metasight.io.series.seriesset import SeriesSet


@dataclass(frozen=True)
class Source:
    """`channel` is a channel's name, or another source. `str()` gives the name in rules."""

    channel: Any

    def signal(self, data: SeriesSet) -> Signal:
        return self.derive(as_source(self.channel).signal(data))

    def derive(self, signal: Signal) -> Signal:
        raise NotImplementedError

    @property
    def inputs(self) -> tuple[str, ...]:
        """The data's own channels that this one is made from."""
        return as_source(self.channel).inputs


@dataclass(frozen=True)
class Channel(Source):
    def __str__(self) -> str:
        return self.channel

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.channel,)

    def signal(self, data: SeriesSet) -> Signal:
        at = _position(self.channel, data)
        if data.levels[at] is not None:
            raise InputError(
                f"Channel {self.channel!r} is symbolic, so it has runs but no rises, peaks or "
                "derived channels. Choose a numeric one."
            )
        return Signal.bridged(data.values[at], data)

    def on_rows(self, data: SeriesSet, rows: slice) -> np.ndarray:
        """The values as they are, with NaN for a gap."""
        return data.values[_position(self.channel, data), rows].astype(float)


@dataclass(frozen=True)
class Symbol(Channel):
    """1 while a symbolic channel shows `symbol`, else 0. A symbol lasts through a gap."""

    symbol: str

    def __str__(self) -> str:
        return f"{self.channel} = {self.symbol}"

    def signal(self, data: SeriesSet) -> Signal:
        codes = Signal.bridged(data.values[_position(self.channel, data)], data, hold=True)
        return codes.holding(np.isin(codes.values, self._codes(data)).astype(float))

    def on_rows(self, data: SeriesSet, rows: slice) -> np.ndarray:
        codes = super().on_rows(data, rows)
        return np.where(np.isnan(codes), np.nan, np.isin(codes, self._codes(data)))

    def _codes(self, data: SeriesSet) -> list[int]:
        levels = data.levels[_position(self.channel, data)] or ()
        same = [code for code, level in enumerate(levels) if level == self.symbol]
        # In short codes, such as Aa and aa, letter case is the meaning.
        if not same and len(self.symbol) > 2:
            same = [code for code, level in enumerate(levels) if fold(level) == fold(self.symbol)]
        return same


@dataclass(frozen=True)
class Magnitude(Channel):
    """The length of a sensor's vector of three axes, which does not depend on how it is held."""

    second: str
    third: str

    def __str__(self) -> str:
        return f"magnitude of ({', '.join(self.inputs)})"

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.channel, self.second, self.third)

    def signal(self, data: SeriesSet) -> Signal:
        return Signal.bridged(self.on_rows(data, slice(None)), data)

    def on_rows(self, data: SeriesSet, rows: slice) -> np.ndarray:
        return np.sqrt(sum(Channel(name).on_rows(data, rows) ** 2 for name in self.inputs))


def magnitudes(names: Sequence[str]) -> list[Magnitude]:
    """For each three channels whose names differ only in an x, a y and a z."""
    return [
        Magnitude(*axes)
        for name in names
        for at, letter in enumerate(name)
        if letter in "xX"
        for axes in [[name[:at] + chr(ord(letter) + step) + name[at + 1 :] for step in range(3)]]
        if set(axes) <= set(names)
    ]


@dataclass(frozen=True)
class Centred(Source):
    """Relative height: the channel less its own mean in each case."""

    def __str__(self) -> str:
        return f"centred {self.channel}"

    def derive(self, signal: Signal) -> Signal:
        case = np.repeat(np.arange(len(signal.lengths)), signal.lengths)
        totals = np.bincount(case, signal.values)
        return signal.holding(signal.values - totals[case] / signal.lengths[case])


@dataclass(frozen=True)
class Difference(Source):
    """The change from the frame before, per unit of time."""

    def __str__(self) -> str:
        return f"difference of {self.channel}"

    def derive(self, signal: Signal) -> Signal:
        return signal.slope()


@dataclass(frozen=True)
class RollingRMS(Source):
    """The root mean square over a centred window of `width` frames, which must be odd."""

    width: int

    def __post_init__(self) -> None:
        check_width(self.width, "The width of a rolling RMS")

    def __str__(self) -> str:
        return f"RMS({self.width}) of {self.channel}"

    def derive(self, signal: Signal) -> Signal:
        squares = signal.holding(signal.values**2).smoothed(self.width).values
        return signal.holding(np.sqrt(np.maximum(squares, 0)))


@dataclass(frozen=True)
class BandEnergy(Source):
    """The momentary RMS of the frequencies from `low` to `high`, in cycles per unit of time
    (hertz, if times are seconds). A case counts as evenly sampled at its mean rate."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.high < np.inf:
            raise InputError(f"A band needs 0 <= low < high, not {self.low} and {self.high}.")

    def __str__(self) -> str:
        return f"band {self.low:g} to {self.high:g} of {self.channel}"

    def derive(self, signal: Signal) -> Signal:
        energy = np.zeros(len(signal.values))
        for _, frames, spectrum, frequencies in spectra(signal):
            spectrum *= (frequencies >= self.low) & (frequencies <= self.high)
            # With its quadrature the band gives a smooth envelope, and needs no window.
            shifted = np.roll(spectrum, -1, axis=1)
            shifted[:, -1] = 0
            wave, quadrature = fft.idct(spectrum), fft.idst(shifted)
            energy[frames] = np.sqrt((wave**2 + quadrature**2) / 2)
        return signal.holding(energy)


@dataclass(frozen=True)
class Combination(Source):
    """The sum (`sign` 1) or difference (`sign` -1) of two of the data's channels."""

    other: str
    sign: int

    def __str__(self) -> str:
        return f"({self.channel} {'+' if self.sign > 0 else '-'} {self.other})"

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.channel, self.other)

    def signal(self, data: SeriesSet) -> Signal:
        first, second = (data.values[_position(name, data)].astype(float) for name in self.inputs)
        return Signal.bridged(first + second if self.sign > 0 else first - second, data)


_TYPES = {
    sort.__name__: sort
    for sort in (
        Channel,
        Symbol,
        Magnitude,
        Centred,
        Difference,
        RollingRMS,
        BandEnergy,
        Combination,
    )
}


def as_source(channel: str | Source) -> Source:
    return channel if isinstance(channel, Source) else Channel(str(channel))


def source_to_json(value: Any) -> Any:
    if not isinstance(value, Source):
        return value.item() if isinstance(value, np.generic) else value
    if type(value) not in _TYPES.values():
        raise InputError(f"A model file cannot hold your {type(value).__name__}. Add it as data.")
    parts = {field.name: source_to_json(getattr(value, field.name)) for field in fields(value)}
    return {"type": type(value).__name__, **parts}


def source_from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    parts = {name: source_from_json(part) for name, part in value.items() if name != "type"}
    return _TYPES[value["type"]](**parts)


def spectra(signal: Signal) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For the cases of each length: (cases, frames, cosine transform, frequencies), a row each."""
    lengths = signal.lengths
    for length in np.unique(lengths[lengths > 1]):
        cases = np.flatnonzero(lengths == length)
        frames = signal.offsets[cases, None] + np.arange(length)
        step = (signal.times[frames[:, -1]] - signal.times[frames[:, 0]]) / (length - 1)
        frequencies = np.arange(length) / (2 * length * step[:, None])
        yield cases, frames, fft.dct(signal.values[frames]), frequencies


def check_width(width: Any, what: str) -> None:
    if not isinstance(width, int | np.integer) or not 0 < width < 10**7 or width % 2 == 0:
        raise InputError(f"{what} must be an odd number of frames, such as 5, not {width!r}.")


def _position(name: str, data: SeriesSet) -> int:
    if name not in data.channels:
        raise unknown_name("channel", name, data.channels)
    return data.channels.index(name)
