"""The statistical family's measures of one column at a time. They skip missing cells."""

import math
from functools import partial
from math import inf

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.measures import moments
from metasight.measures.registry import MakeRng, Qualified, intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared import sampling
from metasight.measures.shared.normality import shapiro_wilk
from metasight.measures.shared.quantiles import quantiles

statistical = partial(measure, family="statistical", source="Engels 1998")
per_column = partial(
    statistical, vector=True, cost="n d", undefined="the column's value is too large to hold"
)
from_order = partial(per_column, cost="d n log n")

_FEW = "the column has one value, or its spread is too large to hold"
_CONSTANT = "the column is constant"
_NEGATIVE = "the column has a negative value"
_QUARTILES = np.array([0.25, 0.5, 0.75])
_MAD_TO_SD = 1.4826


@intermediate
def column_moments(encoded: np.ndarray) -> np.ndarray:
    """One row per field of `moments`."""
    starts = np.arange(0, encoded.size + 1, encoded.shape[1])
    return moments.moments_of_runs(frozen(encoded).ravel(), starts).T.copy()


@intermediate
def filled(column_moments: np.ndarray) -> np.ndarray:
    return column_moments[moments.COUNT].astype(np.intp)


@intermediate
def ordered(encoded: np.ndarray) -> np.ndarray:
    """Each encoded column in order, gaps last."""
    return np.sort(encoded)


@intermediate
def quartiles(ordered: np.ndarray, filled: np.ndarray) -> np.ndarray:
    return quantiles(ordered, filled, _QUARTILES).T


@intermediate(version=0)
def power_means(encoded: np.ndarray, column_moments: np.ndarray) -> np.ndarray:
    """The geometric means, above the harmonic ones."""
    found = np.empty((2, len(encoded)))
    _power_means(frozen(encoded), column_moments[moments.LOW], found)
    return found


@per_column
def min_(column_moments: np.ndarray) -> np.ndarray:
    """Each column's minimum."""
    return column_moments[moments.LOW]


@per_column
def max_(column_moments: np.ndarray) -> np.ndarray:
    """Each column's maximum."""
    return column_moments[moments.HIGH]


@per_column(bounds=(0, inf), source="Ali 2006")
def range_(column_moments: np.ndarray) -> np.ndarray:
    """Each column's maximum less its minimum."""
    return column_moments[moments.HIGH] - column_moments[moments.LOW]


@per_column
def mean(column_moments: np.ndarray) -> np.ndarray:
    """Each column's mean."""
    return column_moments[moments.MEAN]


