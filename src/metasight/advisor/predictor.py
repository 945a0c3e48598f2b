"""From meta-features to a score per learner.

The first guess is the learner's own probe, or its mean score if it has none. What that misses is
split in two, because learners differ far less than datasets do and one model of both would learn
only the datasets. The dataset's *level* comes from a ridge trend and a forest on its residual.
The learners' *differences* are a blend of a ridge trend, a forest and AbstractNet.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metasight.advisor.cleaning import Cleaning
from metasight.advisor.inputs import Layout
from metasight.advisor.network import Network
from metasight.advisor.regressors import Forest, Linear

# Probes are correlated by design, and their small differences are the signal.
_MOST_CORRELATION = 0.999
_BLEND = {"ridge": 0.4, "forest": 0.4, "network": 0.2}
# Taking the top of many predictions rewards their noise, so differences are shrunk harder.
_DIFFERENCE_STIFFNESS = 5
_NEIGHBOURS = 3


class Prediction(NamedTuple):
    """`parts` sum to the `scores`. `novelty` is the distance to known datasets."""

    scores: np.ndarray
    latent: np.ndarray
    novelty: np.ndarray
    parts: dict[str, np.ndarray]


@dataclass(frozen=True)
class Basis:
    """The inputs of the models, as learned from the training datasets."""

    layout: Layout
    cleaning: Cleaning
    centre: np.ndarray
    mean_scores: np.ndarray

    def expand(self, contrasts: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first guess, the cleaned columns, their normal scores, and the trend's terms."""
        guess = self.layout.first_guess(contrasts)
        cleaned = self.cleaning.apply(contrasts)
        normal = self.cleaning.scale.apply(cleaned)
        is_score = np.append(True, self.layout.scores)[self.cleaning.kept]
        terms = np.where(is_score, 20 * (cleaned - self.centre), 0.3 * normal)
        return np.where(np.isnan(guess), self.mean_scores, guess), cleaned, normal, terms


@dataclass(frozen=True)
class Predictor:
    basis: Basis
    level_trend: Linear
    level_forest: Forest
    trend: Linear
    forest: Forest
    network: Network
    known_positions: np.ndarray

    @classmethod
    def fit(cls, contrasts: np.ndarray, Y: np.ndarray, layout: Layout, seed: int) -> Predictor:
        """Y has a column per learner, higher being better, and NaN where a score is unknown."""
        # A learner that no training dataset has a score for is taken to be average.
        Y = np.where(np.isnan(Y).all(axis=0), np.nanmean(Y, axis=1, keepdims=True), Y)
        cleaning = Cleaning.fit(contrasts, most_correlation=_MOST_CORRELATION)
        basis = Basis(
            layout, cleaning, np.nanmedian(cleaning.donors, axis=0), np.nanmean(Y, axis=0)
        )
        guess, cleaned, normal, terms = basis.expand(contrasts)
        level = _level(Y, Y - guess)
        differences = Y - guess - level
        level_trend = Linear.ridge(terms, level)
        # It learns the scores too, so that tables with like results get like latent variables.
        targets = np.hstack([differences, Y, Y - np.nanmean(Y, axis=1, keepdims=True)])
        network = Network.fit(cleaned, targets, seed=seed)
        hybrid = np.hstack([normal, network.apply(cleaned)[0]])
        return cls(
            basis,
            level_trend,
            Forest.fit(normal, level - level_trend.apply(terms), trees=40, leaf_rows=5, seed=seed),
            Linear.ridge(terms, np.nan_to_num(differences), stiffness=_DIFFERENCE_STIFFNESS),
            Forest.fit(hybrid, differences, trees=80, leaf_rows=4, seed=seed),
            network,
            normal.astype(np.float32),
        )

    def apply(self, contrasts: np.ndarray) -> Prediction:
        guess, cleaned, normal, terms = self.basis.expand(contrasts)
        latent, outputs = self.network.apply(cleaned)
        parts = {
            "guess": guess,
            "level": self.level_trend.apply(terms) + self.level_forest.apply(normal),
            "ridge": _BLEND["ridge"] * self.trend.apply(terms),
            "forest": _BLEND["forest"] * self.forest.apply(np.hstack([normal, latent])),
            "network": _BLEND["network"] * outputs[:, : guess.shape[1]],
        }
        return Prediction(sum(parts.values(), np.zeros(1)), latent, self._novelty(normal), parts)

    def _novelty(self, normal: np.ndarray) -> np.ndarray:
        known = self.known_positions
        squares = (normal**2).sum(axis=1)[:, None] - 2 * normal @ known.T + (known**2).sum(axis=1)
        nearest = np.sort(squares, axis=1)[:, :_NEIGHBOURS]
        return np.sqrt(np.maximum(nearest, 0) / known.shape[1]).mean(axis=1)


def _level(Y: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Each dataset's mean miss, counting most the learners that are usually near the best."""
    behind = np.nanmean(np.nanmax(Y, axis=1, keepdims=True) - Y, axis=0)
    weights = ~np.isnan(misses) / (behind + 0.1 * behind.mean() + 1e-12) ** 2
    return np.average(np.nan_to_num(misses), axis=1, weights=weights, keepdims=True)
