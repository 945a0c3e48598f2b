"""The rhythms of each case: the peaks of its spectrum."""

import numpy as np

from metasight.io.series.seriesset import frames_of, offsets_of

Array = np.ndarray

_SHORTEST = 8
# Below this share of the level, a wave is rounding error.
_ROUNDING = 1e-9


def rhythms(values: Array, times: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """Each spans its whole case, which counts as evenly sampled."""
    lengths = np.diff(offsets)
    # Filled up with its mean to a power of two, a case shares its transform with many others.
    sizes = np.where(lengths < _SHORTEST, 0, 2 ** np.ceil(np.log2(np.maximum(lengths, 1))))
    owners, tables = [np.empty(0, np.int64)], [np.empty((0, 5), np.float32)]
    for size in np.unique(sizes[sizes > 0]).astype(int).tolist():
        cases = np.flatnonzero(sizes == size)
        own = lengths[cases, None]
        block, inside = np.zeros((len(cases), size)), np.arange(size) < own
        block[inside] = values[frames_of(offsets[cases], lengths[cases])]
        means = block.sum(axis=1, keepdims=True) / own
        heights = np.abs(np.fft.rfft((block - means) * inside)) * (2 / own)
        least = np.maximum(heights[:, :-2], _ROUNDING * np.abs(means))
        rows, below = np.nonzero((heights[:, 1:-1] > least) & (heights[:, 1:-1] >= heights[:, 2:]))
        first, last = times[offsets[cases]], times[offsets[cases + 1] - 1]
        table = np.empty((len(rows), 5), np.float32)
        table[:, 0], table[:, 1] = ((first + last) / 2)[rows], 0.5
        table[:, 2] = ((last - first) / (own[:, 0] - 1) * size)[rows] / (below + 1)
        table[:, 3] = found = heights[rows, below + 1]
        table[:, 4] = found / heights.max(axis=1)[rows]
        owners.append(cases[rows])
        tables.append(table)
    cases = np.concatenate(owners)
    order = np.argsort(cases, kind="stable")
    frames = np.column_stack([offsets[:-1], offsets[1:] - 1])[cases[order]]
    counts = np.bincount(cases, minlength=len(lengths))
    return np.concatenate(tables)[order], frames, offsets_of(counts)
