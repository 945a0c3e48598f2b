"""Full-batch Adam on the smooth L1 loss. The only module that imports JAX."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from metasight.advisor.network import DROPOUT, LAYERS, forward


def train(
    X: np.ndarray, Y: np.ndarray, seed: int, epochs: int, learning_rate: float
) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(seed)
    sizes = (X.shape[1], *LAYERS, Y.shape[1])
    # Each new shape costs seconds to compile, so pad with zeros to a few shapes.
    rows, width, outputs = _padded(len(X), 128), _padded(X.shape[1], 32), _padded(Y.shape[1], 8)
    weights = []
    for (fan_in, fan_out), (high, wide) in zip(
        pairwise(sizes), pairwise((width, *LAYERS, outputs)), strict=True
    ):
        drawn = random.uniform(-1, 1, (fan_in + 1, fan_out)) / np.sqrt(fan_in)
        weights.append(np.vstack([_pad(drawn[:-1], high, wide), _pad(drawn[-1:], 1, wide)]))
    # Each epoch slides one row along a strip of masks, which costs far less than fresh draws.
    strips = {
        layer: _pad(
            (random.random((len(X) + epochs, LAYERS[layer])) >= rate) / (1 - rate),
            rows + _padded(epochs, 512),
            LAYERS[layer],
        )
        for layer, rate in DROPOUT.items()
    }
    known = ~np.isnan(Y)
    trained = _descend(
        weights,
        _pad(X, rows, width),
        _pad(np.nan_to_num(Y), rows, outputs),
        _pad(known / known.sum(), rows, outputs),
        strips,
        epochs,
        learning_rate,
    )
    return tuple(
        np.asarray(matrix)[[*range(fan_in), -1], :fan_out]
        for matrix, (fan_in, fan_out) in zip(trained, pairwise(sizes), strict=True)
    )


@jax.jit
def _descend(
    weights: Any, X: Any, Y: Any, shares: Any, strips: Any, epochs: Any, learning_rate: Any
) -> Any:
    optimiser = optax.adam(learning_rate)

    def loss(weights: Any, epoch: Any) -> Any:
        masks = {
            layer: jax.lax.dynamic_slice_in_dim(strip, epoch, len(X))
            for layer, strip in strips.items()
        }
        _, predicted = forward(jnp, weights, X, masks)
        # With a threshold of 1, the Huber loss is the smooth L1 loss.
        return jnp.sum(shares * optax.huber_loss(predicted, Y, delta=1.0))

    def step(epoch: Any, state: Any) -> Any:
        weights, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(weights, epoch), moments)
        return optax.apply_updates(weights, updates), moments

    return jax.lax.fori_loop(0, epochs, step, (weights, optimiser.init(weights)))[0]


def _padded(size: int, step: int) -> int:
    return -(-size // step) * step


def _pad(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    padded = np.zeros((rows, columns), dtype=np.float32)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded
