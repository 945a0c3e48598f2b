"""A hidden Markov model that joins the moments' probabilities into spells."""

from dataclasses import dataclass

import numpy as np

from metasight.compiled import kernel
from metasight.events.compiling import plain
from metasight.events.conditions.scorer import softmax

# A spell passes through up to this many stages, which makes a very short one unlikely.
MOST_STAGES = 4
# No moment alone rules a class out, and no change of class is impossible.
_FLOOR, _UNSEEN = 0.01, 0.05


@dataclass(frozen=True)
class Smoother:
    """`leaving` is each class's chance per moment to end, `following` (class, class) what comes
    next, and `prior` its share of the moments that the trees learned from.

    Neighbouring moments share their evidence, so each counts to the power `trust`. `sharpness`
    calibrates the result.
    """

    leaving: np.ndarray
    following: np.ndarray
    prior: np.ndarray
    stages: int
    trust: float = 1.0
    sharpness: float = 1.0

    @classmethod
    def of(
        cls, labels: np.ndarray, lengths: np.ndarray, goes_on: np.ndarray, prior: np.ndarray
    ) -> Smoother:
        """From each spell's class and length in moments, and whether the next adjoins it."""
        classes = len(prior)
        changes = np.zeros((classes, classes))
        np.add.at(changes, (labels[:-1][goes_on[:-1]], labels[1:][goes_on[:-1]]), 1)
        changes = (changes + _UNSEEN) * (1 - np.eye(classes))
        leaving = (changes.sum(axis=1) + 0.5) / (np.bincount(labels, lengths, classes) + 1)
        stages = int(np.clip(np.quantile(lengths, 0.1) // 2, 1, MOST_STAGES))
        following = changes / changes.sum(axis=1, keepdims=True)
        return cls(np.minimum(leaving, 0.9 / stages), following, prior, stages)

    def new_belief(self) -> np.ndarray:
        return np.repeat(self.prior / self.stages, self.stages).reshape(-1, self.stages)

    def smoothed(
        self, scores: np.ndarray, causal: bool, belief: np.ndarray | None = None
    ) -> np.ndarray:
        """Probabilities by (moment, class). A `belief` is carried on, and changed in place."""
        evidence = plain(((softmax(scores) + _FLOOR) / (self.prior + _FLOOR)) ** self.trust, float)
        belief = self.new_belief() if belief is None else belief
        found = _posterior(evidence, self.leaving * self.stages, self.following, belief, causal)
        return sharpened(found, self.sharpness)

    def check(self, classes: int) -> None:
        arrays = self.leaving, self.following, self.prior
        if [a.shape for a in arrays] != [(classes,), (classes, classes), (classes,)]:
            raise ValueError("its smoothing has the wrong shapes")
        chances = all(((a >= 0) & (a <= 1)).all() and a.any() for a in arrays)
        factors = 0 < self.trust < np.inf and 0 < self.sharpness < np.inf
        if not chances or not factors or self.stages not in range(1, MOST_STAGES + 1):
            raise ValueError("its smoothing holds impossible numbers")


def sharpened(chances: np.ndarray, power: float) -> np.ndarray:
    raised = chances**power
    return raised / raised.sum(axis=1, keepdims=True)


@kernel
def _posterior(
    evidence: np.ndarray,
    advance: np.ndarray,
    following: np.ndarray,
    belief: np.ndarray,
    causal: bool,
) -> np.ndarray:
    moments, (classes, stages) = len(evidence), belief.shape
    result = np.zeros((moments, classes))
    forward = np.empty((0 if causal else moments, classes, stages), np.float32)
    step = np.empty((classes, stages))
    for moment in range(moments):
        total = 0.0
        for k in range(classes):
            arriving = 0.0
            for other in range(classes):
                arriving += belief[other, stages - 1] * advance[other] * following[other, k]
            for stage in range(stages):
                step[k, stage] = (arriving + belief[k, stage] * (1 - advance[k])) * evidence[
                    moment, k
                ]
                arriving = belief[k, stage] * advance[k]
                total += step[k, stage]
        for k in range(classes):
            for stage in range(stages):
                belief[k, stage] = step[k, stage] / total
                if causal:
                    result[moment, k] += belief[k, stage]
                else:
                    forward[moment, k, stage] = belief[k, stage]
    backward = np.ones((classes, stages))
    for moment in range(len(forward) - 1, -1, -1):
        total = joint = 0.0
        for k in range(classes):
            for stage in range(stages):
                result[moment, k] += forward[moment, k, stage] * backward[k, stage]
                step[k, stage] = backward[k, stage] * evidence[moment, k]
                total += step[k, stage]
            joint += result[moment, k]
        for k in range(classes):
            result[moment, k] /= joint
            onward = 0.0
            for other in range(classes):
                onward += following[k, other] * step[other, 0]
            for stage in range(stages - 1, -1, -1):
                backward[k, stage] = (
                    advance[k] * onward + (1 - advance[k]) * step[k, stage]
                ) / total
                onward = step[k, stage]
    return result
