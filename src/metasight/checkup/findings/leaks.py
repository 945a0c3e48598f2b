"""Columns that hold the answer, alone or in pairs."""

from collections.abc import Iterator

import numpy as np

from metasight.checkup import pairs
from metasight.checkup.exam import NOTABLE, Exam
from metasight.checkup.finding import Finding
from metasight.errors import listing
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table import roles
from metasight.table.encoders.calendar import collection_dates
from metasight.table.giveaway import unexplained_by
from metasight.table.task import Task

# These bounds were set on the choosing half of `benchmarks/check_leaks.py`. Per kind of target,
# the share that a column may leave unexplained and be a leak: whatever the other columns do, and
# where those together leave several times as much.
EXACT = {"classification": 0.05, "regression": 0.003}
_NEARLY = {"classification": 0.25, "regression": 0.01}
_TIMES_THE_REST, _HARD_REST = 3, 0.3
# With fewer rows, luck can bring an honest measurement that near.
_CLEAR_ROWS = 300
# Two bands of a numeric target leave at most this much of its ranks unexplained.
_TWO_BANDS = 0.6
FEWEST_ROWS = 20
_MOST_FORMULAS = 200


def giveaways(exam: Exam) -> list[str]:
    """The columns from which the target can simply be read. No learner sees a bare date."""
    columns, task, _ = exam.screened
    found = exam.unexplained <= EXACT[str(task.kind)]
    if task.classes is None:
        for at in np.flatnonzero(exam.unexplained <= _TWO_BANDS):
            values = columns.values[:, at]
            found[at] |= _is_banded(values, task) or _is_rescaled(values, task)
    else:
        for at in np.flatnonzero(exam.unexplained <= 2 * EXACT[CLASSIFICATION]):
            # A value for each class is the label by another name, though a few are mistyped.
            found[at] |= len(np.unique(columns.values[:, at])) == len(task.classes)
    return [
        columns.names[at] for at in np.flatnonzero(found) if columns.roles[at] != roles.DATE.name
    ]


def whole_target(exam: Exam) -> Iterator[Finding]:
    columns, task, _ = exam.screened
    left, names = exam.unexplained, giveaways(exam)
    plain = np.array(columns.roles) != roles.DATE.name
    near = np.flatnonzero(plain & (left <= _NEARLY[str(task.kind)]))
    if len(names) > 1 and not matter(exam, names):
        # Classes so far apart that many columns tell them.
        return
    if not names and len(near) == 1 and _is_clear(columns.values[:, near[0]]):
        names = [columns.names[near[0]]]
        rest = exam.without(names)
        needed = max(_TIMES_THE_REST * left[near].max(), _HARD_REST)
        if rest is None or not rest.fits or rest.unexplained(*rest.held_out).mean() < needed:
            return
    if names:
        each = "gives" if len(names) == 1 else "each give"
        share = 1 - max(left[columns.names.index(name)] for name in names)
        evidence = f"{listing(names)} {each} the target away, explaining {share:.0%} of it alone."
        yield leak(exam, names, evidence)


def formula(exam: Exam) -> Iterator[Finding]:
    columns, task, _ = exam.screened
    most = EXACT[str(task.kind)]
    if len(giveaways(exam)) > 1:
        return
    numeric = np.flatnonzero(~columns.categorical & (exam.unexplained > 5 * most))
    values = columns.values[:, numeric]
    formulas = pairs.ordering_formulas(values, task)[:_MOST_FORMULAS] if len(numeric) > 1 else []
    best = (most, "", ("", ""))
    for one, sign, other in formulas:
        with np.errstate(all="ignore"):
            result = pairs.OPERATIONS[sign](values[:, one], values[:, other])
        rows = np.flatnonzero(np.isfinite(result))
        if np.isinf(result).mean() > most:
            continue
        if (left := unexplained_by(result[rows], task.rows(rows))) < best[0]:
            best = (left, sign, (columns.names[numeric[one]], columns.names[numeric[other]]))
    left, sign, names = best
    if sign:
        evidence = (
            f"{names[0]!r} {sign} {names[1]!r} gives the target away, explaining {1 - left:.0%} "
            "of it, though neither column does alone."
        )
        yield leak(exam, names, evidence)


def dates_of_collection(exam: Exam) -> Iterator[Finding]:
    if names := collection_dates(exam.whole.features, exam.whole.task):
        yield Finding(
            "leak",
            tuple(names),
            f"{listing(names)} only marks when each class was collected.",
            "No score here uses it, but a model that does will look perfect, and whatever else "
            "changed between those times can pass for the class.",
            "Collect the classes side by side, and keep the date out of any model.",
            serious=True,
        )


def leak(exam: Exam, names: tuple[str, ...] | list[str], evidence: str) -> Finding:
    them, rest = "it" if len(names) == 1 else "them", exam.without(names)
    score, honest = exam.trial.score, None if rest is None else rest.score
    effect = "There is no other column."
    if honest is not None:
        effect = f"Without {them}, {exam.worded(score)} becomes {exam.worded(honest)}."
    remedy = f"If that is not known at the time of prediction, leave {them} out with drop (--drop)."
    return Finding("leak", tuple(names), evidence, effect, remedy, True, (), score, honest)


def _is_banded(values: np.ndarray, task: Task) -> bool:
    """Whether each of a column's few values stands for one range of a numeric target."""
    assert task.y is not None
    codes = np.unique(values, return_inverse=True)[1]
    if codes.max() >= len(codes) / FEWEST_ROWS * 2:
        return False
    bands = Task(CLASSIFICATION, codes, tuple(map(str, range(codes.max() + 1))))
    return unexplained_by(task.y, bands) <= 2 * EXACT[CLASSIFICATION]


def _is_rescaled(values: np.ndarray, task: Task) -> bool:
    """A little noise jumbles the ranks of a skewed target, but not its straight line."""
    both = np.array([values, task.y])[:, ~np.isnan(values)]
    both /= np.abs(both).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    if 2 * both.shape[1] < len(values) or not np.ptp(both, axis=1).all():
        return False
    return bool(1 - np.corrcoef(both)[0, 1] ** 2 <= EXACT[REGRESSION] / 3)


def _is_clear(values: np.ndarray) -> bool:
    return len(values) >= _CLEAR_ROWS or is_marked(values)


def is_marked(values: np.ndarray) -> bool:
    """Whether a quarter of the rows share a value, or an empty stretch splits the column."""
    distinct, counts = np.unique(values, return_counts=True)
    if 4 * counts.max() >= len(values):
        return True
    low, high = np.nanquantile(values, [0.05, 0.95])
    inner = distinct[(distinct >= low) & (distinct <= high)]
    return bool(np.diff(inner).max(initial=0) > (high - low) / 3)


def matter(exam: Exam, names: list[str], least: float = NOTABLE / 2) -> bool:
    rest = exam.without(names)
    return rest is None or exam.loss(exam.trial.score, rest.score) >= least
