"""Columns that hold the answer for some rows. They end at a cliff, where honest ones fade."""

from collections.abc import Iterator

import numpy as np

from metasight.checkup.conditions import DATED, worded
from metasight.checkup.exam import NOTABLE, Exam
from metasight.checkup.finding import Finding, number
from metasight.checkup.findings.leaks import EXACT, FEWEST_ROWS, is_marked, leak, matter
from metasight.checkup.regions import Region, pure_regions, tells_nothing
from metasight.errors import listing
from metasight.table import roles
from metasight.table.columns import Columns
from metasight.table.giveaway import unexplained
from metasight.table.grouping import explained
from metasight.table.task import Task

# A pure stretch counts from this share of a class, at odds of e^12, where it ends at a cliff.
_LEAST_SHARE, _LEAST_SURPRISE, _MOST_FADING = 0.25, 12, 0.2
# A smooth measurement of few rows shows a cliff by luck, so it needs these odds.
_SURE = 45
# A smaller share than this, or stretches in several columns, must also move the score.
_CLEAR_SHARE = 0.42
# It is no news that many rows in a row are of a class this common.
_COMMONEST_CLASS = 0.8
# The target must explain this much of whether a column is filled.
_GAPS_EXPLAINED = 0.6


def filled_or_empty(exam: Exam) -> Iterator[Finding]:
    columns, task, _ = exam.screened
    gaps, strata = np.isnan(columns.values), task.strata
    counts = gaps.sum(axis=0)
    telling = [
        at
        for at in np.flatnonzero(np.minimum(counts, len(gaps) - counts) >= 5)
        if explained(strata, gaps[:, at]) >= _GAPS_EXPLAINED
    ]
    if telling:
        names, empty = [columns.names[at] for at in telling], gaps[:, telling[0]]
        rarer, state = (empty, "empty") if empty.mean() < 0.5 else (~empty, "filled")
        evidence = (
            f"Whether {listing(names)} {'is' if len(names) == 1 else 'are'} filled gives the "
            f"target away: where {names[0]!r} is {state}, {_summary(task, rarer)}; elsewhere "
            f"{_summary(task, ~rarer, like=rarer)}."
        )
        yield leak(exam, names, evidence)


