"""The advisor: trained on a metabase, saved as arrays plus JSON, and asked about a table."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
lazy from sklearn.utils import check_random_state

from metasight import metrics
from metasight.advisor import context, storage, verification
from metasight.advisor.advice import Advice, Giveaway, giveaway_sentence
from metasight.advisor.experience import Subject, bounds_of, gather
from metasight.advisor.giveaway import giveaways
from metasight.advisor.inputs import measure_features
from metasight.advisor.model import Forecast, Model
from metasight.errors import InputError, listing
from metasight.modelfile import open_model, save_model
from metasight.table.prepare import Prepared, column_names, for_scoring, prepare
lazy from metasight.metabase.store import MetaBase

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("bundled.npz")

Progress = Callable[[int, int, str], None]


class Advisor:
    """Predicts each learner's score on a new table.

    `metric` is any that the metabase stores. `features` names meta-features, measures or
    families to learn from. `exclude` names datasets or lineages to leave out.
    """

    def __init__(
        self,
        *,
        metric: str | None = None,
        features: Sequence[str] | None = None,
        exclude: Collection[str] = (),
        random_state: int | None = 0,
    ) -> None:
        self.metric = metric
        self.features = features
        self.exclude = exclude
        self.random_state = random_state
        self._fitted: tuple[Subject, Model] | None = None

    @staticmethod
    @cache
    def bundled() -> Advisor:
        """The advisor that ships with metasight."""
        return Advisor.load(BUNDLED)

    def fit(self, base: MetaBase, *, progress: Progress | None = None) -> Self:

        subject, known = gather(
            base, metric=self.metric, features=self.features, exclude=self.exclude
        )
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        bounds = bounds_of(subject, known)
        self._fitted = (
            subject,
            Model.fit(known, subject.layout, bounds, seed=seed, progress=progress),
        )
        return self

    @property
    def subject(self) -> Subject:
        """The metric, learners, features and datasets that it was trained on."""
        return self._parts()[0]

    @property
    def model(self) -> Model:
        return self._parts()[1]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.subject.notes)

    @property
    def quality(self) -> dict[str, Any]:
        """Its accuracy on its own datasets, each predicted with its whole lineage held out."""
        subject, model = self._parts()
        truth, predicted = model.known_scores.astype(float), model.held_out.astype(float)
        bounded = np.clip(predicted, *model.bounds)
        r2, rmse = metrics.r2(truth, bounded), metrics.rmse(truth, bounded)
        on_average = np.broadcast_to(np.nanmean(truth, axis=0), truth.shape)
        return {
            "metric": subject.metric,
            "datasets": len(truth),
            "lineages": len(set(subject.datasets["lineage"])),
            "r2": float(pd.Series(r2).mean()),
            "rmse": float(rmse.mean()),
            "lost": metrics.score_lost(truth, predicted),
            "lost_top_3": metrics.score_lost(truth, predicted, picks=3),
            "lost_by_best_on_average": metrics.score_lost(truth, on_average),
            "learners": [
                {"learner": name, "r2": float(r2[at]), "rmse": float(rmse[at])}
                for at, name in enumerate(subject.learners)
            ],
        }

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """Scores, a column per learner, for datasets whose meta-features are known already."""
        subject, model = self._parts()
        if absent := [name for name in subject.features if name not in features]:
            raise InputError(f"The model needs the meta-features {listing(absent)}.")
        scores = model.apply(features[subject.features].to_numpy(dtype=float)).scores
        return pd.DataFrame(subject.sign * scores, features.index, subject.learners)

    def advise(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        seed: int = 0,
        n_jobs: int | None = -1,
        drop: Collection[str] = (),
        keep: Collection[str] = (),
        categorical: Collection[str] = (),
        verify: int = 0,
        budget: float | None = None,
        features: Mapping[str, float] | None = None,
        progress: Progress | None = None,
    ) -> Advice:
        """Rank the learners for a table. See `metasight.advise` for the options.

        `features` gives the values of any meta-features that were made elsewhere.
        """
        subject, model = self._parts()
        verification.check_request(verify, budget)
        table = for_scoring(
            prepare(X, y, groups=groups, time=time, drop=drop, keep=keep, categorical=categorical)
        )

        def measure(table: Prepared) -> tuple[np.ndarray, list[str]]:
            given = {} if features is None else dict(features)
            return measure_features(table, subject.features, given, seed, n_jobs, progress)

        x, remarks = measure(table)
        forecast = model.apply(x[None])
        order = np.argsort(-forecast.ranking[0], kind="stable")
        scores, first = self._scores(forecast, order), int(order[0])
        gaps = forecast.ranking[0, first] - forecast.ranking[0]
        close = gaps <= model.intervals.surprise(forecast.scale[0], first)
        notes = [*table.notes, *remarks, *context.cautions(subject, model, table, forecast)]
        if giveaway := self._giveaway(table, seed, lambda table: measure(table)[0]):
            notes.append(
                f"{giveaway_sentence(giveaway)} If that is not known at the time of prediction, "
                "leave it out with drop (--drop)."
            )
        best, verified = scores.index[0], None
        if verify or budget:
            verified = verification.run_top(
                table, scores, count=verify, budget=budget, seed=seed, progress=progress
            )
            notes += verified.notes
            if subject.metric in verified and verified[subject.metric].notna().any():
                best = (subject.sign * verified[subject.metric]).idxmax()
        roles = [given for given in (groups, time) if isinstance(given, str)]
        columns = {
            "drop": [*column_names(drop), *roles],
            "keep": column_names(keep),
            "categorical": column_names(categorical),
        }
        latent = forecast.prediction.latent[0]
        return Advice(
            scores=scores,
            metric=subject.metric,
            embedding=latent,
            similar=context.similar(subject, model, latent),
            close=tuple(subject.learners[at] for at in order[1:] if close[at]),
            drivers=context.drivers(subject, model, x, first),
            code=verification.pipeline_code(best, seed, columns),
            giveaway=giveaway,
            verified=verified,
            notes=tuple(notes),
            advisor=self,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        subject, model = self._parts()
        save_model(path, "advisor", FORMAT_VERSION, asdict(subject), storage.flatten(model))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with open_model(path, "advisor", FORMAT_VERSION) as (header, arrays):
            subject = Subject(**{name: header[name] for name in Subject.__annotations__})
            model = storage.restore(Model, arrays)
            # A trial run finds any shape or index that does not fit.
            trial = model.apply(np.ones((1, len(subject.features))))
            sizes = set(
                map(len, (model.known_latent, model.known_scores, *subject.datasets.values()))
            )
            if trial.scores.shape[1] != len(subject.learners) or len(sizes) > 1:
                raise ValueError("its names and arrays do not match")
        loaded = cls(metric=subject.metric, features=subject.features)
        loaded._fitted = subject, model
        return loaded

    def _parts(self) -> tuple[Subject, Model]:
        if self._fitted is None:
            raise InputError("This advisor is not trained. Call fit(base), or use Advisor.load.")
        return self._fitted

    def _scores(self, forecast: Forecast, order: np.ndarray) -> pd.DataFrame:
        sign = self.subject.sign
        low, high = np.sort([sign * forecast.low[0], sign * forecast.high[0]], axis=0)
        values = np.column_stack([sign * forecast.scores[0], low, high, forecast.seconds[0]]) + 0.0
        learners = pd.Index([self.subject.learners[at] for at in order], name="learner")
        return pd.DataFrame(values[order], learners, ["score", "low", "high", "seconds"])

    def _giveaway(
        self, table: Prepared, seed: int, measure: Callable[[Prepared], np.ndarray]
    ) -> Giveaway | None:
        if not (names := tuple(giveaways(table, seed))):
            return None
        others = [at for at, name in enumerate(table.columns.names) if name not in names]
        if not others:
            return Giveaway(names, None, None)
        without = replace(table, columns=table.columns.select(others))
        forecast = self.model.apply(measure(without)[None])
        first = forecast.ranking[0].argmax()
        score = float(self.subject.sign * forecast.scores[0, first])
        return Giveaway(names, self.subject.learners[first], score)


def advise(X: Any, y: Any = None, **options: Any) -> Advice:
    """Which learner to try on a table, and what AUC to expect, from the bundled advisor.

    groups       rows that must stay in one fold: a column's name, or one value per row
    time         likewise, for ordered rows: each fold then tests on later rows than it trains on
    drop, keep, categorical   column names, overriding the rules on what is a feature
    verify       really run this many of the top learners
    budget       or as many of them as fit in these CPU seconds
    seed, n_jobs the same seed gives the same advice for any n_jobs
    """
    return Advisor.bundled().advise(X, y, **options)
