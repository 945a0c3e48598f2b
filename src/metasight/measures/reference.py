"""Writes the measure reference: python -m metasight.measures.reference > docs/measures.md"""

import sys
from collections.abc import Iterator

from metasight.measures import registry
from metasight.measures.registry import FAMILY_SETS, RELATIVE, Measure
from metasight.measures.sources import SOURCES

_INTRODUCTION = """\
# Measure reference

Generated from the registry by `python -m metasight.measures.reference > docs/measures.md`.
[describe.md](describe.md) says how to ask for these, and [from-pymfe.md](from-pymfe.md) where a
value differs from pymfe's.

A table has n rows, p columns, d columns after encoding and q classes. A measure marked * is a
vector, and each summary of it is one output, such as `cor.mean`. The cost is the order of the
work before any sampling."""

_FAMILIES = {
    "general": "Counts on the table as `prepare` leaves it.",
    "statistical": "On the numeric view. Statistics of one column skip its missing cells.",
    "info-theory": "On the discrete view, in bits.",
    "concept": (
        "By Euclidean distance x after min-max scaling. Nearness is 2^(-2x / (√d - x)), and the "
        "weight that halves is 2^-max(1, ceil x)."
    ),
    "model-based": "Of one unpruned tree on all rows. The root has depth 0.",
    "landmarking": (
        "Accuracy, or the chosen `score`, in ten unshuffled stratified folds that all seven "
        "share. For a numeric target it is R² against the training rows' mean."
    ),
    "clustering": "The classes as clusters, by unscaled Euclidean distance.",
    "complexity": (
        "Higher is harder, except for `c1`. Distance is Gower's: the mean absolute difference of "
        "the min-max scaled columns. The graph links each row to those of its nearest 15% that "
        "share its class. A measure for pairs of classes takes each pair once, one against one. "
        "The SVM has hinge loss and C = 2, on the pair's standardised rows."
    ),
    "itemset": "On the discrete view.",
    RELATIVE: (
        "The rank of each landmarker among the seven, within each summary, as in "
        "`one_nn.mean.relative`. The lowest is 1, and ties share their mean rank."
    ),
    "missing": "Columns that are empty throughout are left out first, and do not count.",
    "probe": "Cheap stand-ins for the learners. The advisor relies on them most.",
    "probe-metrics": "The same stand-ins in further metrics, each for that metric's advisor.",
}


def reference() -> str:
    return "\n\n".join(_blocks()) + "\n"


def _blocks() -> Iterator[str]:
    yield _INTRODUCTION
    known = sorted(
        filter(registry.is_built_in, registry.measures()), key=lambda measure: measure.name
    )
    for family in FAMILY_SETS["all"]:
        yield f"## {family}"
        yield _FAMILIES[family]
        if rows := [_row(measure) for measure in known if measure.family == family]:
            yield _table(("Measure", "Meaning", "Range", "Cost", "Source"), rows)
    yield "## Summaries"
    yield "All skip undefined elements, so a name with the prefix `nan` means the same."
    summaries = filter(registry.is_built_in, registry.SUMMARIES.values())
    rows = [(f"`{entry.name}`", entry.meaning) for entry in summaries]
    yield _table(("Summary", "Meaning"), rows)
    yield "## Sources"
    yield "For pymfe's measures, each is the work that its documentation credits."
    yield _table(("Source", "Work"), sorted(SOURCES.items()))


def _row(measure: Measure) -> tuple[str, ...]:
    low, high = (f"{bound:g}".replace("inf", "∞") for bound in measure.bounds)
    name = f"`{measure.name}`{'*' * measure.vector}"
    return name, measure.meaning, f"{low} to {high}", measure.cost, measure.source


def _table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [head, ("---",) * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
