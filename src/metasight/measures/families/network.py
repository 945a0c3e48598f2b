"""The complexity family's measures of a graph that links near rows of one class.

Each row is linked to those of its nearest 15% that share its class. Links go both ways.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import complexity
from metasight.measures.shared.distances import TILE, Points
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import threads_for
from metasight.measures.summaries import Vector

network = partial(complexity, cost="n² d")

_NEAR_SHARE = 0.15
_MOST_STEPS = 300
_STEPS_PER_CHECK = 8


class Graph(NamedTuple):
    """Row i's neighbours are the set bits of bits[i], and ends[starts[i]:starts[i + 1]]."""

    bits: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @property
    def degrees(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]


@intermediate
def graph(rival_sizes: np.ndarray, graph_view: View, n_jobs: int) -> Graph:
    rows = len(graph_view)
    points = Points(graph_view.min_max_scaled(), gower=True)
    near = max(round(rows * _NEAR_SHARE), 1)
    bits = np.zeros((rows, -(-rows // 64)), np.int64)

    def link(first: int) -> None:
        strip = points.strip(first, points, np.float32)
        np.fill_diagonal(strip[:, first:], np.inf)
        # Positive floats are in the order of their bits, and integers partition faster.
        keys = strip.view(np.int32)
        nearest = np.partition(keys, near - 1)
        _link(keys, nearest, near, first, graph_view.strata, bits[first : first + TILE])

    thread_map(link, points.firsts, points.threads(n_jobs))
    _mirror(bits)
    starts = np.concatenate(
        ([0], np.bitwise_count(bits.view(np.uint64)).sum(axis=1, dtype=np.int64).cumsum())
    )
    ends = np.empty(starts[-1], np.uint32)
    _list_links(bits, ends)
    return Graph(bits, starts, ends)


@network
def density(graph: Graph) -> float:
    """1 - the share of all pairs of rows that are linked."""
    rows = len(graph.bits)
    return 1 - len(graph.ends) / (rows * (rows - 1))


@network(cost="n³")
def cls_coef(graph: Graph, n_jobs: int) -> float:
    """1 - the graph's transitivity: the share of two-link paths that a third link closes."""
    lanes = threads_for(len(graph.ends) * graph.bits.shape[1] / 4, n_jobs)
    triangles = sum(thread_map(lambda lane: _triangles(*graph, lane, lanes), range(lanes), lanes))
    paths = graph.degrees @ (graph.degrees - 1) / 2
    return 1 - 3 * triangles / paths if paths else 1


@network(vector=True)
def hubs(graph: Graph, graph_view: View) -> Vector:
    """1 - each row's hub score: its entry in the graph's leading eigenvector, over the largest."""
    scores = _leading_eigenvector(graph) if len(graph.ends) else np.ones(len(graph_view))
    return Vector(1 - scores / scores.max(), scale=graph_view.scale)


def _leading_eigenvector(graph: Graph) -> np.ndarray:
    """By Lanczos' method. It starts from the degrees, so equal components get equal scores."""
    degrees = graph.degrees.astype(float)
    basis = np.empty((_MOST_STEPS + 1, len(degrees)))
    basis[0] = degrees / np.sqrt(degrees @ degrees)
    diagonal, beside = np.zeros(_MOST_STEPS), np.zeros(_MOST_STEPS)
    steps = 0
    while True:
        stop = min(steps + max(_STEPS_PER_CHECK, steps // 4), _MOST_STEPS)
        steps = _lanczos(graph.starts, graph.ends, basis, diagonal, beside, steps, stop)
        values, vectors = np.linalg.eigh(
            np.diag(diagonal[:steps]) + np.diag(beside[: steps - 1], -1)
        )
        if steps == _MOST_STEPS or abs(beside[steps - 1] * vectors[-1, -1]) <= 1e-10 * values[-1]:
            return np.abs(vectors[:, -1] @ basis[:steps])


@kernel
def _ones(word: int) -> np.int64:
    """The set bits of a word. The compiler knows this idiom and emits one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _link(
    keys: np.ndarray,
    nearest: np.ndarray,
    near: int,
    first: int,
    codes: np.ndarray,
    bits: np.ndarray,
) -> None:
    """`nearest` starts with each row's `near` smallest keys. Earlier rows win a tie."""
    for row in range(len(keys)):
        reach, ties, code = nearest[row, near - 1], 0, codes[first + row]
        for at in range(near):
            ties += nearest[row, at] == reach
        for word in range(bits.shape[1]):
            part, theirs = keys[row, word * 64 : word * 64 + 64], codes[word * 64 : word * 64 + 64]
            inside = level = same = np.int64(0)
            for at in range(len(part)):
                inside |= np.int64(part[at] < reach) << at
                level |= np.int64(part[at] == reach) << at
                same |= np.int64(theirs[at] == code) << at
            while level and ties:
                inside |= level & -level
                level &= level - 1
                ties -= 1
            bits[row, word] = inside & same


@kernel
def _mirror(bits: np.ndarray) -> None:
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[row, word]
            while rest:
                bits[word * 64 + _ones(~rest & (rest - 1)), row >> 6] |= 1 << (row & 63)
                rest &= rest - 1


@kernel
def _list_links(bits: np.ndarray, ends: np.ndarray) -> None:
    count = 0
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[row, word]
            while rest:
                ends[count] = word * 64 + _ones(~rest & (rest - 1))
                count += 1
                rest &= rest - 1


@kernel
def _triangles(
    bits: np.ndarray, starts: np.ndarray, ends: np.ndarray, lane: int, lanes: int
) -> int:
    """Each is counted at its last row, from the link to its middle one."""
    count = 0
    for last in range(lane, len(bits), lanes):
        for link in range(starts[last], starts[last + 1]):
            middle = np.int64(ends[link])
            if middle > last:
                break
            edge = middle >> 6
            for word in range(edge):
                count += _ones(bits[last, word] & bits[middle, word])
            count += _ones(bits[last, edge] & bits[middle, edge] & ~(-1 << (middle & 63)))
    return count


@kernel(fastmath={"reassoc", "contract"})
def _lanczos(
    starts: np.ndarray,
    ends: np.ndarray,
    basis: np.ndarray,
    diagonal: np.ndarray,
    beside: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Extend the basis to `stop` steps, or until it spans all that it can. Returns the steps."""
    for step in range(start, stop):
        current, following = basis[step], basis[step + 1]
        for row in range(len(current)):
            linked, total = ends[starts[row] : starts[row + 1]], 0.0
            for at in range(len(linked)):
                total += current[linked[at]]
            following[row] = total
        for earlier in range(step, -1, -1):
            along = 0.0
            for row in range(len(current)):
                along += basis[earlier, row] * following[row]
            for row in range(len(current)):
                following[row] -= along * basis[earlier, row]
            if earlier == step:
                diagonal[step] = along
        length = 0.0
        for row in range(len(current)):
            length += following[row] * following[row]
        beside[step] = np.sqrt(length)
        if beside[step] <= 1e-10 * diagonal[0]:
            return step + 1
        for row in range(len(current)):
            following[row] /= beside[step]
    return stop
