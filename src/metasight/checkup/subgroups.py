"""Where the model fails: conditions on the rows, chosen by disparity as those on events are."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metasight.checkup.conditions import DATED, Condition, cuts
from metasight.checkup.exam import Exam
from metasight.events.conditions.search import class_hits, disparities
from metasight.metrics import CLASSIFICATION
from metasight.table import roles
from metasight.table.columns import Columns
from metasight.table.schema import Schema
from metasight.table.task import Task

_MOST_SUBGROUPS, _MOST_COLUMNS, _MOST_ROWS = 3, 30, 10_000
_PARTS, _MOST_LEVELS, _EXTENDED = 8, 8, 4
_FEWEST_ROWS, _LEAST_SHARE, _MOST_SHARE = 15, 0.02, 0.5
_LEAST_RATIO = 1.5
# Chi-square must pass twice the log of the candidates by this much, which noise seldom does.
_MARGIN = 5
# For a numeric target, this share of the rows counts as the model's failures.
_FAILING = 0.2


@dataclass(frozen=True)
class Subgroup:
    """Rows that meet all `conditions`. An error is the share of wrong classes, or the mean miss."""

    conditions: tuple[Condition, ...]
    rows: int
    error: float
    error_elsewhere: float
    schema: Schema = field(repr=False)

    def matches(self, X: Any) -> np.ndarray:
        """Which rows of a table belong to it."""
        return _all_hold(self.conditions, self.schema.read(X))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


def failing_subgroups(exam: Exam, ranked: list[str]) -> tuple[Subgroup, ...]:
    """`ranked` are the columns by importance. Each subgroup is found among the rows left so far."""
    if not exam.beats_chance:
        return ()
    table, (tested, predictions) = exam.table, exam.trial.held_out
    y, errors = exam.trial.y[tested], np.full(len(exam.trial.y), np.nan)
    errors[tested] = (
        predictions.argmax(axis=1) != y if table.classes else abs(predictions[:, 0] - y)
    )
    rows = np.intersect1d(tested, table.task.cases)
    rows = np.random.default_rng(exam.seed).permutation(rows)[:_MOST_ROWS]
    failed = errors[rows] > (0 if table.classes else np.quantile(errors[rows], 1 - _FAILING))
    columns = table.features.rows(rows)
    conditions = [c for name in ranked[:_MOST_COLUMNS] for c in _conditions(columns, name)]
    if not conditions:
        return ()
    truth = np.array([condition.holds(columns) for condition in conditions])
    # The rows of one group fail together, and are so much less evidence.
    weight = 1.0
    if table.groups is not None and 0 < failed.mean() < 1:
        alone = Task(CLASSIFICATION, failed.astype(np.intp))
        weight = replace(alone, groups=table.groups[rows]).effective_rows() / alone.effective_rows()
    found: list[Subgroup] = []
    left = np.ones(len(rows), dtype=bool)
    while len(found) < _MOST_SUBGROUPS and (best := _best(truth[:, left], failed[left], weight)):
        chosen = tuple(conditions[at] for at in best)
        left &= ~truth[list(best)].all(axis=0)
        inside = _all_hold(chosen, table.features)[tested]
        error, elsewhere = errors[tested][inside].mean(), errors[tested][~inside].mean()
        # The same tests with wider bounds say nothing new.
        told = [{part[:2] for part in earlier.conditions} for earlier in found]
        if error >= _LEAST_RATIO * elsewhere and {part[:2] for part in chosen} not in told:
            count = int(_all_hold(chosen, exam.whole.features).sum())
            found.append(Subgroup(chosen, count, float(error), float(elsewhere), table.schema))
    return tuple(found)


def _all_hold(conditions: tuple[Condition, ...], columns: Columns) -> np.ndarray:
    return np.all([condition.holds(columns) for condition in conditions], axis=0)


def _conditions(columns: Columns, name: str) -> list[Condition]:
    at = columns.names.index(name)
    values, levels, role = columns.values[:, at], columns.levels[at], columns.roles[at]
    found = [Condition(name, test) for test in ("is empty", "is filled") if np.isnan(values).any()]
    if levels is None:
        bounds = cuts(values, _PARTS)
        found += [Condition(name, t, cut, role in DATED) for cut in bounds for t in ("<=", ">")]
    elif role != roles.TEXT.name:
        tests = ("=", "!=") if len(levels) > 2 else ("=",)
        found += [Condition(name, test, level) for test in tests for level in levels[:_MOST_LEVELS]]
    return found


def _best(truth: np.ndarray, failed: np.ndarray, weight: float) -> tuple[int, ...]:
    """One condition, or two where the second adds clearly; none if luck could give as much."""
    if failed.sum() < 5 or failed.all():
        return ()
    bar = (2 * np.log(len(truth)) + _MARGIN) / weight
    members = np.column_stack([failed, ~failed])
    sizes, hits = members.sum(axis=0), class_hits(truth, members)
    single = _merit(hits, sizes)
    firsts = np.argsort(-_merit(hits, sizes, limited=False), kind="stable")[:_EXTENDED]
    within = (truth[firsts].T[:, :, None] & members[:, None]).reshape(len(failed), -1)
    hits = class_hits(truth, within).reshape(len(firsts), 2, -1)
    paired = np.array([_merit(part, sizes) for part in hits])
    first, second = np.unravel_index(paired.argmax(), paired.shape)
    if paired.max() > max(single.max(), bar) + bar / 2:
        return int(firsts[first]), int(second)
    return (int(single.argmax()),) if single.max() > bar else ()


def _merit(hits: np.ndarray, sizes: np.ndarray, *, limited: bool = True) -> np.ndarray:
    """Chi-square of each condition under which failures are commoner."""
    total, inside = sizes.sum(), hits.sum(axis=0)
    wanted = hits[0] * total > inside * sizes[0]
    if limited:
        fewest = max(_FEWEST_ROWS, _LEAST_SHARE * total)
        wanted &= (hits[0] >= 5) & (inside >= fewest) & (inside <= _MOST_SHARE * total)
    # Chi-square flatters a few failures where almost none are expected, and Poisson's does not.
    seen, expected = np.maximum(hits[0], 1), np.maximum(inside, 1) * sizes[0] / total
    deviance = 2 * (seen * np.log(seen / expected) - seen + expected) * total / sizes[1]
    return np.where(wanted, np.minimum(disparities(hits, sizes) * total, 1.25 * deviance), 0)
