"""The study page: the paper's tables and plots."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metasight.report.parts import (
    ACCENT,
    FAINT,
    MUTED,
    WARM,
    WIDTH,
    Page,
    Section,
    shortened,
    styled,
)
from metasight.study.bayes.result import Comparison
from metasight.study.experiment import ROPE, Study

_TOP_FEATURES = 15
_MOST_DRAWS = 600
# Where a draw lies when all its mass is left, in the rope, or right.
_CORNERS = np.array([[0, 0], [0.5, np.sqrt(3) / 2], [1, 0]])


def page(study: Study) -> Page:
    forests = study.scores[study.scores["model"] == "rf"]
    means = forests.groupby("features")["r2_pooled"].mean().sort_values(ascending=False)
    lead = [
        f"With a forest, {means.index[0]} meta-features predict {study.metric} best.",
        "Pooled R²: " + ", ".join(f"{name} {value:.3f}" for name, value in means.items()) + ".",
    ]
    tables = [
        Section(
            title,
            "Mean over the folds, with its standard deviation; a column for each learner.",
            table=study.scores.assign(cell=study.with_spread(measure))
            .pivot_table("cell", ["model", "features"], "learner", aggfunc="first", sort=False)
            .sort_index(level="model", sort_remaining=False)
            .reset_index(),
        )
        for measure, title in (("r2", "R²"), ("rmse", "RMSE"))
    ]
    return Page(
        "Which meta-features predict best?",
        lead,
        [
            Section(
                "Predicted against true",
                "The forest's held-out predictions for every dataset and learner, in one repeat.",
                [("Predicted against true scores for each feature set", plot_predictions(study))],
            ),
            *tables,
            Section(
                "Bayesian tests",
                f"Each dot is a posterior draw of the hierarchical test on R². Near the top, the "
                f"two sets are within {ROPE} of each other; near a corner, that set is better.",
                [("A posterior triangle for each pair of feature sets", plot_triangles(study))],
                study.tests,
            ),
            Section(
                "Importance",
                "Gini importance in the hybrid forest. Abstract meta-features are blue.",
                [("The most important meta-features", plot_importance(study))],
            ),
        ],
    )


@styled
def plot_predictions(study: Study) -> Figure:
    sets = list(study.predictions.query("model == 'rf'").groupby("features", sort=False))
    figure = Figure(figsize=(WIDTH, 2.5 * -(-len(sets) // 2)))
    grid = figure.subplots(-(-len(sets) // 2), 2, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (name, rows) in zip(grid, sets, strict=False):
        axes.axline((rows["true"].mean(),) * 2, slope=1, color=WARM, linewidth=0.8)
        axes.scatter(rows["true"], rows["predicted"], s=5, c=ACCENT, alpha=0.3, rasterized=True)
        axes.set(title=shortened(name), xlabel=f"true {study.metric}", ylabel="predicted")
        axes.label_outer()
    for spare in grid[len(sets) :]:
        spare.remove()
    return figure


@styled
def plot_triangles(study: Study) -> Figure:
    tests = [
        pair
        for pair in zip(study.tests.itertuples(), study.posteriors, strict=True)
        if pair[0].measure == "r2"
    ]
    figure = Figure(figsize=(WIDTH, 2.3 * -(-len(tests) // 2)))
    grid = figure.subplots(-(-len(tests) // 2), 2, squeeze=False).ravel()
    for axes in grid:
        axes.set(aspect=1, xlim=(-0.2, 1.2), ylim=(-0.25, 1.0))
        axes.set_axis_off()
    for axes, (test, posterior) in zip(grid, tests, strict=False):
        _triangle(axes, posterior, shortened(test.left, 14), shortened(test.right, 14))
    return figure


def _triangle(axes: Axes, posterior: Comparison, left: str, right: str) -> None:
    assert posterior.draws is not None
    axes.fill(*_CORNERS.T, fill=False, edgecolor=MUTED, linewidth=0.8)
    for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
        axes.plot(*np.array([middle, _CORNERS.mean(axis=0)]).T, color=FAINT, linewidth=0.8)
    draws = posterior.draws[:: max(1, len(posterior.draws) // _MOST_DRAWS)]
    across, up = (draws @ _CORNERS).T
    axes.scatter(across, up, s=5, c=ACCENT, alpha=0.3, linewidths=0)
    axes.text(0, -0.04, f"{left}\n{posterior.left:.3f}", ha="center", va="top", fontsize=9)
    axes.text(0.5, 0.89, f"equal {posterior.rope:.3f}", ha="center", fontsize=9)
    axes.text(1, -0.04, f"{right}\n{posterior.right:.3f}", ha="center", va="top", fontsize=9)


@styled
def plot_importance(study: Study) -> Figure:
    top = study.importance.head(_TOP_FEATURES)[::-1]
    figure = Figure(figsize=(WIDTH, 0.7 + 0.24 * len(top)))
    axes = figure.subplots()
    colours = [ACCENT if name.startswith("abstract_") else FAINT for name in top["feature"]]
    axes.barh(range(len(top)), top["gini"], color=colours)
    axes.set_yticks(range(len(top)), [shortened(name) for name in top["feature"]])
    axes.set(xlabel="Gini importance")
    axes.tick_params(axis="y", length=0)
    return figure
