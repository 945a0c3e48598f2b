"""The kinds of finding. To add one, write a function of an `Exam` and list it here."""

from collections.abc import Callable, Iterable, Iterator

from metasight.checkup.exam import Exam
from metasight.checkup.finding import Finding
from metasight.checkup.findings import dependence, leaks, order, partial_leaks, rows, values

Finder = Callable[[Exam], Iterator[Finding]]

# These fit no model unless they find something, so that `advise` can afford them.
LEAKS: tuple[Finder, ...] = (
    leaks.whole_target,
    partial_leaks.filled_or_empty,
    partial_leaks.copy_for_some_rows,
    partial_leaks.part_of_a_class,
    leaks.formula,
    leaks.dates_of_collection,
    order.identifiers,
)
# By what a progress line calls them, in the order in which mild findings are told.
FINDERS: dict[str, tuple[Finder, ...]] = {
    "leaks": LEAKS,
    "groups and drift": (dependence.known_groups, dependence.hidden_groups, dependence.drift),
    "odd values": (values.placeholders, values.mixed_units, values.written_units),
    "odd rows": (rows.copies, rows.conflicts, rows.mislabelled, order.row_order),
    "idle columns": (values.redundant, values.constant),
}


def run(exam: Exam, finders: Iterable[Finder]) -> list[Finding]:
    """A column that leaks is reported once, by the first finder that sees it."""
    found: list[Finding] = []
    for finder in finders:
        for finding in finder(exam):
            told = {name for earlier in found if earlier.kind == "leak" for name in earlier.columns}
            if finding.kind != "leak" or not told.issuperset(finding.columns):
                found.append(finding)
    return found


def worst_first(exam: Exam, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    def rank(finding: Finding) -> tuple[bool, float]:
        if not finding.serious:
            return True, 0
        known = finding.score is not None and finding.honest is not None
        return False, -exam.loss(finding.score or 0, finding.honest or 0) if known else 0

    return tuple(sorted(findings, key=rank))
