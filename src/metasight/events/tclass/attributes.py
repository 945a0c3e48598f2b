"""The table that TClass's learner sees: a column per region, then the global attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metasight.events.kinds.registry import POSITION, TIME, Events
from metasight.events.spaces import Space, events_of
from metasight.events.tclass.segmentation import Segmentation
from metasight.io.series.seriesset import SeriesSet

# The power of a case's length by which relative time multiplies each parameter.
_PER_LENGTH = {"duration": -1, "width": -1, "left_width": -1, "gradient": 1, "steepness": 1}
GLOBALS = {"whole": ("mean", "minimum", "maximum"), "fact": ("value",)}


@dataclass(frozen=True)
class Points:
    """One space's events as points, and the case of each."""

    space: Space
    names: tuple[str, ...]
    values: np.ndarray
    cases: np.ndarray


def points_of(spaces: Sequence[Space], data: SeriesSet, relative_time: bool) -> list[Points]:
    spans = data.elapsed[data.offsets[1:] - 1]
    found = zip(spaces, events_of(spaces, data), strict=True)
    return [_points(space, events, spans if relative_time else None) for space, events in found]


def _points(space: Space, events: Events, spans: np.ndarray | None) -> Points:
    kind = space.kind
    cases = np.repeat(np.arange(len(events.offsets) - 1), np.diff(events.offsets))
    when = kind.parameters[TIME if spans is None else POSITION]
    names = (when, *kind.own) if kind.local else GLOBALS[kind.name]
    values = events.parameters[:, [kind.parameters.index(name) for name in names]].astype(float)
    if spans is not None:
        powers = [_PER_LENGTH.get(name, 0) for name in names]
        values *= np.where(spans > 0, spans, 1)[cases, None] ** powers
    return Points(space, names, values, cases)


def attribute_table(
    found: Sequence[Points], segmentations: Sequence[Segmentation | None], cases: int
) -> np.ndarray:
    """A case's attribute is the largest membership among its events in the region, or 0.
    A global attribute is NaN where the case lacks the channel."""
    blocks = []
    for points, segmentation in zip(found, segmentations, strict=True):
        if segmentation is not None:
            block = np.zeros((cases, len(segmentation.centroids_)))
            regions, memberships = segmentation.locate(points.values)
            np.maximum.at(block.reshape(-1), points.cases * block.shape[1] + regions, memberships)
            blocks.append(block)
        elif not points.space.kind.local:
            block = np.full((cases, len(points.names)), np.nan)
            block[points.cases] = points.values
            blocks.append(block)
    return np.hstack(blocks, dtype=np.float32) if blocks else np.zeros((cases, 1), np.float32)
