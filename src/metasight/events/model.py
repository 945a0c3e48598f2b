"""A fitted model of whole cases. Applying it needs neither scikit-learn nor SciPy, whose
imports take longer than a command's work."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from metasight.errors import InputError, listing
from metasight.events.conditions.condition import batches
from metasight.events.conditions.scorer import Scorer, softmax
from metasight.events.explanation import Explanation, explain
from metasight.events.familiarity import Doubt, Reference, first_of_each
from metasight.events.intervals import Amounts
from metasight.events.slower import SlowerRates
from metasight.io.series.layout import Layout
from metasight.io.series.rates import slowness
from metasight.io.series.seriesset import SeriesSet


@dataclass(frozen=True)
class CaseModel:
    """It has `classes`, or else `amounts`. A model of format 1 has no `reference`, and one whose
    training series had no times has no `slower`. Methods take series that `layout.conform` gave."""

    layout: Layout
    scorer: Scorer
    classes: np.ndarray | None
    reference: Reference | None = None
    slower: SlowerRates | None = None
    amounts: Amounts | None = None

    @property
    def outputs(self) -> list[Any]:
        """What each column of scores is for."""
        return ["prediction"] if self.classes is None else self.classes.tolist()

    def scores(self, data: SeriesSet, n_jobs: int | None = None) -> np.ndarray:
        scorer, lag = self.scorer, self._lag(data)
        data = self.layout.at_pace(data)
        parts = [data] if len(runs := list(batches(data))) == 1 else (data[run] for run in runs)
        scores = np.vstack([scorer.scores(scorer.table.evaluate(p, n_jobs)) for p in parts])
        return scores if self.slower is None else scores - self.slower.drift(scorer.weights, lag)

    def probabilities(self, data: SeriesSet, n_jobs: int | None = None) -> np.ndarray:
        return softmax(self.scores(data, n_jobs))

    def amounts_for(self, data: SeriesSet, n_jobs: int | None = None) -> np.ndarray:
        assert self.amounts is not None
        return self.amounts.clipped(self.scores(data, n_jobs)[:, 0])

    def explain(self, case: SeriesSet, label: Any, top: int) -> Explanation:
        change = 0.0 if self.slower is None else self.slower.change(self._lag(case)[0])
        notes = [str(doubt) for doubt in self.doubts(case)]
        case = self.layout.at_pace(case)
        why = explain(self.scorer, self.layout, self.outputs, case, label, top, change, notes)
        if self.amounts is None:
            return why
        return replace(
            why, prediction=float(self.amounts.clipped(np.array(why.score))), probabilities={}
        )

    def doubts(self, data: SeriesSet) -> list[Doubt]:
        """Why cases are unlike those of training."""
        if self.reference is None:
            other = np.abs(np.log(slowness(data, self.layout.step))) > np.log(1.5)
            reason = "is sampled at another rate than in training. Fit the model again to allow it"
            return [Doubt(case, "", reason) for case in np.flatnonzero(other).tolist()]
        found = [] if self.slower is None else self.slower.doubts(self._lag(data))
        return first_of_each(found + self.reference.doubts(self.layout.at_pace(data), self.used))

    @cached_property
    def used(self) -> set[str]:
        return {name for space in self.scorer.table.spaces for name in space.source.inputs}

    def _lag(self, data: SeriesSet) -> np.ndarray:
        """How many times slower than any training case each one is sampled."""
        lag = self.layout.slowness(data) / self.layout.slowest
        if self.slower is not None and (lost := self.slower.hopeless(lag)).any():
            raise InputError(
                f"Case {listing(data.ids[lost])} is sampled {lag[lost][0]:.2g} times slower than "
                "in training, which hides what the model looks for. Fit a model at this rate."
            )
        return lag
