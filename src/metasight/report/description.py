"""The meta-feature page: each value, what it means, and how it ranks among known datasets."""

from dataclasses import replace

import pandas as pd

from metasight.measures.description import Description
from metasight.measures.plan import measure_of
from metasight.measures.settings import Settings
from metasight.metabase.store import MetaBase
from metasight.report.parts import Page, Section

_EXTREMES = 8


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
        lead.append("A percentile is the share of the bundled datasets with a lower value.")
    return Page("Meta-features", lead, sections)


def percentiles(found: Description) -> pd.Series:
    """NaN where the bundled metabase lacks the measure, or measured it with other options."""
    default = Settings()
    chosen = {
        name: getattr(default, name) for name in ("families", "measures", "summaries", "seed")
    }
    comparable = replace(found.settings, exact=False, **chosen) == default
    known = MetaBase.bundled().features if comparable else pd.DataFrame()
    known = known.reindex(columns=found.values.index)
    # Stored values have seven digits.
    values = found.values.map(lambda value: float(f"{value:.7g}"))
    below = known.lt(values).sum() + known.eq(values).sum() / 2
    return (100 * below / known.count()).where(values.notna())
