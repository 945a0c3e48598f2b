"""The complexity family's measures of how well a plane parts each pair of classes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import ByClass, ClassPairs, complexity
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.svm import hinge_weights
from metasight.measures.summaries import Vector

linearity = partial(complexity, vector=True, cost="q n d")

_COST = 2.0
# A point this near the plane is on it, and counts as half an error.
_ON_PLANE = 1e-6


class Planes(NamedTuple):
    """For each pair of classes, weights and an offset that are positive for the first."""

    by_class: ByClass
    class_pairs: ClassPairs
    planes: list[tuple[np.ndarray, float]]

    def margins(self, points: np.ndarray) -> list[np.ndarray]:
        """Each pair's decision values for `points` in class order, negative where wrong."""
        starts, found = self.by_class.starts, []
        for pair, (weights, offset) in zip(self.class_pairs.pairs, self.planes, strict=True):
            first, second = (points[starts[c] : starts[c + 1]] @ weights + offset for c in pair)
            found.append(np.concatenate((first, -second)))
        return found

    def error_rates(self, points: np.ndarray) -> Vector:
        rates = [
            (np.count_nonzero(m < -_ON_PLANE) + np.count_nonzero(m < _ON_PLANE)) / (2 * len(m))
            for m in self.margins(points)
        ]
        return Vector(np.array(rates), scale=self.class_pairs.scale)


@intermediate
def planes(class_pairs: ClassPairs, graph_view: View, n_jobs: int) -> Planes:
    """A linear SVM on each pair's standardised rows. Its offset is penalised like a weight."""
    by_class = ByClass.of(graph_view)

    def fit(pair: tuple[int, int]) -> tuple[np.ndarray, float]:
        points = np.concatenate([by_class.members(code) for code in pair])
        origin = points[0].copy()
        points -= origin
        centre = points.sum(axis=0) / len(points)
        points -= centre
        spread = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points))
        varying = np.flatnonzero(spread)
        signed = np.ones((len(points), len(varying) + 1))
        signed[:, 1:] = points[:, varying] / spread[varying]
        signed[by_class.sizes[pair[0]] :] *= -1
        solved, weights = hinge_weights(signed, _COST), np.zeros(len(spread))
        weights[varying] = solved[1:] / spread[varying]
        return weights, solved[0] - weights @ (origin + centre)

    threads = threads_for(by_class.points.size * 100, n_jobs)
    return Planes(by_class, class_pairs, thread_map(fit, class_pairs.pairs, threads))


@linearity
def l1(planes: Planes) -> Vector:
    """s / (1 + s) for each pair of classes, s being a linear SVM's error distance per row."""
    errors = np.array([np.maximum(-m, 0).mean() for m in planes.margins(planes.by_class.points)])
    return Vector(errors / (1 + errors), scale=planes.class_pairs.scale)


@linearity
def l2(planes: Planes) -> Vector:
    """A linear SVM's training error on each pair of classes."""
    return planes.error_rates(planes.by_class.points)


@linearity
def l3(planes: Planes, rng: np.random.Generator) -> Vector:
    """The same SVM's error on points that are mixed from two rows of a class."""
    return planes.error_rates(planes.by_class.interpolated(rng))
