"""`describe` as a scikit-learn transformer, from a list of datasets to a matrix."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state

from metasight.errors import InputError
from metasight.io.table import Table
from metasight.measures.describe import describe
from metasight.measures.plan import output_names
from metasight.measures.settings import Settings
from metasight.table.read import read_table

# The keywords of `describe` that are no settings, and so have no part in the names.
_NOT_SETTINGS = signature(describe).parameters.keys() - {field.name for field in fields(Settings)}


class MetaFeatureExtractor(TransformerMixin, BaseEstimator):
    """One row of meta-features for each dataset, with NaN where a measure is undefined.

    A dataset is an (X, y) pair, a `Table`, a file's path, or X alone. Nothing is learned in `fit`.

    Parameters
    ----------
    families, measures, summaries : what to compute, as for `describe`.
    options : any other keywords of `describe`, such as `{"scaling": "standard"}`.
    random_state : the `seed` of `describe`; None or a `RandomState` draws one in each `transform`.
    n_jobs : threads for each dataset; -1 is all cores.
    """

    def __init__(
        self,
        *,
        families: str | Collection[str] = "paper",
        measures: str | Collection[str] | None = None,
        summaries: str | Collection[str] = ("min", "mean", "max"),
        options: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.families = families
        self.measures = measures
        self.summaries = summaries
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        self.get_feature_names_out()
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        if isinstance(X, str | os.PathLike | pd.DataFrame | Table | Mapping):
            raise InputError("X must be a list of datasets, such as [(X1, y1), (X2, y2)].")
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        rows = []
        for at, dataset in enumerate(X):
            try:
                found = describe(*_parts(dataset), seed=seed, n_jobs=self.n_jobs, **self._chosen())
            except InputError as error:
                raise type(error)(f"Dataset {at}: {error}") from None
            rows.append(found.values.to_numpy())
        return np.array(rows).reshape(len(rows), len(self.get_feature_names_out()))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        settings = {
            name: given for name, given in self._chosen().items() if name not in _NOT_SETTINGS
        }
        return np.array(output_names(**settings), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        return tags

    def _chosen(self) -> dict[str, Any]:
        named = {"families": self.families, "measures": self.measures, "summaries": self.summaries}
        if not isinstance(self.options, Mapping | None):
            raise InputError(
                f"options must be a dict of describe's keywords, not {self.options!r}."
            )
        for name, parameter in (("seed", "random_state"), ("n_jobs", "n_jobs")):
            if name in (self.options or {}):
                raise InputError(f"options cannot hold {name!r}. Set the parameter {parameter}.")
        return named | dict(self.options or {})


def _parts(dataset: Any) -> tuple[Any, Any]:
    if isinstance(dataset, str | os.PathLike):
        dataset = read_table(dataset)
    if isinstance(dataset, Table):
        return dataset.X, dataset.y
    paired = isinstance(dataset, tuple | list) and len(dataset) == 2 and np.ndim(dataset[0]) == 2
    return (dataset[0], dataset[1]) if paired else (dataset, None)
