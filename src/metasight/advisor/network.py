"""AbstractNet's forward pass, written once for NumPy (to predict) and JAX (to train)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metasight.advisor.normal_scores import NormalScores
lazy from metasight.advisor.training import train

LAYERS = (64, 64, 64, 64, 16)
# Dropout rate after each of these layers, counted from zero.
DROPOUT = {1: 0.1, 3: 0.05}
LEARNING_RATE = 0.005
EPOCHS = 500


def forward(
    xp: Any, weights: Sequence[Any], inputs: Any, masks: Mapping[int, Any]
) -> tuple[Any, Any]:
    """The latent variables and the outputs. The last row of each matrix is its bias."""
    for layer, matrix in enumerate(weights[:-1]):
        inputs = xp.maximum(inputs @ matrix[:-1] + matrix[-1], 0)
        if layer in masks:
            inputs = inputs * masks[layer]
    return inputs, inputs @ weights[-1][:-1] + weights[-1][-1]


@dataclass(frozen=True)
class Network:
    """A trained AbstractNet, with the scaling of its inputs and targets."""

    inputs: NormalScores
    weights: tuple[np.ndarray, ...]
    target_mean: np.ndarray
    target_spread: np.ndarray

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        Y: np.ndarray,
        *,
        seed: int,
        epochs: int = EPOCHS,
        learning_rate: float = LEARNING_RATE,
    ) -> Network:
        """Y has a column per learner; NaN marks a score to ignore."""

        inputs = NormalScores.fit(X)
        mean, spread = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0)
        spread[spread < 1e-12] = 1
        weights = train(inputs.apply(X), (Y - mean) / spread, seed, epochs, learning_rate)
        return cls(inputs, weights, mean, spread)

    def apply(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The 16 abstract meta-features, and the predicted targets."""
        latent, outputs = forward(np, self.weights, self.inputs.apply(X), {})
        return latent, outputs * self.target_spread + self.target_mean
