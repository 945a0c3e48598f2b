"""Runs a plan on one table: each intermediate once, when first needed, and freed after."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from metasight.compiled import thread_map
from metasight.errors import InputError
from metasight.measures.plan import Plan, Step
from metasight.measures.registry import NODES, RELATIVE, Measure, Summary, Undefined
from metasight.measures.settings import Settings
from metasight.measures.summaries import Vector
from metasight.measures.values import Values
from metasight.table.prepare import Prepared

Progress = Callable[[int, int, str], None]

_LONG_TABLE_ROWS = 8_000


class Run:
    """After `execute`, holds the reasons, vectors and seconds behind the values."""

    def __init__(self, plan: Plan, table: Prepared, settings: Settings, n_jobs: int) -> None:
        self.plan = plan
        self.reasons: dict[str, str] = {}
        self.vectors: dict[str, Vector] = {}
        self.undefined: dict[str, str] = {}
        self._values = Values(table=table, settings=settings, seed=settings.seed, n_jobs=n_jobs)
        self.seconds = self._values.seconds

    def execute(self, progress: Progress | None = None) -> np.ndarray:
        """The values, in the order of the plan's index."""
        steps, known, remarks = self.plan.steps, self._values.known, self._values.remarks
        values: list[float] = []
        of_step = {}
        with _one_blas_thread(), np.errstate(all="ignore"):
            self._run_side_by_side(progress)
            for done, step in enumerate(steps):
                measure = step.measure
                if progress:
                    progress(done, len(steps), measure.name)
                try:
                    value = self._values.get(measure.name, step.fresh)
                except Undefined as cause:
                    found = self._undefined(step, str(cause))
                else:
                    found = (
                        self._summarised(step, value)
                        if measure.vector
                        else self._single(measure, value)
                    )
                    if remarks:
                        self._pass_on_remarks(step)
                of_step[measure] = found
                values += found
                for name in step.frees:
                    known.pop(name, None)
        if progress:
            progress(len(steps), len(steps), "")
        if self.plan.ranked:
            values += self._ranks(np.array([of_step[step.measure] for step in self.plan.ranked]))
        return np.array(values, dtype=float)[self.plan.shown]

    def _run_side_by_side(self, progress: Progress | None) -> None:
        known, n_jobs = self._values.known, self._values.known["n_jobs"]
        if n_jobs == 1 or len(known["table"].columns) < _LONG_TABLE_ROWS:
            return
        needs = {name for step in self.plan.steps for name in step.needs}
        names = sorted(name for name in needs if NODES[name].side_by_side)
        for given in {given for name in names for given in NODES[name].inputs} & needs:
            with suppress(Undefined):
                self._values.get(given)

        def run(at: int) -> None:
            if progress:
                progress(0, len(self.plan.steps), names[at])
            with np.errstate(all="ignore"), suppress(Undefined):
                self._values.get(names[at])

        known["n_jobs"] = 1
        thread_map(run, range(len(names)), n_jobs)
        known["n_jobs"] = n_jobs

    def _undefined(self, step: Step, cause: str) -> Sequence[float]:
        self.undefined[step.measure.name] = cause
        self.reasons.update(dict.fromkeys(step.explained, f"Undefined. {cause}"))
        return [math.nan] * len(step.outputs)

    def _pass_on_remarks(self, step: Step) -> None:
        for source, remark in self._values.remarks.items():
            for name in step.explained if source in step.needs else ():
                self._explain(name, remark)

    def _single(self, measure: Measure, value: Any) -> Sequence[float]:
        if not isinstance(value, (float, int)) and np.ndim(value):
            raise InputError(
                f"Measure {measure.name!r} gave several numbers. Register it with vector=True."
            )
        if math.isfinite(value):
            return [value]
        self._explain(measure.name, f"Undefined: {measure.undefined}.")
        return [math.nan]

    def _summarised(self, step: Step, value: Any) -> Sequence[float]:
        measure = step.measure
        vector = self.vectors[measure.name] = value if isinstance(value, Vector) else Vector(value)
        if not vector.count:
            self.reasons.update(dict.fromkeys(step.explained, f"Undefined: {measure.undefined}."))
            return [math.nan] * len(step.outputs)
        found: Sequence[float]
        if read := self.plan.read_summaries:
            found = read(vector)
        else:
            found = [number for one in self.plan.summaries for number in _numbers(one, vector)]
        if not math.isfinite(sum(found)):
            found = [number if math.isfinite(number) else math.nan for number in found]
            for name in compress(step.outputs, map(math.isnan, found)):
                self._explain(name, f"Undefined: {_why_no_summary(vector)}.")
        if vector.skipped:
            share = f"{vector.skipped:,.0f} of {vector.skipped + vector.count:,.0f}"
            for name in step.explained:
                self._explain(name, f"Skipped {share} elements: {measure.undefined}.")
        return found

    def _ranks(self, scores: np.ndarray) -> list[float]:
        """Each landmarker's rank within each summary: 1 is lowest, and ties share the mean."""
        gaps = scores[:, None] - scores[None]
        ranks = (gaps > 1e-12).sum(axis=1) + ((np.abs(gaps) <= 1e-12).sum(axis=1) + 1) / 2
        for step in self.plan.ranked:
            for name in self.reasons.keys() & step.outputs:
                self.reasons[f"{name}.{RELATIVE}"] = self.reasons[name]
        return np.where(np.isnan(scores), np.nan, ranks).ravel().tolist()

    def _explain(self, name: str, sentence: str) -> None:
        before = self.reasons.get(name)
        if before is None or sentence not in before:
            self.reasons[name] = f"{before} {sentence}" if before else sentence


def _numbers(summary: Summary, vector: Vector) -> list[float]:
    result = summary.function(vector)
    if summary.size == 1 and isinstance(result, float):
        return [result]
    if np.size(result) != summary.size:
        raise InputError(
            f"Summary {summary.name!r} gave {np.size(result)} numbers, not {summary.size}. "
            "Register it with that size."
        )
    return np.ravel(result).tolist()


def _why_no_summary(vector: Vector) -> str:
    if vector.count == 1:
        return "the vector has one element, and this summary needs more"
    if vector.low == vector.high:
        return "the vector's elements are all equal"
    return "this summary of the vector is not a finite number"


@cache
def _blas() -> list[LibController]:
    # Finding the libraries takes longer than describing a small table.
    return ThreadpoolController().select(user_api="blas").lib_controllers


_lock = threading.Lock()
_lowered: list[list[tuple[LibController, int]]] = []


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would change the rounding and ignore `n_jobs`.

    The limits are undone last first, whichever of several overlapping calls ends first.
    """
    with _lock:
        _lowered.append([(blas, was) for blas in _blas() if (was := blas.get_num_threads()) != 1])
        for blas, _ in _lowered[-1]:
            blas.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            for blas, was in _lowered.pop():
                blas.set_num_threads(was)
