"""What the finders share: the table in its several forms, and trials that are run on demand."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from metasight.checkup.trial import Trial
from metasight.measures.probe.folds import sampled
from metasight.metrics import Metric, figure, metric_for
from metasight.table import giveaway, roles
from metasight.table.columns import Columns
from metasight.table.prepare import for_scoring
from metasight.table.prepared import Prepared
from metasight.table.schema import names_of
from metasight.table.task import Task

# A smaller loss than this share of the way from guessing to perfect changes no decision. For AUC
# it is 0.02.
NOTABLE = 0.04
SERIOUS = 0.1
# Held-out predictions of noise go with the target by this many standard errors one time in fifty.
_ABOVE_CHANCE = 2.75


@dataclass(frozen=True)
class Exam:
    """`given` is the table as `prepare` gave it, and `whole` the part that can be scored."""

    given: Prepared
    whole: Prepared
    metric: Metric
    seed: int
    n_jobs: int | None
    _without: dict[frozenset[str], Trial] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, given: Prepared, metric: str | None, seed: int, n_jobs: int | None) -> Exam:
        whole = for_scoring(given)
        return cls(given, whole, metric_for(str(whole.task.kind), metric), seed, n_jobs)

    @cached_property
    def table(self) -> Prepared:
        """The rows that models are run on."""
        return sampled(self.whole, np.random.default_rng(self.seed))

    @cached_property
    def trial(self) -> Trial:
        return Trial(self.table, self.metric, self.seed, self.n_jobs)

    def without(self, names: Collection[str]) -> Trial | None:
        """None if no column is left."""
        if set(names) >= set(self.table.features.names):
            return None
        return self._without.setdefault(frozenset(names), self.trial.of(self.table.without(names)))

    @cached_property
    def screened_rows(self) -> np.ndarray:
        return giveaway.screened_rows(self.whole.task)

    @cached_property
    def screened(self) -> tuple[Columns, Task, np.ndarray]:
        """A few thousand rows without copies, their task, and their order in each column."""
        rows = self.screened_rows
        plain = [at for at, role in enumerate(self.whole.features.roles) if role != roles.TEXT.name]
        columns = self.whole.features.rows(rows).select(plain)
        return columns, self.whole.task.rows(rows), giveaway.sorted_rows(columns)

    @cached_property
    def unexplained(self) -> np.ndarray:
        return giveaway.unexplained(*self.screened)

    def cells(self, name: str) -> pd.Series | None:
        """The user's own column, which may be one that learners do not see."""
        if self.given.request is None:
            return None
        frame = self.given.request["X"]
        return frame.iloc[:, names_of(frame).index(name)]

    @cached_property
    def guess(self) -> float:
        """The score of ignoring the columns."""
        targets = self.trial.targets
        return self.trial.scored(
            np.arange(len(targets)), np.broadcast_to(targets.mean(axis=0), targets.shape)
        )

    @cached_property
    def beats_chance(self) -> bool:
        """By how the held-out predictions go with the target, whatever the metric."""
        trial, products, squares = self.trial, 0.0, 0.0
        for fit in trial.fits:
            said, truth = (
                (part - part.mean(axis=0)) / trial.unit
                for part in (fit.predictions, trial.targets[fit.test])
            )
            products += np.vdot(said, truth)
            squares += ((said.T @ said) * (truth.T @ truth)).sum() / len(said)
        tested = sum(len(fit.test) for fit in trial.fits)
        # Copies, groups and repeats test the same case several times.
        cases = len(np.unique(units)) if (units := self.table.task.units) is not None else tested
        repeats = tested / min(max(cases, trial.effective_rows), len(trial.y), tested)
        return bool(products > _ABOVE_CHANCE * math.sqrt(squares * repeats))

    def loss(self, score: float, lower: float) -> float:
        """How much worse `lower` is, as a share of the way from guessing to perfect."""
        return (score - lower) / (self.metric.perfect - self.guess)

    def worded(self, score: float) -> str:
        return f"{self.metric.title} {figure(score)}"

    def shuffled(self, **undone: None) -> Trial:
        """With these parts of the task ignored, as an ordinary cross-validation would."""
        return self.trial.under(replace(self.table.task, **undone))
