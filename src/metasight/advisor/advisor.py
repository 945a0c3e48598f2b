"""The advisor: trained on a metabase, saved as arrays plus JSON, and asked about a table."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
lazy from sklearn.utils import check_random_state

from metasight.advisor import accuracy, storage
from metasight.advisor.advice import Advice
from metasight.advisor.advising import Advising, Progress
from metasight.advisor.model import Model
from metasight.advisor.training_set import Catalogue, bounds_of, gather
from metasight.advisor.verification import check_request
from metasight.errors import InputError, listing, unknown_name
from metasight.metrics import CLASSIFICATION, METRICS, REGRESSION, metric_for
from metasight.modelfile import open_model, save_model
from metasight.table.prepare import Prepared, prepare
lazy from metasight.metabase.store import MetaBase

FORMAT_VERSION = 1
# One file for each metric, under its name.
BUNDLED = Path(__file__).with_name("bundled")

_PREPARING = ("task", "groups", "time", "drop", "keep", "categorical")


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
        self._fitted: tuple[Catalogue, Model] | None = None

    @staticmethod
    @cache
    def bundled(metric: str = "auc") -> Advisor:
        """The advisor for this metric that ships with metasight."""
        if metric not in METRICS:
            raise unknown_name("metric", metric, METRICS)
        via = METRICS[metric].via
        return Advisor.load(BUNDLED / f"{via[0] if via else metric}.npz")

    def fit(self, base: MetaBase, *, progress: Progress | None = None) -> Self:

        catalogue, known = gather(
            base, metric=self.metric, features=self.features, exclude=self.exclude
        )
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        bounds = bounds_of(catalogue, known)
        self._fitted = (
            catalogue,
            Model.fit(known, catalogue.layout, bounds, seed=seed, progress=progress),
        )
        return self

    @property
    def catalogue(self) -> Catalogue:
        """The metric, learners, features and datasets that it was trained on."""
        return self._parts()[0]

    @property
    def model(self) -> Model:
        return self._parts()[1]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.catalogue.notes)

    @property
    def quality(self) -> dict[str, Any]:
        """Its accuracy on its own datasets, each predicted with its whole lineage held out."""
        catalogue, model = self._parts()
        truth, predicted = model.known_scores.astype(float), model.held_out.astype(float)
        bounded = np.clip(predicted, *model.bounds)
        r2, rmse = accuracy.r2(truth, bounded), accuracy.rmse(truth, bounded)
        on_average = np.broadcast_to(np.nanmean(truth, axis=0), truth.shape)
        return {
            "metric": catalogue.metric,
            "datasets": len(truth),
            "lineages": len(set(catalogue.datasets["lineage"])),
            "r2": float(pd.Series(r2).mean()),
            "rmse": float(rmse.mean()),
            "lost": accuracy.score_lost(truth, predicted),
            "lost_top_3": accuracy.score_lost(truth, predicted, picks=3),
            "lost_by_best_on_average": accuracy.score_lost(truth, on_average),
            "learners": [
                {"learner": name, "r2": float(r2[at]), "rmse": float(rmse[at])}
                for at, name in enumerate(catalogue.learners)
            ],
        }

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """Scores, a column per learner, for datasets whose meta-features are known already."""
        catalogue, model = self._parts()
        if absent := [name for name in catalogue.features if name not in features]:
            raise InputError(f"The model needs the meta-features {listing(absent)}.")
        scores = model.apply(features[catalogue.features].to_numpy(dtype=float)).scores
        return pd.DataFrame(catalogue.sign * scores, features.index, catalogue.learners)

    def advise(
        self,
        X: Any,
        y: Any = None,
        *,
        task: str | None = None,
        metric: str | None = None,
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
        check_request(verify, budget)
        columns = {"drop": drop, "keep": keep, "categorical": categorical}
        table = prepare(X, y, task=task, groups=groups, time=time, **columns)
        if table.task.kind not in (None, own := self.catalogue.task):
            raise InputError(
                f"This advisor is for {own}, and the target is one for {table.task.kind}. Choose "
                "another target or advisor, or set task (--task)."
            )
        metric, given = metric or self.catalogue.metric, {} if features is None else features
        advising = Advising(self, metric, self._shown(metric, table), given, seed, n_jobs, progress)
        return advising.advise(table, verify, budget)

    def _shown(self, metric: str, table: Prepared) -> Callable[[Any], Any]:
        own, via = self.catalogue.metric, METRICS[metric].via if metric in METRICS else None
        if metric == own:
            return lambda scores: scores
        if via is None or via[0] != own or METRICS[metric].task != self.catalogue.task:
            raise InputError(f"This advisor predicts {own}, not {metric}. Train one for that.")
        return lambda scores: via[1](scores, np.asarray(table.y))

    def save(self, path: str | os.PathLike[str]) -> None:
        catalogue, model = self._parts()
        save_model(path, "advisor", FORMAT_VERSION, asdict(catalogue), storage.flatten(model))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with open_model(path, "advisor", FORMAT_VERSION) as (header, arrays):
            catalogue = Catalogue(**{name: header[name] for name in Catalogue.__annotations__})
            model = storage.restore(Model, arrays)
            # A trial run finds any shape or index that does not fit.
            trial = model.apply(np.ones((1, len(catalogue.features))))
            sizes = set(
                map(len, (model.known_latent, model.known_scores, *catalogue.datasets.values()))
            )
            if trial.scores.shape[1] != len(catalogue.learners) or len(sizes) > 1:
                raise ValueError("its names and arrays do not match")
        loaded = cls(metric=catalogue.metric, features=catalogue.features)
        loaded._fitted = catalogue, model
        return loaded

    def _parts(self) -> tuple[Catalogue, Model]:
        if self._fitted is None:
            raise InputError("This advisor is not trained. Call fit(base), or use Advisor.load.")
        return self._fitted


def advise(X: Any, y: Any = None, **options: Any) -> Advice:
    """Which learner to try on a table, and what score to expect, from the bundled advisor.

    task         "classification" or "regression"; found from `y` unless given
    metric       what to rank by and predict: "auc" or "r2" unless given
    groups       rows that must stay in one fold: a column's name, or one value per row
    time         likewise, for ordered rows: each fold then tests on later rows than it trains on
    drop, keep, categorical   column names, overriding the rules on what is a feature
    verify       really run this many of the top learners
    budget       or as many of them as fit in these CPU seconds
    progress     is called with (done, total, name) before each step
    seed, n_jobs the same seed gives the same advice for any n_jobs
    """
    preparing = {name: options.pop(name) for name in _PREPARING if name in options}
    named = METRICS.get(options.get("metric") or "")
    table = prepare(X, y, **preparing)
    # Ratings can be either, and a metric of amounts says which.
    if named and named.task == REGRESSION and table.classes and not preparing.get("task"):
        with suppress(InputError):
            table = prepare(table, task=named.task)
    metric = metric_for(table.task.kind or CLASSIFICATION, options.pop("metric", None)).name
    return Advisor.bundled(metric).advise(table, metric=metric, **options)
