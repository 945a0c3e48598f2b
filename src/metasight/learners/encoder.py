"""The first step of every learner's pipeline."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from metasight.errors import InputError, listing
from metasight.io.columns import Columns, as_columns
from metasight.table.encoding import Encoding
from metasight.table.prepare import prepare


class TableEncoder(TransformerMixin, BaseEstimator):
    """A raw table to numbers: `prepare`'s column rules, median imputation, capped one-hot.

    `drop`, `keep` and `categorical` name columns, as in `prepare`.
    """

    def __init__(
        self,
        *,
        drop: Collection[str] = (),
        keep: Collection[str] = (),
        categorical: Collection[str] = (),
    ) -> None:
        self.drop = drop
        self.keep = keep
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        # Cross-validation passes rows of a table to which the rules were applied already.
        columns = X if isinstance(X, Columns) else prepare(X, **self.get_params()).columns
        self.columns_ = columns.names
        self.categorical_ = frozenset(np.array(columns.names)[columns.categorical].tolist())
        self.encoding_ = Encoding.fit(columns)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        columns = as_columns(X, categorical=self.categorical_)
        position = {name: at for at, name in enumerate(columns.names)}
        if absent := [name for name in self.columns_ if name not in position]:
            raise InputError(f"The table lacks {listing(absent)}, which the learner was fitted on.")
        columns = columns.select([position[name] for name in self.columns_])
        for name, levels in zip(columns.names, columns.levels, strict=True):
            if levels is not None and name not in self.categorical_:
                raise InputError(
                    f"Column {name!r} held numbers when the learner was fitted, but now holds "
                    f"text among {listing(levels)}. Correct those cells or leave them empty."
                )
        return self.encoding_.apply(columns)
