"""Kernels for Voronoi regions: assign points, score a partition, and search for centroids.

Points are (parameter, point), so that distances vectorise.
"""

import math

import numpy as np

from metasight.compiled import kernel

Array = np.ndarray

CHI_SQUARE, GAIN_RATIO, GAIN = 0, 1, 2
_NEIGHBOUR_DRAWS = 30


@kernel
def nearest(points: Array, centroids: Array) -> tuple[Array, Array, Array]:
    """Each point's region, and its squared distances to the nearest centroid and the next.
    A tie goes to the earlier centroid."""
    size = points.shape[1]
    regions = np.zeros(size, np.int64)
    first, second, distance = np.full(size, np.inf), np.full(size, np.inf), np.empty(size)
    for region in range(centroids.shape[1]):
        for point in range(size):
            distance[point] = 0.0
        for parameter in range(len(points)):
            centre = centroids[parameter, region]
            for point in range(size):
                distance[point] += (points[parameter, point] - centre) ** 2
        for point in range(size):
            second[point] = min(second[point], max(first[point], distance[point]))
            regions[point] = region if distance[point] < first[point] else regions[point]
            first[point] = min(first[point], distance[point])
    return regions, first, second


@kernel
def score(table: Array, measure: int) -> float:
    """The disparity of a (class, region) table. Empty rows and columns do not count."""
    by_class, by_region = np.zeros(table.shape[0]), np.zeros(table.shape[1])
    total = 0.0
    for row in range(len(by_class)):
        for column in range(len(by_region)):
            by_class[row] += table[row, column]
            by_region[column] += table[row, column]
            total += table[row, column]
    classes = regions = 0
    statistic = split = 0.0
    for size in by_class:
        classes += int(size > 0)
    for column, size in enumerate(by_region):
        if size > 0:
            regions += 1
            split -= size / total * math.log2(size / total)
            for row in range(len(by_class)):
                seen, expected = table[row, column], by_class[row] * size / total
                if measure == CHI_SQUARE and expected > 0:
                    statistic += (seen - expected) ** 2 / expected
                elif seen > 0:
                    statistic += seen / total * math.log2(seen / expected)
    if classes < 2 or regions < 2:
        return 0.0
    if measure == CHI_SQUARE:
        return -_log_upper_gamma((classes - 1) * (regions - 1) / 2, statistic / 2)
    return statistic / split if measure == GAIN_RATIO else statistic


@kernel
def _log_upper_gamma(a: float, x: float) -> float:
    """ln Q(a, x), the regularised upper incomplete gamma, far past where Q underflows."""
    if x <= 0:
        return 0.0
    front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:  # the series of the lower part
        term = total = 1 / a
        step = 1
        while term > 1e-16 * total:
            term *= x / (a + step)
            total += term
            step += 1
        return math.log1p(-total * math.exp(front))
    # Legendre's continued fraction, from the inside out.
    tail = 0.0
    for step in range(150 + int(4 * math.sqrt(a)), 0, -1):
        tail = step * (a - step) / (x + 2 * step + 1 - a + tail)
    return front - math.log(x + 1 - a + tail)


@kernel
def search(
    points: Array,
    codes: Array,
    measure: int,
    fewest: int,
    most: int,
    trials: int,
    random_trials: int,
    seed: int,
) -> Array:
    """The points that make the best centroids found.

    The first `random_trials` draw whole sets. Each later one changes a single centroid of the
    best set: it is moved nearby or anywhere, added or removed.
    """
    np.random.seed(seed)
    size, classes = points.shape[1], codes.max() + 1
    best, best_count, best_score = np.zeros(most, np.int64), 0, -1.0
    for trial in range(trials):
        chosen, count = best.copy(), best_count
        if trial < random_trials:
            count = np.random.randint(fewest, most + 1)
            for place in range(count):
                chosen[place] = _unused(chosen, place, size)
        else:
            move, place = np.random.random(), np.random.randint(0, count)
            if move < 0.2 and count < most:
                chosen[count] = _unused(chosen, count, size)
                count += 1
            elif move > 0.9 and count > fewest:
                count -= 1
                chosen[place] = chosen[count]
            elif count < size and move < 0.45:
                chosen[place] = _unused(chosen, count, size)
            elif count < size:
                chosen[place] = _neighbour(points, chosen, count, chosen[place])
        centroids = np.empty((len(points), count))
        for parameter in range(len(points)):
            for place in range(count):
                centroids[parameter, place] = points[parameter, chosen[place]]
        regions, _, _ = nearest(points, centroids)
        table = np.zeros((classes, count))
        for point in range(size):
            table[codes[point], regions[point]] += 1
        found = score(table, measure)
        if found > best_score:
            best, best_count, best_score = chosen, count, found
    return best[:best_count]


@kernel
def _unused(chosen: Array, count: int, size: int) -> int:
    point, used = 0, True
    while used:
        point, used = np.random.randint(0, size), False
        for place in range(count):
            used = used or chosen[place] == point
    return point


@kernel
def _neighbour(points: Array, chosen: Array, count: int, of: int) -> int:
    best, least = of, np.inf
    for _ in range(_NEIGHBOUR_DRAWS):
        point, distance = _unused(chosen, count, points.shape[1]), 0.0
        for parameter in range(len(points)):
            distance += (points[parameter, point] - points[parameter, of]) ** 2
        if distance < least:
            best, least = point, distance
    return best
