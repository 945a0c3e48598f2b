"""Runs a plan on one table: each intermediate once, when first needed, and freed after."""

import math
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from metasight.compiled import thread_map
from metasight.errors import InputError
from metasight.measures.plan import Plan, Step
from metasight.measures.registry import NODES, RELATIVE, Measure, Qualified, Undefined
from metasight.measures.settings import Settings
from metasight.measures.summaries import Vector
from metasight.table.prepare import Prepared

Progress = Callable[[int, int, str], None]

_LONG_TABLE_ROWS = 8_000


class Run:
    """After `execute`, holds the reasons, vectors and seconds behind the values."""

    def __init__(self, plan: Plan, table: Prepared, settings: Settings, n_jobs: int) -> None:
        self.plan = plan
        self.reasons: dict[str, str] = {}
        self.vectors: dict[str, Vector] = {}
        self.seconds: dict[str, float] = {}
        self.undefined: dict[str, str] = {}
        self._seed = settings.seed
        self._remarks: dict[str, str] = {}
        self._known: dict[str, Any] = {
            "table": table,
            "settings": settings,
            "seed": self._seed,
            "n_jobs": n_jobs,
        }

    def execute(self, progress: Progress | None = None) -> np.ndarray:
        """The values, in the order of the plan's index."""
        steps = self.plan.steps
        values: list[float] = []
        of_step = {}
        with _one_blas_thread(), np.errstate(all="ignore"):
            self._run_side_by_side(progress)
            for done, step in enumerate(steps):
                if progress:
                    progress(done, len(steps), step.measure.name)
                of_step[step.measure] = found = self._outputs(step)
                values += found
                for name in step.frees:
                    self._known.pop(name, None)
        if progress:
            progress(len(steps), len(steps), "")
        if self.plan.ranked:
            values += self._ranks(np.array([of_step[step.measure] for step in self.plan.ranked]))
        return np.array(values, dtype=float)[self.plan.shown]

    def _run_side_by_side(self, progress: Progress | None) -> None:
        known, n_jobs = self._known, self._known["n_jobs"]
        if n_jobs == 1 or len(known["table"].columns) < _LONG_TABLE_ROWS:
            return
        needs = {name for step in self.plan.steps for name in step.needs}
        names = sorted(name for name in needs if NODES[name].side_by_side)
        for given in {given for name in names for given in NODES[name].inputs} & needs:
            self._value(given)

        def run(at: int) -> None:
            if progress:
                progress(0, len(self.plan.steps), names[at])
            with np.errstate(all="ignore"):
                self._value(names[at])

        known["n_jobs"] = 1
        thread_map(run, range(len(names)), n_jobs)
        known["n_jobs"] = n_jobs

    def _value(self, name: str) -> Any:
        """The node's value, or the `Undefined` that stands for it."""
        known = self._known
        if name in known:
            return known[name]
        node = NODES[name]
        arguments = []
        for given in node.inputs:
            if given == "rng":
                argument = np.random.default_rng([self._seed, zlib.crc32(name.encode())])
            elif isinstance(argument := self._value(given), Undefined):
                known[name] = argument
                return argument
            arguments.append(argument)
        start = perf_counter()
        try:
            value = node.function(*arguments)
        except Undefined as reason:
            # Its traceback would keep the function's arrays alive.
            value = reason.with_traceback(None)
        self.seconds[name] = perf_counter() - start
        if isinstance(value, Qualified):
            value, self._remarks[name] = value
        if isinstance(value, np.ndarray):
            value = value.view()
            value.setflags(write=False)
        known[name] = value
        return value

    def _outputs(self, step: Step) -> list[float]:
        measure = step.measure
        value = self._value(measure.name)
        if isinstance(value, Undefined):
            self.undefined[measure.name] = str(value)
            self.reasons.update(dict.fromkeys(step.explained, f"Undefined. {value}"))
            return [math.nan] * len(step.outputs)
        found = self._summarised(step, value) if measure.vector else self._single(measure, value)
        for source, remark in self._remarks.items():
            if source in step.needs:
                for name in step.explained:
                    self._explain(name, remark)
        return found

    def _single(self, measure: Measure, value: Any) -> list[float]:
        if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
            raise InputError(
                f"Measure {measure.name!r} gave several numbers. Register it with vector=True."
            )
        if math.isfinite(value):
            return [value]
        self._explain(measure.name, f"Undefined: {measure.undefined}.")
        return [math.nan]

    def _summarised(self, step: Step, value: Any) -> list[float]:
        measure = step.measure
        vector = self.vectors[measure.name] = value if isinstance(value, Vector) else Vector(value)
        if not vector.count:
            self.reasons.update(dict.fromkeys(step.explained, f"Undefined: {measure.undefined}."))
            return [math.nan] * len(step.outputs)
        found: list[float] = []
        for summary in self.plan.summaries:
            result = summary.function(vector)
            if summary.size == 1 and isinstance(result, float):
                found.append(result)
            elif np.size(result) == summary.size:
                found += np.ravel(result).tolist()
            else:
                raise InputError(
                    f"Summary {summary.name!r} gave {np.size(result)} numbers, not "
                    f"{summary.size}. Register it with that size."
                )
        for at, name in enumerate(step.outputs):
            if not math.isfinite(found[at]):
                found[at] = math.nan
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


def _why_no_summary(vector: Vector) -> str:
    if vector.count == 1:
        return "the vector has one element, and this summary needs more"
    if vector.low == vector.high:
        return "the vector's elements are all equal"
    return "this summary of the vector is not a finite number"


@cache
def _blas() -> ThreadpoolController:
    # Finding the libraries takes longer than describing a small table.
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would change the rounding and ignore `n_jobs`.

    The limits are undone last first, whichever of several overlapping calls ends first.
    """
    with _lock:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
