"""What `EventClassifier` and `EventRegressor` share: conditions, rules and explanations."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from metasight.events import familiarity, slower
from metasight.events.conditions.condition import Condition
from metasight.events.conditions.effort import effort_of
from metasight.events.conditions.scorer import Scorer
from metasight.events.conditions.search import MAX_CONDITIONS, CandidatePool, draw_pool
from metasight.events.estimator import StoredEstimator, check_count
from metasight.events.explanation import Explanation
from metasight.events.folds import spread_sample
from metasight.events.intervals import Amounts
from metasight.events.model import CaseModel
from metasight.io.series.convert import as_one_series
from metasight.io.series.seriesset import SeriesSet

MAX_SHORT_MODEL = 500
# The full model has as many conditions for this many training cases as it has at the least.
_CASES_OF_SMALLEST = 350
_LOCATED, _LOCATING_CASES = 10, 100
_CLASSES_SHOWN = 6


class ConditionEstimator(StoredEstimator):
    model_: CaseModel
    max_conditions: int | None
    effort: str

    def explain(self, series: Any, *, label: Any = None, top: int = 5) -> Explanation:
        """Why one series gets its score.

        Parameters
        ----------
        series : one case.
        label : the class whose score to explain, by default the one that is predicted.
        top : how many conditions to list.
        """
        check_count(top, "top", MAX_CONDITIONS)
        check_is_fitted(self)
        case = self._conform(as_one_series(series, self.layout_.channels))
        return self.model_.explain(case, label, top)

    @property
    def conditions_(self) -> list[Condition]:
        return self.top_conditions(None)

    def top_conditions(self, count: int | None = 20) -> list[Condition]:
        """The `count` conditions that move the scores most over the training cases."""
        scorer, outputs = self.scorer_, self.model_.outputs
        return [scorer.condition(row, outputs, self.layout_) for row in scorer.ranking()[:count]]

    @property
    def scorer_(self) -> Scorer:
        check_is_fitted(self)
        return self.model_.scorer

    @property
    def n_conditions_(self) -> int:
        return len(self.scorer_.table)

    @property
    def intercept_(self) -> np.ndarray:
        return self.scorer_.intercept

    def rules(self, count: int | None = None) -> str:
        """The model in words: all of a short one, and of a full one `count`, by default ten."""
        whole = self.max_conditions is not None
        shown = self.top_conditions(count or (None if whole else _LOCATED))
        start = dict(zip(self.model_.outputs, self.intercept_.tolist(), strict=True))
        lines = [f"START {_weights_text(start)}"]
        for condition in shown:
            lines += [
                f"IF {condition} THEN {_weights_text(condition.weights)}",
                self._remark(condition),
            ]
        if rest := self.n_conditions_ - len(shown):
            lines.append(f"... and {rest:,} conditions with less weight.")
        if (forest := self.scorer_.forest) is not None:
            lines.append(f"{len(forest.roots):,} trees over the same conditions add their votes.")
        verdict = "The highest total wins, or the first of equals."
        if (amounts := self.model_.amounts) is not None:
            verdict = "The total is the prediction, kept within {:.6g} to {:.6g}.".format(
                *amounts.bounds[::2]
            )
        return "\n".join([*lines, f"{verdict} Time 0 is a series' start."])

    def _remark(self, condition: Condition) -> str:
        shares = sorted(condition.support.items(), key=lambda item: -item[1])
        if self.model_.classes is None:
            shares = [("all cases", shares[0][1])]
        text = ", ".join(f"{share:.0%} of {name}" for name, share in shares[:_CLASSES_SHOWN])
        if len(shares) > _CLASSES_SHOWN:
            text += f", at most {shares[_CLASSES_SHOWN][1]:.0%} of others"
        when = "; mostly at time {:g} to {:g}".format(*condition.seen) if condition.seen else ""
        kept = "" if (it := condition.stability) is None else f"; kept in {it:.0%} of resamples"
        return f"   (true of {text}{when}{kept})"

    def _pool(self, data: SeriesSet, codes: np.ndarray, rng: np.random.Generator) -> CandidatePool:
        if self.max_conditions is not None:
            check_count(self.max_conditions, "max_conditions", MAX_SHORT_MODEL)
        fewest, most = effort_of(self.effort).conditions
        places = int(np.clip(fewest * len(data) // _CASES_OF_SMALLEST, fewest, most))
        pool = draw_pool(data, codes, places, self.get_params(), rng)
        self.notes_ += tuple(pool.plan.notes)
        return pool

    def _finish(
        self,
        scorer: Scorer,
        data: SeriesSet,
        codes: np.ndarray,
        rng: np.random.Generator,
        *,
        classes: np.ndarray | None = None,
        amounts: Amounts | None = None,
    ) -> Self:
        def some(count: int) -> SeriesSet:
            chosen = spread_sample(codes, max(count, 2 * (codes.max() + 1)), rng)
            return data if len(chosen) == len(data) else data.take(chosen)

        scorer = scorer.located(self.max_conditions or _LOCATED, some(_LOCATING_CASES))
        reference = familiarity.Reference.of(data, some(familiarity.MOST_EXAMPLES))
        rates = None
        if self.layout_.timed:
            exact = self.max_conditions is not None
            rates = slower.SlowerRates.of(
                scorer, some(slower.MOST_CASES), exact=exact, n_jobs=self.n_jobs
            )
        self.model_ = CaseModel(self.layout_, scorer, classes, reference, rates, amounts)
        self.columns_ = {}
        return self


def _weights_text(weights: Mapping[Any, float]) -> str:
    return ", ".join(f"{name} {weight:+.6g}" for name, weight in weights.items())