def copy_for_some_rows(exam: Exam) -> Iterator[Finding]:
    """The column is the target wherever it is not empty or at its usual value."""
    columns, task, order = exam.screened
    most = EXACT[str(task.kind)]
    ordered = np.take_along_axis(columns.values.T, order, axis=1)
    gaps = np.isnan(ordered)
    # A value that fills a third of the rows stands at one of these places.
    thirds = ordered[:, [len(columns) // 3, 2 * len(columns) // 3]]
    usual = (ordered == thirds[:, :1]), (ordered == thirds[:, 1:])
    for blank in (gaps, *usual):
        counts = blank.sum(axis=1)
        fewest = len(columns) // (10 if blank is gaps else 3)
        possible = (counts >= fewest) & (len(columns) - counts >= FEWEST_ROWS)
        partly = (exam.unexplained > most) & (exam.unexplained < 0.97)
        for at in np.flatnonzero(possible & partly).tolist():
            rows, one = order[at, ~blank[at]], columns.select([at])
            if unexplained(one, task.rows(rows), np.arange(len(rows))[None])[0] > most:
                continue
            if tells_nothing(blank[at] * 1.0, task.strata[order[at]]):
                value = _value(columns, at, ordered[at, blank[at].argmax()])
                share = len(rows) / len(columns)
                evidence = f"{one.names[0]!r} gives the target away wherever it is not {value}"
                yield leak(exam, one.names, f"{evidence}: in {share:.0%} of the rows.")


def part_of_a_class(exam: Exam) -> Iterator[Finding]:
    columns, task, order = exam.screened
    found: dict[str, tuple[Region, str]] = {}
    for y, titles, shares in _classes(exam):
        regions = pure_regions(columns, order, y, _LEAST_SHARE, _LEAST_SURPRISE)
        for region in sorted(regions, key=lambda region: -region.surprise):
            name, rest = columns.names[region.column], np.delete(np.arange(len(y)), region.rows)
            if (
                task.classes is None
                and (region := _with_exact_bound(region, columns, task, y)).share == 0
            ):
                continue
            if (
                region.fading <= _MOST_FADING
                and (region.surprise >= _SURE or is_marked(columns.values[:, region.column]))
                and shares[region.code] <= _COMMONEST_CLASS
                and columns.roles[region.column] != roles.DATE.name
                and exam.unexplained[region.column] > EXACT[str(task.kind)]
                and tells_nothing(columns.values[rest, region.column], y[rest])
            ):
                evidence = (
                    f"{name!r} gives part of the target away: where it is "
                    f"{_stretch(columns, region)}, {region.hits / len(region.rows):.0%} of the "
                    f"rows are {titles[region.code]}. That is "
                    f"{region.hits / np.sum(y == region.code):.0%} of those, and elsewhere it "
                    "tells nothing."
                )
                found.setdefault(name, (region, evidence))
    names = sorted(found, key=lambda name: -found[name][0].surprise)
    clear = any(region.share >= _CLEAR_SHARE for region, _ in found.values())
    if names and not matter(exam, names, NOTABLE / 2 if clear else 2 * NOTABLE):
        names = [name for name in names if found[name][0].share >= _CLEAR_SHARE]
        names = names if len(names) <= 2 else []
    if names:
        also = f" The same holds for {listing(names[1:])}." * (len(names) > 1)
        yield leak(exam, names, found[names[0]][1] + also)


def _with_exact_bound(region: Region, columns: Columns, task: Task, sides: np.ndarray) -> Region:
    """Its share of the numbers beyond its own bound; 0 if that share is no step but a slope."""
    assert task.y is not None
    y, inside = task.y * (1 if region.code else -1), np.zeros(len(sides), dtype=np.intp)
    inside[region.rows] = 1
    beyond = y >= y[(inside > 0) & (sides == region.code)].min()
    level = tells_nothing(y[beyond], inside[beyond], errors=2)
    # A column that goes on rising with the target is a measurement of it.
    upper = (y[region.rows] > np.median(y[region.rows])).astype(np.intp)
    level &= tells_nothing(columns.values[region.rows, region.column], upper, errors=3)
    return region._replace(share=float(inside[beyond].mean()) * level)


def _classes(exam: Exam) -> Iterator[tuple[np.ndarray, list[str], np.ndarray]]:
    """Codes of the screened rows, their titles and shares. Numbers are cut in two, several ways."""
    task, whole = exam.screened[1], exam.whole.task
    assert task.y is not None
    if task.classes is not None:
        yield task.codes, list(map(repr, task.classes)), np.bincount(whole.codes) / len(whole.codes)
        return
    for cut in np.unique(np.quantile(task.y, [0.5, 0.2, 0.8], method="lower")):
        if (above := (task.y > cut).astype(np.intp)).any():
            titles = [f"at most {number(cut)}", f"above {number(cut)}"]
            yield above, titles, np.bincount(above) / len(above)


def _summary(task: Task, rows: np.ndarray, like: np.ndarray | None = None) -> str:
    assert task.y is not None
    if task.classes is None:
        return f"the target's median is {number(np.median(task.y[rows]))}"
    code = np.bincount(task.codes[rows if like is None else like]).argmax()
    return f"{np.mean(task.codes[rows] == code):.0%} of the rows are {task.classes[code]!r}"


def _stretch(columns: Columns, region: Region) -> str:
    values = columns.values[region.rows, region.column]
    distinct = np.unique(values)
    shown = [_value(columns, region.column, value) for value in distinct[:4]]
    if len(distinct) == 1 or columns.levels[region.column] is not None:
        return " or ".join(shown[:3] + ["the like"] * (len(distinct) > 3))
    last = _value(columns, region.column, np.nanmax(values))
    return f"from {shown[0]} to {last}" + " or empty" * bool(np.isnan(distinct[-1]))


def _value(columns: Columns, at: int, value: float) -> str:
    if np.isnan(value):
        return "empty"
    levels = columns.levels[at]
    return worded(value, columns.roles[at] in DATED) if levels is None else repr(levels[int(value)])
