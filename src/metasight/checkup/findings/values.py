"""Cells and columns that are not what they seem."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from metasight.checkup.conditions import DATED
from metasight.checkup.exam import Exam
from metasight.checkup.finding import Finding, number
from metasight.checkup.pairs import MOST_COLUMNS
from metasight.errors import listing
from metasight.table import roles
from metasight.table.grouping import explained, halves

_PLACEHOLDER = re.compile(r"-?9{2,}[78]?(\.9+)?|-9|-1|0|-(32768|2147483648|1000+)|65535|2147483647")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*([^\W\d_]{1,6})\.?")
_UNITS = (
    "mg g kg t lb lbs oz",
    "mm cm m km in ft yd mi",
    "ml cl l gal",
    "ms s sec min h hr d days",
    "kb mb gb tb",
)
_CONVERSIONS = {
    2.2046: "pounds and kilograms",
    2.54: "centimetres and inches",
    3.281: "feet and metres",
    12: "months and years",
    18.02: "mg/dL and mmol/L",
    60: "seconds and minutes",
    100: "centimetres and metres, or percentages and shares",
    1_000: "grams and kilograms, or the like",
    1_000_000: "units and millions",
}
# Fewer values than this are codes or grades, among which 0, 9 and 99 are ordinary.
_FEWEST_VALUES = 12
_MOST_COMPARED, _RELATED = 50, 0.15
# Ranks that agree this well differ only by rounding.
_SAME_ORDER = 0.9995


def placeholders(exam: Exam) -> Iterator[Finding]:
    features = exam.table.features
    found = {
        at: ends[0]
        for at, ordered in _measurements(exam)
        for ends in (ordered, ordered[::-1])
        if _starts_with_placeholder(ends)
    }
    if found:
        values, places = features.values.copy(order="F"), list(found)
        marked = values[:, places] == list(found.values())
        values[:, places] = np.where(marked, np.nan, values[:, places])
        honest = exam.trial.of(replace(exam.table, features=replace(features, values=values))).score
        parts = [
            f"{found[at]:.12g} in {share:.1%} of {features.names[at]!r}"
            for at, share in zip(places[:5], marked.mean(axis=0), strict=False)
        ]
        more = f" and the like in {len(found) - 5} more" * (len(found) > 5)
        yield Finding(
            "placeholder",
            tuple(features.names[at] for at in found),
            f"Some numbers seem to stand for a missing value: {', '.join(parts)}{more}.",
            f"With them as gaps, {exam.worded(exam.trial.score)} becomes {exam.worded(honest)}.",
            "If so, leave those cells empty, or read the file with missing (--missing).",
            score=exam.trial.score,
            honest=honest,
        )


def mixed_units(exam: Exam) -> Iterator[Finding]:
    """Two clusters of one shape, a known conversion apart."""
    features = exam.table.features
    for at, ordered in _measurements(exam):
        conversion = ordered[0] >= 0 and _conversion(ordered[ordered > 0])
        if conversion and not _are_two_kinds(exam, at, conversion[0]):
            cut, factor, offset, units = conversion
            values = features.values.copy(order="F")
            upper = values[:, at] > cut
            values[upper, at] = (values[upper, at] - offset) / factor
            mended = exam.trial.of(replace(exam.table, features=replace(features, values=values)))
            yield Finding(
                "units",
                (features.names[at],),
                f"{features.names[at]!r} may mix two units, such as {units}: the "
                f"{upper.mean():.0%} of its values above {number(cut)} are like the rest once "
                "converted.",
                f"Converted, {exam.worded(exam.trial.score)} becomes {exam.worded(mended.score)}.",
                "If so, bring them to one unit.",
                score=exam.trial.score,
                honest=mended.score,
            )


def written_units(exam: Exam) -> Iterator[Finding]:
    for name, levels in zip(exam.table.schema.names, exam.table.schema.types, strict=True):
        texts = getattr(levels, "names", ())[:500]
        matches = filter(None, map(_WITH_UNIT.fullmatch, texts))
        seen = Counter(match[1].lower() for match in matches)
        if len(texts) >= _FEWEST_VALUES and seen.total() >= 0.9 * len(texts):
            for family in _UNITS:
                if len(units := [unit for unit in family.split() if unit in seen]) > 1:
                    yield Finding(
                        "units",
                        (name,),
                        f"{name!r} holds amounts as text, in the units {listing(units)}.",
                        "Learners cannot tell which of them is larger.",
                        "Write them as numbers in one unit.",
                    )


def constant(exam: Exam) -> Iterator[Finding]:
    features = exam.whole.features
    flat = np.fmin.reduce(features.values) == np.fmax.reduce(features.values)
    names = [
        features.names[at]
        for at in np.flatnonzero(flat)
        if not np.isnan(features.values[:, at]).any()
    ]
    if names := [*names, *exam.whole.schema.having(roles.EMPTY.name)]:
        evidence = f"{listing(names)} never {'varies' if len(names) == 1 else 'vary'}."
        remedy = "If that is a surprise, check the export."
        yield Finding("constant", tuple(names), evidence, "No score is affected.", remedy)


def redundant(exam: Exam) -> Iterator[Finding]:
    """Columns in the same or the opposite order, and categories that rename one another."""
    columns, _, order = exam.screened
    columns, order = columns.select(range(min(len(order), MOST_COLUMNS))), order[:MOST_COLUMNS]
    ordered = np.take_along_axis(columns.values.T, order, axis=1)
    steps = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    ranks = np.empty(order.shape, np.float32)
    np.put_along_axis(ranks, order, np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0))), axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    # Columns that differ from their usual value in a row or two are equal by chance.
    varied = (ordered != ordered[:, [order.shape[1] // 2]]).sum(axis=1) >= 5
    ranks *= (varied / np.maximum(np.linalg.norm(ranks, axis=1), 1e-9))[:, None]
    same = np.tril(np.abs(ranks @ ranks.T) >= _SAME_ORDER, -1)
    pairs = [(at, same[at].argmax()) for at in np.flatnonzero(same.any(axis=1))]
    if pairs:
        said = [f"{columns.names[at]!r} repeats {columns.names[first]!r}" for at, first in pairs]
        more = f", and {len(said) - 5} more do likewise" * (len(said) > 5)
        yield Finding(
            "redundant",
            tuple(dict.fromkeys(columns.names[at] for pair in pairs for at in pair)),
            f"{'; '.join(said[:5])}{more}.",
            "That adds nothing to a score, and splits their importance.",
            "Keep one of each pair.",
        )


def _measurements(exam: Exam) -> Iterator[tuple[int, np.ndarray]]:
    """Each numeric column of many values, sorted and without its gaps."""
    features = exam.table.features
    coded = (*DATED, roles.CODE.name)
    for at in np.flatnonzero(~features.categorical & ~np.isin(features.roles, coded)).tolist():
        ordered = np.sort(features.values[:, at])
        ordered = ordered[: ordered.searchsorted(np.nan)]
        if np.count_nonzero(ordered[1:] > ordered[:-1]) >= _FEWEST_VALUES:
            yield at, ordered


def _starts_with_placeholder(ordered: np.ndarray) -> bool:
    """A round extreme that stands apart from all other values, or alone is negative."""
    first, others = ordered[0], ordered[ordered != ordered[0]]
    if not _PLACEHOLDER.fullmatch(f"{first:.12g}"):
        return False
    count, gap = len(ordered) - len(others), abs(others[0] - first)
    spread = np.ptp(np.quantile(others, [0.1, 0.9]))
    step = np.median(np.diff(np.unique(others)))
    negative = first < 0 <= others[0]
    if abs(first) > 9:
        return bool(negative or gap > max(2 * spread, 5 * step))
    # 0, -1 and -9 are often real: they must repeat, and be neither a count's start nor the norm.
    apart = gap > max(0.5 * spread, 5 * step) or (negative and gap > 1.5 * step)
    return bool(apart and 2 < count < len(ordered) / 2)


def _are_two_kinds(exam: Exam, at: int, cut: float) -> bool:
    """Whether the rows on the two sides differ in the target or in other measurements too."""
    features = exam.table.features
    side = (features.values[:, at] > cut).astype(np.intp)
    others = [
        other for other in np.flatnonzero(~features.categorical)[:_MOST_COMPARED] if other != at
    ]
    shares = [explained(side, halves(features.values[:, other])) for other in others]
    by_target = explained(exam.table.task.strata, side)
    return by_target > _RELATED or sum(share > _RELATED for share in shares) > 1


def _conversion(ordered: np.ndarray) -> tuple[float, float, float, str] | None:
    """The cut between two clusters, and the factor, offset and name of what joins them."""
    fewest = max(12, len(ordered) // 200)
    if len(ordered) < 4 * fewest:
        return None
    # Otsu's cut of the logarithms, since the tails of the clusters may touch.
    logs = np.log(ordered)
    sizes = np.arange(1, len(logs))
    between = np.cumsum(logs - logs.mean())[:-1] ** 2 / (sizes * (len(logs) - sizes))
    split = fewest + int(between[fewest - 1 : -fewest].argmax())
    if between[split - 1] < 0.8 * logs.var():
        return None
    parts = ordered[:split], ordered[split:]
    if min(len(np.unique(part)) for part in parts) < 6:
        return None
    (low, middle, high), upper = (np.quantile(part, [0.2, 0.5, 0.8]) for part in parts)
    if upper[0] / high < (high / low) ** 1.5 or high == low:
        return None
    known = [(factor, 0.0, units) for factor, units in _CONVERSIONS.items()]
    for factor, offset, units in [*known, (1.8, 32.0, "Fahrenheit and Celsius")]:
        converted = (upper - offset) / factor
        # The medians agree within their noise, and so do the spreads.
        slack = (high - low) * (0.1 + 2 / math.sqrt(min(map(len, parts))))
        if abs(converted[1] - middle) < slack and 0.6 < np.ptp(converted) / (high - low) < 1.67:
            return parts[0][-1], factor, offset, units
    return None
