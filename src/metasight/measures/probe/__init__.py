"""Probes: cheap stand-ins for the learners, cross-validated on a bounded sample.

Unlike the landmarkers, they see what the learners see (encoded, scaled, shuffled rows) and are
scored as the learners are, in AUC. To add one, add a line to `STAND_INS`.
"""

import math
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np

from metasight.compiled import thread_map
from metasight.folds import FOLDS
from metasight.measures.probe import boosting, distance, forest, linear, perceptron
from metasight.measures.probe.folds import Fold, draw_folds
from metasight.measures.registry import Qualified, Undefined, intermediate, measure
from metasight.metrics import balanced_accuracy, hand_till_auc
from metasight.table.prepare import Prepared

# Each gives (test rows, classes) scores, or a stack of those from the parts of an ensemble.
STAND_INS: dict[str, tuple[str, Callable[[Fold], np.ndarray]]] = {
    "svm": ("an RBF SVM on at most 4,000 rows", distance.support_vectors),
    "rf": ("a random forest of 30 trees", forest.random_forest),
    "mlp": ("a briefly trained perceptron", perceptron.perceptron),
    "et": ("30 extra trees", forest.extra_trees),
    "hgb": ("a few rounds of gradient boosting", boosting.boosted_trees),
    "lr": ("logistic regression", linear.logistic_regression),
    "knn": ("five nearest neighbours", distance.nearest_neighbours),
    "nb": ("Gaussian naive Bayes", linear.naive_bayes),
    "lda": ("a linear discriminant", linear.linear_discriminant),
    "dt": ("one decision tree", forest.decision_tree),
}

probe = partial(measure, family="probe", bounds=(0, 1), cost="sample", source="Pfahringer 2000")


class Outcome(NamedTuple):
    auc: float
    balanced_accuracy: float
    part_auc: float


@intermediate
def probe_folds(table: Prepared, rival_sizes: np.ndarray, rng: np.random.Generator) -> Any:
    if np.count_nonzero(rival_sizes >= FOLDS) < 2:
        raise Undefined(f"Fewer than two classes have {FOLDS} rows.")
    folds = draw_folds(table, rng)
    if not folds:
        raise Undefined("No fold has two classes on both sides: they follow the groups or time.")
    if (rows := len(folds[0].sample.y)) < len(table.columns):
        return Qualified(folds, f"From a sample of {rows:,} rows.")
    return folds


@probe(bounds=(1, math.inf))
def probe_width(probe_folds: list[Fold]) -> int:
    """Number of columns that a learner sees, once they are encoded."""
    return probe_folds[0].sample.X.shape[1]


@probe(bounds=(0, math.inf), grows=True, cost="n")
def probe_effective_rows(table: Prepared, rival_sizes: np.ndarray) -> float:
    """Rows of a balanced table on which an AUC would be as precise."""
    return table.for_learners.task.effective_rows()


@probe(bounds=(-math.inf, math.inf))
def probe_svm_gain(
    table: Prepared, probe_folds: list[Fold], probe_svm: float, n_jobs: int
) -> float:
    """AUC that the SVM probe would gain from the rows it left out, by its learning curve."""
    first = probe_folds[0]
    offered = len(first.y) * len(table.columns) / len(first.sample.y)
    if offered < 1.2 * distance.svm_rows(first):
        return 0.0
    third = _outcome(partial(distance.support_vectors, share=1 / 3), probe_folds, n_jobs)
    # Each tripling of the rows is taken to gain half as much as the one before.
    triplings = math.log(offered / distance.svm_rows(first), 3)
    return (probe_svm - third.auc) * (1 - 0.5**triplings)


def _outcome(stand_in: Callable[[Fold], np.ndarray], folds: list[Fold], n_jobs: int) -> Outcome:
    def score(fold: Fold) -> tuple[float, float, float]:
        parts = stand_in(fold).reshape(-1, len(fold.truth), fold.classes)
        scores = parts.mean(axis=0)
        auc = hand_till_auc(fold.truth, scores)
        of_parts = [hand_till_auc(fold.truth, part) for part in parts] if len(parts) > 1 else [auc]
        balanced = balanced_accuracy(fold.truth, scores.argmax(axis=1))
        return auc, balanced, sum(of_parts) / len(of_parts)

    # Small folds hold the GIL for most of their time, and threads would only slow them.
    worth_threads = folds[0].sample.X.size > 10_000
    return Outcome(*np.mean(thread_map(score, folds, n_jobs if worth_threads else 1), axis=0))


def _register(learner: str, title: str, stand_in: Callable[[Fold], np.ndarray]) -> None:
    def run(probe_folds: list[Fold], n_jobs: int) -> Outcome:
        return _outcome(stand_in, probe_folds, n_jobs)

    run.__name__ = source = f"probe_{learner}_outcome"
    # A long table has one fold, so threads cannot share out the folds.
    intermediate(run, side_by_side=True)
    fields = {"": ("auc", "AUC"), "_balanced": ("balanced_accuracy", "Balanced accuracy")}
    if stand_in in (forest.random_forest, forest.extra_trees):
        fields["_few"] = ("part_auc", "AUC of a third")
    for suffix, (field, meaning) in fields.items():
        read = _reader(source, field)
        read.__doc__ = f"{meaning} of {title}."
        probe(read, name=f"probe_{learner}{suffix}")


def _reader(source: str, field: str) -> Callable[[Outcome], float]:
    def read(outcome: Outcome) -> float:
        return getattr(outcome, field)

    # The registry finds a measure's inputs by the names of its parameters.
    read.__signature__ = Signature([Parameter(source, Parameter.POSITIONAL_ONLY)])  # type: ignore[attr-defined]
    return read


for _learner, (_title, _stand_in) in STAND_INS.items():
    _register(_learner, _title, _stand_in)
