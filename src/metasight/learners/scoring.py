"""Cross-validate one learner on one prepared table."""

import math
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from sklearn import config_context
lazy from threadpoolctl import threadpool_limits

from metasight import metrics
from metasight.errors import InputError
from metasight.learners.portfolio import make_learner
from metasight.table.prepare import Prepared

HIGHER_IS_BETTER = {
    "auc": True,
    "average_precision": True,
    "balanced_accuracy": True,
    "accuracy": True,
    "log_loss": False,
}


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
        * (metrics.FOLDS if name == "seconds" else 1)
        for name, values in folds.items()
    }


def cross_validate(table: Prepared, learner: str, *, seed: int, repeats: int = 1) -> Run:
    """Score a learner on one thread. An error of the learner itself is a failed run."""

    y = table.codes
    folds = [
        (train, test)
        for train, test in metrics.splits(
            y, groups=table.groups, times=table.times, seed=seed, repeats=repeats
        )
        if len(np.unique(y[train])) > 1 and len(np.unique(y[test])) > 1
    ]
    if not folds:
        raise InputError(
            "No fold has two classes on both sides, because the classes follow the groups or "
            "the time. Use finer groups, or add rows."
        )
    pipeline = make_learner(learner, seed=seed)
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
            scored = [_score_fold(pipeline, table, train, test) for train, test in folds]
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
        started = time.thread_time()
        np.argsort(values.ravel(), kind="stable")
        np.exp(values @ values / 200)
        sum(step * step for step in range(30_000))
        timings.append(time.thread_time() - started)
    return min(timings)


def _score_fold(
    pipeline: Any, table: Prepared, train: np.ndarray, test: np.ndarray
) -> dict[str, float]:
    y = table.codes
    sizes = np.bincount(y)
    started = time.thread_time()
    pipeline.fit(table.columns.take(train), y[train])
    output, predicted, are_probabilities = _outputs(pipeline, table.columns.take(test))
    seconds = time.thread_time() - started
    if not np.isfinite(output).all():
        raise FloatingPointError("the learner's scores are not finite")
    # A class that the training rows lack gets the lowest score everywhere.
    scores = np.full((len(test), len(sizes)), 0 if are_probabilities else output.min())
    scores = scores.astype(float)
    scores[:, pipeline.classes_] = output
    truth = y[test]
    positives = [1 if sizes[1] <= sizes[0] else 0] if len(sizes) == 2 else np.unique(truth)
    precisions = [metrics.average_precision(truth == code, scores[:, code]) for code in positives]
    return {
        "auc": metrics.hand_till_auc(truth, scores),
        "average_precision": float(np.mean(precisions)),
        "balanced_accuracy": metrics.balanced_accuracy(truth, predicted),
        "accuracy": float(np.mean(predicted == truth)),
        "log_loss": metrics.log_loss(truth, scores) if are_probabilities else np.nan,
        "seconds": seconds,
    }


def _outputs(pipeline: Any, rows: Any) -> tuple[np.ndarray, np.ndarray, bool]:
    """A score per class, the predicted classes, and whether the scores are probabilities."""
    if hasattr(pipeline, "predict_proba"):
        probabilities = pipeline.predict_proba(rows)
        return probabilities, pipeline.classes_[probabilities.argmax(axis=1)], True
    margins = pipeline.decision_function(rows)
    if margins.ndim == 1:
        return np.column_stack([-margins, margins]), pipeline.classes_[(margins > 0) * 1], False
    return margins, pipeline.predict(rows), False
