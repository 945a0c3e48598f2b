"""How good predictions are: beside a baseline, by subject, and for a timeline by spell."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from metasight.events.timeline.units import Runs
from metasight.io.series.labels import label_codes
from metasight.io.series.seriesset import SeriesSet

# A true spell is found if this share of its rows is predicted right.
_FOUND = 0.5
_UNITS = {
    "ns|nano.*": 1e-9,
    "us|µs|micro.*": 1e-6,
    "ms|milli.*": 1e-3,
    "s|sec.*": 1.0,
    "min|minutes?": 60.0,
    "h|hours?": 3600.0,
    "days?": 86_400.0,
}
# Seconds since 1970, from 2001 to 2064.
_EPOCH = (1e9, 3e9)


@dataclass(frozen=True)
class Spells:
    """Of the `true` spells, those `found`; of the `predicted`, the `false_alarms`, which meet no
    row of their class. A class that fills over half of the time is no event, and is not counted.
    `hours` is None where the unit of time is unknown."""

    true: int
    found: int
    predicted: int
    false_alarms: int
    hours: float | None

    @property
    def false_alarms_per_hour(self) -> float | None:
        return self.false_alarms / self.hours if self.hours else None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"false_alarms_per_hour": self.false_alarms_per_hour}

    def __str__(self) -> str:
        rate = self.false_alarms_per_hour
        return (
            f"Found {self.found:,} of {self.true:,} spells, "
            f"with {self.false_alarms:,} false alarm(s)"
            + ("." if rate is None else f": {rate:.3g} per hour.")
        )


def spell_scores(
    truth: np.ndarray, predicted: np.ndarray, breaks: np.ndarray, hours: float | None
) -> Spells:
    """`breaks` are the rows at which recordings end."""
    truth, predicted = label_codes(truth, predicted)
    known, right = truth >= 0, truth == predicted
    sizes = np.bincount(truth[known])
    usual = sizes.argmax() if 2 * sizes.max() > sizes.sum() and np.count_nonzero(sizes) > 1 else -1
    real, said = Runs.of(truth, breaks), Runs.of(predicted, breaks)
    events = (real.values >= 0) & (real.values != usual)
    found = np.add.reduceat(right, real.firsts, dtype=int) >= _FOUND * real.lengths
    alarms = (said.values != usual) & np.logical_or.reduceat(known, said.firsts)
    false = alarms & ~np.logical_or.reduceat(right, said.firsts)
    counts = (int(it.sum()) for it in (events, found & events, alarms, false))
    return Spells(*counts, hours=hours and hours * float(known.mean()))  # type: ignore[misc]


def hours_in(data: SeriesSet, column: str = "") -> float | None:
    """The recorded time. Numbers are seconds, unless their `column` or size says otherwise."""
    if data.times is None:
        return None
    unit = 1.0
    if data.times.dtype.kind in "fiu":
        words = re.findall(r"[^\W\d_]+", column.lower())
        named = [
            it for name, it in _UNITS.items() if any(re.fullmatch(name, word) for word in words)
        ]
        dated = [
            it for it in _UNITS.values() if _EPOCH[0] < data.times[0] * it < _EPOCH[1] and it <= 1
        ]
        unit = [*named, *dated, 1.0][0]
    return float(data.offsets[-1] * data.step / data.unit * unit / 3600)


def mean_interval(values: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean over new units, whose rows need not be independent."""
    sizes = np.bincount(units)
    totals, sizes = np.bincount(units, values)[sizes > 0], sizes[sizes > 0]
    mean, count = values.mean(), len(sizes)
    if count < 2:
        return -np.inf, np.inf
    error = np.sqrt(count / (count - 1) * ((totals - mean * sizes) ** 2).sum()) / len(values)
    reach = stdtrit(count - 1, 0.975) * error
    return float(mean - reach), float(mean + reach)


def share_interval(right: np.ndarray, units: np.ndarray, trials: int) -> tuple[float, float]:
    """As `mean_interval`, and no narrower than Wilson's for this many independent `trials`."""
    low, high = mean_interval(right.astype(float), units)
    share, pull = right.mean(), 1.96**2 / trials
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    least, most = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return float(max(min(low, least), 0)), float(min(max(high, most), 1))


def by_unit(values: np.ndarray, units: np.ndarray, names: Any) -> pd.Series:
    means = pd.Series(values, dtype=float).groupby(units).mean()
    return means.set_axis(pd.Index(np.asarray(names)[means.index], name="held out"))
