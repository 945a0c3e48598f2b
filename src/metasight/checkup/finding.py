"""One thing that a user should know about their table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`evidence`, `effect` and `remedy` are sentences.

    `rows` are positions in the table, from 0. `score` is the one that the finding puts in doubt,
    and `honest` the one without its cause, where both were measured. A `serious` finding means
    that an ordinary cross-validation of this table should not be trusted.
    """

    kind: str
    columns: tuple[str, ...]
    evidence: str
    effect: str
    remedy: str
    serious: bool = False
    rows: tuple[int, ...] = ()
    score: float | None = None
    honest: float | None = None

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.effect} {self.remedy}"

    @property
    def document(self) -> dict[str, object]:
        return vars(self) | {"message": self.message}


def number(value: float) -> str:
    """As a person would write it."""
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def row_listing(rows: tuple[int, ...], most: int = 8) -> str:
    """Counted from 1, as in error messages."""
    more = f" and {len(rows) - most:,} more" if len(rows) > most else ""
    return ", ".join(str(row + 1) for row in rows[:most]) + more
