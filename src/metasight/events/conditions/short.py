"""The short model: a few conditions that imitate the full one.

A few dozen cases leave a bound free to lie almost anywhere. So the full model labels many
varied copies of them, and the conditions are fitted to those as well.
"""

from functools import lru_cache

import numpy as np

from metasight.events.conditions.condition import ConditionTable
from metasight.events.conditions.copies import BOLD, with_copies
from metasight.events.conditions.logistic import Fit, Problem, allowance
from metasight.events.conditions.plainness import of_conditions, of_count, of_space
from metasight.events.conditions.plan import Plan
from metasight.events.conditions.refining import Box, refine
from metasight.events.conditions.scorer import Scorer, softmax
from metasight.events.conditions.search import (
    class_hits,
    disparities,
    draw_candidates,
    draw_rivals,
    winners,
)
from metasight.events.folds import spread_sample
from metasight.events.kinds.registry import Events
from metasight.events.spaces import events_of
from metasight.io.series.rates import thinned
from metasight.io.series.seriesset import SeriesSet

_CASES, _MOST_CASES, _MOST_FRAMES, _FEWEST_CASES = 3_000, 3_000, 1_200_000, 200
_POOL, _RIVALS = 2_500, 4
_SHORTLIST, _SWEEPS = 2, 1
_LEAST_GAIN = 0.0005
_LASSO = 0.01
# How much more a real case counts than a copy, and how much the copies' labels are sharpened.
_REAL, _SHARPEN = 4.0, 1.5
_DIGITS = 2
_SLOWED = 0.3
# Each place is contested on resamples of the cases. Winning them all adds this share to a gain.
_RESAMPLES, _CONTENDERS, _VOTED = 20, 24, 0.5
# Conditions of one channel and kind are twins if they agree on this share of the examples.
_TWINS = 0.9
_STEPS = 12
_EXCHANGES = 4
# How much plainness counts.
_POWER = 2


