"""The resumable build. Workers return values; only this process writes."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from metasight.errors import InputError
from metasight.learners.learner import Learner
from metasight.learners.portfolio import find_learners
from metasight.metabase import tasks
from metasight.metabase.database import to_json
from metasight.metabase.limited import Limits, Stopped
from metasight.metabase.sources import Source, find_sources
from metasight.metabase.store import MetaBase
from metasight.metabase.workers import KILLED, start_workers
from metasight.metrics import metrics_for
from metasight.table.fingerprint import fingerprint
from metasight.table.prepare import Prepared, for_scoring, prepare

# Measuring may have to compile first, which a learner's time limit does not allow for.
_EXTRA_MEASURING_SECONDS = 600
_TASKS_PER_WORKER = 3

Location = str | os.PathLike[str]


@dataclass
class Built:
    """Counts of (table, learner) tasks. A table that cannot be read or measured is one failure."""

    done: int = 0
    reused: int = 0
    failed: int = 0
    notes: list[str] = field(default_factory=list)

    def fail(self, note: str) -> None:
        self.failed += 1
        self.notes.append(note)


@dataclass(frozen=True)
class _Task:
    content: str
    work: Callable[[], Any]
    limits: Limits
    record: Callable[[Any], None]


def build(
    base: MetaBase | Location,
    tables: Location | Iterable[Location],
    *,
    learners: Iterable[str] | None = None,
    families: str | Collection[str] = "all",
    target: str | None = None,
    task: str | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    time_limit: float = 1800,
    memory_limit: float = 8,
    progress: Callable[[int, int, str], None] | None = None,
) -> Built:
    """Score and describe files, folders and `openml:ID`s, reusing all that `base` holds.

    `learners` are portfolio names or import paths; each table gets those that suit its `task`,
    which is found from its target unless it is given here or in the manifest. The limits hold
    for each (table, learner) task, in seconds and gigabytes. `scheduler` is the address of a
    Dask scheduler.
    """
    if not (time_limit > 0 and memory_limit > 0):
        raise InputError("The time and memory limits must be above zero.")
    sources = find_sources([tables] if isinstance(tables, str | os.PathLike) else tables)
    chosen, measured = find_learners(learners), tasks.stored_families(families, seed)
    limits = Limits(time_limit, memory_limit)
    running: dict[Future, _Task] = {}
    suspects: list[_Task] = []

    def collect(until: Callable[[], bool]) -> None:
        while not until():
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if (outcome := workers.result(future)) is KILLED:
                    suspects.append(running.pop(future))
                else:
                    running.pop(future).record(outcome)

    with start_workers(n_jobs, scheduler) as workers:
        base = base if isinstance(base, MetaBase) else MetaBase(base)
        ledger = _Ledger(base, chosen, measured, seed, limits)
        for at, source in enumerate(sources):
            if progress:
                progress(at, len(sources), source.name)
            try:
                read = source.read(target)
                kind = source.listed.get("task", task)
                table = for_scoring(prepare(read.X, read.y, task=kind).noting(*read.notes))
                suited = ledger.suited(str(table.task.kind))
            except Exception as error:  # one table must not cost the others their night
                cause = error if isinstance(error, InputError) else Stopped.by(error).message
                ledger.built.fail(f"Left out {source.name}: {cause}")
                continue
            content = table.content_key()
            # A copy of a table waits for the original, and then reuses its results.
            collect(partial(_none_for, content, running))
            for job in ledger.missing(source, table, content, suited):
                collect(lambda: len(running) < workers.capacity() * _TASKS_PER_WORKER)
                running[workers.submit(job.work, job.limits)] = job
        collect(lambda: not running)
        # Dask blames every task that a dying worker held. Alone, only the guilty one fails.
        for job in suspects:
            job.record(workers.result(workers.submit(job.work, job.limits)))
    return ledger.built


def _none_for(content: str, running: dict[Future, _Task]) -> bool:
    return all(task.content != content for task in running.values())


class _Ledger:
    """What the store has, what it lacks, and the tally of this build."""

    def __init__(
        self,
        base: MetaBase,
        learners: dict[str, Learner],
        families: list[tasks.Family],
        seed: int,
        limits: Limits,
    ) -> None:
        base.check_writable()
        self.database, self.built = base.database, Built()
        self.learners, self.families, self.seed, self.limits = learners, families, seed, limits
        # Fixed now, since a user's file may be edited while the build runs.
        self.definitions = {name: learner.definition for name, learner in learners.items()}
        for (earlier,) in self.database.query("SELECT seed FROM learners WHERE seed != ?", seed):
            raise InputError(f"{base.path} was built with seed {earlier}. Use that, or a new file.")
        self.database.put(
            families=[(family.name, family.key, to_json(family.outputs)) for family in families]
        )

    def suited(self, task: str) -> list[str]:
        """Enter the learners and metrics of a task, once a table has it."""
        names = [name for name, learner in self.learners.items() if learner.task == task]
        if not names:
            raise InputError(f"Its task is {task}, and none of the learners is for that.")
        self.database.put(
            learners=[(name, self.definitions[name], self.seed) for name in names],
            metrics=[(known.name, known.higher_is_better) for known in metrics_for(task)],
        )
        return names

    def missing(
        self, source: Source, table: Prepared, content: str, learners: list[str]
    ) -> Iterator[_Task]:
        name = self._list(source, table, content)
        stored = self.database.query("SELECT settings FROM features WHERE content = ?", content)
        if families := [family for family in self.families if (family.key,) not in stored]:
            yield _Task(
                content,
                tasks.describing_task(table, families, self.seed),
                replace(self.limits, seconds=self.limits.seconds + _EXTRA_MEASURING_SECONDS),
                partial(self._record_features, name, content),
            )
        for called in learners:
            learner = self.learners[called]
            earlier = self.database.query(
                "SELECT status, message FROM runs WHERE (content, definition, seed) = (?, ?, ?)",
                *(content, self.definitions[called], self.seed),
            )
            status, message = earlier[0] if earlier else ("", "")
            if status == "ok":
                self.built.reused += 1
            elif self.limits.messages.get(status) == message:
                self.built.fail(f"{called} on {name}: {message}. Raise the limit to try again.")
            else:
                record = partial(self._record_run, name, content, called)
                work = tasks.scoring_task(table, learner, self.seed)
                work = partial(_if_unchanged, learner, self.definitions[called], work)
                yield _Task(content, work, self.limits, record)

    def _list(self, source: Source, table: Prepared, content: str) -> str:
        """Enter the dataset, under a name that no other table has."""
        name, number = source.name, 1
        while self.database.query(
            "SELECT 1 FROM datasets WHERE name = ? AND content != ? "
            "AND coalesce(origin != ?, NOT ?)",
            *(name, content, source.origin, bool(source.listed)),
        ):
            number += 1
            name = f"{source.name} ({number})"
        mark = fingerprint(table)
        # Tables that differ only in their labels or their order are one lineage.
        kin = self.database.query(
            "SELECT lineage, name, info FROM datasets WHERE name = ? OR fingerprint GLOB ? "
            "ORDER BY name != ?, name LIMIT 1",
            *(name, f"{mark.partition('-')[0]}-*", name),
        )
        lineage, known_as, info = kin[0] if kin else (name, name, "{}")
        facts = (json.loads(info) if known_as == name else {}) | {
            "rows": len(table.columns),
            "features": len(table.columns.names),
            "classes": len(table.classes or ()),
            **source.listed,
        }
        facts.pop("name", None)
        row = (name, content, mark, facts.pop("lineage", lineage), to_json(facts), source.origin)
        self.database.put(datasets=[row])
        self.built.notes += [f"{name}: {note}" for note in table.notes]
        return name

    def _record_features(self, name: str, content: str, found: dict[str, str] | Stopped) -> None:
        if isinstance(found, Stopped):
            self.built.fail(f"Meta-features of {name}: {found.message}.")
        else:
            self.database.put(features=[(content, key, values) for key, values in found.items()])

    def _record_run(self, name: str, content: str, learner: str, run: Any) -> None:
        _, _, *outcome = tasks.run_row(content, self.learners[learner], self.seed, run)
        self.database.put(runs=[(content, self.definitions[learner], *outcome)])
        if run.status == "ok":
            self.built.done += 1
        else:
            self.built.fail(f"{learner} on {name}: {run.message}.")


def _if_unchanged(learner: Learner, definition: str, work: Callable[[], Any]) -> Any:
    """A worker's machine may have another copy of a user's module than the one that is keyed."""
    if getattr(learner, "instance", None) is None and learner.definition != definition:
        return Stopped("failed", "the worker has another version of this learner's code")
    return work()