@per_column(bounds=(0, inf), undefined=_FEW)
def sd(column_moments: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, with divisor n - 1."""
    return column_moments[moments.SD]


@per_column(bounds=(0, inf), undefined=_FEW, source="Castiello 2005")
def var(sd: np.ndarray) -> np.ndarray:
    """Each column's variance, with divisor n - 1."""
    return sd**2


@per_column(undefined=_CONSTANT, source="Michie 1994")
def skewness(column_moments: np.ndarray) -> np.ndarray:
    """Each column's third central moment over the cube of its `sd`."""
    return column_moments[moments.SKEWNESS]


@per_column(bounds=(-3, inf), undefined=_CONSTANT, source="Michie 1994")
def kurtosis(column_moments: np.ndarray) -> np.ndarray:
    """Each column's fourth central moment over the fourth power of its `sd`, less 3."""
    return column_moments[moments.KURTOSIS]


@per_column(bounds=(0, inf), undefined=_NEGATIVE, source="Ali 2006")
def g_mean(power_means: np.ndarray) -> np.ndarray:
    """Each column's geometric mean."""
    return power_means[0]


@per_column(bounds=(0, inf), undefined=_NEGATIVE, source="Ali 2006")
def h_mean(power_means: np.ndarray) -> np.ndarray:
    """Each column's harmonic mean."""
    return power_means[1]


@from_order
def median(quartiles: np.ndarray) -> np.ndarray:
    """Each column's median."""
    return quartiles[1]


@from_order(bounds=(0, inf), source="Ali 2006")
def iq_range(quartiles: np.ndarray) -> np.ndarray:
    """Each column's third quartile less its first."""
    return quartiles[2] - quartiles[0]


@from_order(bounds=(0, inf), source="Ali 2006")
def mad(ordered: np.ndarray, filled: np.ndarray, median: np.ndarray) -> np.ndarray:
    """Each column's median distance from its median, times 1.4826."""
    found = np.empty(len(ordered))
    _median_distances(frozen(ordered), filled, frozen(median), found)
    return found * _MAD_TO_SD


@from_order
def t_mean(ordered: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Each column's mean without its lowest and highest fifth."""
    found = np.empty(len(ordered))
    _trimmed_means(frozen(ordered), filled, found)
    return found


@statistical(bounds=(0, inf), cost="d n log n", source="Kopf 2002")
def nr_outliers(quartiles: np.ndarray, column_moments: np.ndarray) -> int:
    """Number of columns with a value over 1.5 interquartile ranges outside the quartiles."""
    reach = 1.5 * (quartiles[2] - quartiles[0])
    below = column_moments[moments.LOW] < quartiles[0] - reach
    return int(np.count_nonzero(below | (column_moments[moments.HIGH] > quartiles[2] + reach)))


@statistical(bounds=(0, inf), cost="d n log n", source="Kopf 2000")
def nr_norm(
    encoded: np.ndarray, ordered: np.ndarray, settings: Settings, make_rng: MakeRng
) -> int | Qualified:
    """Number of columns that the Shapiro-Wilk test does not reject at 5%. A constant passes."""
    total = encoded.shape[1]
    chosen = sampling.at_most(sampling.NORMALITY_ROWS, total, "rows", settings.exact, make_rng)
    if not isinstance(chosen, Qualified):
        return int(np.count_nonzero(shapiro_wilk(ordered) > 0.05))
    sample = np.sort(encoded.take(chosen.value, axis=1))
    return chosen._replace(value=np.count_nonzero(shapiro_wilk(sample) > 0.05))


@from_order(bounds=(0, 1), undefined="the column has one cell", source="Salama 2013")
def sparsity(distinct_counts: np.ndarray, filled_counts: np.ndarray) -> np.ndarray:
    """How much each raw column repeats itself: 0 if all values differ, 1 if it is constant."""
    return (filled_counts / distinct_counts - 1) / (filled_counts - 1)


@kernel
def _power_means(values: np.ndarray, lows: np.ndarray, found: np.ndarray) -> None:
    for column in range(len(values)):
        low = lows[column]
        if not low > 0:
            found[0, column] = found[1, column] = 0.0 if low == 0 else np.nan
            continue
        count, logs, product, inverses = 0, 0.0, 1.0, 0.0
        for value in values[column]:
            if math.isnan(value):
                continue
            count, inverses = count + 1, inverses + low / value
            # A logarithm is slow, so one is taken only when the product nears its limits.
            if 1e-200 < product * value < 1e200:
                product *= value
            else:
                logs, product = logs + math.log(product) + math.log(value), 1.0
        found[0, column] = math.exp((logs + math.log(product)) / count)
        found[1, column] = low / (inverses / count)


@kernel
def _median_distances(
    ordered: np.ndarray, filled: np.ndarray, medians: np.ndarray, found: np.ndarray
) -> None:
    """The values within some distance are one run of a sorted column, so no sort is needed."""
    for column in range(len(ordered)):
        values, count, median = ordered[column], filled[column], medians[column]
        lower = upper = np.inf
        for near in ((count + 1) // 2, count // 2 + 1):
            lower, upper = upper, np.inf
            for first in range(count - near + 1):
                upper = min(upper, max(median - values[first], values[first + near - 1] - median))
        found[column] = upper - (upper - lower) / 2


@kernel(fastmath={"reassoc"})
def _trimmed_means(ordered: np.ndarray, filled: np.ndarray, found: np.ndarray) -> None:
    for column in range(len(ordered)):
        cut = int(filled[column] * 0.2)
        kept, total = ordered[column, cut : filled[column] - cut], 0.0
        for at in range(len(kept)):
            total += kept[at]
        found[column] = total / np.float64(len(kept))
