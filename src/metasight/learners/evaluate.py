"""Really run the learners on a table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, ClassVar

import pandas as pd

from metasight.errors import InputError, listing
from metasight.learners.portfolio import find_learners, portfolio_for, serving
from metasight.learners.scoring import Run, cross_validate, summarise
from metasight.metrics import metrics_for
from metasight.table.prepare import for_scoring, prepare


class Evaluation(pd.DataFrame):
    """A DataFrame indexed by learner that also has `.notes`."""

    _metadata: ClassVar[list[str]] = ["notes"]
    notes: tuple[str, ...] = ()


def evaluate(
    X: Any,
    y: Any = None,
    *,
    learners: Any = None,
    task: str | None = None,
    groups: Any = None,
    time: Any = None,
    seed: int = 0,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    progress: Callable[[int, int, str], None] | None = None,
) -> Evaluation:
    """Cross-validate each learner on the same five folds, on one thread.

    learners     portfolio names, import paths or scikit-learn estimators, or a mapping of names
                 to those; by default the task's portfolio. All get the same encoded table
    task, groups, time, drop, keep, categorical   as in `prepare`
    seed         for the folds, and for every `random_state` that is left open
    progress     is called with (done, total, name) before each learner

    The result has each metric's mean over the folds, `status`, and the CPU `seconds` of all
    five. A learner that raises gets NaN, and its error is in `.notes`.
    """
    named = find_learners(learners)
    columns = {"drop": drop, "keep": keep, "categorical": categorical}
    table = for_scoring(prepare(X, y, task=task, groups=groups, time=time, **columns))
    kind = str(table.task.kind)
    chosen = serving(kind, named)
    if learners is not None and (unfit := [name for name in named if name not in chosen]):
        raise InputError(
            f"{listing(unfit)} cannot learn this target, which is one for {kind}. Choose from "
            f"{', '.join(portfolio_for(kind))}, or set task (--task)."
        )
    runs = {}
    for done, (name, learner) in enumerate(chosen.items()):
        if progress:
            progress(done, len(chosen), name)
        runs[name] = cross_validate(table, learner, seed=seed)
    return evaluation(runs, kind, table.notes)


def evaluation(runs: Mapping[str, Run], task: str, notes: Iterable[str] = ()) -> Evaluation:
    result = Evaluation(
        [{**summarise(run.folds), "status": run.status} for run in runs.values()],
        index=pd.Index(list(runs), name="learner"),
        columns=[*(metric.name for metric in metrics_for(task)), "status", "seconds"],
    )
    failures = [f"{name} failed: {run.message}" for name, run in runs.items() if run.message]
    result.notes = (*notes, *failures)
    return result
