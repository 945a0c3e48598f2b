"""Event kinds that are taken from the training series: shapes, and levels for spells."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from metasight.events.channels import Source
from metasight.events.kinds.likeness import POINTS
from metasight.events.kinds.registry import kind_of
from metasight.events.signals import Signal
from metasight.events.spaces import Space, views
from metasight.io.series.seriesset import SeriesSet

_CASES, _FRAMES = 48, 50_000
# Of this many windows the one with the widest range is taken, so that few shapes are noise.
_TRIES = 2
# The chance of the channel itself, its slope and its curvature.
_ORDERS = {"shape": (0.6, 0.4), "spell": (0.34, 0.33, 0.33)}


def learned_spaces(
    family: str,
    count: int,
    sources: Sequence[Source],
    scales: Sequence[int],
    data: SeriesSet,
    rng: np.random.Generator,
) -> list[Space]:
    """About `count` spaces of "shape" or "spell", drawn without looking at labels."""
    if family == "shape":
        usual = np.median(data.lengths)
        scales = [scale for scale in scales if (POINTS - 1) * (scale + 1) // 2 < 0.95 * usual]
    if not scales or not sources:
        return []
    orders = _ORDERS[family]
    chances = np.tile(orders, len(sources) * len(scales))
    counts = rng.multinomial(count, chances / chances.sum()).reshape(len(sources), len(scales), -1)
    wanted = [
        Space(sources[source], kind_of("whole"), scales[scale], order)
        for source, scale, order in np.argwhere(counts).tolist()
    ]
    cases = rng.permutation(len(data))[:_CASES]
    some = data.take(cases[: 2 + np.searchsorted(np.cumsum(data.lengths[cases]), _FRAMES)])
    return [
        replace(space, kind=kind_of(name))
        for space, signal, own in zip(wanted, views(wanted, some), counts[counts > 0], strict=True)
        for name in dict.fromkeys(_NAMES[family](signal, own, rng))
    ]


def _shapes(signal: Signal, count: int, rng: np.random.Generator) -> list[str]:
    room = signal.lengths - (POINTS - 1) * signal.step
    if not len(cases := np.flatnonzero(room > 0)):
        return []
    cases = cases[rng.integers(len(cases), size=(count, 1))]
    firsts = signal.offsets[cases] + (room[cases] * rng.random((count, _TRIES))).astype(int)
    points = signal.values[firsts[:, :, None] + signal.step * np.arange(POINTS)]
    points -= points.min(axis=2, keepdims=True)
    ranges = points.max(axis=2)
    points, ranges = points[np.arange(count), ranges.argmax(axis=1)], ranges.max(axis=1)
    digits = np.rint(9 * points[ranges > 0] / ranges[ranges > 0, None]).astype(int)
    return [f"shape like {''.join(map(str, row))}" for row in digits.tolist()]


def _spells(signal: Signal, count: int, rng: np.random.Generator) -> list[str]:
    if not len(signal.values) or not 0 < (spread := signal.values.std()) < np.inf:
        return []
    digits = 1 - int(np.floor(np.log10(spread)))
    levels = signal.values[rng.integers(len(signal.values), size=count)].tolist()
    # A level that many frames share, as 0 is, would leave their side to rounding error.
    return [
        f"spell {side} {round(level, digits) + 10.0**-digits / 2:.12g}"
        for side, level in zip(rng.choice(["above", "below"], count), levels, strict=True)
    ]


_NAMES: dict[str, Callable[[Signal, int, np.random.Generator], list[str]]] = {
    "shape": _shapes,
    "spell": _spells,
}
FAMILIES = tuple(_NAMES)
