"""Pages about series: why a case got its class, and what a model's conditions look like."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.stats import zscore

from metasight.events.conditions.condition import Condition
from metasight.events.explanation import Explanation
from metasight.events.validation import HeldOut
from metasight.events.weighing import ConditionEstimator
from metasight.io.series.convert import as_series
from metasight.io.series.seriesset import SeriesSet
from metasight.report.parts import (
    ACCENT,
    INK,
    MUTED,
    PALETTE,
    WARM,
    WIDTH,
    Page,
    Section,
    shortened,
    styled,
)

_MOST_CASES = 6
_MOST_DRAWN_CONDITIONS = 6
_MOST_CLASSES = 4
_MOST_RAW_CHANNELS = 3
_EXAMPLES_PER_CLASS = 3
_CASES_PER_CLASS = 40
_MOST_EVENTS = 3_000
_MOST_UNITS = 40


def page(
    result: Explanation | ConditionEstimator,
    X: Any = None,
    y: Any = None,
    explanations: Sequence[Explanation] = (),
    held_out: HeldOut | None = None,
) -> Page:
    """A model's conditions are drawn over the labelled series `X` and `y`, if given."""
    if isinstance(result, Explanation):
        return Page(f"Case {result.case}", [_verdict(result)], [_case_section(result)])
    conditions, classes = result.top_conditions(result.max_conditions or 10), result.model_.classes
    does = "predict an amount" if classes is None else f"tell {len(classes)} classes apart"
    total = "the total is the prediction" if classes is None else "the highest total wins"
    lead = [
        f"{result.n_conditions_:,} conditions on events {does}.",
        f"Each condition that is true of a series adds its weights; {total}.",
    ]
    sections = [held_out_section(held_out)] if held_out else []
    sections += [_case_section(explanation) for explanation in explanations[:_MOST_CASES]]
    if y is not None:
        data = result.conform(X)
        if classes is None:
            conditions, y = _by_halves(conditions[:_MOST_DRAWN_CONDITIONS], data, np.asarray(y))
        for number, condition in enumerate(conditions[:_MOST_DRAWN_CONDITIONS], 1):
            figures = [
                ("The condition's events on examples", plot_condition(condition, data, y)),
                ("Event space with the condition's box", plot_event_space(condition, data, y)),
            ]
            sections.append(Section(f"Condition {number}", f"{condition}.", figures))
    title = "Series regressor" if classes is None else "Series classifier"
    return Page(title, lead, [*sections, Section("Rules", code=result.rules())])


def held_out_section(held_out: HeldOut) -> Section:
    table = held_out.by_unit.rename(held_out.metric).reset_index()
    few = held_out.units != "cases" and len(table) <= _MOST_UNITS
    return Section("Held out", str(held_out), table=table if few else None)


def _by_halves(
    conditions: list[Condition], data: SeriesSet, amounts: np.ndarray
) -> tuple[list[Condition], np.ndarray]:
    """An amount's conditions are drawn as if its lower and upper half were classes."""
    middle = np.nanmedian(amounts)
    halves = np.where(amounts > middle, f"over {middle:.4g}", f"up to {middle:.4g}")
    drawn = []
    for condition in conditions:
        counts = condition.matches(data)["case"].value_counts().reindex(data.ids, fill_value=0)
        support = (counts >= condition.count).groupby(halves).mean().to_dict()
        drawn.append(replace(condition, support=support))
    return drawn, halves


def _verdict(explanation: Explanation) -> str:
    if not explanation.probabilities:
        return f"Predicted as {explanation.prediction:.6g}."
    chance = explanation.probabilities[explanation.prediction]
    return f"Predicted as class {explanation.prediction}, with probability {chance:.3f}."


def _case_section(explanation: Explanation) -> Section:
    terms = pd.DataFrame(explanation.rows()).reindex(columns=["contribution", "condition", "holds"])
    terms["holds"] = terms["holds"].map({True: "yes", False: "no"}).fillna("")
    title, score = "gets its amount", "the score"
    if explanation.probabilities:
        title, score = (
            f"is in class {explanation.prediction}",
            f"the score of class {explanation.label}",
        )
    return Section(
        f"Why case {explanation.case} {title}",
        f"{_verdict(explanation)} The terms sum to {score}, "
        f"{explanation.score:+.3f}. Marked events count for it (blue) or against it (orange).",
        [("The series with the deciding events marked", plot_explanation(explanation))],
        terms,
    )


@styled
def plot_explanation(explanation: Explanation) -> Figure:
    parts = explanation.contributions
    series = explanation.series.select_dtypes("number")
    used = dict.fromkeys(name for part in parts for name in part.condition.space.source.inputs)
    raw = [name for name in used if name in series][:_MOST_RAW_CHANNELS]
    rows = max(len(raw) + len(parts), 1)
    figure = Figure(figsize=(WIDTH, 0.4 + 1.3 * rows))
    grid = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(grid, raw, strict=False):
        axes.plot(_plotted(series.index), series[name], color=INK, linewidth=0.8)
        axes.set_title(f"{shortened(name, 40)} as recorded", fontsize=8.5)
    for axes, part in zip(grid[len(raw) :], parts, strict=False):
        colour = ACCENT if part.value > 0 else WARM
        _draw(axes, part.condition, part.curve, part.events, colour, origin=None)
        title = f"{part.value:+.2f} {'yes' if part.holds else 'no'}: {part.condition}"
        axes.set_title(textwrap.fill(title, 68, max_lines=3), fontsize=8.5)
    grid[-1].set(xlabel="time")
    return figure