def fit_short(
    teacher: Scorer,
    plan: Plan,
    data: SeriesSet,
    codes: np.ndarray,
    class_weights: np.ndarray,
    limit: int,
    accuracy: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Scorer:
    """`accuracy` is the teacher's on held-out subjects."""
    sample, examples, real, origins = examples_for(data, codes, rng)
    members = np.eye(len(class_weights))[codes]
    targets = softmax(_SHARPEN * teacher.scores(teacher.table.evaluate(examples, n_jobs)))
    targets[: len(sample)] = members[sample]
    # Each class gets the weight that it has in the data, whatever the sample holds.
    targets *= class_weights * teacher.sizes / targets.sum(axis=0)
    importance = targets.sum(axis=1)
    problem = Problem(targets / importance[:, None], importance * real / (importance @ real))
    boxes, truth, fit = shortlisted(plan, examples, origins, problem, limit, rng, n_jobs)
    weights = problem.sparse_fit(truth, fit.weights, _LASSO / len(class_weights)).weights
    weights = _exchanged(problem, truth, _fewest(problem, truth, weights))
    if data.groups is not None:
        weights = _tempered(weights, truth[:, : len(sample)], accuracy)
    if len(class_weights) == 2:
        weights = weights - weights[:, :1]
    return short_scorer(plan, boxes, weights.round(_DIGITS) + 0.0, data, members, n_jobs)


def examples_for(
    data: SeriesSet, codes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, SeriesSet, np.ndarray, np.ndarray]:
    """A sample of the cases, those cases followed by varied copies, what each counts for, and its
    origin in the sample."""
    affordable = max(_FEWEST_CASES, _MOST_FRAMES * len(data) // data.offsets[-1])
    sample = spread_sample(codes, max(min(_MOST_CASES, affordable), 8 * (codes.max() + 1)), rng)
    copies = max(0, min(_CASES, affordable) - len(sample))
    examples, origins = with_copies(data.take(sample), codes[sample], copies, BOLD, rng)
    return sample, examples, np.repeat([_REAL, 1.0], [len(sample), copies]), origins


def shortlisted(
    plan: Plan,
    examples: SeriesSet,
    origins: np.ndarray,
    problem: Problem,
    limit: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[list[Box], np.ndarray, Fit]:
    """The conditions, where they are true, and their fit."""
    real = origins.max() + 1
    if examples.times is not None:
        # Some copies are as a slower sensor would give them, so that no rule needs the full rate.
        slowed = (np.arange(len(examples)) >= real) & (rng.random(len(examples)) < _SLOWED)
        examples = thinned(examples, 1 + slowed)
    search = _Search(plan, examples, origins, problem, rng, n_jobs)
    boxes, fit = search.grow(limit)
    for _ in range(_SWEEPS):
        boxes, fit = search.revisit(boxes, fit)
    return boxes, search.truth_of(boxes), fit


def short_scorer(
    plan: Plan,
    boxes: list[Box],
    weights: np.ndarray,
    data: SeriesSet,
    members: np.ndarray,
    n_jobs: int | None,
) -> Scorer:
    """Without the conditions that weigh nothing. `weights` start with the intercept."""
    order = np.argsort([box.space for box in boxes], kind="stable")
    order = order[weights[1:][order].any(axis=1)] if weights[1:].any() else order[:1]
    space_of, parameters, bounds, counts = (
        np.array([boxes[at][field] for at in order]) for field in range(4)
    )
    table = ConditionTable(plan.spaces, space_of, parameters, bounds, counts.astype(np.int32))
    table, sizes = table.take(np.arange(len(table))), members.sum(axis=0)
    support = class_hits(table.evaluate(data, n_jobs), members).T / sizes
    unknown = np.full((len(table), 2), np.nan)
    stability = np.array([boxes[at].stability for at in order])
    return Scorer(table, weights[1:][order], weights[0], support, sizes, unknown, None, stability)


def _fewest(problem: Problem, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With the weights that matter least dropped, until the rest are within the budget."""
    while (count := np.count_nonzero(weights[1:])) > (most := _budget(weights)):
        sway = np.abs(weights[1:]) * truth.std(axis=1)[:, None]
        weights = problem.fit(truth, weights, _freed(sway, max(most, 0.7 * count)), 40).weights
    return weights


def _exchanged(problem: Problem, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Let promising weights in and the least useful out, since pruning alone never looks back."""
    if problem.outputs <= allowance(problem.outputs) + 1:
        return weights
    most, single = _budget(weights), truth.astype(np.float32)
    best = fit = problem.fit(truth, weights, np.insert(weights[1:] != 0, 0, True, axis=0), 30)
    for extra in np.geomspace(0.5, 0.05, _EXCHANGES):
        promise = np.where(fit.weights[1:] != 0, np.inf, fit.by_class(single))
        fit = problem.fit(truth, fit.weights, _freed(promise, int(most * (1 + extra)) + 1), 20)
        for count in (int(most * (1 + extra / 2)), most):
            fit = problem.fit(truth, fit.weights, _freed(fit.worth(single), count), 20)
        best = min(best, fit, key=lambda it: it.loss)
    # A condition that lost all its weights takes its share of the budget with it.
    return _fewest(problem, truth, best.weights)


def _budget(weights: np.ndarray) -> int:
    return int(allowance(weights.shape[1]) * weights[1:].any(axis=1).sum())


def _freed(merit: np.ndarray, count: float) -> np.ndarray:
    """Marks the intercept, and the `count` weights of highest merit."""
    rank = np.argsort(np.argsort(-merit, axis=None)).reshape(merit.shape)
    return np.insert(rank < count, 0, True, axis=0)


def _tempered(weights: np.ndarray, truth: np.ndarray, accuracy: float) -> np.ndarray:
    """No surer on average than its teacher was right about new subjects."""
    scores = weights[0] + truth.T @ weights[1:]
    factors = np.geomspace(1, 0.03, 20)
    sure = np.array([softmax(factor * scores).max(axis=1).mean() for factor in factors])
    return weights * factors[np.count_nonzero(sure[:-1] > accuracy)]


class _Search:
    """Forward selection from a pool of conditions, each refined before it is taken."""

    def __init__(
        self,
        plan: Plan,
        examples: SeriesSet,
        origins: np.ndarray,
        problem: Problem,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.plan, self.problem, self.rng = plan, problem, rng
        drawn = draw_candidates(plan.plain(), examples, _POOL * _RIVALS, rng, n_jobs)
        hits = class_hits(drawn.truth, problem.targets)
        plainness = of_conditions(drawn.table)
        merit = disparities(hits, problem.targets.sum(axis=0)) * plainness
        self.rows = winners(merit, draw_rivals(len(merit), _POOL, _RIVALS, rng))
        self.table = drawn.table
        self.pool = drawn.truth[self.rows].astype(np.float32)
        counted = zip(drawn.table.space_of[self.rows], drawn.table.counts[self.rows], strict=True)
        self.plainness = plainness[self.rows] * [of_count(plan.spaces[at], n) for at, n in counted]
        # A case is drawn together with its copies.
        cases = origins.max() + 1
        counts = rng.multinomial(cases, np.full(cases, 1 / cases), _RESAMPLES)
        self.resamples = counts[:, origins].astype(np.float32)
        names = [f"{space.channel} {space.kind.name}" for space in plan.spaces]
        self.families = np.unique(names, return_inverse=True)[1]

        @lru_cache(maxsize=24)
        def events_in(space: int) -> Events:
            return next(events_of([plan.spaces[space]], examples))

        self.events_in = events_in

    def grow(self, limit: int) -> tuple[list[Box], Fit]:
        boxes: list[Box] = []
        fit = self._fit(boxes, np.zeros((1, self.problem.outputs)))
        while len(boxes) < limit:
            more = [*boxes, self._best(fit, [], len(boxes))]
            better = self._fit(more, np.pad(fit.weights, ((0, 1), (0, 0))))
            if boxes and fit.loss - better.loss < _LEAST_GAIN:
                break
            boxes, fit = more, better
        return boxes, fit

    def revisit(self, boxes: list[Box], fit: Fit) -> tuple[list[Box], Fit]:
        """Offer each condition's place to a refinement of it, or to a better one."""
        for at in range(len(boxes)):
            rest = boxes[:at] + boxes[at + 1 :]
            start = np.delete(fit.weights, at + 1, axis=0)
            start[0] += boxes[at].truth.mean() * fit.weights[at + 1]
            without = self._fit(rest, start)
            changed = [*rest[:at], self._best(without, [boxes[at]], at), *rest[at:]]
            if changed[at].space == boxes[at].space:
                start = fit.weights
            else:
                start = np.insert(without.weights, at + 1, 0, axis=0)
            if (better := self._fit(changed, start)).loss <= fit.loss:
                boxes, fit = changed, better
        return boxes, fit

    def truth_of(self, boxes: list[Box]) -> np.ndarray:
        return np.array([box.truth for box in boxes], dtype=float).reshape(-1, self.pool.shape[1])

    def _fit(self, boxes: list[Box], start: np.ndarray) -> Fit:
        free = np.array([np.ones(self.problem.outputs, bool), *(box.served for box in boxes)])
        return self.problem.fit(self.truth_of(boxes), start, free, steps=_STEPS)

    def _best(self, fit: Fit, present: list[Box], place: int) -> Box:
        # The first condition is the model's headline, so being plain counts for more there.
        power, size = (_POWER, _SHORTLIST) if place else (2 * _POWER, 3 * _SHORTLIST)
        gains = fit.gains(self.pool) * self.plainness**power
        rows = np.union1d(np.argsort(-gains)[:_CONTENDERS], [it.origin for it in present]).astype(
            int
        )
        # Before refining, since bounds that were fitted to all the cases would win any resample.
        kept = np.zeros(len(gains))
        kept[rows] = self._stability(rows, fit, power)
        favour = 1 + _VOTED * kept
        rivals = [self._box(at) for at in np.argsort(-gains * favour)[: size - len(present)]]
        best = max(
            (self._refined(box, fit) for box in present + rivals),
            key=lambda box: box.gain * self._plainness(box) ** power * favour[box.origin],
        )
        return best._replace(stability=kept[best.origin])

    def _stability(self, rows: np.ndarray, fit: Fit, power: float) -> np.ndarray:
        """For these candidates, the share of resamples in which each or a twin is their best."""
        truth, plainness = self.pool[rows], self.plainness[rows] ** power
        best = [(fit.resampled(it).gains(truth) * plainness).argmax() for it in self.resamples]
        agreement = (truth @ truth[best].T + (1 - truth) @ (1 - truth[best]).T) / truth.shape[1]
        family = self.families[self.table.space_of[self.rows[rows]]]
        return ((agreement >= _TWINS) & (family[:, None] == family[best])).mean(axis=1)

    def _plainness(self, box: Box) -> float:
        space = self.plan.spaces[box.space]
        return of_space(space) * of_count(space, box.least)

    def _box(self, at: int) -> Box:
        row, table = self.rows[at], self.table
        ranges = table.parameters[row], table.bounds[row]
        return Box(table.space_of[row], *ranges, table.counts[row], self.pool[at] > 0, 0.0, at)

    def _refined(self, box: Box, fit: Fit) -> Box:
        kind = self.plan.spaces[box.space].kind
        return refine(box, kind, self.events_in(box.space), self.plan.relative, fit, self.rng)
