"""From a table to advice: measure it, predict, and ask what could make that misleading."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metasight.advisor import chance, context, readings, verification
from metasight.advisor.advice import Advice, Alternative, Giveaway
from metasight.advisor.inputs import measure_features
from metasight.advisor.model import Forecast
from metasight.checkup import findings
from metasight.checkup.exam import Exam
from metasight.checkup.findings.leaks import giveaways
from metasight.errors import InputError
from metasight.measures.engine import OneBlasThread
from metasight.metrics import METRICS, metric_for, metrics_for
from metasight.table.encoders.calendar import collection_dates
from metasight.table.prepare import Prepared, for_scoring
lazy from metasight.advisor.advisor import Advisor

Progress = Callable[[int, int, str], None]

# Two readings of a table whose scores are nearer than this lead to the same decision.
_NOTABLE_DIFFERENCE = 0.02
# For an advisor that uses no probes, these two say whether there is any signal.
_SPARE_PROBES = ["probe_lr", "probe_rf"]


class _Best(NamedTuple):
    learner: str
    score: float
    margin: float


@dataclass(frozen=True)
class Advising:
    """One call of `advise`. `given` holds meta-features that were made elsewhere.

    `shown` turns a score in the advisor's metric into one in the `metric` that was asked for.
    """

    advisor: Advisor
    metric: str
    shown: Callable[[Any], Any]
    given: Mapping[str, float]
    seed: int
    n_jobs: int | None
    progress: Progress | None

    def advise(self, prepared: Prepared, verify: int, budget: float | None) -> Advice:
        catalogue, model = self.advisor.catalogue, self.advisor.model
        table = for_scoring(prepared)
        own = {known.name: known for known in metrics_for(catalogue.task)}
        metric = own.get(self.metric) or metric_for(catalogue.task, None)
        exam = Exam(prepared, table, metric, self.seed, self.n_jobs)
        x, remarks = self._measure(table, catalogue.features)
        forecast = model.apply(x[None])
        order = np.argsort(-forecast.ranking[0], kind="stable")
        first = int(order[0])
        beats_chance = self._beats_chance(table, x)
        scores = self._scores(forecast, order, None if beats_chance else self._chance(table))
        gaps = forecast.ranking[0, first] - forecast.ranking[0]
        close = gaps <= model.intervals.surprise(forecast.scale[0], first)
        notes = [*table.notes, *remarks, *context.cautions(catalogue, model, table, forecast)]
        if giveaway := self._giveaway(exam, self._best(forecast)):
            notes.append(giveaway.note)
        with OneBlasThread():
            leaks = findings.worst_first(exam, findings.run(exam, findings.LEAKS))
        best, verified = scores.index[0], None
        if verify or budget:
            verified = verification.run_top(
                table, scores, count=verify, budget=budget, seed=self.seed, progress=self.progress
            )
            notes += verified.notes
            if self.metric in verified and verified[self.metric].notna().any():
                best = (verified[self.metric] * (1 if metric.higher_is_better else -1)).idxmax()
        latent = forecast.prediction.latent[0]
        return Advice(
            scores=scores,
            task=str(table.task.kind),
            metric=self.metric,
            best=best,
            beats_chance=beats_chance,
            alternatives=self._alternatives(prepared, self._best(forecast)),
            embedding=latent,
            similar=context.similar(catalogue, model, latent),
            close=tuple(catalogue.learners[at] for at in order[1:] if close[at]),
            code=verification.pipeline_code(best, self.seed, table),
            giveaway=giveaway,
            findings=leaks,
            verified=verified,
            notes=tuple(notes),
            advisor=self.advisor,
            exam=exam,
            features=x,
        )

    def _measure(self, table: Prepared, names: list[str]) -> tuple[np.ndarray, list[str]]:
        return measure_features(table, names, self.given, self.seed, self.n_jobs, self.progress)

    def _best_on(self, table: Prepared) -> _Best:
        x = self._measure(table, self.advisor.catalogue.features)[0]
        return self._best(self.advisor.model.apply(x[None]))

    def _best(self, forecast: Forecast) -> _Best:
        catalogue, first = self.advisor.catalogue, forecast.ranking[0].argmax()
        score = float(catalogue.sign * forecast.scores[0, first])
        margin = float(forecast.high[0, first] - forecast.low[0, first]) / 2
        return _Best(catalogue.learners[first], score, margin)

    def _scores(self, forecast: Forecast, order: np.ndarray, chance: float | None) -> pd.DataFrame:
        """Each interval reaches to `chance`, where that is given."""
        catalogue = self.advisor.catalogue
        low = (
            forecast.low[0] if chance is None else np.fmin(forecast.low[0], catalogue.sign * chance)
        )
        shown = self.shown(catalogue.sign * np.array([forecast.scores[0], low, forecast.high[0]]))
        values = np.column_stack([shown[0], *np.sort(shown[1:], axis=0), forecast.seconds[0]])
        learners = pd.Index([catalogue.learners[at] for at in order], name="learner")
        return pd.DataFrame(values[order] + 0.0, learners, ["score", "low", "high", "seconds"])

    def _chance(self, table: Prepared) -> float | None:
        metric = METRICS.get(self.advisor.catalogue.metric)
        if metric is None or metric.chance is None:
            return None
        return float(metric.chance(np.bincount(table.task.strata) / len(table.features)))

    def _beats_chance(self, table: Prepared, x: np.ndarray) -> bool:
        scores = x[np.isin(self.advisor.catalogue.features, chance.PROBES)]
        scores = scores if len(scores) else self._measure(table, _SPARE_PROBES)[0]
        return chance.standard_errors_above_chance(scores, table) > chance.STANDARD_ERRORS

    def _giveaway(self, exam: Exam, best: _Best) -> Giveaway | None:
        table = exam.whole
        used, unused = giveaways(exam), collection_dates(table.features, table.task)
        if not used and not unused:
            return None
        names = (*used, *unused)
        if len(names) == len(table.features.names):
            return Giveaway(names, None, None, tuple(unused))
        if used:
            best = self._best_on(table.without(names))
        return Giveaway(names, best.learner, float(self.shown(best.score)), tuple(unused))

    def _alternatives(self, prepared: Prepared, best: _Best) -> tuple[Alternative, ...]:
        found = []
        for reading in readings.other_readings(prepared):
            try:
                other = self._best_on(for_scoring(reading.applied_to(prepared)))
            except InputError:
                # No folds can be made that way, so it is no sensible reading.
                continue
            if abs(other.score - best.score) > max(_NOTABLE_DIFFERENCE, best.margin / 2):
                found.append(Alternative(*reading, other.learner, float(self.shown(other.score))))
        return tuple(found)
