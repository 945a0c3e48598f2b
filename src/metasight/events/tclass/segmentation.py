"""Divide a space of labelled points into the Voronoi regions of a few centroids."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, validate_data

from metasight.errors import InputError, unknown_name
from metasight.events.compiling import plain
from metasight.events.estimator import check_count, generator
from metasight.events.tclass import voronoi

MAX_CENTROIDS = 1_000
_MEASURES = {"chi2": voronoi.CHI_SQUARE, "gain_ratio": voronoi.GAIN_RATIO, "gain": voronoi.GAIN}
_TRIALS = {"random": 1_000, "local": 300}
_MEMBERSHIPS = ("binary", "relative")
# Relative membership is infinite at a centroid.
_MOST_MEMBERSHIP = 10.0


def disparity(table: Any, measure: str = "chi2") -> float:
    """How far a table of counts by class and region is from independence.

    "chi2" is minus the natural log of chi-square's tail probability, "gain" the information
    gain in bits, and "gain_ratio" that gain over the entropy of the regions.
    """
    counts = plain(table, float)
    if counts.ndim != 2 or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("Give counts of 0 or more, a row per class and a column per region.")
    return voronoi.score(counts, _measure(measure))


def _measure(name: str) -> int:
    if name not in _MEASURES:
        raise unknown_name("disparity measure", name, _MEASURES)
    return _MEASURES[name]


class Segmentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Fitted: `centroids_`, in the points' own units, and `scale_`, which divides distances."""

    membership: str
    standardize: bool
    centroids_: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def _n_features_out(self) -> int:
        return len(self.centroids_)

    def predict(self, points: Any) -> np.ndarray:
        """The region of each point. A tie goes to the earlier centroid."""
        return self.locate(points)[0]

    def transform(self, points: Any) -> np.ndarray:
        """A column per region: each point's membership of its own, and 0 in the others."""
        regions, memberships = self.locate(points)
        return np.eye(len(self.centroids_))[regions] * memberships[:, None]

    def locate(self, points: Any) -> tuple[np.ndarray, np.ndarray]:
        """Regions and memberships: 1 if binary; if relative, log2 of the distance to the second
        nearest centroid over that to the nearest, at most 10."""
        check_is_fitted(self)
        points = validate_data(self, points, dtype=float, reset=False, ensure_min_samples=0)
        regions, first, second = voronoi.nearest(
            self._scaled(points), self._scaled(self.centroids_)
        )
        if self.membership == "binary":
            return regions, np.ones(len(regions))
        with np.errstate(divide="ignore", invalid="ignore"):
            memberships = np.log2(second / first) / 2
        return regions, np.minimum(np.nan_to_num(memberships, posinf=np.inf), _MOST_MEMBERSHIP)

    def _begin_fit(self, points: Any) -> np.ndarray:
        if self.membership not in _MEMBERSHIPS:
            raise unknown_name("membership", self.membership, _MEMBERSHIPS)
        points = validate_data(self, points, dtype=float)
        varies = (np.ptp(points, axis=0) > 0) & self.standardize
        self.scale_ = np.where(varies, points.std(axis=0), 1.0)
        return points

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        return plain((points / self.scale_).T, float)


class DirectedSegmentation(Segmentation):
    """Choose centroids among the points so that the regions differ most in their classes.

    Parameters
    ----------
    measure : "chi2", "gain_ratio" or "gain"; see `disparity`.
    search : "local" improves one centroid at a time. "random", as published, keeps the best
        of many random sets.
    n_trials : partitions to score; by default 300 for "local" and 1,000 for "random".
    n_centroids : the fewest and the most.
    centroids : skip the search, and take these.
    standardize : measure distance in standard deviations of each parameter.
    membership : "relative" or "binary"; see `locate`.
    random_state : the seed.

    Fitted: `centroids_`, `classes_`, `counts_` (class, region) and `disparity_`.
    """

    def __init__(
        self,
        *,
        measure: str = "chi2",
        search: str = "local",
        n_trials: int | None = None,
        n_centroids: tuple[int, int] = (2, 8),
        centroids: Any = None,
        standardize: bool = True,
        membership: str = "relative",
        random_state: Any = 0,
    ) -> None:
        self.measure = measure
        self.search = search
        self.n_trials = n_trials
        self.n_centroids = n_centroids
        self.centroids = centroids
        self.standardize = standardize
        self.membership = membership
        self.random_state = random_state

    def fit(self, points: Any, y: Any) -> Self:
        points = self._begin_fit(points)
        y = np.asarray(y)
        if y.shape != (len(points),):
            raise InputError(f"Give one label for each of the {len(points):,} points.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        if self.centroids is None:
            self.centroids_ = points[self._search(points, codes)]
        else:
            self.centroids_ = np.array(self.centroids, dtype=float)
            if self.centroids_.shape[1:] != points.shape[1:] or not len(self.centroids_):
                raise InputError(f"Each centroid needs {points.shape[1]} parameter(s).")
        regions, _, _ = voronoi.nearest(self._scaled(points), self._scaled(self.centroids_))
        shape = (len(self.classes_), len(self.centroids_))
        cells = np.bincount(codes * shape[1] + regions, minlength=shape[0] * shape[1])
        self.counts_ = cells.reshape(shape)
        self.disparity_ = disparity(self.counts_, self.measure)
        return self

    def _search(self, points: np.ndarray, codes: np.ndarray) -> np.ndarray:
        if self.search not in _TRIALS:
            raise unknown_name("search", self.search, _TRIALS)
        trials = _TRIALS[self.search] if self.n_trials is None else self.n_trials
        check_count(trials, "n_trials", 10**9)
        fewest, most = np.resize(self.n_centroids, 2)
        check_count(fewest, "The fewest centroids", MAX_CENTROIDS)
        check_count(most, "The most centroids", MAX_CENTROIDS, least=fewest)
        return voronoi.search(
            self._scaled(points),
            plain(codes, np.int64),
            _measure(self.measure),
            min(int(fewest), len(points)),
            min(int(most), len(points)),
            int(trials),
            int(trials if self.search == "random" else max(1, trials // 10)),
            int(generator(self.random_state).integers(2**31)),
        )


class UndirectedSegmentation(Segmentation):
    """k-means, which ignores the labels.

    Parameters
    ----------
    n_centroids : how many regions.
    standardize, membership, random_state : see `DirectedSegmentation`.
    """

    def __init__(
        self,
        *,
        n_centroids: int = 8,
        standardize: bool = True,
        membership: str = "relative",
        random_state: Any = 0,
    ) -> None:
        self.n_centroids = n_centroids
        self.standardize = standardize
        self.membership = membership
        self.random_state = random_state

    def fit(self, points: Any, y: Any = None) -> Self:
        check_count(self.n_centroids, "n_centroids", MAX_CENTROIDS)
        points = self._begin_fit(points)
        clusters = min(self.n_centroids, len(np.unique(points, axis=0)))
        seed = generator(self.random_state).integers(2**31)
        means = KMeans(clusters, n_init=1, random_state=seed).fit(points / self.scale_)
        self.centroids_ = means.cluster_centers_ * self.scale_
        return self
