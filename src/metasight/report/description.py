"""The meta-feature page: each value, what it means, and how it ranks among known datasets."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metasight.measures.description import Description
from metasight.measures.plan import measure_of
from metasight.measures.settings import Settings
from metasight.metabase.store import MetaBase
from metasight.report.parts import MUTED, WARM, WIDTH, Page, Section, styled

_EXTREMES = 8
_PLAIN = {
    "nr_inst": "Rows",
    "nr_attr": "Columns",
    "nr_class": "Classes",
    "class_ent": "Entropy of the classes, in bits",
    "cor.mean": "Mean correlation between columns",
    "mut_inf.mean": "Bits that a typical column tells of the class",
    "one_nn.mean": "Accuracy of the nearest neighbour",
    "linear_discr.mean": "Accuracy of a linear rule",
}


def page(found: Description) -> Page:
    measures = [measure_of(name) for name in found.values.index]
    table = pd.DataFrame(
        {
            "measure": found.values.index,
            "value": found.values.to_numpy(),
            "percentile": percentiles(found).round().astype("Int64").array,
            "meaning": [
                f"{measure.meaning} {found.reasons.get(name, '')}".replace("`", "").strip()
                for name, measure in zip(found.values.index, measures, strict=True)
            ],
        }
    )
    families = pd.Series([measure.family for measure in measures], dtype=str)
    sections = [
        Section(str(name).capitalize(), table=rows) for name, rows in table.groupby(families)
    ]
    ranked = table.dropna(subset="percentile")
    lead = [f"{found.values.count()} of {len(table)} meta-features are defined on this table."]
    if len(ranked):
        order = (ranked["percentile"] - 50).abs().sort_values(ascending=False, kind="stable")
        extremes = ranked.loc[order.index]
        extremes = extremes[~extremes["measure"].str.partition(".")[0].duplicated()]
        sections.insert(0, Section("What stands out", table=extremes.head(_EXTREMES)))
        sections.insert(
            0,
            Section(
                "Among known tables",
                "Each grey mark is one of the bundled datasets, and the orange one is this table. "
                "A scale that spans orders of magnitude is logarithmic.",
                [("This table among the known ones, by several measures", plot_standing(found))],
            ),
        )
        lead.append("A percentile is the share of the bundled datasets with a lower value.")
    return Page("Meta-features", lead, sections)


@styled
def plot_standing(found: Description) -> Figure:
    """By the plainest of the measures that the table shares with the bundled ones."""
    known = _known(found).loc[:, found.values.notna()].dropna(axis=1, how="all")
    names = [name for name in _PLAIN if name in known] or list(known.columns[:_EXTREMES])
    figure = Figure(figsize=(WIDTH, 0.2 + 0.62 * len(names)))
    for name, axes in zip(names, figure.subplots(len(names), squeeze=False)[:, 0], strict=True):
        values, own = known[name].dropna(), found.values[name]
        heights = np.random.default_rng(0).uniform(-1, 1, len(values))
        axes.scatter(values, heights, 5, MUTED, alpha=0.3, linewidths=0)
        axes.scatter(own, 0, 70, WARM, marker="D", edgecolors="white", zorder=3, clip_on=False)
        if min(values.min(), own) > 0 and values.max() > 20 * values.median():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.minorticks_off()
        axes.set(yticks=[], ylim=(-1.4, 1.4))
        axes.set_title(
            f"{_PLAIN.get(name, name)}: {own:,.{3 if abs(own) < 100 else 9}g}", size=9, pad=1
        )
        axes.tick_params(labelsize=8, length=2, pad=1)
        axes.spines["left"].set_visible(False)
    return figure


def percentiles(found: Description) -> pd.Series:
    known = _known(found)
    # Stored values have seven digits.
    values = found.values.map(lambda value: float(f"{value:.7g}"))
    below = known.lt(values).sum() + known.eq(values).sum() / 2
    return (100 * below / known.count()).where(values.notna())


def _known(found: Description) -> pd.DataFrame:
    """NaN where the bundled metabase lacks the measure, or measured it with other options."""
    default = Settings()
    chosen = {
        name: getattr(default, name) for name in ("families", "measures", "summaries", "seed")
    }
    comparable = replace(found.settings, exact=False, **chosen) == default
    known = MetaBase.bundled().features if comparable else pd.DataFrame()
    return known.reindex(columns=found.values.index)
