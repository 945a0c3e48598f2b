"""What a checkup says of one table."""

from dataclasses import dataclass

import pandas as pd

from metasight.checkup.finding import Finding
from metasight.checkup.subgroups import Subgroup
from metasight.errors import listing
from metasight.metrics import figure, title_of
lazy from metasight.report.pages import notebook_view


@dataclass(frozen=True, eq=False)
class Checkup:
    """Scores are of one quick model, cross-validated as `advise` would be.

    findings   worst first
    columns    by the user's names, most important first: role, gaps, importance and its noise
    effects    for each leading column, how the target moves with it
    curve      by rows: score, low and high (a 90% interval), and whether it was measured
    outlook    whether more rows or better columns are the better bet
    subgroups  where the held-out error is clearly higher
    """

    task: str
    metric: str
    score: float
    beats_chance: bool
    findings: tuple[Finding, ...]
    columns: pd.DataFrame
    effects: dict[str, pd.DataFrame]
    curve: pd.DataFrame
    outlook: str
    subgroups: tuple[Subgroup, ...]
    notes: tuple[str, ...]

    @property
    def serious(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.serious)

    @property
    def subgroup_table(self) -> pd.DataFrame:
        rows = [(str(part), part.rows, part.error, part.error_elsewhere) for part in self.subgroups]
        return pd.DataFrame(rows, columns=["where", "rows", "error", "elsewhere"])

    @property
    def metric_title(self) -> str:
        return title_of(self.metric)

    @property
    def headline(self) -> tuple[str, ...]:
        """The checkup in a few sentences."""
        kinds = "; ".join(
            f"{it.kind} ({listing(it.columns, 3)})" if it.columns else it.kind
            for it in self.serious[:3]
        )
        score = f"A quick model scores {self.metric_title} {figure(self.score)} on held-out rows"
        return (
            f"Do not trust a score on this table yet: {kinds}."
            if kinds
            else "Nothing serious found.",
            f"{score}." if self.beats_chance else f"{score}, which luck could give.",
            *([f"Columns that matter most: {listing(self.effects, 6)}."] if self.effects else []),
            self.outlook,
        )

    def __repr__(self) -> str:
        findings = (f"{finding.kind}: {finding.message}" for finding in self.findings)
        return "\n".join([*self.headline, *findings, *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return notebook_view(self)
