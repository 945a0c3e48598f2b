"""Small generated problems with a known answer."""

import numpy as np
import pandas as pd


def bump(length, centre, width):
    return np.exp(-(((np.linspace(0, 1, length) - centre) / width) ** 2))


def late_peak(cases=24, seed=0, length=60):
    """Three channels of noise; in class "peak", `flow` has a peak at four fifths of the way."""
    rng = np.random.default_rng(seed)
    y = np.resize(["calm", "peak"], cases)
    frames = []
    for label in y:
        values = rng.normal(0, 0.2, (length, 3))
        values[:, 1] += (label == "peak") * 3 * bump(length, rng.normal(0.8, 0.01), 0.04)
        index = pd.Index(100 + 0.5 * np.arange(length), name="time")
        frames.append(pd.DataFrame(values, index, ["temp", "flow", "level"]))
    return frames, y


def long_table(frames, y):
    table = pd.concat(
        frames, keys=[f"c{at:02}" for at in range(len(y))], names=["id"]
    ).reset_index()
    return table.assign(label=np.repeat(y, [len(frame) for frame in frames]))
