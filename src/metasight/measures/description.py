"""The result of `describe`, and several of them as one table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing
from metasight.measures.plan import key_of
from metasight.measures.settings import Settings
from metasight.measures.summaries import Vector
lazy from metasight.report.pages import notebook_view


@dataclass(frozen=True, eq=False)
class Description:
    """A table's meta-features.

    `values` is indexed by output name. `reasons` says why a value is NaN, skipped some elements
    or came from a sample. `intervals` has the columns low and high, if they were asked for.
    """

    values: pd.Series
    reasons: dict[str, str]
    notes: tuple[str, ...]
    settings: Settings
    intervals: pd.DataFrame | None
    _vectors: dict[str, Vector | np.ndarray] = field(repr=False)
    _needs: dict[str, frozenset[str]] = field(repr=False)
    _seconds: dict[str, float] = field(repr=False)

    @property
    def key(self) -> str:
        """Equal for descriptions whose values can be compared."""
        return key_of(self.settings)

    @cached_property
    def vectors(self) -> dict[str, np.ndarray]:
        """Each vector measure that is defined here, before any summary."""
        return {
            name: vector.written_out() if isinstance(vector, Vector) else vector.copy()
            for name, vector in sorted(self._vectors.items())
        }

    @cached_property
    def seconds(self) -> pd.Series:
        """What each measure would take alone: its own time plus that of all its inputs."""
        totals = {
            name: sum(self._seconds.get(need, 0.0) for need in needs)
            for name, needs in sorted(self._needs.items())
        }
        return pd.Series(totals, name="seconds")

    def _repr_html_(self) -> str:

        return notebook_view(self)

    def __repr__(self) -> str:
        return "\n".join([repr(self.values), *(f"note: {note}" for note in self.notes)])


def combine(descriptions: Mapping[str, Description] | Iterable[Description]) -> pd.DataFrame:
    """One row per description. Refuses those made with settings that cannot be compared.

    Parameters
    ----------
    descriptions : results of `describe`: a dict, whose keys name the rows, or a list.
    """
    named = dict(
        descriptions.items() if isinstance(descriptions, Mapping) else enumerate(descriptions)
    )
    if not named:
        raise InputError("There are no descriptions to combine.")
    first = next(iter(named.values()))
    for name, other in named.items():
        if other.settings != first.settings and other.key != first.key:
            differing = [
                option.name
                for option in fields(Settings)
                if getattr(other.settings, option.name) != getattr(first.settings, option.name)
            ]
            raise InputError(
                f"Description {name!r} differs from the first in {listing(differing)}, so their "
                "values cannot be compared. Describe all tables with the same settings."
            )
    return pd.DataFrame([found.values for found in named.values()], index=list(named))
