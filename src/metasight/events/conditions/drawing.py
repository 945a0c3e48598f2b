"""The kernel that draws candidate conditions from observed events, without their labels."""

import math

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray

# Chances: of a time range; of one range or three; and that a bound is set among a case's
# outstanding events rather than its typical ones, for the last range and for earlier ones.
_TIMED, _ONE_RANGE, _THREE_RANGES = 0.35, 0.1, 0.6
_OUTSTANDING_LAST, _OUTSTANDING_EARLIER = 0.5, 0.2
# As the registry has them; the cache of compiled code would miss a change there.
_LEAD, _AT_LEAST, _BAND = 2, 1, 2
_OUTSTANDING_LEAD, _BAND_WIDTHS = 0.7, (0.08, 1.5)
_ZERO = 45
_POWERS = 10.0 ** np.arange(-_ZERO, _ZERO + 1)
_BY_POSITION = 0.6
_FEWEST_EVENTS_IN_WINDOW, _WIDEST_WINDOW = 3.0, 0.7


@kernel
def draw(
    table: Array, offsets: Array, wanted: int, local: bool, relative: bool, lead: int, seed: int
) -> tuple[Array, Array, Array]:
    """(parameters, bounds, counts) of `wanted` conditions.

    Each is built on two random cases. Every range narrows their events at a point between the
    two, and the count falls between what is left, so that it tends to tell them apart.
    """
    state = np.full(1, seed, np.uint64)
    cases, own = len(offsets) - 1, table.shape[1] - 2
    parameters = np.empty((wanted, 3), np.int64)
    bounds = np.empty((wanted, 3, 2), np.float32)
    counts = np.empty(wanted, np.int32)
    most = 0
    for case in range(cases):
        most = max(most, offsets[case + 1] - offsets[case])
    left, sizes = np.empty((2, most), np.uint32), np.empty(2, np.int64)
    for box in range(wanted):
        case = _below(state, cases)
        while offsets[case + 1] == offsets[case]:
            case = _below(state, cases)
        for side in range(2):
            sizes[side] = offsets[case + 1] - offsets[case]
            for at in range(sizes[side]):
                left[side, at] = offsets[case] + at
            other = _below(state, cases - 1)
            case = other + (other >= case)
        timed = lead == _BAND or (local and _uniform(state) < _TIMED)
        ranges = 3 if _uniform(state) < _THREE_RANGES else 2
        if not timed and (_uniform(state) < _ONE_RANGE or not local):
            ranges = 1
        for slot in range(3):
            parameter, low, high = 0, -np.inf, np.inf
            if slot == 0 and lead == _BAND:
                parameter = _LEAD
                low, high = _band(state, table, left[0, : sizes[0]])
            elif slot == 0 and timed:
                parameter = 1 if relative and _uniform(state) < _BY_POSITION else 0
                low, high = _window(
                    state, table, left[0, _below(state, sizes[0])], parameter, sizes[0]
                )
            elif slot < ranges and sizes[0] + sizes[1] > 0:
                parameter = 2 + _below(state, own)
                chance = _OUTSTANDING_LAST if slot == ranges - 1 else _OUTSTANDING_EARLIER
                sign = 1.0 if _uniform(state) < 0.5 else -1.0
                if lead == _AT_LEAST and slot == ranges - 1:
                    parameter, sign, chance = _LEAD, 1.0, _OUTSTANDING_LEAD
                elif lead == _BAND:
                    parameter, sign = _LEAD + 1 + _below(state, own - 1), 1.0
                low, high = _half_line(state, table, left, sizes, parameter, sign, chance)
            parameters[box, slot] = parameter
            bounds[box, slot, 0], bounds[box, slot, 1] = low, high
            for side in range(2 if slot < ranges else 0):
                kept = 0
                for at in range(sizes[side]):
                    event = left[side, np.uint64(kept)] = left[side, at]
                    value = table[event, np.uint64(parameter)]
                    kept += (value >= low) & (value <= high)
                sizes[side] = kept
        fewer, more = min(sizes[0], sizes[1]), max(sizes[0], sizes[1])
        counts[box] = max(1, min(more, fewer + 1 + _below(state, more - fewer)))
    return parameters, bounds, counts


@kernel
def _uniform(state: Array) -> float:
    """Knuth's 64-bit congruential generator: several times faster here than NumPy's."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@kernel
def _below(state: Array, limit: int) -> int:
    return int(_uniform(state) * limit)


@kernel
def _window(
    state: Array, table: Array, event: int, parameter: int, events: int
) -> tuple[float, float]:
    span = table[event, parameter] / table[event, 1] if table[event, 1] > 0 else 1.0
    narrowest = min(0.5, _FEWEST_EVENTS_IN_WINDOW / events)
    width = span * narrowest * (_WIDEST_WINDOW / narrowest) ** _uniform(state)
    start = table[event, parameter] - width * _uniform(state)
    low = _rounded(start, width) if start > 0 else -np.inf
    return low, _rounded(start + width, width)


@kernel
def _band(state: Array, table: Array, events: Array) -> tuple[float, float]:
    """Periods around that of an event, more often a high one."""
    event = events[_below(state, len(events))]
    for _ in range(int(len(events) ** _uniform(state)) - 1):
        other = events[_below(state, len(events))]
        event = other if table[other, _LEAD + 1] > table[event, _LEAD + 1] else event
    narrowest, widest = _BAND_WIDTHS
    width = narrowest * (widest / narrowest) ** _uniform(state)
    low = table[event, _LEAD] * math.exp(-width * _uniform(state))
    return _rounded(low, low * width), _rounded(low * math.exp(width), low * width)


@kernel
def _half_line(
    state: Array,
    table: Array,
    left: Array,
    sizes: Array,
    parameter: int,
    sign: float,
    outstanding: float,
) -> tuple[float, float]:
    tries = 1
    if _uniform(state) < outstanding:
        tries = int(max(sizes[0], sizes[1]) ** _uniform(state) + 0.5)
    first = second = -np.inf
    one, other = (0 if sizes[0] else 1), (1 if sizes[1] else 0)
    for _ in range(tries):
        first = max(first, sign * table[left[one, _below(state, sizes[one])], parameter])
        second = max(second, sign * table[left[other, _below(state, sizes[other])], parameter])
    gap = abs(first - second)
    edge = min(first, second) + gap * _uniform(state)
    if gap <= 1e-6 * abs(first):
        # A bound on a value that many events share would leave their side to rounding error.
        gap = 0.02 * abs(first)
        edge = first - gap if gap > 0 else -np.inf
    edge = _rounded(edge, gap) if gap > 0 else edge
    return (edge, np.inf) if sign > 0 else (-np.inf, -edge)


@kernel
def _rounded(number: float, gap: float) -> float:
    """With no more digits than it takes to choose a point within `gap`. Never 0, see above."""
    step = _POWERS[min(max(int(math.log10(gap / 5) + _ZERO), 0), 2 * _ZERO)]
    return np.rint(number / step) * step or step / 2
