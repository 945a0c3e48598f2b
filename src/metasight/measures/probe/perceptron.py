"""A stand-in for the multilayer perceptron: narrower, in fewer and longer Adam steps."""

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.boosting import softmax
from metasight.measures.probe.folds import Fold

_HIDDEN = 64
_BATCH = 64
_EPOCHS = 24
_FEWEST_STEPS = 40
_MOST_STEPS = 3_000


def perceptron(fold: Fold) -> np.ndarray:
    train, test = (np.insert(rows, 0, 1, axis=1) for rows in fold.scaled)
    random = np.random.default_rng(fold.seed)
    first = random.uniform(-1, 1, (train.shape[1], _HIDDEN)) * np.sqrt(6 / (train.shape[1] + 100))
    second = random.uniform(-1, 1, (fold.classes, _HIDDEN)) * np.sqrt(4 / (fold.classes + 100))
    weights = np.vstack([first, second]).astype(np.float32)
    steps = int(np.clip(_EPOCHS * len(train) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    # The real one takes 200 steps of 0.001 for every 200 rows; cover the same distance.
    rate = min(0.2 * np.ceil(len(train) / 200) / steps, 0.02)
    descend(train, fold.y, weights, steps, rate)
    hidden = np.maximum(test @ weights[: train.shape[1]], 0)
    return softmax((hidden @ weights[train.shape[1] :].T).astype(float), axis=1)


@kernel(fastmath={"reassoc", "contract"})
def descend(X: np.ndarray, y: np.ndarray, weights: np.ndarray, steps: int, rate: float) -> None:
    """Train in place. `weights` has a row per input column, then one per class."""
    width, units = X.shape[1], weights.shape[1]
    classes = len(weights) - width
    gradient = np.zeros(weights.shape, np.float32)
    mean, square = np.zeros(weights.shape, np.float32), np.zeros(weights.shape, np.float32)
    hidden, back = np.empty(units, np.float32), np.empty(units, np.float32)
    outputs = np.empty(classes, np.float32)
    zero, row, fading, slowly_fading = np.float32(0), 0, 1.0, 1.0
    for step in range(steps):
        for _ in range(min(_BATCH, len(X))):
            row = row + 1 if row + 1 < len(X) else 0
            for unit in range(units):
                hidden[unit], back[unit] = zero, zero
            for column in range(width):
                value = X[row, column]
                for unit in range(units):
                    hidden[unit] += value * weights[column, unit]
            for unit in range(units):
                hidden[unit] = hidden[unit] if hidden[unit] > zero else zero
            top, total = np.float32(-np.inf), zero
            for code in range(classes):
                output = zero
                for unit in range(units):
                    output += hidden[unit] * weights[width + code, unit]
                outputs[code], top = output, max(top, output)
            for code in range(classes):
                outputs[code] = np.exp(max(outputs[code] - top, np.float32(-20)))
                total += outputs[code]
            for code in range(classes):
                error = outputs[code] / total - np.float32(code == y[row])
                for unit in range(units):
                    back[unit] += error * weights[width + code, unit]
                for unit in range(units):
                    gradient[width + code, unit] += error * hidden[unit]
            for unit in range(units):
                back[unit] = back[unit] if hidden[unit] > zero else zero
            for column in range(width):
                value = X[row, column]
                for unit in range(units):
                    gradient[column, unit] += value * back[unit]
        fading, slowly_fading = fading * 0.8, slowly_fading * 0.99
        # The rate starts at twice `rate` and falls to zero, which settles the batch noise.
        length = np.float32(
            2 * rate * (1 - step / steps) * np.sqrt(1 - slowly_fading) / (1 - fading)
        )
        for line in range(len(weights)):
            for unit in range(units):
                # The small decay also keeps the running means of dead units from going subnormal.
                slope = gradient[line, unit] + np.float32(1e-4) * weights[line, unit]
                slope += np.float32(1e-12)
                mean[line, unit] += np.float32(0.2) * (slope - mean[line, unit])
                square[line, unit] += np.float32(0.01) * (slope * slope - square[line, unit])
                root = np.sqrt(square[line, unit]) + np.float32(1e-4)
                weights[line, unit] -= length * mean[line, unit] / root
                gradient[line, unit] = zero
