"""Generated series for examples, tests and benchmarks."""

import numpy as np
import pandas as pd

from metasight.io.series.seriesset import SeriesData, SeriesSet, offsets_of

# Each fault's resonance, and how often a rolling element strikes it, in hertz.
BEARING_FAULTS = {"outer race": (1_500, 107), "inner race": (3_500, 162)}
_RATE = 12_000


def make_cbf(per_class: int = 266, *, seed: int = 0) -> SeriesData:
    """Saito's cylinder, bell and funnel: 128 frames of one channel, `x`."""
    rng = np.random.default_rng(seed)
    y = np.tile(["cylinder", "bell", "funnel"], per_class)
    t = np.arange(1, 129)
    start = rng.integers(16, 33, (len(y), 1))
    end = start + rng.integers(32, 97, (len(y), 1))
    through = (t - start) / (end - start)
    shape = np.select([y[:, None] == "bell", y[:, None] == "funnel"], [through, 1 - through], 1)
    height = 6 + rng.normal(size=(len(y), 1))
    values = height * shape * ((t >= start) & (t <= end)) + rng.normal(size=shape.shape)
    return _one_channel("x", values, None, y)


def make_bearings(
    per_class: int = 40, *, frames: int = 2_048, strength: float = 1.0, seed: int = 0
) -> SeriesData:
    """Acceleration at 12 kHz: shaft tones and noise, and in a faulty bearing a train of ringing
    impacts. Phases are random, and speed and loudness vary from case to case."""
    rng = np.random.default_rng(seed)
    y = np.tile(["healthy", *BEARING_FAULTS], per_class)
    t = np.arange(frames) / _RATE
    values = rng.normal(0, 0.5, (len(y), frames))
    for signal, label in zip(values, y, strict=True):
        speed = rng.uniform(0.95, 1.05)
        for harmonic in (1, 2, 3):
            signal += np.sin(2 * np.pi * (30 * harmonic * speed * t + rng.random())) / harmonic
        if label in BEARING_FAULTS:
            resonance, strikes = BEARING_FAULTS[label]
            since = (t + rng.random()) % (1 / (strikes * speed))
            signal += strength * np.exp(-600 * since) * np.sin(2 * np.pi * resonance * since)
        signal *= rng.uniform(0.85, 1.15)
    return _one_channel("acceleration", values, pd.Index(np.tile(t, len(y))), y)


def _one_channel(
    name: str, values: np.ndarray, times: pd.Index | None, y: np.ndarray
) -> SeriesData:
    offsets = offsets_of(np.full(len(y), values.shape[1]))
    ids = pd.RangeIndex(len(y))
    return SeriesData(SeriesSet(values.reshape(1, -1), offsets, times, (name,), (None,), ids), y)