@styled
def plot_condition(condition: Condition, X: Any, y: Any) -> Figure:
    """The first few series of the classes that it separates best, with its events marked."""
    data, classes = as_series(X), _telling_classes(condition)
    figure = Figure(figsize=(WIDTH, 0.5 + 1.15 * len(classes)))
    grid = figure.subplots(len(classes), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, name, colour in zip(grid, classes, PALETTE, strict=False):
        for case in _cases_of(name, y)[:_EXAMPLES_PER_CLASS]:
            one = data[[case]]
            origin = one[0].index[0]
            curve = condition.space.curve(one)
            _draw(axes, condition, curve, condition.matches(one), colour, origin=origin)
        axes.set(title=f"True of {condition.support[name]:.0%} of class {shortened(name)}")
    grid[-1].set(xlabel="time since the start")
    figure.supylabel(shortened(condition.space, 40), color=MUTED, fontsize=10)
    return figure


@styled
def plot_event_space(condition: Condition, X: Any, y: Any) -> Figure:
    """Events by two of the condition's parameters; those outside a third range are left out."""
    names = list(dict.fromkeys([*condition.ranges, *condition.space.kind.own, "time"]))
    across, up = names[:2]
    figure = Figure(figsize=(WIDTH, 3.9))
    axes = figure.subplots()
    data, classes = as_series(X), _telling_classes(condition)
    dots = {}
    for name, colour in zip(classes, PALETTE, strict=False):
        if not len(cases := _cases_of(name, y)[:_CASES_PER_CLASS]):
            continue
        events = condition.space.table(data[cases])
        for other in set(condition.ranges) - {across, up}:
            events = events[events[other].between(*condition.ranges[other])]
        events = events.sample(min(len(events), _MOST_EVENTS // len(classes)), random_state=0)
        dots[shortened(name, 16)] = axes.scatter(
            events[across], events[up], s=14, c=colour, alpha=0.6, linewidths=0, rasterized=True
        )
    limits = axes.get_xlim(), axes.get_ylim()
    (left, right), (bottom, top) = (
        np.clip(condition.ranges.get(name, ends), *ends)
        for name, ends in zip((across, up), limits, strict=True)
    )
    box = Rectangle((left, bottom), right - left, top - bottom, fc=(0, 0, 0, 0.05), ec=INK)
    axes.add_patch(box)
    axes.set(xlabel=f"{across} of each {condition.kind}", ylabel=up, xlim=limits[0], ylim=limits[1])
    figure.legend([*dots.values(), box], [*dots, "counted"], loc="outside upper left", ncols=3)
    return figure


def _telling_classes(condition: Condition) -> list[Any]:
    """All classes if they are few, else those of which it is most and least often true."""
    if len(condition.support) <= _MOST_CLASSES:
        return list(condition.support)
    ranked = sorted(condition.support, key=lambda name: -condition.support[name])
    return ranked[: _MOST_CLASSES // 2] + ranked[-_MOST_CLASSES // 2 :]


def _cases_of(name: Any, y: Any) -> np.ndarray:
    return np.flatnonzero(np.asarray(y).astype(str) == str(name))


def _plotted(times: pd.Index) -> pd.Index:
    return times.total_seconds() if isinstance(times, pd.TimedeltaIndex) else times


def _draw(
    axes: Axes,
    condition: Condition,
    curve: pd.Series,
    events: pd.DataFrame,
    colour: str,
    *,
    origin: Any,
) -> None:
    """With an `origin`, times are counted from it, so that several series line up."""
    times = _plotted(curve.index if origin is None else curve.index - origin)
    marked = np.zeros(len(curve), dtype=bool)
    for start, end in zip(events["start"], events["end"], strict=True):
        marked[curve.index.slice_indexer(start, end)] = True
    axes.plot(times, curve, color=MUTED, linewidth=0.8, alpha=0.7)
    axes.plot(times, curve.where(marked), color=colour, linewidth=2.2, marker="o", markersize=2)
    if condition.kind == "shape" and len(events):
        # The shape itself, laid over its closest match.
        best = events.loc[events["likeness"].idxmax()]
        shape = zscore([int(digit) for digit in condition.space.kind.detail.split()[-1]])
        span = times[curve.index.slice_indexer(best["start"], best["end"])]
        places = np.linspace(0, len(span) - 1, len(shape)).round().astype(int)
        axes.plot(span[places], best["mean"] + best["sd"] * shape, "--", color=INK, linewidth=1)
