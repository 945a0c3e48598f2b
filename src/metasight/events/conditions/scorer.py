"""A fitted model: conditions, their weights, and what training showed of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metasight.events.conditions.condition import Condition, ConditionTable
from metasight.events.conditions.forest import Forest
from metasight.events.kinds.registry import BAND, TIME
from metasight.events.spaces import events_of
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet


def softmax(scores: np.ndarray) -> np.ndarray:
    """SciPy's takes a quarter of a second to import."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Scorer:
    """A class's score is its intercept plus the weights (condition, class) of what is true.

    Softmax turns scores into probabilities. `support` (condition, class) is the share of each
    class's `sizes` training cases of which a condition is true. `seen` holds the times between
    which most of its training events lay, or NaN. A `forest` adds its votes.
    A short model knows each condition's `stability`.
    """

    table: ConditionTable
    weights: np.ndarray
    intercept: np.ndarray
    support: np.ndarray
    sizes: np.ndarray
    seen: np.ndarray
    forest: Forest | None = None
    stability: np.ndarray | None = None

    def scores(self, truth: np.ndarray) -> np.ndarray:
        rows = max(1, 2**18 // truth.shape[1])
        scores = np.tile(self.intercept, (truth.shape[1], 1))
        for at in range(0, len(truth), rows):
            scores += truth[at : at + rows].T.astype(float) @ self.weights[at : at + rows]
        if self.forest is not None:
            scores += self.forest.votes(truth, len(self.intercept))
        # Sums that are equal on paper must be equal here, whatever order they were added in.
        return scores.round(9)

    def scaled(self, weights: float, votes: float) -> Scorer:
        forest = self.forest.scaled(votes) if self.forest is not None and votes else None
        linear = {"weights": self.weights * weights, "intercept": self.intercept * weights}
        return replace(self, forest=forest, **linear)

    def condition(self, row: int, classes: list[Any], layout: Layout | None = None) -> Condition:
        weights = zip(classes, self.weights[row].tolist(), strict=True)
        return self.table.condition(
            row,
            support=dict(zip(classes, self.support[row].tolist(), strict=True)),
            weights={name: weight for name, weight in weights if weight},
            seen=None if np.isnan(self.seen[row, 0]) else tuple(self.seen[row].tolist()),
            stability=None if self.stability is None else float(self.stability[row]),
            layout=layout,
        )

    @property
    def usual(self) -> np.ndarray:
        """The share of all training cases of which each condition is true."""
        return self.support @ self.sizes / self.sizes.sum()

    def ranking(self) -> np.ndarray:
        """The conditions, by how far they move the scores over the training cases."""
        reach = (
            np.ptp(self.weights, axis=1) if self.weights.shape[1] > 1 else abs(self.weights[:, 0])
        )
        sway = reach * np.sqrt(np.abs(self.usual * (1 - self.usual)))
        return np.argsort(-sway, kind="stable")

    def located(self, count: int, data: SeriesSet) -> Scorer:
        """With `seen` filled in for the `count` weightiest conditions."""
        table, seen = self.table, self.seen.copy()
        rows = np.sort(self.ranking()[:count])
        spaces = [table.spaces[at] for at in table.space_of[rows]]
        for row, space, events in zip(rows, spaces, events_of(spaces, data), strict=True):
            inside = np.ones(len(events.parameters), dtype=bool)
            for at, (low, high) in zip(table.parameters[row], table.bounds[row], strict=True):
                inside &= (events.parameters[:, at] >= low) & (events.parameters[:, at] <= high)
            times = np.sort(events.parameters[inside, TIME])
            if space.kind.local and space.kind.lead != BAND and len(times):
                tail = len(times) // 10
                seen[row] = [float(f"{time:.4g}") for time in (times[tail], times[-1 - tail])]
        return replace(self, seen=seen)
