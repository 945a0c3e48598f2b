"""Cross-validate one learner on one prepared table."""

import math
import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from sklearn import config_context
lazy from threadpoolctl import threadpool_limits

from metasight.errors import InputError
from metasight.folds import FOLDS
from metasight.learners.learner import Learner
from metasight.metrics import metrics_for, positives
from metasight.table.encoding import fit_encoding
from metasight.table.prepare import Prepared

# Windows counts a thread's time in steps of 16 ms, which is longer than many fits.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


@dataclass(frozen=True)
class Run:
    """`folds` maps each metric, and "seconds", to one value per fold."""

    status: str = "ok"
    message: str = ""
    folds: dict[str, list[float]] = field(default_factory=dict)
    calibration: float | None = None


def summarise(folds: Mapping[str, Sequence[float | None]]) -> dict[str, float]:
    """Each metric's mean over the folds, and the CPU seconds of one 5-fold run."""
    return {
        name: math.fsum(np.nan if value is None else value for value in values)
        / len(values)
        * (FOLDS if name == "seconds" else 1)
        for name, values in folds.items()
    }


def cross_validate(table: Prepared, learner: Learner, *, seed: int, repeats: int = 1) -> Run:
    """Score a learner on one thread. An error of the learner itself is a failed run."""
    folds = table.task.scorable_splits(seed, repeats)
    if not folds:
        raise InputError(
            "No fold has two classes or values on both sides, because the target follows the "
            "groups or the time. Use finer groups, or add rows."
        )
    models = [learner.estimator(seed) for _ in folds]
    with (
        threadpool_limits(1),
        config_context(skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        # Default settings are the definition, converged or not. A short filter list also
        # matters for speed: forests replay it for every tree.
        warnings.resetwarnings()
        warnings.simplefilter("ignore")
        try:
            scored = [_score_fold(learner, models.pop(), table, *fold, seed) for fold in folds]
        except MemoryError:
            raise
        except Exception as error:
            return Run("failed", f"{type(error).__name__}: {error}".splitlines()[0])
    return Run(folds={name: [fold[name] for fold in scored] for name in scored[0]})


def calibration_seconds() -> float:
    """CPU seconds of a fixed job, by which timings from different machines compare."""
    values = np.sin(np.arange(40_000.0)).reshape(200, 200)
    timings = []
    for _ in range(3):
        started = _clock()
        np.argsort(values.ravel(), kind="stable")
        np.exp(values @ values / 200)
        sum(step * step for step in range(30_000))
        timings.append(_clock() - started)
    return min(timings)


def _score_fold(
    learner: Learner, model: Any, table: Prepared, train: np.ndarray, test: np.ndarray, seed: int
) -> dict[str, float]:
    y, features, started = table.y, table.features, _clock()
    assert y is not None
    encoding, encoded = fit_encoding(
        features.rows(train), table.task.rows(train), seed, native=learner.native
    )
    model.fit(encoded, y[train])
    rows = encoding.apply(features.rows(test))
    if table.classes is None:
        predictions = {"numbers": _finite(np.ravel(model.predict(rows)))}
    else:
        predictions = _predictions(model, rows, np.bincount(y), bool(learner.with_probabilities))
    seconds = _clock() - started
    scores = {
        metric.name: metric.of_fold(y, test, predictions[metric.needs])
        if metric.needs in predictions
        else np.nan
        for metric in metrics_for(str(table.task.kind))
    }
    return scores | {"seconds": seconds}


def _finite(output: np.ndarray) -> np.ndarray:
    if not np.isfinite(output).all():
        raise FloatingPointError("the learner's scores are not finite")
    return output


def _predictions(
    model: Any, rows: np.ndarray, sizes: np.ndarray, by_margins: bool
) -> dict[str, np.ndarray]:
    """Each kind of prediction that the model can give, under the name by which metrics need it."""

    def per_class(output: np.ndarray, absent: float) -> np.ndarray:
        # A class that the training rows lack gets the lowest score everywhere.
        scores = np.full((len(rows), len(sizes)), absent, dtype=float)
        scores[:, model.classes_] = _finite(output)
        return scores

    found = {}
    if hasattr(model, "predict_proba"):
        found["ranking"] = found["probabilities"] = per_class(model.predict_proba(rows), 0)
        found["classes"] = found["ranking"].argmax(axis=1)
    if by_margins or not found:
        margins = model.decision_function(rows)
        two = margins.ndim == 1
        found["classes"] = model.classes_[(margins > 0) * 1] if two else model.predict(rows)
        margins = np.column_stack([-margins, margins]) if two else margins
        found["ranking"] = per_class(margins, margins.min())
    return found | {"positives": positives(found["ranking"], sizes)}
