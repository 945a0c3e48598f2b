"""The metrics of a learner. To add one, add a record to `METRICS`.

Labels are class codes 0..q-1 and scores have one column per class. These are our own rather than
scikit-learn's, whose input checks cost more than a small fold's model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from metasight.compiled import kernel
from metasight.errors import unknown_name

CLASSIFICATION = "classification"
REGRESSION = "regression"
# exp(-log loss). Unlike the loss it is bounded, so a few wild scores do not swamp an advisor.
LIKELIHOOD = "likelihood"


@dataclass(frozen=True)
class Metric:
    """`score(truth, prediction)` gets the kind of prediction that it `needs`.

    A "ranking" is a score per class, of which only the order counts; "positives" is one with NaN
    for a class that does not count as positive. `chance(class shares)` is what is scored without
    looking at the columns, or None where that depends on the target's units. An unbounded
    error is predicted `via` a bounded score: its name, and what converts it given the targets.
    """

    name: str
    title: str
    score: Callable[[np.ndarray, np.ndarray], float]
    needs: Literal["ranking", "positives", "probabilities", "classes", "numbers"]
    chance: Callable[[np.ndarray], float] | None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    of_part: Callable[[np.ndarray, np.ndarray, np.ndarray], float] | None = None
    via: tuple[str, Callable[[Any, np.ndarray], Any]] | None = None

    def of_fold(self, y: np.ndarray, rows: np.ndarray, prediction: np.ndarray) -> float:
        """Of these rows of the targets `y`, such that the folds' scores can be averaged."""
        return (
            self.of_part(y, rows, prediction) if self.of_part else self.score(y[rows], prediction)
        )

    @property
    def task(self) -> str:
        return REGRESSION if self.needs == "numbers" else CLASSIFICATION

    @property
    def perfect(self) -> float:
        return self.bounds[self.higher_is_better]


def hand_till_auc(y: np.ndarray, scores: np.ndarray) -> float:
    """The mean AUC over ordered pairs of the classes present; NaN with fewer than two."""
    columns = np.ascontiguousarray(scores.T, dtype=float)
    return _mean_auc(y.astype(np.intp), columns, columns.argsort(axis=1))


@kernel
def _mean_auc(y: np.ndarray, scores: np.ndarray, orders: np.ndarray) -> float:
    """Each row earns the other classes' rows below it, and half of those that it ties with."""
    sizes = np.zeros(len(scores), np.int64)
    for code in y:
        sizes[code] += 1
    total, present = 0.0, 0
    for code in range(len(scores)):
        if sizes[code]:
            present += 1
            below = tied = members = 0.0
            for at, row in enumerate(orders[code]):
                members += y[row] == code
                tied += (y[row] != code) / sizes[y[row]]
                if at + 1 == len(y) or scores[code, orders[code, at + 1]] != scores[code, row]:
                    total += members / sizes[code] * (below + tied / 2)
                    below, tied, members = below + tied, 0.0, 0.0
    return min(total / (present * (present - 1)), 1.0) if present > 1 else np.nan


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    """The mean precision at the score of each positive row."""
    hits = np.sort(scores[positive])
    if not len(hits):
        return np.nan
    found = len(hits) - hits.searchsorted(hits)
    flagged = len(scores) - np.sort(scores).searchsorted(hits)
    return float(np.mean(found / flagged))


def balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes present."""
    sizes = np.bincount(y)
    right = np.bincount(y, weights=predicted == y)
    return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(y)), y]
    return float(-np.log(np.maximum(given, np.finfo(float).eps)).mean())


def _mean_precision(y: np.ndarray, positives: np.ndarray) -> float:
    counted = [code for code in np.unique(y) if not np.isnan(positives[0, code])]
    return float(np.mean([average_precision(y == code, positives[:, code]) for code in counted]))


def _accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(predicted == y))


def _rmse(y: np.ndarray, predicted: Any) -> float:
    return float(np.hypot.reduce(y - predicted)) / math.sqrt(len(y))


def _mae(y: np.ndarray, predicted: Any) -> float:
    return float(np.abs(y - predicted).mean())


def _share_of_error(
    name: str, title: str, error: Callable[..., float], guess: Callable[..., Any], power: int
) -> Metric:
    """The share of a guess's error that a prediction removes."""

    def of_part(y: np.ndarray, rows: np.ndarray, predicted: np.ndarray) -> float:
        # Against all rows: in a fold that lacks the far values, a guess has next to no error.
        guessed = error(y, guess(y))
        return 1 - min(error(y[rows], predicted) / guessed, 1e100) ** power if guessed else np.nan

    def score(y: np.ndarray, predicted: np.ndarray) -> float:
        return of_part(y, np.arange(len(y)), predicted)

    return Metric(name, title, score, "numbers", lambda _: 0.0, True, (-math.inf, 1), of_part)


def _from_r2(r2: Any, y: np.ndarray) -> Any:
    return _rmse(y, np.mean(y)) * np.sqrt(1 - r2)


def _from_d2(d2: Any, y: np.ndarray) -> Any:
    return _mae(y, np.median(y)) * (1 - d2)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", "AUC", hand_till_auc, "ranking", lambda shares: 0.5),
        Metric(
            "average_precision",
            "average precision",
            _mean_precision,
            "positives",
            lambda shares: shares.min() if len(shares) == 2 else 1 / len(shares),
        ),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            balanced_accuracy,
            "classes",
            lambda shares: 1 / len(shares),
        ),
        Metric("accuracy", "accuracy", _accuracy, "classes", np.max),
        Metric(
            "log_loss",
            "log loss",
            log_loss,
            "probabilities",
            lambda shares: -shares @ np.log(shares),
            higher_is_better=False,
            bounds=(0, math.inf),
            via=(LIKELIHOOD, lambda likelihood, _: -np.log(np.maximum(likelihood, 1e-15))),
        ),
        _share_of_error("r2", "R²", _rmse, np.mean, 2),
        _share_of_error("d2", "D²", _mae, np.median, 1),
        Metric("rmse", "RMSE", _rmse, "numbers", None, False, (0, math.inf), via=("r2", _from_r2)),
        Metric("mae", "MAE", _mae, "numbers", None, False, (0, math.inf), via=("d2", _from_d2)),
    )
}


def positives(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of two classes the smaller is the positive one; of more, each is in turn."""
    found = scores.copy()
    if len(sizes) == 2:
        found[:, int(sizes[1] > sizes[0])] = np.nan
    return found


def metrics_for(task: str) -> list[Metric]:
    """The task's default comes first."""
    return [metric for metric in METRICS.values() if metric.task == task]


def metric_for(task: str, name: str | None) -> Metric:
    offered = {known.name: known for known in metrics_for(task)}
    if name is not None and name not in offered:
        raise unknown_name(f"{task} metric", name, offered)
    return offered[name or next(iter(offered))]


def figure(score: float) -> str:
    """A score or an error, in any units."""
    size = abs(score)
    if size and not 0.001 <= size < 1e9:
        return f"{score:.3g}"
    return f"{score:,.0f}" if size >= 1_000 else f"{score:.3f}" if size < 10 else f"{score:.4g}"


def title_of(name: str) -> str:
    """Scores made elsewhere may be in a metric that has no record."""
    return METRICS[name].title if name in METRICS else name.replace("_", " ")
