"""Channels that only tell the time. A rule on one says when a case was recorded, not what in."""

import numpy as np

from metasight.io.series.hints import named
from metasight.io.series.seriesset import SeriesSet

# These many cases and frames settle the question, however large the data.
_CASES, _FRAMES = 40, 5_000
# In fewer frames, any channel may be straight by chance.
_SHORTEST = 8
# The share of steps that must fit: a counter may wrap, and skip the packets that were lost.
_MOSTLY = 0.9
# How far a clock may stray from a line, as a share of its range, and two clocks' rates differ.
_STRAY, _RATES = 0.01, 1.05
_SECONDS_IN_2000 = 9.4e8


def clock_channels(data: SeriesSet) -> list[str]:
    """Second clocks, counters and times since the start, but for those that the user kept."""
    cases = np.unique(np.linspace(0, len(data) - 1, _CASES).astype(int))
    spans = [slice(at, min(end, at + _FRAMES)) for at, end in data.offsets[cases[:, None] + [0, 1]]]
    found = [
        name
        for name, levels, values in zip(data.channels, data.levels, data.values, strict=True)
        if levels is None and name not in data.kept and _is_clock(name, values, data, spans)
    ]
    return found if len(found) < len(data.channels) else []


def clock_note(names: list[str]) -> str:
    return (
        f"Left out {', '.join(map(repr, names))}: a clock or counter says when a row was "
        "recorded, not what happened. Use keep (--keep) to learn from it."
    )


def _is_clock(name: str, values: np.ndarray, data: SeriesSet, spans: list[slice]) -> bool:
    hinted = named("clock", name) or named("counter", name)
    rates = []
    for span in spans:
        known = ~np.isnan(values[span])
        own = values[span][known].astype(float)
        steps = np.diff(own)
        if len(own) < _SHORTEST or not steps.any():
            continue
        # A logger that stalls and restarts is far from steady, but nothing else counts so high.
        if hinted or (np.median(own) > _SECONDS_IN_2000 and not (own % 1).any()):
            if (steps < 0).mean() > 1 - _MOSTLY and _counts_by(steps) is None:
                return False
            rates.append((1.0, 1.0))
        elif (rate := _rates(own, data.elapsed[span][known])) is None:
            return False
        else:
            rates.append(rate)
    if not rates:
        # A constant of each case: the moment at which it began.
        return named("clock", name) and bool(np.fmin.reduce(values) > _SECONDS_IN_2000)
    # Ramps of different slopes are a signal.
    ratios = np.array(rates) / rates[0]
    return bool(((ratios < _RATES) & (ratios > 1 / _RATES)).all(axis=0).any())


def _rates(values: np.ndarray, times: np.ndarray) -> tuple[float, float] | None:
    """The growth per frame and per unit of time, if it is steady in either."""
    steps = np.diff(values)
    if (step := _counts_by(steps)) is not None:
        return step, step * len(steps) / (times[-1] - times[0])
    if (steps < 0).any() and (steps > 0).any():
        return None
    growth, sizes = values[-1] - values[0], np.abs(steps[steps != 0])
    # A coarse clock, such as one of whole seconds, strays by up to one of its ticks.
    coarse = len(sizes) >= _SHORTEST and np.allclose(sizes, sizes[0])
    room = max(_STRAY * abs(growth), sizes[0] * coarse)
    for along in (np.arange(len(values)), times - times[0]):
        if np.abs(values - values[0] - growth * along / along[-1]).max() <= room:
            return growth / len(steps), growth / (times[-1] - times[0])
    return None


def _counts_by(steps: np.ndarray) -> float | None:
    """The step of a counter, which may wrap round to its start."""
    step = float(np.median(steps))
    if not step:
        return None
    same = np.abs(steps - step) <= 1e-6 * abs(step)
    wraps = steps * step < 0
    # A sawtooth signal also falls back, but a counter counts in whole numbers.
    if wraps.any() and step % 1:
        return None
    alike = len(np.unique(steps[wraps])) == 1 and steps[wraps][0] / step <= -3
    return step if (same | (wraps & alike)).mean() >= _MOSTLY else None
