"""What a description will hold, worked out and checked before any data is seen."""

import hashlib
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, unknown_name
from metasight.measures import registry
from metasight.measures.registry import FAMILY_SETS, GIVEN, NODES, RELATIVE, Measure, Summary
from metasight.measures.settings import Settings

# Families that share a large intermediate run together, so that it can be freed early.
_RUN_FIRST = ("general", "info-theory", "itemset", "statistical", "clustering", "complexity")


@dataclass(frozen=True)
class Step:
    """A measure, its output names, all that it needs, and what can be freed after it."""

    measure: Measure
    outputs: tuple[str, ...]
    needs: frozenset[str]
    frees: tuple[str, ...]

    @property
    def explained(self) -> tuple[str, ...]:
        """Its names in `reasons`. A vector that is not summarised goes by its own."""
        return self.outputs or (self.measure.name,)


@dataclass(frozen=True)
class Plan:
    """`ranked` lists the steps that the relative family ranks. `shown` picks `index`, in order,
    from the steps' outputs followed by the ranks."""

    steps: tuple[Step, ...]
    summaries: tuple[Summary, ...]
    ranked: tuple[Step, ...]
    index: pd.Index
    shown: np.ndarray

    @cached_property
    def explained(self) -> frozenset[str]:
        return frozenset(self.index) | {s.measure.name for s in self.steps if not s.outputs}


def output_names(**settings: Any) -> list[str]:
    """The names, in order, that `describe` returns with these keywords, for any table."""
    return list(plan_for(Settings.of(**settings)).index)


def settings_key(**settings: Any) -> str:
    """Equal for keywords that give the same names and values, in any release."""
    return key_of(Settings.of(**settings))


def key_of(settings: Settings) -> str:
    plan = plan_for(settings)
    used = sorted({name for step in plan.steps for name in step.needs})
    options = asdict(settings) | dict.fromkeys(("families", "measures", "summaries"))
    versions = [(name, NODES[name].version) for name in used]
    versions += sorted((summary.name, summary.version) for summary in plan.summaries)
    return hashlib.sha256(repr((list(plan.index), options, versions)).encode()).hexdigest()[:16]


def measure_of(output: str) -> Measure:
    """The measure behind an output name such as "cor.mean": see its .meaning and .family."""
    registry.load_built_ins()
    name = output.partition(".")[0]
    if not isinstance(found := NODES.get(name), Measure):
        raise unknown_name("measure", name, [known.name for known in registry.measures()])
    return found


def plan_for(settings: Settings) -> Plan:
    return _plan(settings.families, settings.measures, settings.summaries, registry.revision())


@lru_cache(maxsize=64)
def _plan(
    families: tuple[str, ...],
    measures: tuple[str, ...] | None,
    summary_names: tuple[str, ...],
    revision: int,
) -> Plan:
    chosen, relative = _choose(families, measures)
    summaries = {name: _summary(name) for name in summary_names}
    labels = [
        name if summary.size == 1 else f"{name}.{at}"
        for name, summary in summaries.items()
        for at in range(summary.size)
    ]
    landmarkers = [m for m in _family("landmarking") if m.vector] if relative else []
    order = [*_RUN_FIRST, *dict.fromkeys(m.family for m in registry.measures())]
    running = [m for m in registry.measures() if m in chosen or m in landmarkers]
    running.sort(key=lambda m: order.index(m.family))

    needs = [_needs(measure.name, ()) for measure in running]
    steps = []
    for measure, needed, frees in zip(running, needs, _last_uses(running, needs), strict=True):
        outputs = [f"{measure.name}.{label}" for label in labels]
        steps.append(
            Step(measure, tuple(outputs) if measure.vector else (measure.name,), needed, frees)
        )
    ranked = tuple(step for step in steps if step.measure in landmarkers)
    names = [name if step.measure in chosen else "" for step in steps for name in step.outputs]
    names += [f"{name}.{RELATIVE}" for step in ranked for name in step.outputs]
    shown = sorted((at for at, name in enumerate(names) if name), key=names.__getitem__)
    index = pd.Index([names[at] for at in shown])
    return Plan(tuple(steps), tuple(summaries.values()), ranked, index, np.array(shown, np.intp))


def _family(name: str) -> list[Measure]:
    return [measure for measure in registry.measures() if measure.family == name]


def _choose(
    families: tuple[str, ...], measures: tuple[str, ...] | None
) -> tuple[set[Measure], bool]:
    """The measures asked for, and whether the relative family is."""
    known: dict[str, tuple[str, ...]] = {name: (name,) for name in FAMILY_SETS["all"]}
    known |= {m.family: (m.family,) for m in registry.measures()}
    known = FAMILY_SETS | known
    chosen: set[Measure] = set()
    wanted: set[str] = set()
    for name in families if measures is None else measures:
        if measures is not None and isinstance(node := NODES.get(name), Measure):
            chosen.add(node)
        elif (spelled := name.lower().replace("_", "-")) in known or name in known:
            wanted.update(known.get(name) or known[spelled])
        elif measures is None:
            raise unknown_name("family", name, known)
        else:
            raise unknown_name("measure", name, [m.name for m in registry.measures()])
    if not chosen and not wanted:
        raise InputError("No measure was chosen. Name at least one family or measure.")
    return chosen.union(*map(_family, wanted)), RELATIVE in wanted


def _summary(name: str) -> Summary:
    # Every summary skips undefined elements, so pymfe's nanmean is the mean.
    found = registry.SUMMARIES.get(name) or registry.SUMMARIES.get(name.removeprefix("nan"))
    if found is None:
        raise unknown_name("summary", name, registry.SUMMARIES)
    return found


def _needs(name: str, path: tuple[str, ...]) -> frozenset[str]:
    if name in path:
        raise InputError(f"These depend on each other: {' -> '.join((*path, name))}.")
    if name not in NODES:
        problem = unknown_name("input", name, ["X", "y", *GIVEN, *NODES])
        raise InputError(f"The parameters of {path[-1]!r} must name its inputs. {problem}")
    inputs = (given for given in NODES[name].inputs if given not in GIVEN)
    return frozenset({name}).union(*(_needs(given, (*path, name)) for given in inputs))


def _last_uses(running: list[Measure], needs: list[frozenset[str]]) -> list[tuple[str, ...]]:
    """For each step, the nodes that no later step reads."""
    last: dict[str, int] = {}
    computed: set[str] = set()
    for at, (measure, needed) in enumerate(zip(running, needs, strict=True)):
        last[measure.name] = at
        for name in needed - computed:
            last |= {given: at for given in NODES[name].inputs if given not in GIVEN}
        computed |= needed
    return [tuple(name for name in last if last[name] == at) for at in range(len(running))]
