"""A tree over TClass's attributes, as statements about events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metasight.events.tclass.attributes import Points
from metasight.events.tclass.segmentation import Segmentation
from metasight.events.tclass.tree import GainRatioTree

_CAVEAT = (
    "Each event, with the ranges of the training events that pass its test. The test itself is\n"
    "nearness to the centroid, which the ranges only approximate."
)


def tree_rules(
    tree: GainRatioTree,
    found: Sequence[Points],
    segmentations: Sequence[Segmentation | None],
    classes: Sequence[Any],
) -> str:
    """One rule per leaf, and an index of the events that they name."""
    columns = [
        (points, segmentation, at)
        for points, segmentation in zip(found, segmentations, strict=True)
        if segmentation is not None or not points.space.kind.local
        for at in range(len(points.names if segmentation is None else segmentation.centroids_))
    ]
    rules = []
    index: dict[str, int] = {}
    waiting: list[tuple[int, list[str]]] = [(0, [])]
    while waiting:
        place, tests = waiting.pop()
        if (node := tree.nodes_[place]).attribute < 0:
            counts = node.counts
            outcome = f"{classes[int(counts.argmax())]} ({counts.max()} of {counts.sum()})"
            rules.append(
                f"IF {' AND '.join(tests)} THEN {outcome}" if tests else f"ALWAYS {outcome}"
            )
            continue
        points, segmentation, at = columns[node.attribute]
        limit = node.limit
        if segmentation is None:
            name = f"{points.names[at]} of {points.space}"
            below, above = f"{name} <= {limit:.6g}", f"{name} > {limit:.6g}"
        else:
            number = index.setdefault(_ranges(points, segmentation, at, limit), len(index) + 1)
            centre = zip(points.names, segmentation.centroids_[at], strict=True)
            text = " ".join(f"{name} = {value:.4g}" for name, value in centre)
            event = f"{points.space.kind.name}: {text} (*{number})"
            below, above = f"{points.space} HAS NO {event}", f"{points.space} HAS {event}"
        waiting.append((node.below, [*tests, below]))
        waiting.append((node.above, [*tests, above]))
    entries = [f"*{number}: {text}" for text, number in index.items()]
    return "\n".join(rules + (["", _CAVEAT, *entries] if entries else []))


def _ranges(points: Points, segmentation: Segmentation, region: int, limit: float) -> str:
    regions, memberships = segmentation.locate(points.values)
    passing = points.values[(regions == region) & (memberships.astype(np.float32) > limit)]
    parts = zip(points.names, segmentation.centroids_[region], passing.T, strict=True)
    text = "  ".join(
        f"{name}={at:.4g} r=[{seen.min():.4g},{seen.max():.4g}]" for name, at, seen in parts
    )
    return f"{points.space} {points.space.kind.name}  {text}"
