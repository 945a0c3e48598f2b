"""From rows, in chunks of any size, to the measures at each moment.

Rows are first put on a grid of frames at the model's own rate. Moment `m` is at frame `m * hop`,
and decides the rows from there to the next moment. A long pause starts all this anew.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from metasight.events.timeline.measures import Measures
from metasight.events.timeline.tracks import Tracks
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet, comparable, seconds

# A gap of more cells than this is a pause, across which nothing is interpolated or smoothed.
PAUSE_CELLS = 64
# Cells and frames at a time: enough to hide Python's overhead, and few enough to stay in cache.
_BLOCK_CELLS, _BLOCK_FRAMES = 2_048, 2**17
# Across a longer step than this many frames, values are interpolated and not just picked.
_PICKED = 1.5


class Stretch(NamedTuple):
    """Rows of one case without a pause, and each one's place on the grid."""

    case: int
    rows: slice
    places: np.ndarray

    def moments(self, hop: int) -> np.ndarray:
        return (self.places // hop).astype(np.int64)


def places_of(times: np.ndarray, origin: np.generic, frames_per_unit: float) -> np.ndarray:
    return (seconds(times - origin) * frames_per_unit).round(4)


def stretches(data: SeriesSet, layout: Layout, hop: int) -> Iterator[Stretch]:
    times = comparable(data.times) if layout.timed and data.times is not None else None
    rate = data.unit / layout.pace
    for case, (first, end) in enumerate(pairwise(data.offsets.tolist())):
        if times is None:
            yield Stretch(case, slice(first, end), np.arange(end - first, dtype=float))
            continue
        for start, stop in pairwise(first + pauses(times[first:end], rate, hop)):
            yield Stretch(
                case, slice(start, stop), places_of(times[start:stop], times[start], rate)
            )


def pauses(times: np.ndarray, frames_per_unit: float, hop: int) -> np.ndarray:
    """The bounds of the runs between pauses."""
    long = seconds(np.diff(times)) * frames_per_unit > PAUSE_CELLS * hop
    return np.concatenate([[0], np.flatnonzero(long) + 1, [len(times)]])


def blocks(stretch: Stretch, hop: int) -> Iterator[tuple[slice, np.ndarray]]:
    """A stretch's rows and places, in parts that take little memory."""
    size = min(_BLOCK_CELLS * hop, _BLOCK_FRAMES)
    cuts = np.searchsorted(stretch.places, np.arange(0, stretch.places[-1] + 1, size))
    for start, end in pairwise(np.unique([*cuts, len(stretch.places)]).tolist()):
        yield slice(stretch.rows.start + start, stretch.rows.start + end), stretch.places[start:end]


class Scan:
    """One stretch. It keeps only the cells that a later moment can reach.

    `wanted` are the only moments to read, in order. With `tops`, `peaks` lists each peak's source,
    track, cell and top frame.
    """

    def __init__(
        self,
        tracks: Tracks,
        measures: Measures,
        *,
        wanted: np.ndarray | None = None,
        tops: bool = False,
    ) -> None:
        self.tracks, self.measures, self.wanted, self.tops = tracks, measures, wanted, tops
        self.state = tracks.new_state()
        # Until a channel has a value, it is taken to be at its centre.
        self.last_row, self.last_place = np.zeros((len(tracks.sources), 1)), -1.0
        self.spare = self.last_row[:, :0]
        self.cells = np.empty((len(tracks.sources), tracks.per_source, 0))
        self.first_cell = self.next_moment = 0
        self.peaks: list[np.ndarray] = []

    def feed(
        self, values: np.ndarray, places: np.ndarray, *, final: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The moments that these rows complete, and their (measure, moment)."""
        hop, (back, ahead) = self.tracks.hop, self.measures.reach
        begins = self.last_place < 0
        frames = self._frames(values, places)
        if begins:
            self.spare = np.repeat(frames[:, :1], hop - 1, axis=1)
        frames = np.concatenate([self.spare, frames], axis=1)
        done = self.first_cell + self.cells.shape[2]
        cells, peaks = self.tracks.cells(np.ascontiguousarray(frames), self.state, self.tops)
        if self.tops:
            confirmed = peaks[:, 2] + done * hop
            top = confirmed - peaks[:, 3] - (hop - 1)
            self.peaks.append(np.column_stack([peaks[:, :2], confirmed // hop, top]))
        self.spare = frames[:, cells.shape[2] * hop :]
        self.cells = np.concatenate([self.cells, cells], axis=2)
        done += cells.shape[2]

        end = max(self.next_moment, done if final else done - ahead)
        now = np.arange(self.next_moment, end)
        if self.wanted is not None:
            now = self.wanted[slice(*np.searchsorted(self.wanted, [self.next_moment, end]))]
        found = np.empty((len(self.measures), 0), np.float32)
        if len(now):
            found = self.measures.read(self.cells, self.first_cell, now)
        self.next_moment = end
        spent = max(0, end - back - self.first_cell)
        self.cells, self.first_cell = self.cells[:, :, spent:], self.first_cell + spent
        return now, found

    def _frames(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The frames of the grid up to the last of these rows. A value lasts through a gap."""
        values = np.concatenate([self.last_row, values], axis=1)
        for row in values:
            if (gaps := np.isnan(row)).any():
                row[:] = row[np.maximum.accumulate(np.where(gaps, 0, np.arange(len(row))))]
        grid = np.arange(np.floor(self.last_place) + 1, np.floor(places[-1]) + 1)
        even = np.array_equal(grid, places)
        places = np.concatenate([[self.last_place], places])
        self.last_row, self.last_place = values[:, -1:].copy(), places[-1]
        if even:
            return values[:, 1:]
        after = np.searchsorted(places, grid)
        steps = places[after] - places[after - 1]
        share = (grid - places[after - 1]) / steps
        # Interpolating between close rows would smooth the noise by chance.
        share = np.where(steps <= _PICKED, np.rint(share), share)
        frames = values[:, after - (share < 1)]
        between = np.flatnonzero(share % 1)
        frames[:, between] += share[between] * (values[:, after[between]] - frames[:, between])
        return frames

    def run(self, data: SeriesSet, stretch: Stretch) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, places in blocks(stretch, self.tracks.hop):
            final = rows.stop == stretch.rows.stop
            yield self.feed(self.tracks.values(data, rows), places, final=final)
