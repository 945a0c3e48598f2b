"""Which spaces to search, and what share of the candidates each one gets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from metasight.errors import InputError
from metasight.events.bands import telling_bands
from metasight.events.channels import BandEnergy, Centred, Channel, Combination, Source, check_width
from metasight.events.conditions.effort import effort_of
from metasight.events.conditions.learned import FAMILIES, learned_spaces
from metasight.events.kinds.registry import kind_of
from metasight.events.spaces import Space, sources_of
from metasight.io.series.seriesset import SeriesSet

type Views = tuple[tuple[str, int, float], ...]

# (kind, times differenced, share). A kind that is not listed gets order 0 and share 1.
_VIEWS = (
    ("peak", 0, 1.0),
    ("trough", 0, 1.0),
    ("rise", 0, 1.0),
    ("fall", 0, 1.0),
    ("stretch", 0, 3.0),
    ("rise", 1, 1.0),
    ("fall", 1, 1.0),
    ("whole", 1, 0.2),
)
_CURVATURE = (("rise", 2, 1.0), ("fall", 2, 1.0))
# These are searched at the finest scale only.
_UNSMOOTHED = (("whole", 0, 1.0), ("plateau", 0, 0.5), ("rhythm", 0, 5.0))
# And these at every other one.
_ORDERED = (("peak_then_trough", 0, 0.6), ("trough_then_peak", 0, 0.6))
_DEFAULT_KINDS = (*dict.fromkeys(it[0] for it in _VIEWS + _UNSMOOTHED + _ORDERED), *FAMILIES)
# Of shapes and of spells, where all the kinds above have 1.
_LEARNED_SHARES = (0.45, 0.25)
_MOST_SCALES = 8
_SCALE_TILT = -0.1
_MOST_SPACES = 4_000
_MOST_PAIRED_CHANNELS = 4
_PAIR_SHARE, _BAND_SHARE = 0.7, 0.1
_SYMBOL_SHARE, _FACT_SHARE = 5.0, 1.0


@dataclass(frozen=True)
class Plan:
    """`relative` says whether conditions may use an event's position as well as its time.
    `wordy` marks the spaces that a short model leaves out."""

    spaces: list[Space]
    shares: np.ndarray
    relative: bool
    notes: list[str]
    wordy: np.ndarray

    def plain(self) -> Plan:
        shares = self.shares * ~self.wordy
        return replace(self, shares=shares / shares.sum())


def make_plan(
    data: SeriesSet, codes: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
) -> Plan:
    """`settings` are the estimator's parameters."""
    numeric, symbols, facts = sources_of(data)
    notes = []
    if facts:
        names = ", ".join(dict.fromkeys(fact.channel for fact in facts))
        notes.append(f"Taken as static facts, since they never change within a case: {names}.")
    sources = [(source, 1.0) for source in numeric]
    for wanted in as_list(settings["derived"]):
        if isinstance(wanted, Source):
            sources.append((wanted, 1.0))
        elif wanted == "auto":
            sources += [(pair, _PAIR_SHARE) for pair in _pairs(numeric, data)]
            sources += [(band, _BAND_SHARE) for band in telling_bands(numeric, data, codes)]
        else:
            raise InputError(
                f'derived takes "auto" and channels such as RollingRMS("x", 15), not {wanted!r}.'
            )
    kinds = _kinds(settings["kinds"])
    scales = _scales(settings["scales"], data)
    if settings["relative_height"]:
        sources = [
            (Centred(it) if isinstance(it, Channel | Combination) else it, share)
            for it, share in sources
        ]
    effort = effort_of(settings.get("effort", "normal"))
    views = _VIEWS + _CURVATURE * effort.curvature
    planned = [it for source in sources for it in _spaces(*source, kinds, scales, views)]
    total = sum(share for _, share in planned) or 1
    waves = [source for source, _ in sources if not isinstance(source, BandEnergy)]
    for family, count, share in zip(FAMILIES, effort.learned, _LEARNED_SHARES, strict=True):
        if family in kinds and count:
            drawn = learned_spaces(family, int(count * len(waves) ** 0.5), waves, scales, data, rng)
            planned += [(space, total * share / len(drawn)) for space in drawn]
    # Spaces that share a smoothed signal must be neighbours.
    places = {source: at for at, (source, _) in enumerate(sources)}
    planned.sort(key=lambda it: (places[it[0].source], it[0].scale))
    if len(planned) > _MOST_SPACES:
        notes.append(f"Searched a random {_MOST_SPACES:,} of {len(planned):,} event spaces.")
        kept = np.sort(rng.choice(len(planned), _MOST_SPACES, replace=False))
        planned = [planned[at] for at in kept]
    planned += [(Space(symbol, kind_of("run")), _SYMBOL_SHARE) for symbol in symbols]
    planned += [(Space(fact, kind_of("fact")), _FACT_SHARE) for fact in facts]
    shares = np.array([share for _, share in planned])
    relative = _relative(settings["relative_time"], data)
    spaces = [space for space, _ in planned]
    wordy = np.array([_wordy(space, settings) for space in spaces], dtype=bool)
    return Plan(spaces, shares / shares.sum(), relative, notes, wordy)


