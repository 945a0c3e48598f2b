"""What a description will hold, worked out and checked before any data is seen."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, unknown_name
from metasight.measures import registry
from metasight.measures.registry import FAMILY_SETS, GIVEN, NODES, RELATIVE, Measure, Node, Summary
from metasight.measures.settings import Settings
from metasight.measures.summaries import MOMENTS

# Families that share a large intermediate run together, so that it can be freed early.
_RUN_FIRST = ("general", "info-theory", "itemset", "statistical", "clustering", "complexity")


@dataclass(frozen=True, eq=False)
class Step:
    """A measure, its output names, and all that it needs.

    `fresh` is what no earlier step computes, inputs first. `frees` is what no later one reads.
    """

    measure: Measure
    outputs: tuple[str, ...]
    needs: frozenset[str]
    fresh: tuple[Node, ...]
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

    @cached_property
    def read_summaries(self) -> Callable[[Sequence[float]], tuple[float, ...]] | None:
        """Picks them from a vector's moments, where each is one of those."""
        fields = [MOMENTS.get(summary.function) for summary in self.summaries]
        return itemgetter(*filter(None, fields)) if len(fields) > 1 and all(fields) else None

    @cached_property
    def needs(self) -> dict[str, frozenset[str]]:
        return {step.measure.name: step.needs for step in self.steps}


def output_names(**settings: Any) -> list[str]:
    """The names, in order, that `describe` returns for any table.

    Parameters
    ----------
    **settings : the `families`, `measures`, `summaries` and options of `describe`.
    """
    return list(plan_for(Settings.of(**settings)).index)


def settings_key(**settings: Any) -> str:
    """Equal for keywords that give the same names and values, in any release."""
    return key_of(Settings.of(**settings))


def key_of(settings: Settings) -> str:
    plan = plan_for(settings)
    needs = {name for step in plan.steps for name in step.needs}
    if "probe_folds" in needs:
        # Metabases of format 1 hold their probes under a key that names these two.
        needs |= {"class_sizes", "rival_sizes"}
    used = [name for name in sorted(needs) if NODES[name].version]
    options = asdict(settings) | dict.fromkeys(("families", "measures", "summaries"))
    versions = [(name, NODES[name].version) for name in used]
    versions += sorted((summary.name, summary.version) for summary in plan.summaries)
    return hashlib.sha256(repr((list(plan.index), options, versions)).encode()).hexdigest()[:16]


def measure_of(output: str) -> Measure:
    """The measure behind a value: see its .meaning and .family.

    Parameters
    ----------
    output : a name in a description's `values`, such as "cor.mean".
    """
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
    fresh = _first_uses(needs)
    steps = []
    for measure, needed, nodes, frees in zip(
        running, needs, fresh, _last_uses(running, fresh), strict=True
    ):
        outputs = (
            [f"{measure.name}.{label}" for label in labels] if measure.vector else [measure.name]
        )
        steps.append(Step(measure, tuple(outputs), frozenset(needed), nodes, frees))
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


def _needs(name: str, path: tuple[str, ...]) -> list[str]:
    """The node and all that it depends on, inputs first."""
    if name in path:
        raise InputError(f"These depend on each other: {' -> '.join((*path, name))}.")
    if name not in NODES:
        problem = unknown_name("input", name, ["X", "y", *GIVEN, *NODES])
        raise InputError(f"The parameters of {path[-1]!r} must name its inputs. {problem}")
    inputs = (given for given in NODES[name].inputs if given not in GIVEN)
    return [*dict.fromkeys(need for given in inputs for need in _needs(given, (*path, name))), name]


def _first_uses(needs: list[list[str]]) -> list[tuple[Node, ...]]:
    found, computed = [], set[str]()
    for needed in needs:
        found.append(tuple(NODES[name] for name in needed if name not in computed))
        computed.update(needed)
    return found


def _last_uses(running: list[Measure], fresh: list[tuple[Node, ...]]) -> list[tuple[str, ...]]:
    """For each step, the nodes that no later step reads."""
    last: dict[str, int] = {}
    for at, (measure, nodes) in enumerate(zip(running, fresh, strict=True)):
        last[measure.name] = at
        last |= {given: at for node in nodes for given in node.inputs if given not in GIVEN}
    return [tuple(name for name in last if last[name] == at) for at in range(len(running))]
