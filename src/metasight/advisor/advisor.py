"""The advisor: trained on a metabase, saved as arrays plus JSON, and asked about a table."""

import os
from collections.abc import Collection, Mapping, Sequence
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
from metasight.errors import InputError, listing
from metasight.modelfile import open_model, save_model
from metasight.table.prepare import prepare
lazy from metasight.metabase.store import MetaBase

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("bundled.npz")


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
    def bundled() -> Advisor:
        """The advisor that ships with metasight."""
        return Advisor.load(BUNDLED)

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
        advising = Advising(self, {} if features is None else features, seed, n_jobs, progress)
        table = prepare(
            X, y, groups=groups, time=time, drop=drop, keep=keep, categorical=categorical
        )
        return advising.advise(table, verify, budget)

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
    """Which learner to try on a table, and what AUC to expect, from the bundled advisor.

    groups       rows that must stay in one fold: a column's name, or one value per row
    time         likewise, for ordered rows: each fold then tests on later rows than it trains on
    drop, keep, categorical   column names, overriding the rules on what is a feature
    verify       really run this many of the top learners
    budget       or as many of them as fit in these CPU seconds
    progress     is called with (done, total, name) before each step
    seed, n_jobs the same seed gives the same advice for any n_jobs
    """
    return Advisor.bundled().advise(X, y, **options)
