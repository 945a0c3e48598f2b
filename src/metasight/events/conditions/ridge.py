"""The full model: thousands of conditions, weighed by ridge regression.

`members` is (case, class): 1 for each case's class, or for an amount how far it lies between the
least and the greatest, as its share in two classes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metasight.events.conditions.forest import Forest
from metasight.events.conditions.scorer import Scorer
from metasight.events.conditions.search import (
    CandidatePool,
    class_hits,
    disparities,
    winners,
)
from metasight.events.folds import can_hold_out, shuffled_ranks, spread_sample, subject_folds
from metasight.io.series.seriesset import SeriesSet

_PENALTIES = np.array([0.01, 0.1, 0.5])
_SHARPNESS = np.geomspace(0.3, 60, 24)
_FOLDS, _MOST_TUNING_CASES = 3, 400
# Beyond this many cases, the weights are the mean of those fitted to equal parts.
_MOST_CASES_AT_ONCE = 4_000
_EMPHASIS = 0.25
# The held-out log loss, in total, by which a model must beat the classes' shares to be believed.
_EVIDENCE = 2.0
# The trees' vote where the ridge has 1, and the conditions that each of their nodes tries.
_VOTE, _TRIED = 0.7, 48

# From (condition, case) truth, the conditions' plainness and those cases.
type Grow = Callable[[np.ndarray, np.ndarray, np.ndarray], Forest] | None


def fit_full(
    pool: CandidatePool,
    data: SeriesSet,
    codes: np.ndarray,
    trees: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Scorer, float]:
    """The classifier, and its accuracy in the inner folds. They also set the penalty and the
    factor that makes scores log odds, by log loss."""
    classes = codes.max() + 1
    members = np.eye(classes, dtype=np.float32)[codes]
    subjects = data.groups if data.groups is not None and can_hold_out(codes, data.groups) else None

    def forest(truth: np.ndarray, plainness: np.ndarray, cases: np.ndarray) -> Forest:
        given = truth, plainness, codes[cases], np.ones(len(cases))
        return Forest.fit(*given, trees=trees, tried=_TRIED, least=1, rng=rng)

    grow = forest if trees else None
    cases, scores, votes = inner_scores(pool, codes, members, subjects, _PENALTIES, grow, rng)
    scores += _VOTE * votes
    # As in Platt's scaling, a little doubt keeps a flawless run from claiming certainty.
    doubt = 1 / (len(cases) + 2)
    targets = members[cases] * (1 - doubt) + doubt / classes
    behind = scores - scores.max(axis=2, keepdims=True)
    totals = np.array([np.log(np.exp(k * behind).sum(axis=2)).sum(axis=1) for k in _SHARPNESS])
    losses = totals - np.outer(_SHARPNESS, (targets * behind).sum(axis=(1, 2)))
    # A larger penalty must earn its place, since with few cases the losses are noisy.
    sharpness, penalty = np.unravel_index(
        (losses + np.arange(len(_PENALTIES))).argmin(), losses.shape
    )
    best, guessing = losses[sharpness, penalty], -(targets * np.log(targets.mean(axis=0))).sum()
    if best > guessing - _EVIDENCE:
        # Nothing was learned for sure, so the mildest factor that does about as well is taken.
        sharpness = np.argmax(losses[:, penalty] <= best + _EVIDENCE / 2)
    scorer = weighed(pool, data, codes, members, _PENALTIES[penalty], grow, rng, n_jobs)
    scorer = replace(scorer, intercept=scorer.intercept - scorer.intercept.mean())
    accuracy = float(np.mean(scores[penalty].argmax(axis=1) == codes[cases]))
    factor = float(_SHARPNESS[sharpness])
    return scorer.scaled(factor, factor * _VOTE), accuracy


def weighed(
    pool: CandidatePool,
    data: SeriesSet,
    codes: np.ndarray,
    members: np.ndarray,
    penalty: float,
    grow: Grow,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Scorer:
    """The winners among the candidates, with scores that estimate `members`."""
    candidates, sample = pool.candidates, pool.sample
    hits = class_hits(candidates.truth, members[sample])
    chosen, emphasis = _choose(hits, members[sample].sum(axis=0), pool)
    table = candidates.table.take(chosen)
    weights, hits = np.zeros((2, len(table), members.shape[1]))
    intercept = np.zeros(members.shape[1])
    parts = -(-len(data) // _MOST_CASES_AT_ONCE)
    part_of = (shuffled_ranks(codes, rng) + codes) % parts
    for part in range(parts):
        cases = real = np.flatnonzero(part_of == part)
        if parts == 1 and len(sample) >= len(data):
            cases, truth = sample, candidates.truth[chosen]
        else:
            truth = table.evaluate(data.take(cases), n_jobs)
        hits += class_hits(truth[:, : len(real)], members[real]).T
        features = centred(truth, emphasis, slice(None))
        dual = solve(features.T @ features, members[cases], penalty)
        found = emphasis[:, None] * (features @ dual.astype(np.float32))
        weights += found
        intercept += members[cases].mean(axis=0) - truth.mean(axis=1) @ found
    sizes, unknown = members.sum(axis=0, dtype=float), np.full((len(table), 2), np.nan)
    forest = (
        None if grow is None else grow(candidates.truth[chosen], pool.plainness[chosen], sample)
    )
    return Scorer(table, weights / parts, intercept / parts, hits / sizes, sizes, unknown, forest)


def inner_scores(
    pool: CandidatePool,
    codes: np.ndarray,
    members: np.ndarray,
    groups: np.ndarray | None,
    penalties: np.ndarray,
    grow: Grow,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some cases, their held-out scores by (penalty, case, class), and the trees' votes.

    Each fold chooses its conditions anew and holds whole subjects out. Otherwise noise, or
    knowing the subject, would look like certainty.
    """
    truth, sample = pool.candidates.truth, pool.sample
    columns = spread_sample(codes[sample], max(_MOST_TUNING_CASES, 6 * members.shape[1]), rng)
    if len(columns) < len(sample):
        truth, sample = truth.take(columns, axis=1), sample[columns]
    # Copies stay in their original's fold, and only originals are scored.
    cases, real, original = np.unique(sample, return_index=True, return_inverse=True)
    subjects = None if groups is None or len(set(groups[cases])) < 2 else groups[cases]
    fold_of = subject_folds(codes[cases], subjects, _FOLDS, rng)[original]
    members = members[sample]
    trains = [train for fold in range(_FOLDS) if not (train := fold_of != fold).all()]
    all_hits = class_hits(truth, np.hstack([members * train[:, None] for train in trains]))
    scores, votes = np.zeros((len(penalties), *members.shape)), np.zeros(members.shape)
    for train, hits in zip(trains, np.split(all_hits, len(trains)), strict=True):
        chosen, emphasis = _choose(hits, members[train].sum(axis=0), pool)
        own = truth[chosen]
        if grow is not None:
            forest = grow(own[:, train], pool.plainness[chosen], sample[train])
            votes[~train] = forest.votes(own[:, ~train], members.shape[1])
        features = centred(own, emphasis, train)
        gram = (features.T @ features)[:, train]
        for at, penalty in enumerate(penalties):
            dual = solve(gram[train], members[train], penalty)
            scores[at, ~train] = gram[~train] @ dual + members[train].mean(axis=0)
    return cases, scores[:, real], votes[real]


def _choose(
    hits: np.ndarray, sizes: np.ndarray, pool: CandidatePool
) -> tuple[np.ndarray, np.ndarray]:
    """The winners, and the scale of each in the ridge: stronger and plainer ones weigh more."""
    merit = disparities(hits, sizes)
    chosen = winners(merit, pool.rival_sets)
    emphasis = np.maximum(merit[chosen], 1e-4) ** _EMPHASIS * pool.plainness[chosen]
    return chosen, emphasis.astype(np.float32)


def centred(truth: np.ndarray, emphasis: np.ndarray, train: np.ndarray | slice) -> np.ndarray:
    features = truth.astype(np.float32)
    share = np.zeros(truth.shape[1], np.float32)
    share[train] = 1
    features -= (features @ share / share.sum())[:, None]
    features *= emphasis[:, None]
    return features


def solve(gram: np.ndarray, members: np.ndarray, penalty: float) -> np.ndarray:
    """Dual coefficients. The penalty is relative to the features' total variance."""
    system = gram.astype(float)
    system.flat[:: len(gram) + 1] += penalty * (np.trace(system) / len(gram) or 1)
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, members - members.mean(axis=0, dtype=float), check_finite=False)
