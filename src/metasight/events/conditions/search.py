"""Draw many candidate conditions, and keep those with the highest disparity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metasight.compiled import thread_map
from metasight.errors import InputError, unknown_name
from metasight.events.conditions.condition import ConditionTable, holds, work_groups
from metasight.events.conditions.copies import MILD, with_copies
from metasight.events.conditions.drawing import draw
from metasight.events.conditions.plainness import of_conditions
from metasight.events.conditions.plan import Plan, make_plan
from metasight.events.folds import spread_sample
from metasight.events.spaces import events_of
from metasight.io.series.seriesset import SeriesSet

MAX_CONDITIONS = 50_000
# How many candidates compete for each place.
_RIVALS = {"disparity": 4, "random": 1}
_MOST_CASES, _MOST_FRAMES, _FEWEST_CASES = 1_000, 1_000_000, 100
# A tiny training set is filled up with varied copies.
_TINY, _FILLED, _MOST_COPIED_VALUES = 40, 96, 20_000_000


@dataclass(frozen=True)
class Candidates:
    """`truth` is (condition, case). Conditions are drawn without looking at labels."""

    table: ConditionTable
    truth: np.ndarray


@dataclass(frozen=True)
class CandidatePool:
    """Candidates that were run on the cases in `sample`. One of each row of `rival_sets` is kept.

    A case that comes again in `sample`, after all the others, stands for a varied copy.
    """

    plan: Plan
    candidates: Candidates
    sample: np.ndarray
    rival_sets: np.ndarray

    @cached_property
    def plainness(self) -> np.ndarray:
        return of_conditions(self.candidates.table)


def draw_pool(
    data: SeriesSet,
    codes: np.ndarray,
    places: int,
    settings: dict[str, Any],
    rng: np.random.Generator,
) -> CandidatePool:
    """Search all the cases, or as many as time and memory allow."""
    if settings["selection"] not in _RIVALS:
        raise unknown_name("selection", settings["selection"], _RIVALS)
    affordable = max(_FEWEST_CASES, _MOST_FRAMES * len(data) // data.offsets[-1])
    sample = spread_sample(codes, max(min(_MOST_CASES, affordable), 4 * (codes.max() + 1)), rng)
    searched = data if len(sample) == len(data) else data.take(sample)
    plan = make_plan(searched, codes[sample], settings, rng)
    if len(data) <= _TINY:
        room = _MOST_COPIED_VALUES * len(data) // data.values.size
        searched, sample = with_copies(data, codes, min(_FILLED - len(data), room), MILD, rng)
    rivals = _RIVALS[settings["selection"]]
    candidates = draw_candidates(plan, searched, places * rivals, rng, settings["n_jobs"])
    return CandidatePool(
        plan, candidates, sample, draw_rivals(len(candidates.table), places, rivals, rng)
    )


def draw_candidates(
    plan: Plan, data: SeriesSet, wanted: int, rng: np.random.Generator, n_jobs: int | None
) -> Candidates:
    sizes = np.ceil(plan.shares * wanted).astype(int).tolist()
    seeds = rng.integers(2**31, size=len(sizes)).tolist()

    def search(group: list[int]) -> list[tuple[np.ndarray, ...]]:
        parts = []
        for at, events in zip(
            group, events_of([plan.spaces[at] for at in group], data), strict=True
        ):
            if len(events.parameters) and sizes[at]:
                kind = plan.spaces[at].kind
                how = kind.local, plan.relative, kind.lead
                boxes = draw(events.parameters, events.offsets, sizes[at], *how, seeds[at])
                parts.append((np.full(sizes[at], at), *boxes, holds(events, *boxes)))
        return parts

    found = thread_map(search, work_groups(plan.spaces, n_jobs), n_jobs)
    if not (parts := [part for group in found for part in group]):
        raise InputError("The series hold no events of the chosen kinds. Add kinds or scales.")
    *columns, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Candidates(ConditionTable(plan.spaces, *columns), truth)


def class_hits(truth: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each column of `members` (case, group), of how many of its cases each row is true."""
    members = members.astype(np.float32)
    rows = max(1, 2**18 // truth.shape[1])
    blocks = (truth[at : at + rows].astype(np.float32) for at in range(0, len(truth), rows))
    return np.concatenate([members.T @ block.T for block in blocks], axis=1)


def disparities(hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Chi-square per case of each condition's table of class by truth, from 0 to 1.

    All the tables have the same degrees of freedom, so this orders them as the tail
    probability does.
    """
    cases = np.float32(sizes.sum())
    share = hits.sum(axis=0) / cases
    explained = (1 / np.maximum(sizes, 1) / cases).astype(np.float32) @ hits**2 - share**2
    variance = share * (1 - share)
    return np.where(variance > 0, np.maximum(explained, 0) / np.maximum(variance, 1e-9), -1)


def winners(merit: np.ndarray, rival_sets: np.ndarray) -> np.ndarray:
    """The best of each row of `rival_sets`. Taking the best overall would pick near copies."""
    best = rival_sets[np.arange(len(rival_sets)), merit[rival_sets].argmax(axis=1)]
    return np.sort(best[merit[best] >= 0] if (merit[best] >= 0).any() else best[:1])


def draw_rivals(candidates: int, places: int, rivals: int, rng: np.random.Generator) -> np.ndarray:
    rivals = min(rivals, candidates)
    places = min(places, candidates // rivals)
    return rng.permutation(candidates)[: places * rivals].reshape(places, rivals)
