"""The page of a checkup."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from metasight.checkup.result import Checkup
from metasight.report.parts import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    PALETTE,
    WIDTH,
    Callout,
    Page,
    Section,
    shortened,
    styled,
)

_MOST_BARS, _MOST_CLASSES, _OPEN_ROWS = 12, 4, 15

IMPORTANCE = (
    "A bar is how much worse a quick model predicts held-out rows when that column is swapped for "
    "another row's, as a share of a guess's squared error. Columns that say the same share it."
)


def page(found: Checkup) -> Page:
    callouts = [
        Callout(finding.kind.capitalize(), finding.message, finding.serious)
        for finding in found.findings
    ]
    nothing = "No leak, copy, hidden group, drift or odd value was found."
    table = found.columns.drop(columns="noise").round(3).reset_index()
    table["gaps"] = [f"{share:.1%}" if share > 0 else "" for share in found.columns["gaps"]]
    effects = [
        (f"The target by {name}", plot_effect(parts)) for name, parts in found.effects.items()
    ]
    bars = [("The most important columns", plot_importance(found.columns))]
    sections = [
        Section("Findings", "" if callouts else nothing, callouts=callouts),
        Section("Columns", IMPORTANCE, bars, table, folded=len(table) > _OPEN_ROWS),
        *([Section("How the target moves with them", figures=effects)] if effects else []),
        Section(
            "Would more rows help?",
            f"{found.outlook} Hollow points are extrapolated, and the band is a 90% interval.",
            [(f"{found.metric_title} by the number of rows", plot_curve(found))],
        ),
        Section(
            "Where the model fails",
            "No group of rows has clearly more held-out errors than the rest."
            if not found.subgroups
            else "Held-out rows that meet these conditions have clearly more error than the rest: "
            + ("the mean miss." if found.task == "regression" else "the share of wrong classes."),
            table=found.subgroup_table if found.subgroups else None,
        ),
    ]
    return Page("Check", found.headline, sections)


@styled
def plot_importance(columns: pd.DataFrame) -> Figure:
    """Of `Checkup.columns` or `Advice.columns`."""
    shown = columns.head(_MOST_BARS)
    figure = Figure(figsize=(WIDTH, 0.8 + 0.26 * len(shown)))
    axes, places = figure.subplots(), np.arange(len(shown))
    importance, noise = shown["importance"].clip(lower=0), 2 * shown["noise"]
    axes.barh(places, importance, 0.65, color=np.where(importance > noise, ACCENT, FAINT))
    axes.hlines(places, (importance - noise).clip(lower=0), importance + noise, INK, linewidth=0.8)
    axes.set_yticks(places, [shortened(name) for name in shown.index], color=INK, fontsize=9)
    axes.set(xlabel="importance", ylim=(len(shown) - 0.5, -0.5), xlim=(0, None))
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    return figure


@styled
def plot_effect(parts: pd.DataFrame) -> Figure:
    """Of one of `Checkup.effects`."""
    values, places = parts.iloc[:, 1:], np.arange(len(parts))
    numeric = values.shape[1] == 1
    # A class keeps its colour from plot to plot.
    shown = np.sort(np.argsort(-values.std().to_numpy())[:_MOST_CLASSES])
    colours = [PALETTE[at % len(PALETTE)] for at in shown]
    if values.shape[1] == 2:
        shown = np.array([(parts.iloc[:, 0] @ values).argmin()])
    values = values.iloc[:, shown]
    figure = Figure(figsize=(WIDTH, 2.5))
    axes = figure.subplots()
    ordered = places[[label != "empty" for label in parts.index]]
    for (name, column), colour in zip(values.items(), colours, strict=False):
        axes.scatter(places, column, 22, colour, label=f" {shortened(name, 14)}")
        if parts.attrs["ordered"]:
            axes.plot(ordered, column.iloc[ordered], color=colour, linewidth=1.2)
    step = len(parts) // 12 + 1
    labels = [shortened(label, 14) for label in parts.index[::step]]
    angle, side = (30, "right") if sum(map(len, labels)) > 44 else (0, "center")
    axes.set_xticks(places[::step], labels, fontsize=9, rotation=angle, ha=side)
    axes.set(title=shortened(parts.index.name, 50), xlim=(-0.5, len(parts) - 0.5))
    if numeric:
        axes.set_ylabel("mean target")
    else:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set_ylim(bottom=-0.04 * axes.get_ylim()[1])
        axes.set_ylabel(shortened(values.columns[0], 20) if values.shape[1] == 1 else "of the rows")
    if values.shape[1] > 1:
        figure.legend(
            loc="outside lower center", ncols=4, fontsize=9, handletextpad=0, columnspacing=0.8
        )
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    return figure


@styled
def plot_curve(found: Checkup) -> Figure:
    curve = found.curve
    figure = Figure(figsize=(WIDTH, 2.8))
    axes = figure.subplots()
    axes.fill_between(
        curve.index, curve["low"], curve["high"], color=ACCENT, alpha=0.15, linewidth=0
    )
    axes.plot(curve["score"], color=ACCENT, linewidth=1.2)
    filling = np.where(curve["measured"], ACCENT, "white")
    axes.scatter(curve.index, curve["score"], 30, filling, edgecolors=ACCENT, zorder=3)
    axes.axvline(curve.index[-3], color=MUTED, linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlabel="rows (dotted: this table)", ylabel=found.metric_title)
    apart = np.append(np.diff(np.log2(curve.index)) > 0.9, True)
    axes.set_xticks(curve.index[apart], [_short(rows) for rows in curve.index[apart]], fontsize=9)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    return figure


def _short(rows: int) -> str:
    return (
        f"{rows:,}" if rows < 1e5 else f"{rows / 1e3:.0f}k" if rows < 1e6 else f"{rows / 1e6:.2g}M"
    )
