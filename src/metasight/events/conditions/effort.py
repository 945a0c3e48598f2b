"""How much a fit spends. benchmarks/events_tuning.py chose these."""

from typing import NamedTuple

from metasight.errors import unknown_name


class Effort(NamedTuple):
    """The fewest and most `conditions` of a full model, which has more with more cases. `learned`
    is the number of shapes and of levels for spells on one channel. With `curvature`, its rises
    and falls are searched too, and so many `trees` vote."""

    conditions: tuple[int, int]
    learned: tuple[int, int]
    curvature: bool
    trees: int


NORMAL = ((2_400, 6_500), (30, 15), False, 0)
HIGH = ((20_000, 24_000), (300, 150), True, 400)


def effort_of(name: str) -> Effort:
    known = {"normal": NORMAL, "high": HIGH}
    if not isinstance(name, str) or name not in known:
        raise unknown_name("effort", name, known)
    return Effort(*known[name])
