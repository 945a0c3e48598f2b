"""Dates: calendar parts, gaps between dates and, where it carries on into the future, the date."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Self

import numpy as np

from metasight.folds import FOLDS, time_blocks
from metasight.metrics import CLASSIFICATION, balanced_accuracy
from metasight.table.columns import Columns
from metasight.table.encoders.levels import Means
from metasight.table.encoders.numbers import DrawnIn
from metasight.table.encoders.training import Output, Training
from metasight.table.giveaway import gives_away
from metasight.table.roles import DATE
from metasight.table.task import Task

# Each part's cycle in days. Until it has come round again, a part is only the date by another
# name, and shuffled folds would reward what the future will not repeat.
_OF_THE_WEEK = "hour of the week"
_CYCLES = {"month": 365, "day": 30.4, "weekday": 7, "hour": 1, _OF_THE_WEEK: 7}
_FEWEST_CYCLES = 1.5
# Periods of collection may overlap by a few days.
_MOST_CHANGES = 0.2
# A calendar that carries this much of the way from chance to certainty into later rows is a rule.
_CALENDAR_SKILL = 0.5
# Student's t that five blocks pass by chance one time in twenty, and a z for all rows together.
_STEADY, _CLEAR = 2.1, 2.5
# All pairs of more dates than this would swamp the other columns, so neighbours are paired.
_MOST_DATES_IN_ALL_PAIRS = 5


@dataclass(frozen=True)
class Calendar:
    """`parts` are (column, part, its target means). A span is a date less another, or alone."""

    uses_target: ClassVar = True
    parts: tuple[tuple[int, str, Means], ...]
    spans: tuple[tuple[int, int | None], ...]
    numbers: DrawnIn

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        days, marking = columns.values, marks_collection(columns, training)
        parts, means = [], []
        for at in np.flatnonzero(~marking).tolist():
            for part, values in repeating_parts(days[:, at]).items():
                fitted, held_out = Means.fit(values, training)
                parts.append((at, part, fitted))
                means.append(held_out[:, :-1])
        count = len(marking)
        reach = count if count <= _MOST_DATES_IN_ALL_PAIRS else 1
        spans: list[tuple[int, int | None]] = [
            (later, earlier)
            for earlier, later in combinations(range(count), 2)
            if later - earlier <= reach and marking[earlier] == marking[later]
        ]
        spans += [
            (at, None)
            for at in np.flatnonzero(~marking).tolist()
            if columns.roles[at] == DATE.name and has_steady_trend(days[:, at], training)
        ]
        numbers = _numbers(days, parts, spans)
        found = cls(tuple(parts), tuple(spans), DrawnIn.of(numbers))
        return found, np.hstack([found.numbers.drawn_in(numbers), *means])

    def apply(self, columns: Columns) -> np.ndarray:
        days = columns.values
        means = [fitted.apply(_part(days[:, at], part))[:, :-1] for at, part, fitted in self.parts]
        return np.hstack([self.numbers.drawn_in(_numbers(days, self.parts, self.spans)), *means])

    def outputs(self, columns: Columns) -> list[Output]:
        names = columns.names
        plain = [(at, part) for at, part, _ in self.parts if part != _OF_THE_WEEK]
        found = [Output(f"{names[at]}: {part}", at) for at, part in plain]
        found += [
            Output(names[at] if since is None else f"{names[at]} - {names[since]}", at, since)
            for at, since in self.spans
        ]
        for at, part, means in self.parts:
            found += [Output(name, at) for name in means.names(f"{names[at]}: {part}")[:-1]]
        return found


def repeating_parts(days: np.ndarray) -> dict[str, np.ndarray]:
    known = days[~np.isnan(days)]
    if not len(known):
        return {}
    # Between these quantiles, so that a placeholder such as 9999-12-31 does not count.
    span = np.ptp(np.quantile(known, [0.02, 0.98])) / 0.96
    parts = {
        name: _part(days, name) for name, cycle in _CYCLES.items() if span >= _FEWEST_CYCLES * cycle
    }
    parts = {name: part for name, part in parts.items() if np.nanmin(part) < np.nanmax(part)}
    if not {"weekday", "hour"} <= parts.keys():
        parts.pop(_OF_THE_WEEK, None)
    return parts


def marks_collection(columns: Columns, training: Training) -> np.ndarray:
    """Per column: whether it is a date that only tells when each class was collected."""
    task = training.task
    if task.kind != CLASSIFICATION:
        return np.zeros(len(columns.names), dtype=bool)
    found = gives_away(columns, task, _MOST_CHANGES) & (np.array(columns.roles) == DATE.name)
    for at in np.flatnonzero(found):
        found[at] = not _follows_the_calendar(columns.values[:, at], task.codes)
    return found


def collection_dates(columns: Columns, task: Task) -> list[str]:
    """The names of those, among columns of any role."""
    dates = columns.select([at for at, role in enumerate(columns.roles) if role == DATE.name])
    marking = marks_collection(dates, Training(task, 0)) if dates.names else ()
    return [name for name, marks in zip(dates.names, marking, strict=True) if marks]


def has_steady_trend(days: np.ndarray, training: Training) -> bool:
    """Whether the date ranks the rows of each later stretch as it ranked those before."""
    known = ~np.isnan(days)
    days, targets = days[known], training.targets[known]
    if not len(days):
        return False
    block, rank = time_blocks(days, FOLDS + 1), np.sort(days).searchsorted(days).astype(float)
    scores = []
    for later in np.unique(block)[1:]:
        train, test = block < later, block == later
        expected = targets[test] @ ((rank[train] - rank[train].mean()) @ targets[train])
        varies = np.ptp(expected) > 0 and np.ptp(rank[test]) > 0
        scores.append(varies and np.corrcoef(rank[test], expected)[0, 1] * np.sqrt(test.sum()))
    if len(scores) < 2:
        return False
    together = np.sum(scores) / np.sqrt(len(scores))
    return bool(together > max(_CLEAR, _STEADY * np.std(scores, ddof=1)))


def _follows_the_calendar(days: np.ndarray, y: np.ndarray) -> bool:
    """Whether a part learned on the earlier half of the rows tells the classes of the later."""
    known = ~np.isnan(days)
    days, y = days[known], y[known]
    later = time_blocks(days, 2) > 0 if len(days) else known[:0]
    present = len(np.unique(y[later]))
    if present < 2:
        return False
    classes = y.max() + 1
    for part in repeating_parts(days).values():
        cells = part.astype(np.intp) * classes + y
        size = (int(part.max()) + 1) * classes
        counts = np.bincount(cells[~later], minlength=size).reshape(-1, classes)
        said = (counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)[part.astype(np.intp)]
        recall = balanced_accuracy(y[later], said[later])
        if recall - 1 / present >= _CALENDAR_SKILL * (1 - 1 / present):
            return True
    return False


def _numbers(
    days: np.ndarray,
    parts: Sequence[tuple[int, str, Means]],
    spans: Sequence[tuple[int, int | None]],
) -> np.ndarray:
    found = [_part(days[:, at], part) for at, part, _ in parts if part != _OF_THE_WEEK]
    found += [days[:, at] - (0 if since is None else days[:, since]) for at, since in spans]
    return np.array(found).reshape(-1, len(days)).T


def _part(days: np.ndarray, name: str) -> np.ndarray:
    # Days are floats, so the stroke of an hour may be stored a hair before it.
    hours = np.floor(np.nan_to_num(days) * 24 + 1e-6).astype(np.int64)
    day = (hours // 24).astype("datetime64[D]")
    match name:
        case "month":
            part = day.astype("datetime64[M]").astype(np.int64) % 12
        case "day":
            part = (day - day.astype("datetime64[M]")).astype(np.int64)
        case "hour":
            part = hours % 24
        case _:
            # 1970 began on a Thursday.
            of_week = (hours + 3 * 24) % (7 * 24)
            part = of_week // 24 if name == "weekday" else of_week
    return np.where(np.isnan(days), np.nan, part)
