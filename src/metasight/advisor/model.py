"""A trained advisor's arrays: scores, intervals and seconds from a matrix of meta-features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metasight.advisor.cost import Cost
from metasight.advisor.inputs import Layout
from metasight.advisor.intervals import Intervals, difficulty
from metasight.advisor.predictor import Prediction, Predictor
from metasight.folds import lineage_splits


class TrainingSet(NamedTuple):
    """What an advisor learns from: a row per dataset and, but for X, a column per learner.

    Scores are signed so that higher is better. `single_runs` are those of one 5-fold run, which
    is what a user will measure, and so what the intervals must cover.
    """

    X: np.ndarray
    scores: np.ndarray
    single_runs: np.ndarray
    seconds: np.ndarray
    lineages: np.ndarray

    def take(self, rows: np.ndarray) -> TrainingSet:
        return TrainingSet(*(part[rows] for part in self))


class Forecast(NamedTuple):
    """Each is (datasets, learners). `ranking` is `scores` before it is held to its bounds."""

    scores: np.ndarray
    low: np.ndarray
    high: np.ndarray
    seconds: np.ndarray
    ranking: np.ndarray
    scale: np.ndarray
    prediction: Prediction


@dataclass(frozen=True)
class Model:
    """`held_out` has each known dataset's scores as predicted without its lineage."""

    predictor: Predictor
    intervals: Intervals
    cost: Cost
    bounds: np.ndarray
    largest: np.ndarray
    known_latent: np.ndarray
    known_scores: np.ndarray
    held_out: np.ndarray

    @classmethod
    def fit(
        cls,
        known: TrainingSet,
        layout: Layout,
        bounds: tuple[float, float],
        *,
        seed: int,
        folds: int = 10,
        progress: Callable[[int, int, str], None] | None = None,
    ) -> Model:
        contrasts = layout.contrasts(known.X)
        sizes = layout.log_sizes(contrasts)
        held_out, novelty = np.empty_like(known.scores), np.empty(len(contrasts))
        splits = lineage_splits(known.lineages, folds=folds, seed=seed)
        for done, (train, test) in enumerate(splits):
            if progress:
                progress(done, len(splits) + 1, "folds")
            without = Predictor.fit(contrasts[train], known.scores[train], layout, seed)
            held_out[test], _, novelty[test], _ = without.apply(contrasts[test])
        errors = known.single_runs - np.clip(held_out, *bounds)
        predictor = Predictor.fit(contrasts, known.scores, layout, seed)
        return cls(
            predictor,
            Intervals.fit(difficulty(bounds[1] - held_out, sizes[:, 3], novelty), errors),
            Cost.fit(sizes, contrasts[:, 0], known.seconds, seed),
            np.array(bounds),
            sizes.max(axis=0),
            predictor.apply(contrasts).latent.astype(np.float32),
            known.scores.astype(np.float32),
            held_out.astype(np.float32),
        )

    @property
    def layout(self) -> Layout:
        return self.predictor.basis.layout

    def apply(self, X: np.ndarray) -> Forecast:
        contrasts = self.layout.contrasts(X)
        sizes = self.layout.log_sizes(contrasts)
        found = self.predictor.apply(contrasts)
        scale = self.intervals.scale(
            difficulty(self.bounds[1] - found.scores, sizes[:, 3], found.novelty)
        )
        # No error was ever measured beyond the largest known table, so allow for more.
        scale *= 1 + np.maximum(sizes[:, :1] - self.largest[0], 0)
        below, above = self.intervals.margins()
        scores = np.clip(found.scores, *self.bounds)
        low, high = np.clip([scores - below * scale, scores + above * scale], *self.bounds)
        seconds = self.cost.apply(sizes, contrasts[:, 0])
        return Forecast(scores, low, high, seconds, found.scores, scale, found)

    def effects(self, x: np.ndarray, learner: int) -> np.ndarray:
        """What each contrast adds to the learner's score, against a typical value in its place."""
        contrasts, basis = self.layout.contrasts(x[None]), self.predictor.basis
        kept = basis.cleaning.kept
        changed = np.repeat(contrasts, len(kept) + 1, axis=0)
        changed[np.arange(len(kept)), kept] = basis.centre
        found = self.predictor.apply(changed)
        guesses = found.parts["guess"][:, learner]
        corrections = found.scores[:, learner] - guesses
        effects = np.zeros(contrasts.shape[1])
        effects[kept] = corrections[-1] - corrections[:-1]
        # The first guess is the doing of the learner's own probe alone.
        effects[1 + self.layout.anchors[learner]] += guesses[-1] - basis.mean_scores[learner]
        return effects
