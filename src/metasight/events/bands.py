"""Find the frequency bands whose energy differs most between the classes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from metasight.events.channels import BandEnergy, Source, spectra
from metasight.events.signals import Signal
from metasight.io.series.seriesset import SeriesSet

SHORTEST_SERIES = 256
_MOST_BANDS = 3
_BINS = 256
# Slower waves than this many per series are shapes, which the other events describe.
_FEWEST_CYCLES = 8
_SIGNIFICANCE = 0.001


def telling_bands(
    sources: Sequence[Source], data: SeriesSet, codes: np.ndarray
) -> list[BandEnergy]:
    """Up to three bands that do not overlap, by the F statistic of their log energy."""
    length = np.median(data.lengths)
    if length < SHORTEST_SERIES or not sources:
        return []
    edges = np.linspace(0, 0.5 / data.step, _BINS + 1)
    lowest = int(np.ceil(2 * _FEWEST_CYCLES * _BINS / length))
    low, high = np.array(
        [
            (start, start + width)
            for width in (2, 4, 8, 16, 32, 64, 128)
            for start in range(lowest, _BINS - width + 1, max(1, width // 4))
        ]
    ).T
    ratios = []
    for source in sources:
        below = _energy_below(source.signal(data), edges)
        energy = below[:, high] - below[:, low]
        ratios.append(_f_ratio(np.log(energy + 1e-9 * below[:, -1].mean() + 1e-300), codes))
    ratio = np.array(ratios)
    classes = len(np.unique(codes))
    chance = fdtrc(classes - 1, len(codes) - classes, ratio) * ratio.size
    ratio[~(chance < _SIGNIFICANCE)] = 0
    bands: list[BandEnergy] = []
    while len(bands) < _MOST_BANDS and ratio.any():
        at, best = divmod(int(ratio.argmax()), ratio.shape[1])
        limits = (float(f"{edges[edge[best]]:.3g}") for edge in (low, high))
        bands.append(BandEnergy(sources[at], *limits))
        ratio[at, (low < high[best]) & (high > low[best])] = 0
    return bands


def _energy_below(signal: Signal, edges: np.ndarray) -> np.ndarray:
    below = np.zeros((len(signal.lengths), len(edges)))
    for cases, _, spectrum, frequencies in spectra(signal):
        length = spectrum.shape[1]
        spectrum[:, 0] = 0
        last = np.minimum(edges / frequencies[:, 1:2], length - 1).astype(int)
        below[cases] = np.take_along_axis(np.cumsum(spectrum**2, axis=1), last, 1) / length**2
    return below


def _f_ratio(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    classes, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.eye(len(classes))[codes].T @ values / sizes[:, None]
    between = sizes @ (means - values.mean(axis=0)) ** 2 / (len(classes) - 1)
    within = ((values - means[codes]) ** 2).sum(axis=0) / max(len(codes) - len(classes), 1)
    return between / (within + 1e-12)
