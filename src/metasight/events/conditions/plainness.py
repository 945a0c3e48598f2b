"""How easily a person sees a condition on a plot of the data.

Many conditions often separate the classes equally well. A slight preference for the plain ones
puts "a peak in flow near time 24" ahead of the same peak's traces in slopes and averages.
"""

import math

import numpy as np

from metasight.events.channels import BandEnergy, Combination
from metasight.events.conditions.condition import ConditionTable
from metasight.events.kinds.registry import POSITION, kind_of
from metasight.events.spaces import Space

_STEP = 0.95
_KIND_STEPS = {"peak": -2, "trough": -2, "run": -2, "fact": -2, "stretch": 1, "whole": 1}
_KIND_STEPS |= {"spell": 2, "shape": 3, "rhythm": 2}
# From here on, the parameters of a peak or trough say more about its neighbours than about it.
_SIDES = kind_of("peak").parameters.index("left_side")


def of_space(space: Space) -> float:
    steps = _KIND_STEPS.get(space.kind.name, 0)
    if isinstance(space.source, BandEnergy):
        steps = -4 if space.kind.local else -6
    derived = space.order + 2.5 * isinstance(space.source, Combination)
    return _STEP ** (steps + derived + math.log10(space.scale))


def of_count(space: Space, count: int) -> float:
    """Nobody counts 22 rises on a plot. A count of stretches is only a length of time."""
    return 1.0 if space.kind.name == "stretch" else _STEP ** (1.5 * math.log2(count))


def of_conditions(table: ConditionTable) -> np.ndarray:
    turns = np.array([space.kind.name in ("peak", "trough") for space in table.spaces])
    indirect = turns[table.space_of] & (table.parameters.max(axis=1) >= _SIDES)
    timed = (table.parameters[:, 0] <= POSITION) & np.isfinite(table.bounds[:, 0, 1])
    steps = 2.0 * indirect + 0.5 * (table.counts > 1) - 0.5 * timed
    return np.array([of_space(space) for space in table.spaces])[table.space_of] * _STEP**steps
