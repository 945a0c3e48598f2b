"""Runs a plan on one table: each intermediate once, when first needed, and freed after."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, chain, compress, product
from typing import Any

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from metasight.compiled import frozen, thread_map
from metasight.errors import InputError
from metasight.measures.moments import SKIPPED, moments_of_runs
from metasight.measures.plan import Plan, Step
from metasight.measures.registry import NODES, RELATIVE, Measure, Summary, Undefined
from metasight.measures.settings import Settings
from metasight.measures.summaries import Vector
from metasight.measures.values import Values
from metasight.table.prepare import Prepared

Progress = Callable[[int, int, str], None]

_LONG_TABLE_ROWS = 8_000
_SHORT_VECTOR, _FEWEST_TOGETHER = 2_000, 3


class Run:
    """After `execute`, holds the reasons, vectors and seconds behind the values."""

    def __init__(self, plan: Plan, table: Prepared, settings: Settings, n_jobs: int) -> None:
        self.plan = plan
        self.reasons: dict[str, str] = {}
        self.vectors: dict[str, Vector | np.ndarray] = {}
        self.undefined: dict[str, str] = {}
        self._values = Values(table=table, settings=settings, seed=settings.seed, n_jobs=n_jobs)
        self.seconds = self._values.seconds

    def execute(self, progress: Progress | None = None) -> np.ndarray:
        """The values, in the order of the plan's index."""
        with OneBlasThread(), np.errstate(all="ignore"):
            self._run_side_by_side(progress)
            found = self._run_steps(progress)
        if self._values.remarks:
            self._pass_on_remarks()
        values = list(chain.from_iterable(found.values()))
        if self.plan.ranked:
            values += self._ranks(np.array([found[step] for step in self.plan.ranked]))
        return np.array(values, dtype=float).take(self.plan.shown)

    def _run_steps(self, progress: Progress | None) -> dict[Step, Sequence[float]]:
        steps, get, known = self.plan.steps, self._values.get, self._values.known
        found: dict[Step, Sequence[float]] = {}
        short: dict[Step, np.ndarray] = {}
        for step in steps:
            measure = step.measure
            if progress:
                progress(len(found), len(steps), measure.name)
            try:
                value = get(measure.name, step.fresh)
            except Undefined as cause:
                found[step] = self._undefined(step, str(cause))
            else:
                if not measure.vector:
                    found[step] = self._single(measure, value)
                elif type(value) is np.ndarray and value.size <= _SHORT_VECTOR:
                    found[step], short[step] = (), value
                else:
                    found[step] = self._summarised(step, value)
            for name in step.frees:
                known.pop(name, None)
        found.update(self._summarised_together(short))
        if progress:
            progress(len(steps), len(steps), "")
        return found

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

    def _pass_on_remarks(self) -> None:
        for step, (source, remark) in product(self.plan.steps, self._values.remarks.items()):
            if source in step.needs and step.measure.name not in self.undefined:
                for name in step.explained:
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

    def _summarised_together(
        self, arrays: dict[Step, np.ndarray]
    ) -> Iterator[tuple[Step, Sequence[float]]]:
        """One pass serves all that need no reason. On a small table, that halves their cost."""
        if len(arrays) < _FEWEST_TOGETHER or not (read := self.plan.read_summaries):
            yield from ((step, self._summarised(step, array)) for step, array in arrays.items())
            return
        joined = np.concatenate(list(arrays.values()), axis=None, dtype=float, casting="unsafe")
        starts = [0, *accumulate(array.size for array in arrays.values())]
        rows = moments_of_runs(frozen(joined), np.array(starts)).tolist()
        for at, step in enumerate(arrays):
            own = self.vectors[step.measure.name] = joined[starts[at] : starts[at + 1]]
            found = read(rows[at])
            is_plain = not rows[at][SKIPPED] and math.isfinite(sum(found))
            yield step, found if is_plain else self._summarised(step, own)

    def _summarised(self, step: Step, value: Any) -> Sequence[float]:
        measure = step.measure
        vector = self.vectors[measure.name] = value if isinstance(value, Vector) else Vector(value)
        if not vector.count:
            self.reasons.update(dict.fromkeys(step.explained, f"Undefined: {measure.undefined}."))
            return [math.nan] * len(step.outputs)
        found: Sequence[float]
        if read := self.plan.read_summaries:
            found = read(vector.moments)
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


class OneBlasThread:
    """BLAS's own threads would change the rounding and ignore `n_jobs`.

    The limits are undone last first, whichever of several overlapping calls ends first.
    """

    def __enter__(self) -> None:
        with _lock:
            lowered = [(blas, was) for blas in _blas() if (was := blas.get_num_threads()) != 1]
            _lowered.append(lowered)
            for blas, _ in lowered:
                blas.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with _lock:
            for blas, was in _lowered.pop():
                blas.set_num_threads(was)
