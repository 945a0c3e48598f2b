"""The events of each channel, summed up in cells of a few frames. Windows add cells together."""

from dataclasses import dataclass

import numpy as np

from metasight.compiled import kernel
from metasight.errors import InputError
from metasight.events.channels import Channel, Symbol, magnitudes
from metasight.events.spaces import sources_of
from metasight.io.series.seriesset import SeriesSet

# A source's tracks: these four, then for each scale its movement and a count of peaks per height.
MEAN, SQUARE, MINIMUM, MAXIMUM, FIRST_SCALE = range(5)
# A peak's least height, in standard deviations of its channel: a ripple, and a full swing.
_HEIGHTS = (0.5, 1.5)
PER_SCALE = 1 + len(_HEIGHTS)
_SAMPLED_FRAMES = 2**18


@dataclass(frozen=True)
class Tracks:
    """A cell is `hop` frames. Values count from their source's `centre`, which keeps their digits.

    At each of the `scales`, which divide `hop`, that many frames are averaged into one. `heights`
    is (source, scale, height).
    """

    sources: tuple[Channel, ...]
    centres: np.ndarray
    hop: int
    scales: tuple[int, ...]
    heights: np.ndarray

    @classmethod
    def of(cls, data: SeriesSet, hop: int) -> Tracks:
        numeric, symbols, facts = sources_of(data)
        joined = magnitudes([source.channel for source in numeric])
        sources = [*numeric, *joined, *symbols, *facts]
        powers = np.linspace(0, np.log2(hop), 3 if hop < 64 else 5).round()
        scales = tuple(sorted({2 ** int(power) for power in powers}))
        kept, centres, heights = [], [], []
        for source in sources:
            assert isinstance(source, Channel)
            values = source.on_rows(data, slice(None))
            values = values[~np.isnan(values)]
            if not len(values) or not np.ptp(values):
                continue
            kept.append(source)
            centres.append(
                0.0 if isinstance(source, Symbol) else _rounded(values.mean(), values.std())
            )
            blocks = (values[: len(values) // scale * scale].reshape(-1, scale) for scale in scales)
            spreads = [
                block[:: 1 + block.size // _SAMPLED_FRAMES].mean(axis=1).std() if len(block) else 0
                for block in blocks
            ]
            heights.append([[float(f"{k * (sd or 1):.2g}") for k in _HEIGHTS] for sd in spreads])
        if not kept:
            raise InputError("No channel ever changes, so there is nothing to learn from.")
        return cls(tuple(kept), np.array(centres), hop, scales, np.array(heights))

    @property
    def per_source(self) -> int:
        return FIRST_SCALE + PER_SCALE * len(self.scales)

    def values(self, data: SeriesSet, rows: slice) -> np.ndarray:
        """(source, row), with NaN for a gap."""
        return np.array([it.on_rows(data, rows) for it in self.sources]) - self.centres[:, None]

    def new_state(self) -> np.ndarray:
        """By source, scale and height: what one run of frames leaves to the next."""
        return np.full((*self.heights.shape, 4), np.nan)

    def cells(
        self, frames: np.ndarray, state: np.ndarray, tops: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """(source, track, cell) for whole cells of `frames`. With `tops`, also a row per peak:
        its source, its track, the frame that confirmed it, and the frames since its top."""
        return _cells(frames, self.hop, np.array(self.scales), self.heights, state, tops)

    def check(self) -> None:
        whole = all(
            type(n) is int and 0 < n <= 2**20 and not self.hop % n for n in (self.hop, *self.scales)
        )
        shapes = (len(self.sources),), (len(self.sources), len(self.scales), len(_HEIGHTS))
        if not whole or not self.scales or (self.centres.shape, self.heights.shape) != shapes:
            raise ValueError("its cells have the wrong sizes")
        if not np.isfinite(self.centres).all() or not (self.heights > 0).all():
            raise ValueError("it holds numbers that are not finite")


def _rounded(value: float, spread: float) -> float:
    return round(float(value), -int(np.floor(np.log10(spread))))


@kernel
def _cells(
    frames: np.ndarray,
    hop: int,
    scales: np.ndarray,
    heights: np.ndarray,
    state: np.ndarray,
    tops: bool,
) -> tuple[np.ndarray, np.ndarray]:
    sources, count = len(frames), frames.shape[1] // hop
    table = np.zeros((sources, FIRST_SCALE + PER_SCALE * len(scales), count))
    peaks = np.empty((frames.size * 3 + heights.size if tops else 0, 4), np.int64)
    found = 0
    means = np.empty(count * hop)
    for source in range(sources):
        values, tracks = frames[source], table[source]
        for cell in range(count):
            total = squares = 0.0
            low = high = values[cell * hop]
            for value in values[cell * hop : (cell + 1) * hop]:
                total += value
                squares += value * value
                low, high = min(low, value), max(high, value)
            tracks[MEAN, cell], tracks[SQUARE, cell] = total / hop, squares / hop
            tracks[MINIMUM, cell], tracks[MAXIMUM, cell] = low, high
        for at, scale in enumerate(scales):
            per_cell, track = hop // scale, FIRST_SCALE + PER_SCALE * at
            for block in range(count * per_cell):
                total = 0.0
                for value in values[block * scale : (block + 1) * scale]:
                    total += value
                means[block] = total / scale
            for which in range(heights.shape[2]):
                height, own = heights[source, at, which], state[source, at, which]
                if own[0] != own[0] and count:
                    own[0], own[1], own[2], own[3] = means[0], means[0], -1.0, 0.0
                before, extreme, heading, age = own[0], own[1], own[2], own[3]
                for cell in range(count):
                    moved = 0.0
                    for block in range(cell * per_cell, (cell + 1) * per_cell):
                        value = means[block]
                        moved += abs(value - before)
                        before, back = value, heading * (extreme - value)
                        age += scale
                        if back >= height and heading > 0:
                            tracks[track + 1 + which, cell] += 1
                            if tops:
                                peaks[found, 0], peaks[found, 1] = source, track + 1 + which
                                peaks[found, 2], peaks[found, 3] = block * scale, age
                                found += 1
                        heading = -heading if back >= height else heading
                        if back >= height or back < 0:
                            extreme, age = value, 0.0
                    tracks[track, cell] = moved / per_cell
                own[0], own[1], own[2], own[3] = before, extreme, heading, age
    return table, peaks[:found]
