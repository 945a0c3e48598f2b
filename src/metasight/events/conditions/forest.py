"""Random trees over conditions: a second vote, which sees what holds only in combination."""

from dataclasses import dataclass, replace

import numpy as np

from metasight.compiled import kernel
from metasight.events.compiling import plain

Array = np.ndarray


@dataclass(frozen=True)
class Forest:
    """Nodes in depth-first order, each tree starting at one of the `roots`.

    A node asks its `condition`, and goes on to the next node if that is false and to `yes` if it
    is true. A leaf has condition -1, held `size` training cases, and adds `value` to one `output`.
    """

    roots: Array
    condition: Array
    yes: Array
    output: Array
    value: Array
    size: Array

    @classmethod
    def fit(
        cls,
        truth: Array,
        plainness: Array,
        outputs: Array,
        values: Array,
        *,
        trees: int,
        tried: int,
        least: int,
        rng: np.random.Generator,
    ) -> Forest:
        """`truth` is (condition, case). Each case stands for one of `values` in one of `outputs`:
        1 in its class, or its amount. A node takes the best of `tried` conditions, with a
        preference for the plain ones, unless it has no more than `least` cases."""
        order = rng.permutation(len(truth))
        rows = plain(truth[order].T, np.bool_).view(np.uint8)
        given = (
            plain(plainness[order], np.float32),
            plain(outputs, np.int64),
            plain(values, np.float32),
        )
        draws = rng.random(2 * trees * len(rows))
        roots, nodes, value = _grow(rows, *given, trees, min(tried, len(truth)), least, draws)
        asked, yes, output, size = nodes.T.copy()
        asked = np.where(asked < 0, -1, order[asked]).astype(np.int32)
        return cls(roots, asked, yes, output, value / trees, size)

    def scaled(self, factor: float) -> Forest:
        return replace(self, value=self.value * factor)

    def votes(self, truth: Array, outputs: int) -> Array:
        """(case, output)."""
        indices = (
            plain(it, np.int32) for it in (self.roots, self.condition, self.yes, self.output)
        )
        return _votes(plain(truth, np.bool_), *indices, plain(self.value, float), outputs)

    def terms(self, truth: Array, contrast: Array) -> tuple[float, Array]:
        """For one case, the vote of an average training case and what each condition adds: how
        far its answers move the mean of the training cases that are left."""
        totals = np.cumsum(np.r_[0, self.size * self.value * contrast[self.output]])
        sizes = np.cumsum(np.r_[0, self.size])
        node, end = self.roots, np.r_[self.roots[1:], len(self.size)]
        mean = (totals[end] - totals[node]) / (sizes[end] - sizes[node])
        usual, terms = float(mean.sum()), np.zeros(len(truth))
        while (inner := self.condition[node] >= 0).any():
            node, end, before = node[inner], end[inner], mean[inner]
            asked, yes = self.condition[node], self.yes[node]
            node, end = np.where(truth[asked], yes, node + 1), np.where(truth[asked], end, yes)
            mean = (totals[end] - totals[node]) / (sizes[end] - sizes[node])
            np.add.at(terms, asked, mean - before)
        return usual, terms

    def check(self, conditions: int, outputs: int) -> None:
        """The kernel indexes with these arrays, and does not check."""
        size, arrays = len(self.value), [self.condition, self.yes, self.output, self.size]
        whole = all(it.dtype.kind == "i" and it.ndim == 1 for it in [self.roots, *arrays])
        if not whole or any(it.shape != (size,) for it in [self.value, *arrays]):
            raise ValueError("its trees have the wrong shapes or types")
        inner = self.condition >= 0
        onward = (self.yes > np.arange(size) + 1) & (self.yes < size)
        known = (self.condition < conditions) & (self.output >= 0) & (self.output < outputs)
        fine = known & np.where(inner, onward, self.size > 0) & np.isfinite(self.value)
        if not fine.all() or not ((self.roots >= 0) & (self.roots < size)).all():
            raise ValueError("a tree names an unknown node, condition or class")


@kernel
def _grow(
    rows: Array,
    plainness: Array,
    outputs: Array,
    values: Array,
    trees: int,
    tried: int,
    least: int,
    draws: Array,
) -> tuple[Array, Array, Array]:
    """The conditions are shuffled, so a run of columns is a random set, and its sums vectorise."""
    cases, conditions = rows.shape
    kinds = outputs.max() + 1
    roots, found = np.empty(trees, np.int32), 0
    nodes, value = np.zeros((len(draws), 4), np.int32), np.zeros(len(draws))
    order, stack = np.arange(cases), np.empty((cases + 1, 3), np.int64)
    hits, totals = np.empty((kinds, tried), np.float32), np.empty(kinds, np.float32)
    counts, gains = np.empty(tried, np.float32), np.empty(tried, np.float32)
    for tree in range(trees):
        roots[tree], depth = found, 1
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, cases, -1
        while depth:
            depth -= 1
            low, high, parent = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            node, size = found, high - low
            found += 1
            if parent >= 0:
                nodes[parent, 1] = node
            totals[:] = 0
            mixed = False
            for case in order[low:high]:
                totals[outputs[case]] += values[case]
                mixed |= outputs[case] != outputs[order[low]] or values[case] != values[order[low]]
            best, first = -1, int(draws[node] * (conditions - tried + 1))
            if mixed and size > least:
                counts[:], gains[:] = 0, 0
                for kind in range(kinds):
                    if totals[kind]:
                        hits[kind] = 0
                for case in order[low:high]:
                    row, own, weight = rows[case, first:], hits[outputs[case]], values[case]
                    for at in range(tried):
                        counts[at] += np.float32(row[at])
                        own[at] += np.float32(row[at]) * weight
                for kind in range(kinds):
                    if totals[kind]:
                        own, mean = hits[kind], np.float32(totals[kind] / size)
                        for at in range(tried):
                            gains[at] += (own[at] - mean * counts[at]) ** 2
                most = np.float32(0)
                for at in range(tried):
                    spread = counts[at] * (np.float32(size) - counts[at])
                    gain = gains[at] * plainness[first + at]
                    if gain > most * spread and spread > 0:
                        best, most = first + at, gain / spread
            nodes[node, 0] = best
            if best < 0:
                kind = int(totals.argmax())
                nodes[node, 2], nodes[node, 3], value[node] = kind, size, totals[kind] / size
                continue
            middle = low
            for at in range(low, high):
                if not rows[order[at], best]:
                    order[at], order[middle] = order[middle], order[at]
                    middle += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = middle, high, node
            stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = low, middle, -1
            depth += 2
    return roots, nodes[:found], value[:found]


@kernel
def _votes(
    truth: Array,
    roots: Array,
    condition: Array,
    yes: Array,
    output: Array,
    value: Array,
    outputs: int,
) -> Array:
    votes = np.zeros((truth.shape[1], outputs))
    for root in roots:
        for case in range(truth.shape[1]):
            node = root
            while condition[node] >= 0:
                node = yes[node] if truth[condition[node], case] else node + 1
            votes[case, output[node]] += value[node]
    return votes
