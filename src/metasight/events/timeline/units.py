"""What is held out of recordings: subjects, else files, else blocks of time with a gap."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metasight.events.folds import balanced_folds
from metasight.io.series.seriesset import SeriesSet, frames_of

BLOCKS = "blocks of time"
# Blocks for each fold, so that a class that fills one part of a recording is in several.
_BLOCKS_PER_FOLD = 2
# The gap is a usual spell long, but at most this share of a block.
_WIDEST_GAP = 0.25


class Runs(NamedTuple):
    """Runs of one value within a case: each one's first row, length, value and case."""

    firsts: np.ndarray
    lengths: np.ndarray
    values: np.ndarray
    cases: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, offsets: np.ndarray) -> Runs:
        firsts = np.union1d(np.flatnonzero(values[1:] != values[:-1]) + 1, offsets[:-1])
        cases = np.searchsorted(offsets, firsts, side="right") - 1
        return cls(firsts, np.diff(firsts, append=len(values)), values[firsts], cases)

    def where(self, chosen: np.ndarray) -> Runs:
        return Runs(*(column[chosen] for column in self))


@dataclass(frozen=True)
class Units:
    """Each row's `unit`, whose `names` are of one `kind`, and the `fold` of each unit.

    Rows within `gap` of a held-out block are not trained on.
    """

    kind: str
    names: list[str]
    unit: np.ndarray
    fold: np.ndarray
    gap: int = 0

    @classmethod
    def of(cls, data: SeriesSet, codes: np.ndarray, folds: int, rng: np.random.Generator) -> Units:
        """`codes` has each row's class, -1 for none, or 0 for any amount."""
        classes = codes.max() + 1
        choices: list[tuple[Any, ...]] = [("files", np.arange(len(data)), data.ids)]
        if data.groups is not None:
            choices.insert(0, ("subjects", *pd.factorize(data.groups)))
        for kind, of_case, names in choices:
            unit = np.repeat(of_case, data.lengths)
            counts = _counts(unit, codes, classes)
            # A class of one unit alone cannot be both learned and tested, so it must be rare.
            shared = counts.sum(axis=0)[(counts > 0).sum(axis=0) > 1]
            if len(shared) >= min(2, classes) and shared.sum() >= 0.9 * counts.sum():
                return cls(kind, list(map(str, names)), unit, _folds(counts, folds, rng))
        blocks = folds * _BLOCKS_PER_FOLD
        within = frames_of(np.zeros_like(data.lengths), data.lengths)
        unit = within * blocks // np.repeat(data.lengths, data.lengths)
        spell = np.median(Runs.of(codes, data.offsets).lengths)
        gap = int(min(spell, _WIDEST_GAP * np.median(data.lengths) / blocks))
        names = [f"block {number + 1}" for number in range(blocks)]
        return cls(BLOCKS, names, unit, _folds(_counts(unit, codes, classes), folds, rng), gap)

    @property
    def folds(self) -> list[int]:
        return np.unique(self.fold[self.fold >= 0]).tolist()

    def split(self, fold: int, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows to train on, and which to test."""
        test = self.fold[self.unit] == fold
        train = ~test
        if self.gap:
            runs = Runs.of(test, offsets)
            for first, length, _, case in zip(*runs.where(runs.values), strict=True):
                low, high = np.clip(
                    [first - self.gap, first + length + self.gap], *offsets[case : case + 2]
                )
                train[low:high] = False
        return train, test


def _counts(unit: np.ndarray, codes: np.ndarray, classes: int) -> np.ndarray:
    known = codes >= 0
    cells = (unit.max() + 1) * classes
    return np.bincount(unit[known] * classes + codes[known], minlength=cells).reshape(-1, classes)


def _folds(counts: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A unit without labels is in no fold."""
    fold = np.full(len(counts), -1)
    labelled = counts.any(axis=1)
    fold[labelled] = balanced_folds(counts[labelled], folds, rng)
    return fold
