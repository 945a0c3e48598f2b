"""The files of a set of recordings, and the classes and subjects that their paths name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from metasight.errors import InputError
from metasight.io.read import SUFFIXES
from metasight.io.series.hints import common_prefix, named, names_a_subject

_RECORDINGS = (
    *SUFFIXES,
    *(kind + packed for kind in (".txt", ".log", ".mat", ".ts") for packed in ("", ".gz", ".xz")),
)
_PROSE = re.compile(r"(?i)(read_?me|licen[cs]e|copying|changelog|citation)\b")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_DEEPEST_FOLDER, _MOST_WORDS = 3, 6
_BREAK = r"_\-. "
# Parts of a name that the breaks do not set apart: sub_1 and P1, and the Walk of P1Walk.
_NUMBERED_SUBJECT = (
    r"(?i)(?<![a-z])((?:sub|subj|subject|user|participant|patient|person|[pmf])[-_ ]?\d+)[^/]*$"
)
_AFTER_NUMBER = r"\d([^\W\d_]{3,})\d*\.[^/]*$"


def files_under(folder: Path) -> list[Path]:
    """What may be a recording, with run2 before run10."""
    found = [
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if not _PROSE.match(name)
    ]
    hidden = (".", "~$", "__MACOSX")
    found = [f for f in found if not any(p.startswith(hidden) for p in f.relative_to(folder).parts)]
    known = [file for file in found if file.name.lower().endswith(_RECORDINGS)]
    if not (found := known or [file for file in found if not file.suffix]):
        raise InputError(f"{folder}: It holds no CSV, text, Excel, Parquet or .mat file.")
    return sorted(found, key=_natural)


def _natural(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def short_names(files: Sequence[str], among: Sequence[str] = ()) -> list[str]:
    """Each path from the folder that holds them all, or that holds all of `among`."""
    root = os.path.commonpath([_whole(file).parent for file in among or files])
    return [_whole(file).relative_to(root, walk_up=True).as_posix() for file in files]


def _whole(file: str | Path) -> Path:
    return Path(os.path.normpath(Path(file).absolute()))


def matched(pattern: str, files: Sequence[str], *, required: bool = False) -> list[str | None]:
    """What the pattern's first group, or all of it, finds in each name, or else in the path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}.") from None
    found = []
    for path in map(Path, files):
        whole = _whole(path).as_posix()
        hits = [*compiled.finditer(path.name)][:1] or [*compiled.finditer(whole)][-1:]
        found.append(hits[0][min(compiled.groups, 1)] if hits else None)
        if required and not found[-1]:
            raise InputError(
                f"{path}: The pattern {pattern!r} finds nothing in its path. Widen it."
            )
    return found


@dataclass(frozen=True)
class Part:
    """A folder or a word of the name that differs between files. `pattern` finds it."""

    pattern: str
    values: list[str]
    is_folder: bool
    is_first_word: bool

    @property
    def count(self) -> int:
        return len(set(self.values))

    @property
    def names_subjects(self) -> bool:
        prefixes = {common_prefix([value]) for value in set(self.values)}
        if prefixes == {"m", "f"}:
            return True
        prefix = prefixes.pop() if len(prefixes) == 1 else None
        return prefix is not None and (prefix in ("s", "p", "u", "m") or names_a_subject(prefix))

    @property
    def names_states(self) -> bool:
        return any(named("state", value) for value in set(self.values))

    @property
    def is_numbers(self) -> bool:
        return all(value.isdigit() for value in self.values)

    @property
    def place(self) -> str:
        return "folder" if self.is_folder else "name"


def parts_of(files: Sequence[str]) -> list[Part]:
    # Where every folder is numbered, as walk_1 and jog_9 are, the word alone comes first.
    folders = [
        rf"/{whole}(?:/[^/]+){{{up}}}$"
        for up in range(1, _DEEPEST_FOLDER + 1)
        for whole in (r"([^\W\d_]+)[-_ ]\d+", "([^/]+)")
    ]
    words = [
        rf"/(?:[^/{_BREAK}]+[{_BREAK}]+){{{before}}}({word})[^/]*\.[^/]*$"
        for before in range(_MOST_WORDS)
        for word in (r"[^\W\d_]++", rf"[^/{_BREAK}]++")
    ]
    parts = []
    for pattern in [*folders, *words, _NUMBERED_SUBJECT, _AFTER_NUMBER]:
        values = [value for value in matched(pattern, files) if value]
        distinct = {value.lower() for value in values}
        if len(values) == len(files) and len(distinct) > 1 and not distinct <= _SPLITS:
            parts.append(Part(pattern, values, pattern in folders, pattern in words[:2]))
    return parts


def class_part(parts: Sequence[Part]) -> Part | None:
    """Words before numbers, a folder before the name, and then the fewest values."""

    def fits(part: Part) -> bool:
        prefix = common_prefix(set(part.values))
        if part.is_folder or prefix is None:
            return not part.names_subjects
        # run1, run2 and run3 are numbered files, where class1 and class2 each come again.
        serial = not prefix or named("case", prefix) or part.count == len(part.values)
        return not serial and not part.names_subjects

    def rank(part: Part) -> tuple[int, ...]:
        return not part.names_states, part.is_numbers, not part.is_folder, part.count

    return min(filter(fits, parts), key=rank, default=None)


def subject_part(parts: Sequence[Part], labels: Sequence[object] | None) -> Part | None:
    """`labels` has each file's class, if files have one: a folder of one class is no subject."""

    def fits(part: Part) -> bool:
        if part.count == len(part.values):
            return False
        if part.names_subjects:
            return True
        worded = all(value.isalpha() for value in part.values)
        pairs = set(zip(part.values, labels, strict=True)) if labels else None
        classes = pairs is not None and len(pairs) == part.count == len(set(labels or ()))
        leading = part.is_numbers and part.is_first_word
        possible = (part.is_folder or worded or leading) and not part.names_states
        return part.count > 2 and possible and not classes

    def rank(part: Part) -> tuple[int, ...]:
        return not part.names_subjects, not part.is_folder, part.count

    return min(filter(fits, parts), key=rank, default=None)
