"""Columns that hold the answer. A strong honest predictor fades at its edges; a leak does not."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from metasight.checkup import pairs
from metasight.checkup.conditions import DATED, worded
from metasight.checkup.exam import NOTABLE, Exam
from metasight.checkup.finding import Finding, number
from metasight.checkup.regions import Region, pure_regions, tells_nothing
from metasight.errors import listing
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table import roles
from metasight.table.columns import Columns
from metasight.table.encoders.calendar import collection_dates
from metasight.table.giveaway import unexplained
from metasight.table.grouping import explained
from metasight.table.task import Task

# These bounds were set on the choosing half of `benchmarks/check_leaks.py`. Per kind of target,
# the share that a column may leave unexplained and be a leak: whatever the other columns do, and
# where those together leave several times as much.
_EXACT = {"classification": 0.05, "regression": 0.003}
_NEARLY = {"classification": 0.25, "regression": 0.01}
_TIMES_THE_REST, _HARD_REST = 3, 0.3
# With fewer rows, luck can bring an honest measurement that near.
_CLEAR_ROWS = 300
# Two bands of a numeric target leave at most this much of its ranks unexplained.
_TWO_BANDS = 0.6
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
_FEWEST_ROWS = 20
_MOST_FORMULAS = 200


def giveaways(exam: Exam) -> list[str]:
    """The columns from which the target can simply be read. No learner sees a bare date."""
    columns, task, _ = exam.screened
    found = exam.unexplained <= _EXACT[str(task.kind)]
    if task.classes is None:
        for at in np.flatnonzero(exam.unexplained <= _TWO_BANDS):
            values = columns.values[:, at]
            found[at] |= _is_banded(values, task) or _is_rescaled(values, task)
    else:
        for at in np.flatnonzero(exam.unexplained <= 2 * _EXACT[CLASSIFICATION]):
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
    if len(names) > 1 and not _matter(exam, names):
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
    most = _EXACT[str(task.kind)]
    ordered = np.take_along_axis(columns.values.T, order, axis=1)
    gaps = np.isnan(ordered)
    # A value that fills a third of the rows stands at one of these places.
    thirds = ordered[:, [len(columns) // 3, 2 * len(columns) // 3]]
    usual = (ordered == thirds[:, :1]), (ordered == thirds[:, 1:])
    for blank in (gaps, *usual):
        counts = blank.sum(axis=1)
        fewest = len(columns) // (10 if blank is gaps else 3)
        possible = (counts >= fewest) & (len(columns) - counts >= _FEWEST_ROWS)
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
                and (region.surprise >= _SURE or _is_marked(columns.values[:, region.column]))
                and shares[region.code] <= _COMMONEST_CLASS
                and columns.roles[region.column] != roles.DATE.name
                and exam.unexplained[region.column] > _EXACT[str(task.kind)]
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
    if names and not _matter(exam, names, NOTABLE / 2 if clear else 2 * NOTABLE):
        names = [name for name in names if found[name][0].share >= _CLEAR_SHARE]
        names = names if len(names) <= 2 else []
    if names:
        also = f" The same holds for {listing(names[1:])}." * (len(names) > 1)
        yield leak(exam, names, found[names[0]][1] + also)


def formula(exam: Exam) -> Iterator[Finding]:
    columns, task, _ = exam.screened
    most = _EXACT[str(task.kind)]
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
        joined = replace(columns.select([numeric[one]]), values=result[rows, None])
        if (left := unexplained(joined, task.rows(rows))[0]) < best[0]:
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
    if codes.max() >= len(codes) / _FEWEST_ROWS * 2:
        return False
    target = Columns(("",), task.y[:, None], (None,), (roles.NUMBER.name,))
    bands = Task(CLASSIFICATION, codes, tuple(map(str, range(codes.max() + 1))))
    return bool(unexplained(target, bands)[0] <= 2 * _EXACT[CLASSIFICATION])


def _is_rescaled(values: np.ndarray, task: Task) -> bool:
    """A little noise jumbles the ranks of a skewed target, but not its straight line."""
    both = np.array([values, task.y])[:, ~np.isnan(values)]
    both /= np.abs(both).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    if 2 * both.shape[1] < len(values) or not np.ptp(both, axis=1).all():
        return False
    return bool(1 - np.corrcoef(both)[0, 1] ** 2 <= _EXACT[REGRESSION] / 3)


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


def _is_clear(values: np.ndarray) -> bool:
    return len(values) >= _CLEAR_ROWS or _is_marked(values)


def _is_marked(values: np.ndarray) -> bool:
    """Whether a quarter of the rows share a value, or an empty stretch splits the column."""
    distinct, counts = np.unique(values, return_counts=True)
    if 4 * counts.max() >= len(values):
        return True
    low, high = np.nanquantile(values, [0.05, 0.95])
    inner = distinct[(distinct >= low) & (distinct <= high)]
    return bool(np.diff(inner).max(initial=0) > (high - low) / 3)


def _matter(exam: Exam, names: list[str], least: float = NOTABLE / 2) -> bool:
    rest = exam.without(names)
    return rest is None or exam.loss(exam.trial.score, rest.score) >= least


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
