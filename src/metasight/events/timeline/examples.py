"""The moments that a timeline learns from, in the recordings and in varied copies of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.events.folds import spread_sample
from metasight.events.timeline.measures import Measures
from metasight.events.timeline.scan import Scan, Stretch, blocks
from metasight.events.timeline.tracks import Tracks
from metasight.io.series.seriesset import SeriesSet, frames_of

# Moments are chosen in runs of this many, on which smoothing can be tried.
_RUN = 128
# How another subject might differ: in tempo, in each channel's gain, and in its offset as a share
# of its spread. These are standard deviations, the first two of logarithms.
_TEMPO, _GAIN, _OFFSET = 0.15, 0.2, 0.25
# Levels drift over about this many cells, which is far longer than any window.
_PIECE = 512


class Version(NamedTuple):
    """A copy of the recordings, sampled `lag` times slower. With a `drift` for each source, it is
    varied as another subject's or another day's might be."""

    drift: np.ndarray | None = None
    lag: int = 1


@dataclass(frozen=True)
class Examples:
    """`values` is (moment, measure). `rows` are the rows whose labels the moments have."""

    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def joined(cls, parts: list[Examples]) -> Examples:
        return cls(
            np.vstack([it.values for it in parts]), np.concatenate([it.rows for it in parts])
        )


def chosen_moments(
    stretches: list[Stretch], codes: np.ndarray, hop: int, most: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each stretch's labelled moments, up to `most` in all, keeping the rare classes."""
    rarity = np.argsort(np.argsort(np.bincount(codes[codes >= 0]), kind="stable"))
    runs, rarest = [], []
    for at, stretch in enumerate(stretches):
        moments = np.arange(stretch.places[-1] // hop + 1, dtype=np.int64)
        labels = codes[label_rows(stretch, stretch.places, moments, hop)]
        moments, labels = moments[labels >= 0], labels[labels >= 0]
        for first in range(0, len(moments), _RUN):
            runs.append((at, moments[first : first + _RUN]))
            rarest.append(rarity[labels[first : first + _RUN]].min())
    total = sum(len(run) for _, run in runs)
    chosen: list[list[np.ndarray]] = [[np.empty(0, np.int64)] for _ in stretches]
    for number in spread_sample(np.array(rarest), -(-len(runs) * most // total), rng):
        chosen[runs[number][0]].append(runs[number][1])
    return [np.concatenate(own) for own in chosen]


def label_rows(stretch: Stretch, places: np.ndarray, moments: np.ndarray, hop: int) -> np.ndarray:
    """The row in the middle of those that each moment decides."""
    middle = np.searchsorted(places, moments * hop + hop // 2 - 0.5)
    return stretch.rows.start + np.minimum(middle, len(places) - 1)


def examples_of(
    data: SeriesSet,
    stretches: list[Stretch],
    moments: list[np.ndarray],
    tracks: Tracks,
    measures: Measures,
    version: Version,
    rng: np.random.Generator,
) -> Examples:
    parts = []
    for stretch, wanted in zip(stretches, moments, strict=True):
        if not len(wanted):
            continue
        values, places = tracks.values(data, stretch.rows), stretch.places
        if version.drift is not None:
            values, tempo = _varied(values, rng), np.exp(rng.normal(0, _TEMPO))
            places = places * tempo
            wanted = np.unique((wanted * tempo).astype(np.int64))
            knots = np.arange(0, places[-1] + _PIECE * tracks.hop, _PIECE * tracks.hop)
            for row, size in zip(values, version.drift, strict=True):
                row += np.interp(places, knots, rng.normal(0, size, len(knots)))
        thin = Stretch(0, slice(0, None), places[:: version.lag])
        values = values[:, :: version.lag]
        scan = Scan(tracks, measures, wanted=wanted)
        for rows, part in blocks(thin, tracks.hop):
            now, found = scan.feed(values[:, rows], part, final=rows.stop == len(thin.places))
            parts.append(Examples(found.T, label_rows(stretch, places, now, tracks.hop)))
    return Examples.joined(parts)


def drift_of(data: SeriesSet, tracks: Tracks, codes: np.ndarray) -> np.ndarray:
    """How far each source's level differs between times or recordings of one class."""
    within = frames_of(np.zeros_like(data.lengths), data.lengths)
    piece = np.cumsum(within % (_PIECE * tracks.hop) == 0)
    step = 1 + len(codes) // 2**18
    rows = pd.DataFrame(tracks.values(data, slice(None, None, step)).T)
    known = codes[::step] >= 0
    rows, piece, codes = rows[known], piece[::step][known], codes[::step][known]
    levels = rows.groupby([codes, piece]).transform("mean") - rows.groupby(codes).transform("mean")
    return levels.std(ddof=0).fillna(0).to_numpy()


def _varied(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known = np.ma.masked_invalid(values)
    mean, spread = (it.filled(0)[:, None] for it in (known.mean(axis=1), known.std(axis=1)))
    gain, offset = rng.normal(0, [[[_GAIN]], [[_OFFSET]]], (2, len(values), 1))
    return mean + (values - mean) * np.exp(gain) + offset * spread
