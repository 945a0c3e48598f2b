"""Pairs of columns whose sum, difference, ratio or product follows the target."""

import numpy as np

from metasight.compiled import kernel
from metasight.table.task import Task

OPERATIONS = {"+": np.add, "-": np.subtract, "/": np.divide, "*": np.multiply}
# Pairs of rows that a formula must put in the target's order, and how many it may get wrong.
_DUELS, _MOST_LOST = 64, 2
MOST_COLUMNS = 2_000


def ordering_formulas(values: np.ndarray, task: Task) -> list[tuple[int, str, int]]:
    """(column, operation, column), best first. Most formulas fail within ten pairs of rows."""
    assert task.y is not None
    random, values = np.random.default_rng(0), values[:, :MOST_COLUMNS]
    if task.classes is None:
        first, second = random.integers(len(task.y), size=(2, 16 * _DUELS))
        rising = task.y[first] < task.y[second]
        # Close targets are the harder test.
        hard = np.argsort(task.y[second[rising]] - task.y[first[rising]], kind="stable")
        chosen = random.permutation(hard[: max(len(hard) // 2, _DUELS)])[:_DUELS]
        first, second = first[rising][chosen], second[rising][chosen]
    else:
        largest = np.argsort(-np.bincount(task.codes), kind="stable")[:2]
        first, second = (random.choice(np.flatnonzero(task.y == code), _DUELS) for code in largest)
    lost = np.full((values.shape[1], values.shape[1], len(OPERATIONS)), _DUELS, np.int8)
    _duel(np.ascontiguousarray(values[first].T), np.ascontiguousarray(values[second].T), lost)
    passing = np.argwhere(lost <= _MOST_LOST)
    passing = passing[np.argsort(lost[*passing.T], kind="stable")].tolist()
    signs = list(OPERATIONS)
    return [(one, signs[operation], other) for one, other, operation in passing]


@kernel
def _duel(lower: np.ndarray, upper: np.ndarray, lost: np.ndarray) -> None:
    for one in range(len(lower)):
        for other in range(one):
            for operation in range(lost.shape[2]):
                rises = falls = ties = 0
                for at in range(lower.shape[1]):
                    a, b, c, d = lower[one, at], lower[other, at], upper[one, at], upper[other, at]
                    if operation < 2:
                        gain = c - a + (d - b) * (1 - 2 * operation)
                    else:
                        gain = c / d - a / b if operation == 2 else c * d - a * b
                    # A gap gives NaN, which counts as none of the three.
                    rises, falls, ties = rises + (gain > 0), falls + (gain < 0), ties + (gain == 0)
                    if min(rises, falls) + ties > _MOST_LOST:
                        break
                if 3 * max(rises, falls) >= lower.shape[1]:
                    lost[one, other, operation] = min(rises, falls) + ties
