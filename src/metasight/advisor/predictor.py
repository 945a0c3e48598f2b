"""From meta-features to a score per learner.

Each stage corrects the one before: the learner's own probe, a ridge trend over all probes, then
a forest on the meta-features and AbstractNet's latent variables. AbstractNet also gives its own
view of how the learners differ.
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
_NETWORK_SHARE = 0.25
_NEIGHBOURS = 3


class Prediction(NamedTuple):
    """`stages` holds the scores after each stage. `novelty` is the distance to known datasets."""

    scores: np.ndarray
    latent: np.ndarray
    novelty: np.ndarray
    stages: dict[str, np.ndarray]


@dataclass(frozen=True)
class Basis:
    """The inputs of the stages, as learned from the training datasets."""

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
    trend: Linear
    network: Network
    forest: Forest
    known_positions: np.ndarray

    @classmethod
    def fit(cls, contrasts: np.ndarray, Y: np.ndarray, layout: Layout, seed: int) -> "Predictor":
        """Y has a column per learner, NaN where a score is unknown."""
        # A learner that no training dataset has a score for is taken to be average.
        Y = np.where(np.isnan(Y).all(axis=0), np.nanmean(Y, axis=1, keepdims=True), Y)
        cleaning = Cleaning.fit(contrasts, most_correlation=_MOST_CORRELATION)
        basis = Basis(
            layout, cleaning, np.nanmedian(cleaning.donors, axis=0), np.nanmean(Y, axis=0)
        )
        guess, cleaned, normal, terms = basis.expand(contrasts)
        trend = Linear.ridge(terms, Y - guess)
        differences = Y - np.nanmean(Y, axis=1, keepdims=True)
        network = Network.fit(cleaned, np.hstack([Y, differences]), seed=seed)
        forest = Forest.fit(
            np.hstack([normal, network.apply(cleaned)[0]]),
            Y - guess - trend.apply(terms),
            trees=100,
            leaf_rows=4,
            seed=seed,
        )
        return cls(basis, trend, network, forest, normal.astype(np.float32))

    def apply(self, contrasts: np.ndarray) -> Prediction:
        guess, cleaned, normal, terms = self.basis.expand(contrasts)
        latent, outputs = self.network.apply(cleaned)
        trend = guess + self.trend.apply(terms)
        corrected = trend + self.forest.apply(np.hstack([normal, latent]))
        network_view = corrected.mean(axis=1, keepdims=True) + outputs[:, guess.shape[1] :]
        scores = corrected + _NETWORK_SHARE * (network_view - corrected)
        stages = {"probe": guess, "trend": trend, "forest": corrected, "network": scores}
        return Prediction(scores, latent, self._novelty(normal), stages)

    def _novelty(self, normal: np.ndarray) -> np.ndarray:
        known = self.known_positions
        squares = (normal**2).sum(axis=1)[:, None] - 2 * normal @ known.T + (known**2).sum(axis=1)
        nearest = np.sort(squares, axis=1)[:, :_NEIGHBOURS]
        return np.sqrt(np.maximum(nearest, 0) / known.shape[1]).mean(axis=1)
