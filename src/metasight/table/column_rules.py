"""Which columns would mislead a learner. The rules never look at the labels."""

from collections.abc import Collection

import numpy as np

from metasight.io.columns import Columns
from metasight.io.names import named_as_identifier, named_as_serial, names_an_entity, words_of

EMPTY = "empty"
ROW_NUMBER = "a row number"
IDENTIFIER = "an identifier"
REPEATED_IDENTIFIER = "an identifier that repeats"
FREE_TEXT = "free text"
DATE = "a date"

# Fewer distinct values than this are categories or measurements, whatever the name says.
_FEWEST_IDENTITIES = 10
_MANY_LEVELS = 32
# From 1927 to 2064, as a spreadsheet counts days.
_SPREADSHEET_DAYS = (10_000, 60_000)


def misleading(columns: Columns, *, keep: Collection[str] = ()) -> dict[int, str]:
    """Position -> what the column is, for each column that no learner should see."""
    values = columns.values
    head = values[:64]
    # Screen all columns at once, so that a wide table of measurements costs no Python loop.
    rising, falling = (head[1:] > head[:-1]).all(axis=0), (head[1:] < head[:-1]).all(axis=0)
    suspect = np.isnan(head).all(axis=0) | rising | falling
    whole = ~(head % 1 > 0).any(axis=0)
    found = {}
    for at, (name, levels) in enumerate(zip(columns.names, columns.levels, strict=True)):
        if name in keep:
            continue
        if name in columns.dates:
            found[at] = DATE
        elif levels is not None:
            if verdict := _judge_text(name, values[:, at], levels):
                found[at] = verdict
        elif whole[at] and (verdict := _judge_integers(name, values[:, at], suspect[at])):
            found[at] = verdict
    return found


def _judge_integers(name: str, column: np.ndarray, suspect: bool) -> str | None:
    named, serial = named_as_identifier(name), named_as_serial(name)
    dated = "date" in words_of(name)
    if not (suspect or named or serial or dated):
        return None
    found = column[~np.isnan(column)]
    if not len(found):
        return EMPTY
    if dated and _SPREADSHEET_DAYS[0] <= found.min() <= found.max() <= _SPREADSHEET_DAYS[1]:
        return DATE
    if len(found) < _FEWEST_IDENTITIES or (found % 1).any():
        return None
    with np.errstate(over="ignore"):
        steps = np.diff(found) * (1 if found[-1] > found[0] else -1)
    # Gaps are allowed, so that a training fold of row numbers is still row numbers.
    if (steps > 0).all() and (steps == 1).mean() >= 0.5:
        return ROW_NUMBER
    distinct = len(np.unique(found))
    if serial and distinct == len(found):
        return IDENTIFIER
    return _judge_identifier(name, distinct, len(found)) if named else None


def _judge_text(name: str, column: np.ndarray, levels: tuple[str, ...]) -> str | None:
    if not levels:
        return EMPTY
    if len(levels) < _FEWEST_IDENTITIES:
        return None
    filled = int(np.count_nonzero(~np.isnan(column)))
    if named_as_identifier(name) and (verdict := _judge_identifier(name, len(levels), filled)):
        return verdict
    sentences = np.median([len(level.split()) for level in levels[:200]]) >= 5
    many = len(levels) > _MANY_LEVELS
    if len(levels) > 0.9 * filled or (many and (sentences or len(levels) > filled / 2)):
        return FREE_TEXT if sentences else IDENTIFIER
    return None


def _judge_identifier(name: str, distinct: int, filled: int) -> str | None:
    # `region_id` with 12 values is a category; `patient` with 12 values is 12 people.
    if distinct < (_FEWEST_IDENTITIES if names_an_entity(name) else _MANY_LEVELS + 1):
        return IDENTIFIER if distinct == filled else None
    return IDENTIFIER if distinct == filled else REPEATED_IDENTIFIER
