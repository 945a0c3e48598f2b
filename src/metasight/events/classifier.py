"""The classifier whose every feature is a statement about events."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from metasight.errors import InputError, unknown_name
from metasight.events import storage
from metasight.events.conditions.condition import Condition, batches
from metasight.events.conditions.ridge import fit_full
from metasight.events.conditions.search import find_field, spread_sample
from metasight.events.conditions.short import fit_short
from metasight.events.estimator import SeriesClassifier, check_count
from metasight.events.explanation import Explanation, explain
from metasight.io.series.convert import as_one_series

MAX_SHORT_MODEL = 500
# The full model has ten conditions for each training case, within these bounds.
_FULL_MODEL = (3_500, 8_000)
_LOCATED, _LOCATING_CASES = 10, 100
_CLASSES_SHOWN = 6


class EventClassifier(SeriesClassifier):
    """Classify series by adding up the weights of conditions on their events.

    Parameters
    ----------
    max_conditions : None for the most accurate model, of thousands of conditions, or the most
        that a model may have, so that it can be read in full with `rules()`.
    kinds : event kinds for numeric channels: "auto", or a list of names and `event_kind`
        functions, which may include "auto".
    derived : further channels, such as `RollingRMS("x", 15)`. "auto", alone or in the list,
        adds telling frequency bands and the sums and differences of a few like channels.
    scales : odd widths of smoothing, in frames. By default they follow the series' length.
    relative_time : whether an event's position, as a share of its series' length, may be used
        beside its time. "auto" allows it when the training series differ in length.
    relative_height : subtract each case's own mean from each channel.
    selection : "disparity", or "random" to keep conditions without looking at the labels.
    class_weight : None, "balanced" or a dict of positive weights by class.

    Attributes
    ----------
    classes_, conditions_ (the weightiest first), n_conditions_, intercept_ (by class), notes.
    """

    def __init__(
        self,
        *,
        max_conditions: int | None = None,
        kinds: Any = "auto",
        derived: Any = "auto",
        scales: Any = None,
        relative_time: Any = "auto",
        relative_height: bool = False,
        selection: str = "disparity",
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.kinds = kinds
        self.derived = derived
        self.scales = scales
        self.relative_time = relative_time
        self.relative_height = relative_height
        self.selection = selection
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> EventClassifier:
        if self.max_conditions is not None:
            check_count(self.max_conditions, "max_conditions", MAX_SHORT_MODEL)
        data, codes, rng = self._begin_fit(X, y)
        weights = self._class_weights(codes)
        places = int(np.clip(10 * len(data), *_FULL_MODEL))
        field = find_field(data, codes, places, self.get_params(), rng)
        scorer = fit_full(field, data, codes, rng, self.n_jobs)
        if self.max_conditions is None:
            # The ridge fits its training cases whatever they weigh, so weights move the odds.
            scorer = replace(scorer, intercept=scorer.intercept + np.log(weights))
        else:
            scorer = fit_short(
                scorer, field.plan, data, codes, weights, self.max_conditions, rng, self.n_jobs
            )
        some = data.take(spread_sample(codes, max(_LOCATING_CASES, 2 * len(weights)), rng))
        self.scorer_ = scorer.located(self.max_conditions or _LOCATED, some)
        self.columns_: dict[str, str] = {}
        self.notes += tuple(field.plan.notes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._scores(X), axis=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score; with two classes, the log odds of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def explain(self, series: Any, *, label: Any = None, top: int = 5) -> Explanation:
        """Why one series gets its score for `label`, by default the class that is predicted."""
        check_count(top, "top", max(_FULL_MODEL))
        data = self.conform(as_one_series(series))
        return explain(self.scorer_, self.classes_.tolist(), data, label, top)

    @property
    def conditions_(self) -> list[Condition]:
        return self.top_conditions(None)

    def top_conditions(self, count: int | None = 20) -> list[Condition]:
        """The conditions that move the scores most over the training cases."""
        check_is_fitted(self)
        classes = self.classes_.tolist()
        return [self.scorer_.condition(row, classes) for row in self.scorer_.ranking()[:count]]

    @property
    def n_conditions_(self) -> int:
        check_is_fitted(self)
        return len(self.scorer_.table)

    @property
    def intercept_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.scorer_.intercept

    def rules(self, count: int | None = None) -> str:
        """The model in words: all of a short one, and by default the top ten of a full one."""
        whole = self.max_conditions is not None
        shown = self.top_conditions(count or (None if whole else _LOCATED))
        start = dict(zip(self.classes_.tolist(), self.intercept_.tolist(), strict=True))
        lines = [f"START {_weights_text(start)}"]
        for condition in shown:
            lines += [f"IF {condition} THEN {_weights_text(condition.weights)}", _remark(condition)]
        if rest := self.n_conditions_ - len(shown):
            lines.append(f"... and {rest:,} conditions with less weight.")
        lines.append("The highest total wins, or the first of equals. Time 0 is a series' start.")
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write arrays and versioned JSON, without pickle."""
        check_is_fitted(self)
        storage.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> EventClassifier:
        return storage.load(cls, path)

    def __sklearn_is_fitted__(self) -> bool:
        return "scorer_" in vars(self)

    def _scores(self, X: Any) -> np.ndarray:
        data, scorer = self.conform(X), self.scorer_
        parts = [data] if len(runs := list(batches(data))) == 1 else (data[run] for run in runs)
        return np.vstack([scorer.scores(scorer.table.evaluate(p, self.n_jobs)) for p in parts])

    def _class_weights(self, codes: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            return len(codes) / len(self.classes_) / np.bincount(codes)
        if not isinstance(self.class_weight, Mapping):
            raise InputError(
                f'class_weight must be None, "balanced" or a dict, not {self.class_weight!r}.'
            )
        classes = self.classes_.tolist()
        # As in scikit-learn, a class may be absent from a fold if all the others are named.
        if not set(classes) <= set(self.class_weight):
            for name in set(self.class_weight) - set(classes):
                raise unknown_name("class", name, classes)
        weights = pd.to_numeric(
            [self.class_weight.get(name, 1) for name in classes], errors="coerce"
        )
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(f"Class weights must be above 0, not {self.class_weight!r}.")
        return weights.astype(float)


def _remark(condition: Condition) -> str:
    shares = sorted(condition.support.items(), key=lambda item: -item[1])
    text = ", ".join(f"{share:.0%} of {name}" for name, share in shares[:_CLASSES_SHOWN])
    if len(shares) > _CLASSES_SHOWN:
        text += f", at most {shares[_CLASSES_SHOWN][1]:.0%} of others"
    when = "; mostly at time {:g} to {:g}".format(*condition.seen) if condition.seen else ""
    return f"   (true of {text}{when})"


def _weights_text(weights: Mapping[Any, float]) -> str:
    return ", ".join(f"{name} {weight:+.6g}" for name, weight in weights.items())
