"""Sampling rates: each case's own, and cases brought to another."""

from dataclasses import replace

import numpy as np
import pandas as pd

from metasight.io.series.seriesset import SeriesSet, frames_of, offsets_of

# A step this many times the mean is a pause in the recording, and says nothing of its rate.
_PAUSE = 5
# Rates within this factor count as the same, as do those within three standard errors.
SAME_RATE, _ERRORS = 1.1, 3


def paces(data: SeriesSet) -> tuple[np.ndarray, np.ndarray]:
    """Each case's usual time between frames (NaN for one frame), and its relative error."""
    steps = np.diff(data.elapsed, prepend=0.0)
    starts, used = data.offsets[:-1], steps > 0

    def mean(values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(values * used, starts) / np.add.reduceat(used, starts, dtype=int)

    used &= steps <= _PAUSE * np.repeat(mean(steps), data.lengths)
    pace = mean(steps)
    return pace, np.sqrt(np.maximum(mean(steps**2) / pace**2 - 1, 0) / data.lengths)


def slowness(data: SeriesSet, pace: float) -> np.ndarray:
    """Each case's pace over this one; exactly 1 where they cannot be told apart."""
    own, error = paces(data)
    ratio = own / pace
    return np.where(np.abs(np.log(ratio)) > np.log(SAME_RATE) + _ERRORS * error, ratio, 1.0)


def thinned(data: SeriesSet, lag: float | np.ndarray) -> SeriesSet:
    """As if sampled `lag` times more slowly, and brought back to the same rate."""
    factors = np.broadcast_to(lag, len(data)).astype(float)
    return resampled(resampled(data, 1 / factors), factors)


def resampled(data: SeriesSet, factors: np.ndarray) -> SeriesSet:
    """With `factors` times as many frames per unit of time.

    More frames are interpolated. Fewer are picked, since averaging them would leave less noise
    than a slower sensor has.
    """
    if (factors == 1).all() or data.times is None:
        return data
    lengths = np.floor((data.lengths - 1) * factors + 1e-6).astype(np.int64) + 1
    factor = np.repeat(factors, lengths)
    place = frames_of(np.zeros_like(lengths), lengths) / factor
    place = np.where(factor < 1, np.rint(place), place.round(6))
    before = place.astype(np.int64)
    share = place - before
    before += np.repeat(data.offsets[:-1], lengths)
    after = before + (share > 0)
    values = data.values[:, before]
    for row, channel, levels in zip(values, data.values, data.levels, strict=True):
        if levels is None:
            row += share * (channel[after] - row)
    times = data.times.as_unit("us") if data.times.dtype.kind in "Mm" else data.times
    moved = times[before] + (times[after] - times[before]) * share if share.any() else times[before]
    return replace(
        data, values=values, offsets=offsets_of(lengths), times=pd.Index(moved), rows=None
    )