def _wordy(space: Space, settings: dict[str, Any]) -> bool:
    """Slopes, sums of channels and the kinds that peaks and stretches can stand in for, unless
    they were asked for. With fewer ways to say one thing, two seeds say it alike more often."""
    kind, source = space.kind.name, space.source
    spare = kind in ("rise", "fall", "spell") and kind not in as_list(settings["kinds"])
    combined = len(source.inputs) > 1 and "auto" in as_list(settings["derived"])
    return bool(space.order) or spare or (combined and source not in as_list(settings["derived"]))


def as_list(given: Any) -> list[Any]:
    return (
        []
        if given is None
        else list(given)
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [given]
    )


def _kinds(given: Any) -> dict[str, Any]:
    wanted = [k for name in as_list(given) for k in (_DEFAULT_KINDS if name == "auto" else [name])]
    fixed = map(kind_of, [name for name in wanted if name not in FAMILIES])
    kinds = {str(kind): kind for kind in fixed if kind.name not in ("run", "fact")}
    return kinds | {name: None for name in FAMILIES if name in wanted}


def _spaces(
    source: Source, share: float, kinds: dict[str, Any], scales: Sequence[int], usual: Views
) -> list[tuple[Space, float]]:
    added = tuple((name, 0, 1.0) for name in kinds if name not in _DEFAULT_KINDS)
    # A band's energy is already smooth, and its slopes add little.
    band = isinstance(source, BandEnergy)
    planned = []
    for scale in scales[::2] if band else scales:
        views = added + (_UNSMOOTHED if scale == scales[0] else ()) + usual
        views += _ORDERED * (not band and scale in (scales[1::2] or scales))
        planned += [
            (Space(source, kinds[name], scale, order), share * weight * scale**_SCALE_TILT)
            for name, order, weight in views
            if name in kinds and not (band and (order or name == "rhythm"))
        ]
    return planned


def _scales(given: Any, data: SeriesSet) -> list[int]:
    """By default 1, 3, 5, 9, 17 and so on up to a third of the usual length."""
    if given is not None:
        for scale in as_list(given) or [None]:
            check_width(scale, "A scale")
        return sorted(set(map(int, as_list(given))))
    widest = max(3.0, float(np.median(data.lengths)) / 3)
    growth = max(2.0, (widest / 2) ** (1 / (_MOST_SCALES - 2)))
    widths = (int(2 * growth**step) // 2 * 2 + 1 for step in range(_MOST_SCALES - 1))
    return [1, *(width for width in widths if width <= widest + 1)]


def _pairs(numeric: Sequence[Source], data: SeriesSet) -> list[Combination]:
    """Sums and differences of a few channels of one quantity and like spread: a sensor's axes."""
    if not 2 <= len(numeric) <= _MOST_PAIRED_CHANNELS:
        return []
    names = [source.channel for source in numeric]
    spread = {
        name: np.nanstd(data.values[data.channels.index(name)], dtype=float) for name in names
    }
    return [
        Combination(first, second, sign)
        for first, second in combinations(names, 2)
        if 1 / 3 < spread[first] / spread[second] < 3 and _quantity(first) == _quantity(second)
        for sign in (1, -1)
    ]


def _quantity(name: str) -> str:
    """A channel's name without its axis or number: acc for acc_x and accY, and ch for ch2."""
    return re.sub(r"\d+|(?<![a-zA-Z])[xyzXYZ]|[xyzXYZ](?![a-zA-Z])", "", name)


def _relative(given: Any, data: SeriesSet) -> bool:
    if given not in ("auto", True, False):
        raise InputError(f'relative_time must be "auto", True or False, not {given!r}.')
    if given != "auto":
        return bool(given)
    short, long = np.quantile(data.elapsed[data.offsets[1:] - 1], [0.1, 0.9])
    return bool(long > 1.1 * short)
