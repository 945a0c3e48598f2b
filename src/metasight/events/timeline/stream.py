"""Label a recording as its rows arrive."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from metasight.errors import InputError
from metasight.events.timeline.model import Decisions, TimelineModel
from metasight.events.timeline.scan import Scan, Stretch, blocks, pauses, places_of
from metasight.io.series.convert import as_recordings
from metasight.io.series.seriesset import comparable

_ROWS_FOR_A_RATE = 16


class Stream:
    """Gives each chunk's rows what `predict` gives them in the whole recording."""

    def __init__(self, model: TimelineModel) -> None:
        if not model.measures.causal:
            raise InputError(
                "This model reads ahead, so it cannot stream. Fit it with causal=True."
            )
        self._model, self._rows = model, 0
        self._last: Any = None

    def feed(self, chunk: Any) -> np.ndarray:
        """A prediction for each row of `chunk`: a DataFrame indexed by time, or an array."""
        model, layout = self._model, self._model.layout
        if not len(chunk):
            return np.empty(0) if model.classes is None else model.classes[:0]
        data = as_recordings(chunk, channels=layout.channels)
        if len(data) != 1:
            raise InputError(f"A stream is one recording, but this chunk has {len(data):,}.")
        if self._last is None:
            self._counted = not layout.timed or data.times is None
        counted = self._counted
        if not counted and data.times is None:
            raise InputError("This chunk has no times, and the first one had. Give them too.")
        data = layout.conform(replace(data, times=None) if counted else data)
        if data.unit != 1:
            raise InputError("A stream's times must be in the unit of training. Convert them.")
        if data.offsets[-1] >= _ROWS_FOR_A_RATE:
            layout.slowness(data)
        size = int(data.offsets[-1])
        times, rate = self._rows + np.arange(size), 1.0
        if not counted and data.times is not None:
            times, rate = comparable(data.times), 1 / layout.pace
        if self._last is not None and times[0] < self._last:
            raise InputError(f"This chunk starts at {times[0]}, before the last one ended.")
        before = times[:1] if self._last is None else [self._last]
        starts = pauses(np.concatenate([before, times]), rate, model.tracks.hop)[1:-1] - 1
        found = []
        for first, end in pairwise(np.unique([0, *starts, size]).tolist()):
            if self._last is None or first in starts:
                self._begin(times[first])
            stretch = Stretch(0, slice(first, end), places_of(times[first:end], self._origin, rate))
            for rows, places in blocks(stretch, model.tracks.hop):
                found.append(self._advance(model.tracks.values(data, rows), places))
            self._last = times[end - 1]
        self._rows += size
        return np.concatenate(found)

    def _begin(self, origin: Any) -> None:
        model = self._model
        self._origin, self._scan = origin, Scan(model.tracks, model.measures)
        self._belief = None if model.smoother is None else model.smoother.new_belief()
        self._latest = np.zeros((1, len(model.trees.start)))

    def _advance(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        model, earlier = self._model, self._scan.next_moment - 1
        _, measured = self._scan.feed(values, places, final=False)
        outputs = np.vstack(
            [self._latest, model.outputs(model.trees.scores(measured), self._belief)]
        )
        self._latest = outputs[-1:]
        moments = (places // model.tracks.hop).astype(np.int64) - earlier
        return model.per_row(Decisions(outputs, moments, np.array([0, len(places)])))
