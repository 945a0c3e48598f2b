"""Pages about recordings: each signal under its true and predicted timeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from metasight.events.explanation import time_text
from metasight.events.timeline.estimators import RecordingEstimator, labels_by_row
from metasight.events.timeline.explanation import SpellExplanation
from metasight.events.timeline.units import Runs
from metasight.events.validation import HeldOut
from metasight.io.series.convert import as_recordings
from metasight.io.series.labels import label_codes
from metasight.io.series.seriesset import SeriesSet, comparable
from metasight.report.events import held_out_section
from metasight.report.parts import (
    ACCENT,
    INK,
    MUTED,
    PALETTE,
    WIDTH,
    Page,
    Section,
    shortened,
    styled,
)

_MOST_RECORDINGS, _MOST_CHANNELS, _MOST_SPELLS = 6, 6, 12
# A longer signal is drawn as the range of each of this many parts.
_POINTS = 1_200
# Times beyond this many spans from zero, such as Unix time, are drawn from the start.
_FAR = 100


def page(
    model: RecordingEstimator,
    X: Any = None,
    y: Any = None,
    explanations: Sequence[SpellExplanation] = (),
    held_out: HeldOut | None = None,
) -> Page:
    """With `held_out`, its predictions are drawn in place of the model's own."""
    classes = model.model_.classes
    what = "an amount" if classes is None else f"one of {len(classes)} classes"
    lead = [
        f"Each row gets {what}, from windows of up to {model.window_:g}.",
        "It never reads a row's future." if model.causal else "It reads before and after each row.",
    ]
    sections = [held_out_section(held_out)] if held_out else []
    if X is not None:
        data = as_recordings(X, channels=model.layout_.channels)
        truth = None if y is None else labels_by_row(y, data)
        explained = data.ids.isin([it.case for it in explanations])
        cases = np.unique(np.linspace(0, len(data) - 1, _MOST_RECORDINGS).astype(int))
        for case in np.flatnonzero(explained)[:_MOST_RECORDINGS] if explanations else cases:
            one, rows = data[[case]], slice(*data.offsets[case : case + 2])
            predicted = held_out.predictions[rows] if held_out else model.predict(one)
            figure = plot_timeline(
                one, None if truth is None else truth[rows], predicted, classes=classes
            )
            text = "Predicted by a model that did not learn from these rows." if held_out else ""
            described = [("The signal under its timelines", figure)]
            sections.append(Section(f"Recording {data.ids[case]}", text, described))
    sections += [_spell_section(explanation) for explanation in explanations[:_MOST_SPELLS]]
    return Page("Timeline", lead, [*sections, Section("Rules", code=model.rules())])


def _spell_section(why: SpellExplanation) -> Section:
    terms = pd.DataFrame(why.rows()).reindex(columns=["contribution", "condition", "where"])
    label = f"{why.label:.4g}" if np.isnan(why.confidence) else why.label
    return Section(
        f"Why {label} from {time_text(why.start)} to {time_text(why.end)}",
        f"In recording {why.case}. The terms sum to the score, {why.score:+.3f}.",
        table=terms.fillna({"where": ""}),
    )


@styled
def plot_timeline(
    X: Any, truth: Any = None, predicted: Any = None, *, classes: Any = None
) -> Figure:
    """The first recording of `X` under its labels: classes as bands, and amounts as curves.
    `truth` and `predicted` have one for each row. `classes` fixes the order of the colours."""
    data = as_recordings(X)[[0]]
    given = {"true": truth, "predicted": predicted}
    labels = {
        name: np.asarray(it)[: data.offsets[-1]] for name, it in given.items() if it is not None
    }
    shown = min(len(data.channels), _MOST_CHANNELS)
    amounts = classes is None and all(it.dtype.kind == "f" for it in labels.values())
    heights = [1.6 if amounts else 0.45 * len(labels)] * bool(labels) + [1] * shown
    figure = Figure(figsize=(WIDTH, 1.1 + 0.62 * sum(heights)))
    grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    times = _axis(data, grid[-1])
    if labels and amounts:
        for (name, values), colour in zip(
            labels.items(), (INK, ACCENT)[-len(labels) :], strict=True
        ):
            _trace(grid[0], times, values, colour, label=name)
        figure.legend(loc="outside upper left", ncols=2)
    elif labels:
        figure.legend(
            handles=_bands(grid[0], times, labels, classes),
            loc="outside upper left",
            ncols=3,
            fontsize=8.5,
        )
    moving = np.argsort(
        ~(np.fmax.reduce(data.values, axis=1) > np.fmin.reduce(data.values, axis=1)), kind="stable"
    )
    for axes, at in zip(grid[-shown:], moving, strict=False):
        _trace(axes, times, data.values[at], MUTED)
        axes.set_title(shortened(data.channels[at], 40), fontsize=8.5, pad=2)
        axes.tick_params(labelsize=8)
    return figure


def _axis(data: SeriesSet, axes: Axes) -> np.ndarray:
    """Each row's place along the axis, which this also labels."""
    if data.times is None:
        axes.set_xlabel("row")
        return data.elapsed
    times = comparable(data.times)
    if times.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        return date2num(times)
    if times.dtype.kind == "m" or abs(times[0]) > _FAR * np.ptp(times):
        axes.set_xlabel(f"time since {time_text(data.times[0])}")
        return data.elapsed
    axes.set_xlabel("time")
    return times.astype(float)


def _trace(
    axes: Axes, times: np.ndarray, values: np.ndarray, colour: str, label: str | None = None
) -> None:
    if len(values) <= 2 * _POINTS:
        axes.plot(times, values, color=colour, linewidth=0.8, label=label)
        return
    starts = np.linspace(0, len(values), _POINTS, endpoint=False).astype(int)
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    axes.fill_between(times[starts], low, high, color=colour, linewidth=0.6, label=label)


def _bands(
    axes: Axes, times: np.ndarray, labels: dict[str, np.ndarray], classes: Any
) -> list[Patch]:
    present = [name for it in labels.values() for name in pd.unique(it) if pd.notna(name)]
    names = np.array([*(() if classes is None else classes), *present], dtype=object)
    # One entry for each class, however its label is spelled.
    names = names[np.sort(np.unique(label_codes(names, names[:0])[0], return_index=True)[1])]
    colours = (
        PALETTE if len(names) <= len(PALETTE) else colormaps["turbo"](np.linspace(0, 1, len(names)))
    )
    edges = np.append(times, 2 * times[-1] - times[max(len(times) - 2, 0)])
    handles = {}
    for row, values in enumerate(labels.values()):
        codes, known = label_codes(values, names)
        runs = Runs.of(codes, np.array([0, len(codes)]))
        for at, code in enumerate(known):
            own = runs.where(runs.values == code)
            if len(own.firsts):
                spans = np.column_stack(
                    [edges[own.firsts], edges[own.firsts + own.lengths] - edges[own.firsts]]
                )
                axes.broken_barh(
                    spans.tolist(), (row - 0.42, 0.84), color=colours[at], linewidth=0.2
                )
                handles[at] = Patch(color=colours[at], label=shortened(names[at], 16))
    axes.set(yticks=range(len(labels)), yticklabels=list(labels), ylim=(len(labels) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=8.5)
    axes.spines[:].set_visible(False)
    return [handles[at] for at in sorted(handles)]
