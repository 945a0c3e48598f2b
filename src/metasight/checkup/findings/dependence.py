"""Rows that are no independent cases: hidden groups, and drift over time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metasight.checkup.exam import NOTABLE, SERIOUS, Exam
from metasight.checkup.finding import Finding
from metasight.checkup.findings.order import sorted_by_target
from metasight.checkup.trial import Trial
from metasight.table import roles
from metasight.table.grouping import explained, group_codes

# A column is tried as a group where its values explain this much more of the target than
# stretches of neighbouring values do. Each try costs a cross-validation.
_OWN_SHARE, _MOST_TRIED = 0.1, 2
_ROWS_PER_VALUE = 3
_FEWEST_ROWS_TO_DRIFT = 120
_STANDARD_ERRORS = 2.5


def known_groups(exam: Exam) -> Iterator[Finding]:
    """A column that `prepare` made the fold group."""
    for name in exam.whole.schema.having(roles.GROUP.name):
        shuffled = exam.shuffled(groups=None)
        if _falls(exam, shuffled, exam.trial):
            effect = f"with each {name!r} held out whole, as here,"
            remedy = "Split by that column wherever you test a model."
            yield _groups(exam, name, shuffled, exam.trial, effect, remedy, hidden=True)


def hidden_groups(exam: Exam) -> Iterator[Finding]:
    table = exam.table
    if table.groups is not None or table.times is not None or not exam.beats_chance:
        return
    for name in _suspects(exam):
        codes = group_codes(table.features.values[:, table.features.names.index(name)])
        grouped = exam.trial.under(replace(table.task, groups=codes))
        if _falls(exam, exam.trial, grouped):
            effect = f"with each {name!r} held out whole,"
            remedy = "If new rows will have new values of it, name it in groups (--group)."
            # Where the other columns show which value a row has, dropping it is no cure.
            rest = exam.without([name])
            hidden = rest is not None and _falls(exam, rest, rest.under(grouped.table.task))
            yield _groups(exam, name, exam.trial, grouped, effect, remedy, hidden=hidden)
            return


def drift(exam: Exam) -> Iterator[Finding]:
    table, rows = exam.table, len(exam.table.features)
    if rows < _FEWEST_ROWS_TO_DRIFT:
        return
    orders: dict[str | None, np.ndarray] = {}
    if table.times is not None:
        orders[exam.given.options.get("time")] = table.times
    else:
        for name, days in zip(table.features.names, table.features.values.T, strict=True):
            if name in table.schema.having(roles.DATE.name) and not np.isnan(days).any():
                orders[name] = days
        orders = dict(list(orders.items())[:_MOST_TRIED])
        if not orders and exam.beats_chance and not sorted_by_target(exam):
            orders[None] = np.arange(rows, dtype=float)
    for along, times in orders.items():
        forward = exam.trial.under(replace(table.task, times=times))
        # Later rows are tested on fewer training rows, so the fair rival gets as few.
        jumbled = np.random.default_rng(exam.seed).permutation(times)
        rival = exam.trial.under(replace(table.task, times=jumbled))
        # Drift itself makes the forward folds differ, so their spread is no measure of noise.
        if _falls(exam, rival, forward, max(rival.standard_error, exam.trial.standard_error)):
            yield _drift(exam, along, forward)
            return


def _drift(exam: Exam, name: str | None, forward: Trial) -> Finding:
    given = exam.table.times is not None
    score = exam.shuffled(times=None).score if given else exam.trial.score
    along = repr(name) if name else "the given time" if given else "the order of the rows"
    remedy = "Expect a model to age, and fit it again from time to time."
    if not given:
        remedy = (
            "If the model is for later rows, name it in time (--time)."
            if name
            else "If that order is time, or rows of one source stand together, add a column for "
            "it and name that in time (--time) or groups (--group)."
        )
    return Finding(
        "drift",
        (name,) if name else (),
        f"What predicts the target changes along {along}.",
        f"Shuffled folds give {exam.worded(score)}; earlier rows predict later ones with "
        f"{exam.worded(forward.score)}.",
        remedy,
        # A file may be sorted by any column, so its order alone must cost more to count.
        not given and exam.loss(score, forward.score) >= SERIOUS * (1 if name else 3),
        score=score,
        honest=forward.score,
    )


def _groups(
    exam: Exam, name: str, shuffled: Trial, grouped: Trial, how: str, remedy: str, *, hidden: bool
) -> Finding:
    return Finding(
        "groups",
        (name,),
        f"Rows with one value of {name!r} predict one another better than they predict others.",
        f"Shuffled folds give {exam.worded(shuffled.score)}; {how} it is "
        f"{exam.worded(grouped.score)}.",
        remedy,
        hidden and exam.loss(shuffled.score, grouped.score) >= SERIOUS,
        score=shuffled.score,
        honest=grouped.score,
    )


def _falls(exam: Exam, usual: Trial, strict: Trial, strict_noise: float | None = None) -> bool:
    """Beyond the noise of the two scores, and by enough to matter."""
    if len(strict.fits) < min(3, strict.needed_folds) or not usual.fits:
        return False
    noise = _STANDARD_ERRORS * np.hypot(usual.standard_error, strict_noise or strict.standard_error)
    if exam.loss(usual.score, strict.score) < NOTABLE or exam.loss(usual.score, exam.guess) <= 0:
        return False
    return bool(abs(usual.score - strict.score) > noise)


def _suspects(exam: Exam) -> list[str]:
    """Columns whose values go with the target each in its own way."""
    columns, task, order = exam.screened
    # Of a large table the screened rows hold too few of each value.
    if len(columns) < len(exam.table.features) / 2:
        columns, task = exam.table.features, exam.table.task
        order = np.argsort(columns.values.T, axis=1)
    target = task.strata if task.classes is None else task.codes == np.bincount(task.codes).argmax()
    ordered = np.take_along_axis(columns.values.T, order, axis=1)
    codes = np.pad(np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1), ((0, 0), (1, 0)))
    counts = codes[:, -1] + 1
    own = {}
    for at in np.flatnonzero(
        counts.clip(roles.FEWEST_IDENTITIES, len(columns) // _ROWS_PER_VALUE) == counts
    ):
        values = target[order[at]].astype(float)
        stretches = codes[at] * min(counts[at] // 4, 10) // counts[at]
        smooth = 0 if columns.levels[at] else max(explained(stretches, values), 0)
        own[columns.names[at]] = explained(codes[at], values) - smooth - 4 / np.sqrt(len(values))
    likely = pd.Series(own, dtype=float).sort_values(ascending=False, kind="stable")
    named = [found.name for found in exam.table.candidates]
    return list(dict.fromkeys([*named[:1], *likely.index[likely > _OWN_SHARE]]))[:_MOST_TRIED]
