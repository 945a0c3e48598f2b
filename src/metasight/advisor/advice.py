"""What an advisor says of one table."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.errors import listing
lazy from metasight.advisor.advisor import Advisor
lazy from metasight.report.pages import notebook_view


class Giveaway(NamedTuple):
    """Columns from which the class can be read, and the best advice without them, if any."""

    columns: tuple[str, ...]
    learner: str | None
    score: float | None


@dataclass(frozen=True, eq=False)
class Advice:
    """The expected result of 5-fold cross-validation with default settings; tuning may add to it.

    scores     by learner, best first: score, low and high (a 90% interval), and CPU seconds
    embedding  the 16 abstract meta-features
    similar    the nearest known datasets in that space, one per lineage
    close      learners that could well beat the first
    drivers    the measures that moved the first learner's score most, against a typical table
    code       the line of Python that builds the recommended pipeline
    giveaway   columns that give the target away
    verified   measured metrics of the learners that were really run
    """

    scores: pd.DataFrame
    metric: str
    embedding: np.ndarray
    similar: pd.DataFrame
    close: tuple[str, ...]
    drivers: pd.DataFrame
    code: str | None
    giveaway: Giveaway | None
    verified: pd.DataFrame | None
    notes: tuple[str, ...]
    advisor: Advisor = field(repr=False)

    @property
    def metric_title(self) -> str:
        return "AUC" if self.metric == "auc" else self.metric.replace("_", " ")

    @property
    def headline(self) -> tuple[str, ...]:
        """The advice in a few sentences."""
        first, (score, low, high, _) = self.scores.index[0], self.scores.iloc[0]
        lines = [
            f"Try {first} first: expect {self.metric_title} {score:.3f} "
            f"(90% interval {low:.3f} to {high:.3f})."
        ]
        if self.giveaway:
            lines.append(giveaway_sentence(self.giveaway))
        if self.close:
            more = f" and {len(self.close) - 9} more" if len(self.close) > 9 else ""
            lines.append(f"Too close to tell from it: {', '.join(self.close[:9])}{more}.")
        return tuple(lines)

    def __repr__(self) -> str:
        notes = (f"note: {note}" for note in self.notes)
        return "\n".join([*self.headline, self.scores.round(3).to_string(), *notes])

    def _repr_html_(self) -> str:

        return notebook_view(self)


def giveaway_sentence(found: Giveaway) -> str:
    one = len(found.columns) == 1
    sentence = f"{listing(found.columns)} {'gives' if one else 'each give'} the target away."
    if found.score is None:
        return f"{sentence} There is no other column."
    return (
        f"{sentence} Without {'it' if one else 'them'}, expect {found.score:.3f} ({found.learner})."
    )
