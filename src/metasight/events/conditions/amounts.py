"""Conditions weighed to predict an amount."""

from dataclasses import dataclass, replace

import numpy as np

from metasight.events.conditions.forest import Forest
from metasight.events.conditions.logistic import Fit, Problem
from metasight.events.conditions.ridge import inner_scores, weighed
from metasight.events.conditions.scorer import Scorer
from metasight.events.conditions.search import CandidatePool
from metasight.events.conditions.short import examples_for, short_scorer, shortlisted
from metasight.events.intervals import Amounts, error_quantiles
from metasight.io.series.seriesset import SeriesSet

# Up to where the model says little more than the mean, which is the best that noise allows.
_PENALTIES = np.geomspace(0.01, 1_000, 11)
# The trees' shares of the prediction that are tried, and how they grow.
_VOTES, _TRIED, _LEAST = (0.0, 0.3, 0.6, 0.9), 256, 3
_BINS = 4
_RIDGE = 1e-3
# The digits of a short model's weights, counted from the target's standard deviation.
_DIGITS = 3


def bins_of(targets: np.ndarray) -> np.ndarray:
    """Quarters of the target, which stand for classes where cases are sampled or spread."""
    edges = np.unique(np.quantile(targets, np.arange(1, _BINS) / _BINS, method="lower"))
    edges = edges[edges < targets.max()]
    return np.searchsorted(edges if len(edges) else [targets.min()], targets)


def fit_amounts(
    pool: CandidatePool,
    data: SeriesSet,
    targets: np.ndarray,
    trees: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Scorer, Amounts]:
    low, span, codes = targets.min(), np.ptp(targets), bins_of(targets)
    members = _shares(targets).astype(np.float32)

    def forest(truth: np.ndarray, plainness: np.ndarray, cases: np.ndarray) -> Forest:
        given = truth, plainness, np.zeros_like(cases), members[cases, 0]
        return Forest.fit(*given, trees=trees, tried=_TRIED, least=_LEAST, rng=rng)

    grow = forest if trees else None
    cases, scores, votes = inner_scores(pool, codes, members, data.groups, _PENALTIES, grow, rng)
    shares = np.array(_VOTES if trees else [0])[:, None, None]
    held_out = low + span * ((1 - shares) * scores[:, :, 0] + shares * votes[:, 0]).clip(0, 1)
    losses = ((held_out - targets[cases]) ** 2).sum(axis=2)
    vote, penalty = np.unravel_index(losses.argmin(), losses.shape)
    both = weighed(pool, data, codes, members, float(_PENALTIES[penalty]), grow, rng, n_jobs)
    both = both.scaled(span * (1 - _VOTES[vote]), span * _VOTES[vote])
    scorer = replace(
        both,
        weights=both.weights[:, :1],
        intercept=low + both.intercept[:1],
        support=both.usual[:, None],
        sizes=np.array([float(len(data))]),
    )
    return scorer, error_quantiles(targets, targets[cases], held_out[vote, penalty])


def fit_short_amounts(
    teacher: Scorer,
    amounts: Amounts,
    pool: CandidatePool,
    data: SeriesSet,
    targets: np.ndarray,
    limit: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Scorer, Amounts]:
    sample, examples, importance, origins = examples_for(data, bins_of(targets), rng)
    taught = amounts.clipped(teacher.scores(teacher.table.evaluate(examples, n_jobs))[:, 0])
    spread, original = targets.std(), taught.copy()
    taught[: len(sample)] = targets[sample]
    problem = _Squares(_shares(taught), importance / importance.sum(), taught / spread)
    boxes, truth, fit = shortlisted(pool.plan, examples, origins, problem, limit, rng, n_jobs)
    weights = (fit.weights * spread).round(_DIGITS - 1 - int(np.floor(np.log10(spread)))) + 0.0
    scorer = short_scorer(pool.plan, boxes, weights, data, np.ones((len(data), 1)), n_jobs)
    # Its error is the teacher's and, independently, its own distance from the teacher.
    misses = np.abs(weights[0, 0] + truth.T @ weights[1:, 0] - original)
    own = np.quantile(misses, np.linspace(0, 1, len(amounts.errors)))
    return scorer, replace(amounts, errors=np.hypot(amounts.errors, own))


def _shares(targets: np.ndarray) -> np.ndarray:
    """As shares in two classes, whose disparity is then the squared correlation, scaled."""
    share = (targets - targets.min()) / np.ptp(targets)
    return np.column_stack([share, 1 - share])


@dataclass(frozen=True)
class _Squares(Problem):
    """Least squares on `amounts` of unit variance."""

    amounts: np.ndarray

    @property
    def outputs(self) -> int:
        return 1

    def fit(self, truth: np.ndarray, start: np.ndarray, free: np.ndarray, steps: int) -> Fit:
        design = np.vstack([np.ones(truth.shape[1]), truth])
        weighted = design * self.importance
        penalty = np.diag(np.r_[0, np.full(len(truth), _RIDGE)])
        weights = np.linalg.solve(weighted @ design.T + penalty, weighted @ self.amounts)
        misses = self.amounts - weights @ design
        loss = (self.importance @ misses**2 + weights @ penalty @ weights) / 2
        slopes = np.array([misses * self.importance, self.importance], np.float32)[:, :, None]
        return Fit(weights[:, None], loss, *slopes)
