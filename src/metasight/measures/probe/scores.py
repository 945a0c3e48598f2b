"""How a stand-in's held-out predictions are scored: one way for each metric of the learners."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metasight import metrics
from metasight.measures.probe.boosting import softmax
from metasight.measures.probe.folds import Fold

# Each fold with its predictions: (parts of an ensemble, test rows), and for classes a last axis.
Outcome = list[tuple[Fold, np.ndarray]]

# A few trees say "never" where a hundred would not.
_LEAST_CHANCE = 0.002
# Each helps to predict its own metric only.
_FURTHER = "probe-metrics"
_SLOPES = (0.5, 1, 1.5, 2, 3, 5)


class Score(NamedTuple):
    """`metric` is the learners' metric that it foretells; for a number, `numeric` is."""

    metric: str
    title: str
    of_classes: Callable[[np.ndarray, np.ndarray], float]
    numeric: str | None = None
    of_parts: bool = False
    family: str = "probe"

    def of(self, outcome: Outcome) -> float:
        pairs = [
            (fold, said)
            for fold, parts in outcome
            for said in (parts if self.of_parts else [parts.mean(axis=0)])
        ]
        if not outcome[0][0].is_numeric:
            return sum(self.of_classes(fold.truth, said) for fold, said in pairs) / len(pairs)
        power, errors, guessed = 2 if self.numeric == "r2" else 1, 0.0, 0.0
        for fold, said in pairs:
            said = np.clip(said, fold.numbers.min(), fold.numbers.max())
            guess = 0 if power == 2 else np.median(fold.numbers)
            errors += (np.abs(said - fold.truth) ** power).sum()
            guessed += (np.abs(guess - fold.truth) ** power).sum()
        return max(1 - errors / max(guessed, 1e-12), 0)


def _likelihood(y: np.ndarray, scores: np.ndarray) -> float:
    versions = [np.maximum(scores, _LEAST_CHANCE)]
    if not np.allclose(scores.sum(axis=1), 1, atol=1e-3) or scores.min() < 0:
        # An SVM's votes, which the real one calibrates too.
        versions = [softmax(slope * scores, axis=1) for slope in _SLOPES]
    return float(np.exp(-min(metrics.log_loss(y, chances) for chances in versions)))


def _precision(y: np.ndarray, scores: np.ndarray) -> float:
    positives = metrics.positives(scores, np.bincount(y, minlength=scores.shape[1]))
    return metrics.METRICS["average_precision"].score(y, positives)


def _of_picks(metric: str) -> Callable[[np.ndarray, np.ndarray], float]:
    return lambda y, scores: metrics.METRICS[metric].score(y, scores.argmax(axis=1))


# By the ending of a probe's name.
SCORES = {
    "": Score("auc", "AUC", metrics.hand_till_auc, "r2"),
    "_balanced": Score(
        "balanced_accuracy", "Balanced accuracy", _of_picks("balanced_accuracy"), "d2"
    ),
    "_accuracy": Score("accuracy", "Accuracy", _of_picks("accuracy"), family=_FURTHER),
    "_precision": Score("average_precision", "Average precision", _precision, family=_FURTHER),
    "_likelihood": Score(
        metrics.LIKELIHOOD, "Likelihood, or exp(-log loss),", _likelihood, family=_FURTHER
    ),
}
OF_A_THIRD = SCORES[""]._replace(of_parts=True)
