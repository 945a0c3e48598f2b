"""The range of a numeric target, and intervals from a model's held-out errors."""

from dataclasses import dataclass

import numpy as np

from metasight.errors import InputError

_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Amounts:
    """The least, mean and greatest training target, and the held-out error at each percentile."""

    bounds: np.ndarray
    errors: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.bounds[1])

    def clipped(self, predicted: np.ndarray) -> np.ndarray:
        return np.clip(predicted, self.bounds[0], self.bounds[2])

    def interval(self, predicted: np.ndarray, level: float) -> np.ndarray:
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
        return predicted[:, None] + np.interp(level, _LEVELS, self.errors) * np.array([-1, 1])

    def check(self) -> None:
        fits = (self.bounds.shape, self.errors.shape) == ((3,), _LEVELS.shape)
        if not fits or not (np.isfinite(self.bounds).all() and np.isfinite(self.errors).all()):
            raise ValueError("its record of the target is wrong")


def error_quantiles(targets: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> Amounts:
    """`truth` are those of all the `targets` that were `predicted` while held out."""
    bounds = np.array([np.nanmin(targets), np.nanmean(targets), np.nanmax(targets)])
    # As in conformal prediction, a new case is one more among those that were held out.
    levels = np.minimum(_LEVELS * (1 + 1 / len(truth)), 1)
    return Amounts(bounds, np.quantile(np.abs(predicted - truth), levels, method="higher"))
