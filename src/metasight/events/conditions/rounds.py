"""Choose a few conditions in rounds, each on what those before it still get wrong."""

import numpy as np

from metasight.events.conditions.ridge import centred, solve
from metasight.events.conditions.search import class_hits, draw_rivals, winners

_ROUNDS = 16
_PENALTY = 5.0


def by_errors(
    truth: np.ndarray, members: np.ndarray, places: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `places` rows of `truth` (condition, case). The first round's merit is disparity."""
    rounds = min(_ROUNDS, places, len(truth))
    entrants = np.array_split(rng.permutation(len(truth)), rounds)
    cases, shares = len(members), members.mean(axis=0)
    gram, errors = np.zeros((cases, cases)), members - shares
    chosen: list[np.ndarray] = []
    for rows, seats in zip(entrants, np.array_split(np.arange(places), rounds), strict=True):
        if chosen:
            # The dual coefficients of a ridge are its errors, but for a factor.
            errors = solve(gram, members, _PENALTY)
        own = truth[rows]
        true = own.mean(axis=1)
        explained = (class_hits(own, errors / np.sqrt(shares)) ** 2).sum(axis=0)
        variance = true * (1 - true)
        merit = np.where(variance > 0, explained / np.maximum(variance, 1e-9), -1)
        best = winners(merit, draw_rivals(len(rows), len(seats), len(rows) // len(seats) or 1, rng))
        features = centred(own[best], np.ones(len(best), np.float32), slice(None))
        gram += features.T @ features
        chosen.append(rows[best])
    return np.sort(np.concatenate(chosen))
