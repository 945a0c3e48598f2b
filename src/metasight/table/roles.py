"""What a column is for, and so how learners see it. To add a role, add a record to `ROLES`.

The first role that claims a column has it. No claim looks at the labels.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from metasight.table.column_types import ColumnType, Dates, date_type
from metasight.table.columns import Columns
from metasight.table.hints import IDENTIFYING, Hint, hints_of

# Fewer distinct values than this are categories or measurements, whatever the name says.
FEWEST_IDENTITIES = 10
# An indicator for each of more levels than this would swamp the other columns.
MOST_INDICATORS = 32
# A few identifiers may repeat by mistake.
_DISTINCT_SHARE = 0.9
# Whole numbers that count up within these ranges are more often ages, sizes or years than rows.
_MEASUREMENTS = ((5, 130), (1_600, 2_100))
_HEAD_ROWS = 64
_WORD = re.compile(r"[^\W\d_]{2,}[.!?:]*|[\u3040-\u30ff\u4e00-\u9fff]")
_BETWEEN_WORDS = re.compile(r"[\s|,;]+|(?<=[\u3040-\u30ff\u4e00-\u9fff])")


@dataclass
class Profile:
    """What a claim may ask about one column. `kept` means that the user wants it used."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] | None
    type: ColumnType
    kept: bool
    is_rank: bool = False

    @cached_property
    def hints(self) -> Hint:
        return hints_of(self.name)

    @cached_property
    def filled(self) -> np.ndarray:
        gaps = np.isnan(self.values)
        return self.values[~gaps] if gaps.any() else self.values

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.filled) if self.levels is None else self.levels)

    @cached_property
    def whole(self) -> bool:
        return self.levels is None and bool((self.filled == np.floor(self.filled)).all())

    @cached_property
    def counts_up(self) -> bool:
        """Every whole number of a range once, in any order.

        Half may be missing, so that a training fold of row numbers is still row numbers.
        """
        rows = len(self.filled)
        if self.levels is not None or rows < FEWEST_IDENTITIES:
            return False
        return bool(rows - 1 <= np.ptp(self.filled / 2) * 2 < 2 * rows) and (
            self.whole and self.distinct == rows
        )

    @cached_property
    def words(self) -> float:
        """Words in a typical level."""
        some = (self.levels or ("",))[:200]
        counts = [sum(map(bool, map(_WORD.fullmatch, _BETWEEN_WORDS.split(text)))) for text in some]
        return float(np.median(counts))


@dataclass(frozen=True)
class Role:
    """`encoders` are keys of `encoding.ENCODERS`, and a role with none is left out.

    `note` tells the user of the columns that got the role. `measured` is whether meta-features
    other than the probes see them.
    """

    name: str
    claims: Callable[[Profile], bool]
    encoders: tuple[str, ...] = ()
    note: str = ""
    measured: bool = True


def _is_row_number(column: Profile) -> bool:
    if column.hints & (Hint.QUANTITY | Hint.PERIOD) or column.is_rank or not column.counts_up:
        return False
    first, last = column.filled.min(), column.filled.max()
    measured = any(low <= first and last <= high for low, high in _MEASUREMENTS)
    return bool(column.hints & IDENTIFYING) or not measured


def _is_identifier(column: Profile) -> bool:
    named = bool(column.hints & IDENTIFYING)
    if not (named if column.levels is None else not _is_text(column)):
        return False
    rows = len(column.filled)
    if column.levels is None:
        return column.whole and FEWEST_IDENTITIES <= column.distinct == rows
    # A named identifier that repeats at all may tie rows together; see `grouping`.
    enough = rows if Hint.IDENTIFIER in column.hints else int(_DISTINCT_SHARE * rows) + 1
    return column.distinct >= max(FEWEST_IDENTITIES, enough)


def _is_text(column: Profile) -> bool:
    if column.levels is None or column.distinct < max(FEWEST_IDENTITIES, len(column.filled) / 2):
        return False
    # Two words are most often a person's name.
    return column.words >= (2 if Hint.PROSE in column.hints else 3)


def _has_many_levels(column: Profile) -> bool:
    gap = len(column.filled) < len(column.values)
    return column.levels is not None and column.distinct + gap > MOST_INDICATORS


def _is_numeric_code(column: Profile) -> bool:
    return _named_as_code(column.name) and column.whole and column.distinct >= FEWEST_IDENTITIES


@lru_cache(maxsize=4096)
def _named_as_code(name: str) -> bool:
    hints = hints_of(name)
    return Hint.IDENTIFIER in hints or Hint.THING in hints or Hint.KIND in hints


def _left_out(name: str, claims: Callable[[Profile], bool], remedy: str = "") -> Role:
    note = f"Left out {{}}: {name}. {remedy or 'Use keep (--keep) to override.'}"
    return Role(name, lambda column: not column.kept and claims(column), note=note)


