"""Plausible variations of the training series, where there are too few to place a bound."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.io.series.seriesset import SeriesSet

_GAIN = 0.1


class Variation(NamedTuple):
    """A copy may be shifted in time by about `warp` of its length, and scaled. It is then either
    blended with up to `blend` of any other case, or moved by about `drift` of the difference
    between two cases of one class."""

    warp: float
    blend: float
    drift: float


# Mild copies keep their label. Bold ones need a model to label them.
MILD, BOLD = Variation(0.025, 0.0, 0.3), Variation(0.04, 0.6, 0.75)


def with_copies(
    data: SeriesSet, codes: np.ndarray, copies: int, variation: Variation, rng: np.random.Generator
) -> tuple[SeriesSet, np.ndarray]:
    """`data` followed by the copies, and the case that each comes from."""
    cases = np.concatenate([np.arange(len(data)), np.resize(rng.permutation(len(data)), copies)])
    result = data.take(cases)
    lengths = result.lengths
    is_copy = np.arange(len(cases)) >= len(data)

    def per_frame(per_case: np.ndarray) -> np.ndarray:
        return np.repeat(per_case, lengths)

    def strength(chance: float) -> np.ndarray:
        return is_copy * (rng.random(len(cases)) < chance)

    place = np.arange(result.offsets[-1]) - per_frame(result.offsets[:-1])
    place = place / per_frame(np.maximum(lengths - 1, 1))
    early, late = rng.normal(0, variation.warp, (2, len(cases))) * strength(0.5)
    place = np.clip(place + per_frame(early) + per_frame(late - early) * place, 0, 1)

    def frames_of(donors: np.ndarray) -> np.ndarray:
        # The nearest frame, since interpolating would smooth away fast vibration.
        within = np.rint(place * per_frame(data.lengths[donors] - 1)).astype(np.int64)
        return per_frame(data.offsets[donors]) + within

    donors = rng.integers(len(data), size=len(cases))
    own, other, its_peer = map(frames_of, (cases, donors, _classmates(donors, codes, rng)))
    blending = strength(0.5)
    blend = per_frame(rng.uniform(0, variation.blend, len(cases)) * blending)
    drift = per_frame(
        rng.normal(0, variation.drift, len(cases)) * (is_copy - blending.astype(float))
    )
    values = np.empty(result.values.shape)
    for at, (channel, levels) in enumerate(zip(data.values, data.levels, strict=True)):
        values[at] = base = channel[own]
        if levels is None:
            change = blend * (channel[other] - base) + drift * (channel[other] - channel[its_peer])
            # The change waxes and wanes, so that parts of a series vary apart from each other.
            cycles, phase = map(per_frame, rng.random((2, len(cases))))
            change *= 4 * np.abs((2 * cycles * place + phase) % 1 - 0.5)
            middle = per_frame(np.fmax.reduceat(base, result.offsets[:-1])) / 2
            middle += per_frame(np.fmin.reduceat(base, result.offsets[:-1])) / 2
            gain = per_frame(rng.normal(0, _GAIN, len(cases)) * strength(0.5))
            values[at] += np.nan_to_num(change) + gain * (base - middle)
    return replace(result, values=values, ids=pd.RangeIndex(len(cases))), cases


def _classmates(cases: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    return order[starts[codes[cases]] + rng.integers(sizes[codes[cases]])]
