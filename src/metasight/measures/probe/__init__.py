"""Probes: cheap stand-ins for the learners, cross-validated on a bounded sample.

Unlike the landmarkers, they see what the learners see (encoded, scaled, shuffled rows) and are
scored as the learners are. To add one, add a line to `STAND_INS`.
"""

import math
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from metasight.compiled import thread_map
from metasight.folds import FOLDS
from metasight.measures.probe import boosting, distance, forest, linear, numeric, perceptron
from metasight.measures.probe.folds import Fold, draw_folds, precise_rows
from metasight.measures.probe.scores import OF_A_THIRD, SCORES, Outcome, Score
from metasight.measures.registry import Qualified, Undefined, intermediate, measure
from metasight.measures.shared.labels import NO_CLASSES
from metasight.metrics import title_of
from metasight.table.prepare import FEWEST_NUMBERS, Prepared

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


@intermediate
def probe_folds(table: Prepared, y: np.ndarray, rng: np.random.Generator) -> Any:
    if table.classes is None:
        if len(y) < FEWEST_NUMBERS:
            raise Undefined(f"A numeric target needs {FEWEST_NUMBERS} rows.")
    elif len(table.classes) < 2:
        raise Undefined("There is only one class.")
    elif np.count_nonzero(np.bincount(y) >= FOLDS) < 2:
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
def probe_effective_rows(table: Prepared, y: np.ndarray) -> float:
    """Rows of a balanced table, or a normal target, on which a score would be as precise."""
    if np.ptp(y / 2) == 0:
        raise Undefined("The target has only one value.")
    return precise_rows(table.for_learners.task)


@probe(bounds=(-math.inf, math.inf))
def probe_svm_gain(
    table: Prepared, probe_folds: list[Fold], probe_svm: float, n_jobs: int
) -> float:
    """Score that the SVM probe would gain from the rows it left out, by its learning curve."""
    first, stand_in, taken = probe_folds[0], distance.support_vectors, distance.svm_rows
    if first.is_numeric:
        stand_in, taken = numeric.kernel_ridge, numeric.kernel_rows
    offered = len(first.y) * len(table.columns) / len(first.sample.y)
    if offered < 1.2 * taken(first):
        return 0.0
    third = _outcome(partial(stand_in, share=1 / 3), probe_folds, n_jobs)
    # Each tripling of the rows is taken to gain half as much as the one before.
    triplings = math.log(offered / taken(first), 3)
    return (probe_svm - SCORES[""].of(third)) * (1 - 0.5**triplings)


def _outcome(stand_in: Callable[[Fold], np.ndarray], folds: list[Fold], n_jobs: int) -> Outcome:
    def predict(fold: Fold) -> tuple[Fold, np.ndarray]:
        shape = (len(fold.truth),) if fold.is_numeric else (len(fold.truth), fold.classes)
        return fold, stand_in(fold).reshape(-1, *shape)

    # Small folds hold the GIL for most of their time, and threads would only slow them.
    return thread_map(predict, folds, n_jobs if folds[0].sample.X.size > 10_000 else 1)


def _register(learner: str, title: str, stand_in: Callable[[Fold], np.ndarray]) -> None:
    twin_title, twin = numeric.STAND_INS.get(learner, ("", None))

    def run(probe_folds: list[Fold], n_jobs: int) -> Outcome:
        if not probe_folds[0].is_numeric:
            return _outcome(stand_in, probe_folds, n_jobs)
        if twin is None:
            raise Undefined(NO_CLASSES)
        return _outcome(twin, probe_folds, n_jobs)

    run.__name__ = source = f"probe_{learner}_outcome"
    # A long table has one fold, so threads cannot share out the folds.
    intermediate(run, side_by_side=True)
    is_forest = stand_in in (forest.random_forest, forest.extra_trees)
    for suffix, score in (SCORES | {"_few": OF_A_THIRD} if is_forest else SCORES).items():
        read = _reader(source, score)
        read.__doc__ = f"{score.title} of {'a third of ' * score.of_parts}{title}."
        if twin and score.numeric:
            read.__doc__ += f" For a number, the {title_of(score.numeric)} of {twin_title}."
        probe(read, name=f"probe_{learner}{suffix}", family=score.family)


def _reader(source: str, score: Score) -> Callable[[Outcome], float]:
    def read(outcome: Outcome) -> float:
        if outcome[0][0].is_numeric and not score.numeric:
            raise Undefined(NO_CLASSES)
        return score.of(outcome)

    # The registry finds a measure's inputs by the names of its parameters.
    read.__signature__ = Signature([Parameter(source, Parameter.POSITIONAL_ONLY)])  # type: ignore[attr-defined]
    return read


for _learner, (_title, _stand_in) in STAND_INS.items():
    _register(_learner, _title, _stand_in)
