"""Improve one condition by moving, adding and dropping its bounds."""

from typing import NamedTuple

import numpy as np

from metasight.events.conditions.counting import count_inside
from metasight.events.conditions.logistic import Fit
from metasight.events.kinds.registry import BAND, LEAD, POSITION, TIME, Events, Kind

_ROUNDS, _VARIANTS = 5, 48
# A range must add this much to the gain to be worth reading.
_COST_OF_A_RANGE = 0.98


class Box(NamedTuple):
    """One row of a condition table, with where it is true, what it gains and for which classes.
    `origin` is the candidate from which it was refined."""

    space: int
    parameters: np.ndarray
    bounds: np.ndarray
    least: int
    truth: np.ndarray
    gain: float
    origin: int
    served: np.ndarray | None = None
    stability: float = 1.0


def refine(
    box: Box, kind: Kind, events: Events, relative: bool, fit: Fit, rng: np.random.Generator
) -> Box:
    """The best of some random variants of `box`."""
    # One clock to a rule: the one that it has, or else the one that suits the cases.
    timed = box.parameters[(box.parameters <= POSITION) & np.isfinite(box.bounds).any(axis=1)]
    clock = timed[0] if len(timed) else POSITION if relative else TIME
    times = [clock, clock] if kind.local and kind.lead != BAND else []
    usable = np.array([*times, *range(LEAD + (kind.lead == BAND), len(kind.parameters))])
    sample = events.parameters[:: max(1, len(events.parameters) // 4_000)]
    for _ in range(_ROUNDS):
        parameters, bounds = _variants(box, sample, usable, rng)
        if kind.lead == BAND:
            lost = ~((bounds[:, 0] > 0) & (bounds[:, 0] < np.inf)).all(axis=1)
            parameters[lost], bounds[lost] = box.parameters, box.bounds
        counts = count_inside(events.parameters, events.offsets, parameters, bounds)
        # Each variant is tried with the present count and with those of two random cases.
        least = np.maximum(1, counts[:, rng.integers(counts.shape[1], size=3)])
        least[:, 0] = box.least
        truth = (counts[:, None] >= least[:, :, None]).reshape(-1, counts.shape[1])
        ranges = np.isfinite(bounds).any(axis=2).sum(axis=1)
        gains = fit.gains(truth.astype(np.float32)) * np.repeat(_COST_OF_A_RANGE**ranges, 3)
        best = int(gains.argmax())
        at = best // 3
        found = parameters[at], bounds[at], least.flat[best], truth[best], gains[best]
        box = Box(box.space, *found, box.origin)
    return box._replace(served=fit.served(box.truth))


def _variants(
    box: Box, sample: np.ndarray, usable: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Row 0 is the box itself. Each of the others differs in one range."""
    parameters = np.tile(box.parameters, (_VARIANTS, 1))
    bounds = np.tile(box.bounds, (_VARIANTS, 1, 1))
    values = sample[:, box.parameters]
    inside = sample[((values >= box.bounds[:, 0]) & (values <= box.bounds[:, 1])).all(axis=1)]
    inside = inside if len(inside) > 1 else sample
    rows = np.arange(1, _VARIANTS)
    slots, sides = rng.integers(3, size=len(rows)), rng.integers(2, size=len(rows))
    action = rng.random(len(rows))

    anew = ~np.isfinite(box.bounds).any(axis=1)[slots] | (action < 0.1)
    parameters[rows[anew], slots[anew]] = rng.choice(usable, anew.sum())
    bounds[rows[anew], slots[anew]] = (-np.inf, np.inf)
    parameter = parameters[rows, slots]
    # Mostly move the side that is closed; only times are often closed on both.
    keep_open = np.isinf(bounds[rows, slots, sides]) & ~np.isin(parameter, (TIME, POSITION))
    sides = np.where(keep_open & (rng.random(len(rows)) < 0.8), 1 - sides, sides)

    edge = bounds[rows, slots, sides].astype(float)
    edge = np.where(
        np.isinf(edge), inside[rng.integers(len(inside), size=len(rows)), parameter], edge
    )
    spread = np.maximum(inside.std(axis=0, dtype=float), 0.1 * sample.std(axis=0, dtype=float))
    reach = np.maximum(spread[parameter], 1e-30) * 10 ** rng.uniform(-1.3, 0.2, len(rows))
    step = 10 ** np.floor(np.log10(reach))
    edge = np.rint((edge + reach * rng.normal(size=len(rows))) / step) * step
    edge = np.where(edge == 0, step * rng.choice([-0.1, 0.1], len(rows)), edge)
    bounds[rows, slots, sides] = np.where(action > 0.9, np.where(sides, np.inf, -np.inf), edge)
    # Doing without each range is always tried, so that none stays for nothing.
    parameters[1:4], bounds[1:4] = box.parameters, box.bounds
    bounds[[1, 2, 3], [0, 1, 2]] = (-np.inf, np.inf)
    return parameters, bounds