EMPTY = _left_out("empty", lambda column: not len(column.filled))
DATED_AGE = Role(
    "a date that counts as a number",
    lambda column: isinstance(column.type, Dates) and (column.kept or Hint.ORIGIN in column.hints),
    ("numbers", "calendar"),
    "Learners get {} as days since 1970, and as calendar parts.",
)
DATE = Role(
    "a date",
    lambda column: isinstance(column.type, Dates),
    ("calendar",),
    "Learners get {} as calendar parts, and as gaps to any other date.",
    measured=False,
)
AMBIGUOUS_DATE = _left_out(
    "dates whose day and month cannot be told apart",
    lambda column: bool(column.levels) and date_type(column.levels or ()) == "ambiguous",
    "Write them as 2024-01-31, or read the file with day_first (--day-first or --month-first).",
)
ROW_NUMBER = _left_out("a row number", _is_row_number)
IDENTIFIER = _left_out("an identifier", _is_identifier)
TEXT = Role(
    "free text",
    lambda column: _is_text(column) and not column.kept,
    ("words",),
    "Learners get {} as free text, scored by its words.",
    measured=False,
)
PHRASES = Role(
    "many phrases",
    # With fewer levels than this, each has rows enough to be scored without its words.
    lambda column: _has_many_levels(column) and column.distinct > 100 and column.words >= 2,
    ("common levels", "target means", "words"),
    "Learners get {} as how each level, and each of its words, goes with the target.",
)
MANY_LEVELS = Role(
    "many levels",
    _has_many_levels,
    ("common levels", "target means"),
    "Learners get {} as how each level goes with the target.",
)
CATEGORY = Role("a category", lambda column: column.levels is not None, ("indicators",))
CODE = Role(
    "a numeric code",
    _is_numeric_code,
    ("numbers", "target means"),
    "Learners get {} as a number, and as how each value goes with the target.",
)
NUMBER = Role("a number", lambda column: True, ("numbers",))
# Given to numbers only once they are to be learned from, since the test sorts every column.
LONG_TAILED = Role(
    "a number with far outliers",
    lambda column: False,
    ("drawn-in numbers",),
    "Drew in the far outliers of {}, keeping their order, so that they hide no other values.",
)
# Given by `grouping`, which looks at the other columns and at the labels.
GROUP = Role(
    "the fold group",
    lambda column: False,
    note="Column {} is an identifier that repeats, so rows that share it stay in one fold. "
    "Use keep (--keep) to make it a feature instead.",
)

ROLES = {
    role.name: role
    for role in (
        *(EMPTY, DATED_AGE, DATE, AMBIGUOUS_DATE, ROW_NUMBER, IDENTIFIER),
        *(TEXT, PHRASES, MANY_LEVELS, CATEGORY, CODE, NUMBER, LONG_TAILED, GROUP),
    )
}


def assign_roles(
    columns: Columns, types: tuple[ColumnType, ...], kept: Collection[str]
) -> tuple[str, ...]:
    profiles = {
        at: Profile(name, columns.values[:, at], columns.levels[at], types[at], name in kept)
        for at in _worth_a_look(columns, types)
        for name in [columns.names[at]]
    }
    _mark_ranks(profiles, len(types))
    roles = [NUMBER.name if levels is None else CATEGORY.name for levels in columns.levels]
    for at, profile in profiles.items():
        roles[at] = next(role.name for role in ROLES.values() if role.claims(profile))
    return tuple(roles)


def _mark_ranks(profiles: dict[int, Profile], width: int) -> None:
    """Shuffled row numbers look like ranks. But a table has few, and none amid x1, x2, x3."""
    counting = {at: found for at, found in profiles.items() if found.counts_up}
    shuffled = {at for at, found in counting.items() if np.ptp(np.sign(np.diff(found.filled)))}
    for at, found in counting.items():
        amid_others = 0 < at < width - 1 and found.name[-1:].isdigit()
        among_many = len(shuffled) > 2 and at in shuffled
        found.is_rank = (amid_others or among_many) and not found.hints & IDENTIFYING


def _worth_a_look(columns: Columns, types: tuple[ColumnType, ...]) -> list[int]:
    """All but plain measurements and categories, so that a wide table costs no slow loop.

    A role that claims other columns than these must be let through here.
    """
    first, head = columns.values[0].tolist(), columns.values[:_HEAD_ROWS]

    def is_plain(at: int) -> bool:
        if (levels := columns.levels[at]) is not None:
            return 0 < len(levels) < FEWEST_IDENTITIES and not date_type(levels)
        if isinstance(types[at], Dates):
            return False
        return first[at] % 1 > 0 or _is_measurement(columns.names[at], head[:, at].tolist())

    return [at for at in range(len(types)) if not is_plain(at)]


def _is_measurement(name: str, values: list[float]) -> bool:
    """Row numbers and identifiers are whole and never repeat. Codes are whole, and so named."""
    seen, coded = set(), _named_as_code(name)
    for value in values:
        if value % 1 > 0 or (value in seen and not coded):
            return True
        seen.add(value)
    return False
