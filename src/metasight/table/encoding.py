"""The numbers that learners and probes see: each role's encoders, then standard scaling."""

from dataclasses import dataclass

import numpy as np

from metasight.table.columns import Columns
from metasight.table.encoders.calendar import Calendar
from metasight.table.encoders.levels import CommonIndicators, Indicators, TargetMeans
from metasight.table.encoders.numbers import DrawnIn, Filled
from metasight.table.encoders.training import Encoder, Output, Training
from metasight.table.encoders.words import Words
from metasight.table.roles import ROLES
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
