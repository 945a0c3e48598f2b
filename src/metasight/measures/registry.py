"""The decorators that add a measure, an intermediate or a summary.

A measure or intermediate is a pure function whose parameters name its inputs:

    @intermediate
    def zeros(X):
        return X == 0

    @measure(vector=True, bounds=(0, 1))
    def zero_share(zeros):
        '''Share of zero cells in each column.'''
        return zeros.mean(axis=0)

An input is any other intermediate or measure, or one of these:

    table     the `Prepared` table, with its .columns, .y, .classes, .groups and .times
    settings  the `Settings` of the call
    seed      its seed
    rng       a NumPy generator of this function's own, from the seed and the function's name
    make_rng  a function that gives that generator, for what seldom draws: making one is slow
    n_jobs    how many threads may run, 1 or more; BLAS is held to one meanwhile

Inputs are computed once per table, from left to right, and only when something asks for them.
An array that an intermediate returns is made read-only. Raise `Undefined` where a table has no
such value: all that depends on it becomes NaN with that reason. Return `Qualified` to attach a
remark, such as that a sample was used, which is inherited in the same way. NumPy's
floating-point warnings are off, and a result that is not finite counts as undefined.
"""

import inspect
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial, wraps
from importlib import import_module
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from metasight.errors import InputError
from metasight.measures.streams import generator

PAPER = ("general", "statistical", "info-theory", "concept", "model-based", "landmarking")
PYMFE = (*PAPER, "clustering", "complexity", "itemset")
RELATIVE = "relative"
PROBES = ("probe", "probe-metrics")
FAMILY_SETS = {"paper": PAPER, "pymfe": PYMFE, "all": (*PYMFE, RELATIVE, "missing", *PROBES)}
GIVEN = ("table", "settings", "seed", "rng", "make_rng", "n_jobs")

Function = Callable[..., Any]
MakeRng = Callable[[], np.random.Generator]


class Undefined(Exception):
    """This table has no such value. The message is the reason, as a sentence."""


class Qualified(NamedTuple):
    """A value, and a sentence for the `reasons` of every measure that uses it."""

    value: Any
    remark: str


@dataclass(frozen=True, eq=False)
class Node:
    """An intermediate. Raise `version` when its values change: stored results are keyed by it."""

    name: str
    function: Function
    inputs: tuple[str, ...]
    version: int
    side_by_side: bool = field(default=False, kw_only=True)

    @cached_property
    def read(self) -> Callable[[dict[str, Any]], Any]:
        """Gives its arguments, from the known values by name."""
        if "rng" in self.inputs or "make_rng" in self.inputs:
            return self._read_with_generator
        if len(self.inputs) > 1:
            return itemgetter(*self.inputs)
        only = self.inputs[0] if self.inputs else None
        return lambda known: (known[only],) if only else ()

    def _read_with_generator(self, known: dict[str, Any]) -> list[Any]:
        make_rng = partial(generator, known["seed"], self.name)
        return [
            make_rng() if name == "rng" else make_rng if name == "make_rng" else known[name]
            for name in self.inputs
        ]


@dataclass(frozen=True, eq=False)
class Measure(Node):
    """A measure, with what the reference says of it. See `measure` for the fields."""

    family: str
    meaning: str
    vector: bool
    bounds: tuple[float, float]
    grows: bool
    undefined: str
    cost: str
    source: str


@dataclass(frozen=True, eq=False)
class Summary:
    """`function` takes a `Vector` and gives one number, or `size` of them."""

    name: str
    function: Function
    size: int
    meaning: str
    version: int


NODES: dict[str, Node] = {}
SUMMARIES: dict[str, Summary] = {}
_revision = 0


def measure(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    family: str = "custom",
    vector: bool = False,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    grows: bool = False,
    undefined: str = "it has no finite value on this table",
    cost: str = "",
    source: str = "",
    version: int = 1,
) -> Any:
    """Register a measure. Its docstring's first paragraph is its meaning.

    Parameters
    ----------
    function : its parameters name its inputs.
    name : by default the function's, less a trailing underscore.
    family : the family that it joins.
    vector : whether it returns an array, which is summarised.
    bounds : its least and greatest possible values, to which intervals are cut.
    grows : whether it is roughly proportional to the number of rows.
    undefined : why a value that it returns may be NaN.
    cost, source : for the reference: its order of work, and where it was published.
    version : raise it when the values change, so that stored ones are computed again.
    """

    def register(function: Function) -> Function:
        called = name or function.__name__.rstrip("_")
        facts = (family, _meaning(function), vector, bounds, grows, undefined, cost, source)
        _add(NODES, Measure(called, function, _inputs(function), version, *facts))
        return function

    return register if function is None else register(function)


def intermediate(
    function: Function | None = None, /, *, version: int = 1, side_by_side: bool = False
) -> Any:
    """Register a value that measures share, under the function's name.

    Parameters
    ----------
    function : its parameters name its inputs.
    version : raise it when the values change, so that stored ones are computed again. 0 leaves
        it out of their keys, so that work can move into a new intermediate and keep them valid.
    side_by_side : marks a small, costly value that cannot use threads on a long table. There,
        such values get a thread each instead.
    """

    def register(function: Function) -> Function:
        name, inputs = function.__name__, _inputs(function)
        _add(NODES, Node(name, function, inputs, version, side_by_side=side_by_side))
        return function

    return register if function is None else register(function)


def summary(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    size: int = 1,
    version: int = 1,
) -> Any:
    """Register a function from a vector's defined elements to one number, or `size` of them.

    Parameters
    ----------
    function : is given an array, or the `Vector` itself if its parameter is named `vector`.
    name : by default the function's, less a trailing underscore.
    size : how many numbers it gives.
    version : raise it when the values change, so that stored ones are computed again.
    """

    def register(function: Function) -> Function:
        @wraps(function)
        def on_elements(vector: Any) -> Any:
            return function(vector.elements())

        direct = _inputs(function) == ("vector",)
        called = name or function.__name__.rstrip("_")
        chosen = function if direct else on_elements
        _add(SUMMARIES, Summary(called, chosen, size, _meaning(function), version))
        return function

    return register if function is None else register(function)


def measures() -> list[Measure]:
    """Every registered measure."""
    load_built_ins()
    return [node for node in NODES.values() if isinstance(node, Measure)]


def revision() -> int:
    """Changes with each registration, so that plans can be cached."""
    load_built_ins()
    return _revision


def is_built_in(entry: Node | Summary) -> bool:
    return entry.function.__module__.startswith(f"{__package__}.")


@cache
def load_built_ins() -> None:
    import_module(f"{__package__}.summaries")
    for folder in ("shared", "families"):
        package = import_module(f"{__package__}.{folder}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    import_module(f"{__package__}.probe")


def _add(entries: dict[str, Any], entry: Node | Summary) -> None:
    global _revision
    name, home = entry.name, entry.function.__module__
    if not is_built_in(entry):
        load_built_ins()
    if not name.isidentifier():
        raise InputError(f"{name!r} cannot be a name. Use letters, digits and underscores.")
    # Running a notebook's cell again replaces its own function.
    if name in GIVEN or (name in entries and entries[name].function.__module__ != home):
        raise InputError(f"The name {name!r} is taken. Give the function another.")
    entries[name] = entry
    _revision += 1


def _inputs(function: Function) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _meaning(function: Function) -> str:
    return " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
