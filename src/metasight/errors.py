"""The errors that bad input raises. The command prints them and exits with 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that metasight cannot use. The message says what, where and what to do."""


class LimitError(InputError):
    """Input beyond one of the stated limits."""


class StoredFileError(InputError):
    """A metabase or model file that is damaged, foreign or from a newer release."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a mistyped column, measure or learner, with a suggestion."""
    choices = [str(choice) for choice in known]
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from: {listing(choices, 12)}.")


def listing(names: Iterable[object], most: int = 5) -> str:
    """Names for a message, cut short so that it stays one readable line."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
