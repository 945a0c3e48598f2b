"""A fitted timeline, which needs neither scikit-learn nor LightGBM to be applied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.compiled import thread_map
from metasight.events.familiarity import Doubt, Reference, first_of_each, profiles
from metasight.events.intervals import Amounts
from metasight.events.timeline.measures import SOURCE, Measures
from metasight.events.timeline.scan import Scan, Stretch, stretches
from metasight.events.timeline.smoothing import Smoother
from metasight.events.timeline.tracks import Tracks
from metasight.events.timeline.trees import Trees
from metasight.events.timeline.units import Runs
from metasight.io.series.layout import OTHER_UNIT, Layout
from metasight.io.series.rates import resampled
from metasight.io.series.seriesset import SeriesSet, frames_of, offsets_of

# Training has copies at half the rate, and none that are slower.
_SLOWEST = 2.3
_JUDGED_PIECES = 2_000


class Decisions(NamedTuple):
    """`outputs` are (moment, class) probabilities, or amounts in one column. `moment` has each
    row's place in them, and `breaks` the rows at which a case or a pause ends."""

    outputs: np.ndarray
    moment: np.ndarray
    breaks: np.ndarray

    @property
    def codes(self) -> np.ndarray:
        return self.outputs.argmax(axis=1)[self.moment]


@dataclass(frozen=True)
class TimelineModel:
    """It has `classes` and a `smoother`, or else `amounts`. `window` is its widest window in the
    data's time, and `reference` are of pieces of `piece` frames. Its methods take series that
    `layout.conform` gave."""

    layout: Layout
    tracks: Tracks
    measures: Measures
    trees: Trees
    reference: Reference
    piece: int
    window: float
    classes: np.ndarray | None = None
    smoother: Smoother | None = None
    amounts: Amounts | None = None

    def stretches(self, data: SeriesSet) -> Iterator[Stretch]:
        self.layout.slowness(data)
        return stretches(data, self.layout, self.tracks.hop)

    def decide(self, data: SeriesSet, n_jobs: int | None = None) -> Decisions:
        def run(stretch: Stretch) -> np.ndarray:
            found = Scan(self.tracks, self.measures).run(data, stretch)
            return self.outputs(np.vstack([self.trees.scores(block) for _, block in found]))

        parts = list(self.stretches(data))
        outputs = thread_map(run, parts, n_jobs)
        starts = offsets_of([len(own) for own in outputs])
        moments = [at + it.moments(self.tracks.hop) for at, it in zip(starts, parts, strict=False)]
        breaks = np.array([0, *(stretch.rows.stop for stretch in parts)])
        return Decisions(np.vstack(outputs), np.concatenate(moments), breaks)

    def outputs(self, scores: np.ndarray, belief: np.ndarray | None = None) -> np.ndarray:
        if self.smoother is not None:
            return self.smoother.smoothed(scores, self.measures.causal, belief)
        return scores if self.amounts is None else self.amounts.clipped(scores)

    def per_row(self, decisions: Decisions) -> np.ndarray:
        if self.classes is None:
            return decisions.outputs[decisions.moment, 0]
        return self.classes[decisions.codes]

    def spells(self, data: SeriesSet, decisions: Decisions) -> pd.DataFrame:
        assert self.classes is not None
        runs = Runs.of(decisions.codes, decisions.breaks)
        sure = np.add.reduceat(decisions.outputs.max(axis=1)[decisions.moment], runs.firsts)
        table = spell_table(data, runs, decisions.breaks)
        return table.assign(label=self.classes[runs.values], confidence=sure / runs.lengths)

    def doubts(self, data: SeriesSet) -> list[Doubt]:
        """A recording's sizes are doubted if those of most of its pieces are."""
        lag = self.layout.slowness(data)
        found = [
            Doubt(case, "", f"is sampled {lag[case]:.2g} times slower than in training")
            for case in np.flatnonzero(lag > _SLOWEST * self.layout.slowest).tolist()
        ]
        found += [
            Doubt(case, "", f"has {1 / lag[case]:,.0f} times the rate. Check the unit of its times")
            for case in np.flatnonzero(lag < 1 / OTHER_UNIT).tolist()
        ]
        found += self.reference.silent(data, self.used, profiles(data))
        pieces, cases = pieces_of(data, self.piece / lag, _JUDGED_PIECES)
        pieces = resampled(pieces, lag[cases])
        factors = pd.DataFrame(self.reference.factors(pieces, self.used, profiles(pieces)))
        found += self.reference.sized(factors.groupby(cases).median().to_numpy(), data.channels)
        return first_of_each(found)

    @cached_property
    def used(self) -> set[str]:
        sources = (self.tracks.sources[at] for at in np.unique(self.measures.table[:, SOURCE]))
        return {name for source in sources for name in source.inputs}


def pieces_of(
    data: SeriesSet, frames: float | np.ndarray, most: int
) -> tuple[SeriesSet, np.ndarray]:
    """About `most` pieces at most, spread evenly with one or more of each case, and their cases."""
    sizes = np.clip(np.broadcast_to(frames, len(data)).astype(np.int64), 1, data.lengths)
    counts = data.lengths // sizes
    counts = np.maximum(counts * min(1, most / counts.sum()), 1).astype(np.int64)
    cases = np.repeat(np.arange(len(data)), counts)
    within = frames_of(np.zeros_like(counts), counts) * data.lengths[cases] // counts[cases]
    return data.pieces(cases, data.offsets[cases] + within, sizes[cases]), cases


def spell_table(data: SeriesSet, runs: Runs, breaks: np.ndarray) -> pd.DataFrame:
    """Each run's case, and its start and end in the data's own time. The end is the next row's
    time, or before a break one step after the last."""
    cases = np.searchsorted(data.offsets, runs.firsts, side="right") - 1
    ends = runs.firsts + runs.lengths
    closing = np.isin(ends, breaks)

    def times(rows: np.ndarray) -> pd.Index:
        return data.times_at(cases, rows - data.offsets[cases])

    last = times(ends - 1)
    step = data.step / data.unit if data.times is not None else 1
    step = pd.Timedelta(seconds=step) if last.dtype.kind in "Mm" else step
    step = max(round(step), 1) if last.dtype.kind == "i" else step
    end = (last + step).where(closing, times(ends - closing))
    return pd.DataFrame({"case": data.ids[cases], "start": times(runs.firsts), "end": end})
