"""The advice page."""

import numpy as np
from matplotlib.figure import Figure

from metasight import metrics
from metasight.advisor.advice import Advice
from metasight.learners.portfolio import PORTFOLIO
from metasight.metrics import title_of
from metasight.report.checkup import IMPORTANCE, plot_importance
from metasight.report.parts import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    WARM,
    WIDTH,
    Page,
    Section,
    shortened,
    styled,
)

_MOST_LEARNERS, _LONGEST_LABEL = 20, 34


def page(advice: Advice) -> Page:
    metric = advice.metric_title
    sections = [
        Section(
            "Learners",
            f"Expected {metric} in 5-fold cross-validation without tuning, its 90% "
            "interval, and the CPU time of that run. Tuning may add to it. Blue learners are too "
            "close to tell apart.",
            [(f"Each learner's expected {metric} with its interval", plot_learners(advice))],
            code=advice.code,
        ),
        Section(
            "Columns that matter",
            f"{IMPORTANCE} For faults and the learning curve, run metasight check.",
            [("The most important columns", plot_importance(advice.columns))],
        ),
        Section(
            "Similar datasets",
            "The known datasets in the space of the 16 abstract meta-features, flattened to its "
            "two main directions. The numbered ones are nearest in all 16.",
            [("A map of the known datasets with this table marked", plot_map(advice))],
            advice.similar.drop(columns=["lineage", "distance"])
            .rename(columns={"score": title_of(advice.advisor.catalogue.metric)})
            .set_axis([f"{at}. {name}" for at, name in enumerate(advice.similar.index, 1)])
            .reset_index(names="dataset"),
        ),
    ]
    if advice.verified is not None and len(advice.verified):
        measured = advice.verified.drop(columns="status").rename(
            columns=lambda c: c.replace("_", " ")
        )
        measured.insert(0, "predicted", advice.scores["score"])
        sections.insert(
            1, Section("Measured", "These were really run.", table=measured.reset_index())
        )
    return Page("Advice", advice.headline, sections)


@styled
def plot_learners(advice: Advice) -> Figure:
    scores = advice.scores.head(_MOST_LEARNERS)
    figure = Figure(figsize=(WIDTH, 0.9 + 0.3 * len(scores)))
    axes = figure.subplots()
    places = np.arange(len(scores))
    colours = [
        ACCENT if at == 0 or name in advice.close else MUTED for at, name in enumerate(scores.index)
    ]
    axes.hlines(places, scores["low"], scores["high"], colors=colours, linewidth=4, alpha=0.3)
    axes.scatter(scores["score"], places, c=colours, s=30, zorder=3)
    if advice.verified is not None and advice.metric in advice.verified:
        measured = advice.verified[advice.metric].reindex(scores.index)
        axes.scatter(measured, places, c=WARM, marker="x", zorder=4, label="measured")
        figure.legend(loc="outside upper right")
    axes.set_yticks(places, [*map(_label, scores.index)], color=INK, fontsize=9)
    axes.set(xlabel=advice.metric_title, ylim=(len(scores) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)
    figures = [
        metrics.figure(score) + (f" · {_duration(seconds)}" if np.isfinite(seconds) else "")
        for score, seconds in scores[["score", "seconds"]].to_numpy()
    ]
    right = axes.secondary_yaxis("right")
    right.set_yticks(places, figures, fontsize=9)
    for side in (axes, right):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    axes.grid(axis="x", color=FAINT, linewidth=0.5)
    return figure


@styled
def plot_map(advice: Advice) -> Figure:
    catalogue, model = advice.advisor.catalogue, advice.advisor.model
    centre = model.known_latent.mean(axis=0)
    directions = np.linalg.svd(model.known_latent - centre, full_matrices=False)[2][:2].T
    known, own = (
        (model.known_latent - centre) @ directions,
        (advice.embedding - centre) @ directions,
    )
    figure = Figure(figsize=(WIDTH, 3.8))
    axes = figure.subplots()
    best = catalogue.sign * np.nanmax(model.known_scores, axis=1)
    dots = axes.scatter(
        known[:, 0], known[:, 1], c=best, cmap="viridis_r", s=12, alpha=0.6, linewidths=0
    )
    figure.colorbar(
        dots, label=f"best {title_of(catalogue.metric)}", shrink=0.8
    ).outline.set_visible(False)
    near = known[[catalogue.datasets["dataset"].index(name) for name in advice.similar.index]]
    axes.scatter(near[:, 0], near[:, 1], s=34, facecolors="none", edgecolors=INK)
    # Neighbours overlap, so their numbers stand in a ring around the table.
    for rank, at in enumerate(np.argsort(np.arctan2(*(near - own).T[::-1]))):
        angle = 2 * np.pi * (rank + 0.5) / len(near) - np.pi
        axes.annotate(
            str(at + 1),
            tuple(near[at]),
            (24 * np.cos(angle), 24 * np.sin(angle)),
            textcoords="offset points",
            ha="center",
            va="center",
            bbox={"boxstyle": "circle,pad=0.15", "color": "white"},
            arrowprops={"arrowstyle": "-", "color": MUTED, "linewidth": 0.6},
        )
    axes.scatter(
        own[0], own[1], marker="*", s=220, c=WARM, edgecolors="white", zorder=5, label="this table"
    )
    figure.legend(loc="outside upper left")
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    return figure


def _label(name: str) -> str:
    titled = f"{PORTFOLIO[name].title} ({name})" if name in PORTFOLIO else name
    return titled if len(titled) <= _LONGEST_LABEL else shortened(name, _LONGEST_LABEL)


def _duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.2g} s" if seconds >= 0.1 else "<0.1 s"
