"""The complexity family's measures of a graph that links near rows of one class.

Each row is linked to those of its nearest 15% that share its class. Links go both ways.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.bits import ones
from metasight.measures.shared.classes import complexity
from metasight.measures.shared.gower import Gower
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import threads_for
from metasight.measures.summaries import Vector

network = partial(complexity, cost="n² d")

_NEAR_SHARE = 0.15
_MOST_STEPS = 300
# Few graphs need under 12 steps.
_FEWEST_STEPS, _STEPS_PER_CHECK = 12, 6
# After these guesses at a row's reach, halving takes over, which cannot stall.
_SECANT_TRIES = 12
_INFINITE_BITS = 0x7F800000


class Graph(NamedTuple):
    """Row i's neighbours are the set bits of bits[i], and ends[starts[i]:starts[i + 1]]."""

    bits: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @property
    def degrees(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]


@intermediate
def graph(rival_sizes: np.ndarray, graph_view: View, held_gower: np.ndarray, n_jobs: int) -> Graph:
    rows, codes = len(graph_view), graph_view.strata.astype(np.int32)
    gower = Gower(graph_view.min_max_scaled(), held_gower)
    near = max(round(rows * _NEAR_SHARE), 1)
    reaches, lasts = np.empty(rows, np.int32), np.empty(rows, np.int32)
    bits = np.empty((rows, -(-rows // 64)), np.int64)

    # Positive floats are in the order of their bits, and integers' extremes are vectorised.
    def find_reaches(strip: np.ndarray, first: int) -> None:
        _find_reaches(strip.view(np.int32), near, reaches[first:], lasts[first:])

    def link(strip: np.ndarray, first: int) -> None:
        linked = np.zeros((len(strip), bits.shape[1] * 64), bool)
        _link(strip.view(np.int32), first, reaches, lasts, codes, linked)
        bits[first : first + len(strip)] = np.packbits(linked, 1, "little").view("<i8")

    gower.each_strip(find_reaches, n_jobs)
    gower.each_strip(link, n_jobs)
    starts = np.zeros(rows + 1, np.int64)
    np.bitwise_count(bits.view(np.uint64)).sum(axis=1, dtype=np.int64).cumsum(out=starts[1:])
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
    most = min(_MOST_STEPS, len(degrees))
    basis = np.empty((most + 1, len(degrees)))
    basis[0] = degrees / np.sqrt(degrees @ degrees)
    diagonal, beside = np.zeros(most), np.zeros(most)
    steps = 0
    while True:
        stop = min(max(steps + max(_STEPS_PER_CHECK, steps // 4), _FEWEST_STEPS), most)
        steps = _lanczos(graph.starts, graph.ends, basis, diagonal, beside, steps, stop)
        vector = np.ones(steps)
        value = _largest_eigenvalue(diagonal, beside, vector)
        if steps == most or abs(beside[steps - 1] * vector[-1]) <= 1e-10 * value:
            return np.abs(vector @ basis[:steps])


@kernel
def _largest_eigenvalue(diagonal: np.ndarray, beside: np.ndarray, vector: np.ndarray) -> float:
    """Of a tridiagonal matrix, by halving. A positive `vector` becomes its unit eigenvector.

    NumPy's `eigh` finds them all, which on a small graph takes longer than Lanczos' steps.
    """
    size, low, high = len(vector), 0.0, 0.0
    for at in range(size):
        high = max(high, 4 * abs(diagonal[at]), 4 * beside[at])
    pivots = np.zeros(size)
    while high - low > 1e-14 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if _exceeds(middle, diagonal, beside, pivots) else (middle, high)
    _exceeds(high, diagonal, beside, pivots)
    # Inverse iteration. All its terms are positive, so nothing cancels.
    for _ in range(3):
        for at in range(1, size):
            vector[at] += vector[at - 1] * beside[at - 1] / pivots[at - 1]
        following = length = 0.0
        for at in range(size - 1, -1, -1):
            following = vector[at] = (vector[at] + beside[at] * following) / pivots[at]
            length += following * following
        for at in range(size):
            vector[at] /= np.sqrt(length)
    return high


@kernel
def _exceeds(value: float, diagonal: np.ndarray, beside: np.ndarray, pivots: np.ndarray) -> bool:
    """Whether it is above every eigenvalue, which is when all these `pivots` are positive."""
    taken = 0.0
    for at in range(len(pivots)):
        pivots[at] = value - diagonal[at] - taken
        if not pivots[at] > 0:
            return False
        taken = beside[at] * beside[at] / pivots[at]
    return True


@kernel
def _find_reaches(keys: np.ndarray, near: int, reaches: np.ndarray, lasts: np.ndarray) -> None:
    """Each row's `near`-th smallest key, and the last place at which that key is still taken.

    Counting the keys under a guess is so fast that a secant search beats a partition.
    """
    width, far = keys.shape[1], np.int32(_INFINITE_BITS)
    guess = 0.0
    for row in range(len(keys)):
        # The answer lies from `low` to `high`, and `fewer` keys lie under `low`.
        low, high = np.int32(0), np.int32(far - 1)
        fewer, enough = 0, width
        before, count_before, tries = 0.0, 0, 0
        while low < high:
            cut = np.float32(guess).view(np.int32)
            if tries > _SECANT_TRIES or not guess >= 0:
                cut = np.int32(low + (high - low) // 2)
            cut = max(low, min(cut, np.int32(high - 1)))
            count, under, over = np.int32(0), np.int32(0), far
            for at in range(width):
                key = keys[row, at]
                count = np.int32(count + (key <= cut))
                under = max(under, key if key <= cut else np.int32(0))
                over = min(over, far if key <= cut else key)
            if count < near:
                low, fewer = over, int(count)
            else:
                low, high, enough = under if count == near else low, under, int(count)
            here = np.float64(np.int32(over if count < near else under).view(np.float32))
            guess = here + (near - count) * (here - before) / (count - count_before)
            before, count_before, tries = here, int(count), tries + 1
        reaches[row], lasts[row] = low, width
        guess = float(np.int32(low).view(np.float32))
        if enough > near:
            last = -1
            while fewer < near:
                last += 1
                fewer += keys[row, last] == low
            lasts[row] = last


@kernel
def _link(
    keys: np.ndarray,
    first: int,
    reaches: np.ndarray,
    lasts: np.ndarray,
    codes: np.ndarray,
    linked: np.ndarray,
) -> None:
    for place in range(len(keys)):
        row = np.int32(first + place)
        reach, last, code = reaches[row], lasts[row], codes[row]
        for at in range(len(codes)):
            key = keys[place, at]
            ours = key <= np.int32(reach - (np.int32(at) > last))
            theirs = key <= np.int32(reaches[at] - (row > lasts[at]))
            linked[place, at] = (ours | theirs) & (codes[at] == code)


@kernel
def _list_links(bits: np.ndarray, ends: np.ndarray) -> None:
    count = 0
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[row, word]
            while rest:
                ends[count] = word * 64 + ones(~rest & (rest - 1))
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
                count += ones(bits[last, word] & bits[middle, word])
            count += ones(bits[last, edge] & bits[middle, edge] & ~(-1 << (middle & 63)))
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
