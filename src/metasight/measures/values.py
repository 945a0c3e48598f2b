"""One table's intermediates and measures, each computed once and only when it is needed."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any

import numpy as np

from metasight.measures.registry import GIVEN, NODES, Node, Qualified, Undefined


class Values:
    """`known` starts with what is given."""

    def __init__(self, **given: Any) -> None:
        self.known = given
        self.seconds: dict[str, float] = {}
        self.remarks: dict[str, str] = {}
        self._causes: dict[str, str] = {}

    def get(self, name: str, planned: Iterable[Node] | None = None) -> Any:
        """The value, or raises `Undefined`.

        `planned` saves the search for what to compute, as long as all has gone to plan.
        """
        known, seconds = self.known, self.seconds
        for node in self._wanting(name) if planned is None or self._causes else planned:
            if node.name in known:
                continue
            start = perf_counter()
            try:
                value = node.function(*node.read(known))
            except Undefined as cause:
                self._causes[node.name] = str(cause)
                raise
            finally:
                seconds[node.name] = perf_counter() - start
            if type(value) is Qualified:
                value, self.remarks[node.name] = value
            if isinstance(value, np.ndarray):
                value = value.view()
                value.setflags(write=False)
            known[node.name] = value
        return known[name]

    def _wanting(self, name: str) -> Iterator[Node]:
        if name in self._causes:
            raise Undefined(self._causes[name])
        if name not in self.known and name not in GIVEN:
            for given in NODES[name].inputs:
                yield from self._wanting(given)
            yield NODES[name]
