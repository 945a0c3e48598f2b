"""Which column of a file is the target."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from metasight.errors import InputError, listing, unknown_name
from metasight.io.columns import fold
from metasight.io.table import Contents
from metasight.table.labels import LabelMap

_NAMES = ("target", "targets", "label", "labels", "class", "classes", "classlabel", "targetclass")
# These also name measurements, so they count only if the column holds classes.
_WEAK_NAMES = ("outcome", "y")
# These may also name a feature, so they count only if the last column cannot be the target.
_OUTCOMES = re.compile(
    r"(is)?(bugs?|buggy|defects?|defective|diagnosis|survived|churn(ed)?|species|fraud"
    r"|default(ed)?|result|response|status)"
)
_HINT = re.compile(
    r"class|target|label|outcome|diagnos|surviv|churn|species|status|result|default|fraud|bug"
    r"|defect|categor|response|type",
    re.IGNORECASE,
)
_ONE_OF_SEVERAL = re.compile(r"(class|label|target|tag)(?![a-z])", re.IGNORECASE)
_REMARKS = re.compile(r"(remark|comment|note)s?", re.IGNORECASE)
# In fewer rows than this, real classes too may all differ.
_FEWEST_IDENTIFIERS = 20
_JUDGED_ROWS = 2_000
_JUDGED_COLUMNS = 40
_LISTED = 4
# A column with more different numbers is a measurement, unless its name says otherwise.
_MOST_NUMBERED_CLASSES = 10


def choose_target(
    contents: Contents, given: str | int | None, *, either_end: bool = False
) -> tuple[Hashable, list[str]]:
    """The target's column, and the notes that say why.

    `either_end` is for a format that has the class first as readily as last.
    """
    frame = contents.frame
    if given is not None:
        name = _find(given, contents)
        note = f"The target is {name!r}, as given."
    else:
        name, note = _without_being_told(contents, either_end)
    if not _is_count(frame[name]):
        return name, [note]
    return name, [
        note,
        f"{name!r} looks like a count, and each of its values is taken as a class. To predict "
        "whether it is above 0, make that a column of its own.",
    ]


def _without_being_told(contents: Contents, either_end: bool) -> tuple[Hashable, str]:
    sample = contents.frame
    if len(sample) > _JUDGED_ROWS:
        sample = sample.take(np.random.default_rng(0).integers(len(sample), size=_JUDGED_ROWS))
    several = contents.targets if len(contents.targets) > 1 else _label_set(sample)
    if several:
        raise InputError(
            f"It has {len(several)} targets ({listing(several, 3)}), and only one can be "
            "predicted. Name one with target (--target) and drop the others."
        )
    advice = "Use target (--target) to choose another"
    if contents.targets:
        (declared,) = contents.targets
        return declared, f"The target is {declared!r}, as the file declares. {advice}."
    name, reason = _guess(contents, sample, either_end)
    others = list(islice(_plausible(sample, name), _LISTED))
    ending = f", such as {listing(others, _LISTED)}." if others else "."
    return name, f"The target is {name!r}, {reason}. {advice}{ending}"


def _find(given: str | int, contents: Contents) -> Hashable:
    names = contents.frame.columns.tolist()
    for spelling in (str, lambda name: fold(unicodedata.normalize("NFKC", str(name)))):
        matches = [name for name in names if spelling(name) == spelling(given)]
        if len(matches) == 1:
            return matches[0]
    hint = "" if contents.named else " If the first row holds names, use header=True (--header)."
    raise InputError(f"{unknown_name('column', given, names)}{hint}")


def _is_count(column: pd.Series) -> bool:
    """Mostly 0, then ever fewer 1s, 2s and 3s."""
    if column.dtype.kind not in "iu":
        return False
    sizes = column.value_counts().sort_index()
    falling = sizes.index[:4].tolist() == [0, 1, 2, 3] and sizes.iloc[1:4].is_monotonic_decreasing
    return falling and 2 * sizes.iloc[0] > sizes.sum() and _holds_classes(column)


def _guess(contents: Contents, frame: pd.DataFrame, either_end: bool) -> tuple[Hashable, str]:
    keys = {re.sub(r"[\W_]", "", str(name).casefold()): name for name in frame.columns}
    usable = (name for name in frame.columns[::-1] if _could_be_target(contents.frame[name]))
    end = next(usable, frame.columns[-1])
    last = next((name for name in chain([end], usable) if not _is_remarks(frame[name])), end)
    found = [keys[key] for key in _NAMES if key in keys] or [
        keys[key]
        for key in _WEAK_NAMES
        if key in keys and (key != "y" or "x" not in keys) and _holds_classes(frame[keys[key]])
    ]
    if found:
        return last if last in found else found[0], "going by its name"
    first = frame.columns[0]
    if not contents.named and not _holds_classes(frame[last]) and _holds_classes(frame[first]):
        return first, "the first column, since the last holds no classes"
    if either_end and not contents.named and all(_holds_classes(frame[n]) for n in (first, last)):
        # The class is last more often, so it takes more to rule that end out.
        as_first, as_last = _is_like_a_feature(frame, first, 1), _is_like_a_feature(frame, last, 2)
        if as_last and not as_first:
            return first, "the first column, since the last is like the features"
        if first != last and as_last == as_first:
            raise InputError(
                "Its first and last columns both hold classes, and nothing says which is the "
                f"target. Give target (--target): {first!r} or {last!r}."
            )
    outcomes = [name for key, name in keys.items() if _OUTCOMES.fullmatch(key)]
    if outcomes and last not in outcomes and _tells_nothing(contents.frame[end]):
        outcomes = [name for name in outcomes if _holds_classes(frame[name])]
        if len(outcomes) == 1:
            return outcomes[0], f"going by its name, since {end!r} holds no classes"
    if _is_identifier(contents.frame[last]) and (others := list(_plausible(frame, last))):
        raise InputError(
            f"Its last column, {last!r}, differs in every row, and nothing says which other is "
            f"the target. Give target (--target), such as {listing(others, _LISTED)}."
        )
    if last != frame.columns[-1]:
        return last, "the last column that is not remarks, empty or a date"
    return last, "the last column"


def _is_like_a_feature(frame: pd.DataFrame, name: Hashable, fewest_alike: int) -> bool:
    """A class has few values and no gaps, and does not share its values with other columns."""
    values = set(frame[name].dropna())
    others = frame.iloc[:, 1:-1].iloc[:, -_JUDGED_COLUMNS:].items()
    alike = sum(set(other.dropna()) == values for _, other in others)
    return _is_measured(frame[name]) or frame[name].hasnans or alike >= fewest_alike


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and column.nunique() > _MOST_NUMBERED_CLASSES


def _tells_nothing(column: pd.Series) -> bool:
    """One value throughout, or text that differs in every row."""
    distinct = column.nunique()
    return distinct == 1 or (column.dtype.kind == "O" and distinct == column.count())


def _is_identifier(column: pd.Series) -> bool:
    # The first rows spare most columns a count of all their values.
    varied = column.iloc[:_FEWEST_IDENTIFIERS].nunique() == _FEWEST_IDENTIFIERS
    return varied and column.dtype.kind == "O" and _tells_nothing(column)


def _is_remarks(column: pd.Series) -> bool:
    """The name is not enough: "Remarks" may hold Passed and Failed, and "Note" a grade."""
    named = _REMARKS.fullmatch(str(column.name).strip()) and column.dtype.kind == "O"
    return bool(named) and (2 * column.count() < len(column) or not _holds_classes(column))


def _could_be_target(column: pd.Series) -> bool:
    return column.dtype.kind != "M" and bool(column.notna().any())


def _holds_classes(column: pd.Series) -> bool:
    if not _could_be_target(column):
        return False
    try:
        classes = LabelMap.fit(column)[0].classes
    except InputError:
        return False
    return classes is not None and 2 <= len(classes) <= max(2, len(column) / 4)


def _plausible(frame: pd.DataFrame, chosen: Hashable) -> Iterator[Hashable]:
    """Other columns of classes: those with a telling name, the first, then from the end."""
    names = frame.columns.tolist()
    hinted = [name for name in names if _HINT.search(str(name))]
    for name in islice(dict.fromkeys([*hinted, names[0], *names[::-1]]), _JUDGED_COLUMNS):
        column = frame[name]
        measured = name not in hinted and _is_measured(column)
        if name != chosen and not measured and _holds_classes(column):
            yield name


def _label_set(frame: pd.DataFrame) -> list[Hashable]:
    """Columns such as label_1, label_2, ... of 0 and 1, where a row can have several."""
    names = [name for name in frame.columns.tolist() if _ONE_OF_SEVERAL.match(str(name))]
    if len(names) < 3 or any(str(name).casefold() in _NAMES for name in names):
        return []
    at_an_end = frame.columns[0] in names or frame.columns[-1] in names
    flags = frame[names].astype(str).to_numpy()
    is_set = at_an_end and set(flags.ravel()) == {"0", "1"} and (flags == "1").sum(axis=1).max() > 1
    return names if is_set else []
