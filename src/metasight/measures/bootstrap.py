"""Intervals from the half-sample bootstrap.

A statistic varies about as much over random halves of the rows as over resamples with
replacement. Halves hold no copied rows, which would be their own nearest neighbours and
make every classifier look better than it is.
"""

from numbers import Real

import numpy as np
import pandas as pd

from metasight.errors import InputError
from metasight.measures.engine import Progress, Run
from metasight.measures.plan import measure_of, plan_for
from metasight.measures.registry import RELATIVE
from metasight.measures.settings import Settings, whole_number
from metasight.measures.shared.labels import strata
from metasight.table.prepare import Prepared

_WITHIN_BOUNDS = ("", "min", "mean", "median", "max", "quantiles")
_NOT_NEGATIVE = ("sd", "var", "range", "iq_range", "histogram", "count", "pnorm", "powersum")


def check_bootstrap(resamples: int, confidence: float) -> None:
    if resamples:
        whole_number("bootstrap", resamples, 2)
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")


@np.errstate(all="ignore")
def intervals(
    values: pd.Series,
    table: Prepared,
    settings: Settings,
    n_jobs: int,
    resamples: int,
    confidence: float,
    progress: Progress | None,
) -> pd.DataFrame:
    """The resamples' quantiles, moved so that their median is the whole table's value."""
    plan, rng = plan_for(settings), np.random.default_rng(settings.seed)
    draws = []
    for done in range(resamples):
        if progress:
            progress(done, resamples, "bootstrap")
        draws.append(Run(plan, table.take(_half(table, rng)), settings, n_jobs).execute())
    tail = (1 - confidence) / 2
    low, middle, high = pd.DataFrame(draws).quantile([tail, 0.5, 1 - tail]).to_numpy()
    stretch, floor, ceiling = np.array([_behaviour(name) for name in values.index]).reshape(-1, 3).T
    return pd.DataFrame(
        {
            "low": (values + (low - middle) * stretch).clip(floor, values),
            "high": (values + (high - middle) * stretch).clip(values, ceiling),
        }
    )


def _half(table: Prepared, rng: np.random.Generator) -> np.ndarray:
    """Half the rows, or half the groups, in their order; each class keeps at least a row."""
    rows = len(table.columns)
    units = np.arange(rows) if table.groups is None else table.groups
    distinct = np.unique(units)
    chosen = np.isin(units, rng.permutation(distinct)[: (len(distinct) + 1) // 2])
    codes = strata(table)
    for lost in np.setdiff1d(codes, codes[chosen]):
        chosen[rng.choice(np.flatnonzero(codes == lost))] = True
    return np.flatnonzero(chosen)


def _behaviour(output: str) -> tuple[float, float, float]:
    """How much more the value varies on all rows than on half, and its bounds."""
    measure = measure_of(output)
    summary = f"{output}.".split(".")[1].removeprefix("nan")
    stretch = 2.0 if measure.grows else 1.0
    if output.endswith(f".{RELATIVE}"):
        return 1.0, 1.0, np.inf
    if summary in _WITHIN_BOUNDS:
        return stretch, *measure.bounds
    return stretch, 0.0 if summary in _NOT_NEGATIVE else -np.inf, np.inf
