"""Generated series for examples, tests and benchmarks."""

import numpy as np
import pandas as pd

from metasight.io.series.seriesset import SeriesData, SeriesSet, offsets_of

# Each fault's resonance, and how often a rolling element strikes it, in hertz.
BEARING_FAULTS = {"outer race": (1_500, 107), "inner race": (3_500, 162)}
_RATE = 12_000
# Steps per second, and their size.
_ACTIVITIES = {"rest": (0.3, 0.2), "walk": (1.8, 1.5), "run": (2.8, 2.5)}


def make_cbf(per_class: int = 266, *, seed: int = 0) -> SeriesData:
    """Saito's cylinder, bell and funnel: 128 frames of one channel, `x`.

    Parameters
    ----------
    per_class : how many cases of each.
    seed : of the shapes and the noise.
    """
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
    impacts. Phases are random, and speed and loudness vary from case to case.

    Parameters
    ----------
    per_class, frames : how many cases of each class, and their length.
    strength : of the impacts, where the noise has a standard deviation of 0.5.
    seed : of all that is random.
    """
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


def make_activities(
    people: int = 6, *, seconds: float = 60, rate: float = 50, channels: int = 3, seed: int = 0
) -> SeriesData:
    """A recording of each person, who rests, walks and runs by turns for 2 to 8 seconds, with a
    label per row. People differ in tempo, vigour and how the sensor sits.

    Parameters
    ----------
    people, seconds, rate, channels : how many recordings, their length, rows per second and axes.
    seed : of all that is random.
    """
    rng = np.random.default_rng(seed)
    t = np.arange(int(seconds * rate)) / rate
    names = np.array(list(_ACTIVITIES), dtype=object)
    steps, swings = np.transpose(list(_ACTIVITIES.values()))
    values, codes = np.empty((channels, people, len(t))), np.empty((people, len(t)), dtype=int)
    for person in range(people):
        ends = np.cumsum(rng.uniform(2, 8, int(seconds) + 1))
        codes[person] = (np.cumsum(rng.integers(1, 3, len(ends))) % 3)[np.searchsorted(ends, t)]
        phase = np.cumsum(steps[codes[person]]) / rate * rng.uniform(0.85, 1.15)
        swing = swings[codes[person]] * rng.uniform(0.7, 1.3)
        for axis, row in enumerate(values[:, person]):
            wave = swing * np.sin(2 * np.pi * (phase + rng.random())) / (1 + axis % 3)
            row[:] = wave + rng.normal(9.81 * (axis == 0), 0.3) + rng.normal(0, 0.5, len(t))
    ids = pd.Index([f"p{person + 1}" for person in range(people)], name="person")
    series = SeriesSet(
        values.reshape(channels, -1),
        offsets_of(np.full(people, len(t))),
        pd.Index(np.tile(t, people)),
        tuple(f"{'xyz'[axis % 3]}{axis // 3 or ''}" for axis in range(channels)),
        (None,) * channels,
        ids,
        groups=ids.to_numpy(),
    )
    return SeriesData(series, names[codes.ravel()], groups=series.groups, per_row=True)


def _one_channel(
    name: str, values: np.ndarray, times: pd.Index | None, y: np.ndarray
) -> SeriesData:
    offsets = offsets_of(np.full(len(y), values.shape[1]))
    ids = pd.RangeIndex(len(y))
    return SeriesData(SeriesSet(values.reshape(1, -1), offsets, times, (name,), (None,), ids), y)
