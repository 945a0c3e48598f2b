"""`check`: findings, columns, the learning curve and subgroups, from one cross-validation."""

from collections.abc import Callable, Collection
from typing import Any

from metasight.checkup import curve, findings, importance
from metasight.checkup.exam import Exam
from metasight.checkup.pairs import MOST_COLUMNS
from metasight.checkup.result import Checkup
from metasight.checkup.subgroups import failing_subgroups
from metasight.compiled import worker_count
from metasight.errors import InputError
from metasight.measures.engine import OneBlasThread
from metasight.table.prepare import prepare


def check(
    X: Any,
    y: Any = None,
    *,
    task: str | None = None,
    metric: str | None = None,
    groups: Any = None,
    time: Any = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    progress: Callable[[int, int, str], None] | None = None,
) -> Checkup:
    """What is wrong or notable in a table, which columns matter, and whether more rows would help.

    task         "classification" or "regression"; found from `y` unless given
    metric       of the scores: "auc" or "r2" unless given
    groups, time, drop, keep, categorical   as in `prepare`
    seed, n_jobs the same seed gives the same result for any n_jobs
    progress     is called with (done, total, what) before each step
    """
    options = {"drop": drop, "keep": keep, "categorical": categorical}
    table = prepare(X, y, groups=groups, time=time, task=task, **options)
    exam = Exam.of(table, metric, seed, worker_count(n_jobs))
    steps = ["fitting a quick model", *findings.FINDERS, "columns", "the learning curve"]

    def begin(step: str) -> None:
        if progress:
            progress(steps.index(step), len(steps), step)

    with OneBlasThread():
        begin(steps[0])
        if not exam.trial.fits:
            raise InputError(
                "No fold has different targets on both sides, because the target follows the "
                "groups or the time. Use finer groups, or add rows."
            )
        found = []
        for step, finders in findings.FINDERS.items():
            begin(step)
            found += findings.run(exam, finders)
        begin("columns")
        columns = importance.column_table(exam)
        leading = importance.leading(columns) if exam.beats_chance else []
        ranked = [name for name in columns.index if name in exam.table.features.names]
        begin("the learning curve")
        points = curve.learning_curve(exam)
        return Checkup(
            task=exam.metric.task,
            metric=exam.metric.name,
            score=exam.trial.score,
            beats_chance=exam.beats_chance,
            findings=findings.worst_first(exam, found),
            columns=columns,
            effects={name: importance.effect(exam, name) for name in leading},
            curve=points,
            outlook=curve.outlook(exam, points),
            subgroups=failing_subgroups(exam, ranked),
            notes=(*exam.whole.notes, *_notes(exam)),
        )


def _notes(exam: Exam) -> list[str]:
    notes = []
    if len(exam.table.features) < len(exam.whole.features):
        notes.append(f"Models learned from a sample of {len(exam.table.features):,} rows.")
    if len(exam.whole.features.names) > MOST_COLUMNS:
        notes.append(f"Pairs of columns were compared among the first {MOST_COLUMNS:,} only.")
    return notes
