"""The numbers that learners and probes see: each role's encoders, then standard scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metasight.table.columns import Columns
from metasight.table.encoders.calendar import Calendar
from metasight.table.encoders.levels import CommonIndicators, Indicators, TargetMeans
from metasight.table.encoders.numbers import DrawnIn, Filled
from metasight.table.encoders.training import Encoder, Output, Training
from metasight.table.encoders.words import Words
from metasight.table.roles import CATEGORY, ROLES
from metasight.table.task import Task

ENCODERS: dict[str, type[Encoder]] = {
    "numbers": Filled,
    "drawn-in numbers": DrawnIn,
    "indicators": Indicators,
    "common levels": CommonIndicators,
    "target means": TargetMeans,
    "calendar": Calendar,
    "words": Words,
}
# No training row lies this many deviations out, and single precision holds its square.
_FARTHEST = 1e6


@dataclass(frozen=True)
class Encoding:
    """Learned from training rows. `steps` are fitted encoders, each with its columns."""

    steps: tuple[tuple[list[int], Encoder], ...]
    units: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, columns: Columns, task: Task, seed: int) -> tuple[Encoding, np.ndarray]:
        """The encoding, and the training rows as learners are to see them.

        Those differ from what `apply` gives: a row is never encoded by its own label.
        """
        training, steps, parts = Training(task, seed), [], []
        for encoder, positions in _plan(columns):
            if task.y is not None or not encoder.uses_target:
                fitted, part = encoder.fit(columns.select(positions), training)
                steps.append((positions, fitted))
                parts.append(part)
        X = _joined(parts, len(columns))
        low, high = X.min(axis=0), X.max(axis=0)
        # Powers of two change no digit, and keep the squares of 1e300 and 1e-300 in range.
        units = np.ldexp(1.0, np.frexp(np.maximum(high, -low))[1] - 1)
        X /= units
        varies = high > low
        means = np.where(varies, X.mean(axis=0), X[0])
        X -= means
        deviations = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
        deviations[~varies] = 1 / units[~varies]
        X /= deviations
        return cls(tuple(steps), units, means, deviations), X

    def apply(self, columns: Columns) -> np.ndarray:
        parts = [encoder.apply(columns.select(positions)) for positions, encoder in self.steps]
        X = _joined(parts, len(columns))
        with np.errstate(over="ignore"):
            X /= self.units
            X -= self.means
            X /= self.deviations
        return np.clip(X, -_FARTHEST, _FARTHEST, out=X)

    def outputs(self, columns: Columns) -> list[Output]:
        """For the columns that it was fitted on, which need hold no row."""
        return [
            Output(name, positions[source], None if second is None else positions[second])
            for positions, encoder in self.steps
            for name, source, second in encoder.outputs(columns.select(positions))
        ] or [Output("constant", 0)]


@dataclass(frozen=True)
class NativeEncoding:
    """For trees that take categories and gaps: the encoding's numbers, with the gaps put back."""

    numbers: Encoding
    levels: tuple[pd.Index, ...]
    categories: list[int]
    others: list[int]
    gappy: list[tuple[int, int]]

    @classmethod
    def fit(cls, columns: Columns, task: Task, seed: int) -> tuple[NativeEncoding, pd.DataFrame]:
        categories = [at for at, role in enumerate(columns.roles) if role == CATEGORY.name]
        others = [at for at, role in enumerate(columns.roles) if role != CATEGORY.name]
        rest = columns.select(others)
        numbers, X = Encoding.fit(rest, task, seed)
        # A filled number is the output that has its column's own name.
        gappy = [
            (at, output.source)
            for at, output in enumerate(numbers.outputs(rest) if others else ())
            if output.name == rest.names[output.source]
        ]
        known = tuple(pd.Index(columns.values[:, at]).dropna().unique() for at in categories)
        fitted = cls(numbers, known, categories, others, gappy)
        return fitted, fitted._framed(X, columns)

    def apply(self, columns: Columns) -> pd.DataFrame:
        return self._framed(self.numbers.apply(columns.select(self.others)), columns)

    def outputs(self, columns: Columns) -> list[Output]:
        found = self.numbers.outputs(columns.select(self.others))
        return [*found, *(Output(columns.names[at], at) for at in self.categories)]

    def _framed(self, X: np.ndarray, columns: Columns) -> pd.DataFrame:
        for at, source in self.gappy:
            X[np.isnan(columns.values[:, self.others[source]]), at] = np.nan
        frame = pd.DataFrame(X)
        for at, known in zip(self.categories, self.levels, strict=True):
            codes = known.get_indexer(columns.values[:, at])
            frame[frame.shape[1]] = pd.Categorical.from_codes(codes, range(max(len(known), 1)))
        return frame


def fit_encoding(columns: Columns, task: Task, seed: int, *, native: bool) -> tuple[Any, Any]:
    return (NativeEncoding if native else Encoding).fit(columns, task, seed)


def uses_target(columns: Columns) -> bool:
    return any(encoder.uses_target for encoder, _ in _plan(columns))


def _plan(columns: Columns) -> list[tuple[type[Encoder], list[int]]]:
    roles = set(columns.roles)
    return [
        (encoder, [at for at, role in enumerate(columns.roles) if role in served])
        for name, encoder in ENCODERS.items()
        if (served := {role for role in roles if name in ROLES[role].encoders})
    ]


def _joined(parts: list[np.ndarray], rows: int) -> np.ndarray:
    """A learner needs a column, even where the only one was a date that tells nothing."""
    parts = [part for part in parts if part.shape[1]] or [np.zeros((rows, 1))]
    return np.concatenate(parts, axis=1, dtype=float)
