"""Numbers as people write them: decimal commas, thousands, currency, limits, accountants' minus."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metasight.io.columns import MISSING_WORDS
from metasight.io.formats.text import Column, among, matches, without

# Among numbers these mean "no value". Among words, `none` or `-` may be a category.
GAPS = MISSING_WORDS | {
    *("na", "n.a.", "n.a", "none", "nil", "missing", "unknown", "<null>", "\\n", "nat", "-nan"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "..."),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"),
}
COMMON_GAPS = ("", "?", "NA", "N/A", "n/a", "null", "NULL", "None", "#N/A")
UNIT = "[$€£¥₹%]"
LIMIT = "^(?:[<>]=?|[≤≥]) ?"
CODE_NAME = re.compile(r"(?i)(?<![a-z])(id|icd|code|version|section|chapter|class|label)(?![a-z])")
_LOOSE = re.compile(
    rf"(?i)({LIMIT})?[-+\N{{MINUS SIGN}}($€£¥₹\s]{{0,4}}"
    r"([.,]?\d[\d.,'\N{RIGHT SINGLE QUOTATION MARK}\s]{0,400}(e[-+]?\d+)?|inf|infinity)"
    r"[-)$€£¥₹%\s]{0,4}"
)
_REWRITES = (
    (LIMIT, ""),
    ("\N{MINUS SIGN}", "-"),
    (rf" ?{UNIT} ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^\+", ""),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
)
_BARE = r"-?\d*[.,]?\d+(?:[eE][-+]?\d+)?"
_BARE_LINES = re.compile(rf"(?:(?: *{_BARE} *|{'|'.join(map(re.escape, COMMON_GAPS))})\n)++")
# -1.5, 1.05 and 1.2345 number no section, and unlike 1.234 they hold no thousands separator.
_MEASURED = re.compile(
    r"(?m)^ *(?!-?[1-9]\d{0,2}[.,]\d{3} *$)(?=-|\d+[.,](?:0[1-9]|\d{3}))-?\d+([.,])"
)


def _pattern(decimal: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{other} ']\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(,\d\d)+,\d{3}"  # lakhs
    digits = rf"({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^-?(({digits})(e[-+]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_gap(value: str) -> bool:
    return value.lower() in GAPS


def looks_like_one(value: str) -> bool:
    return bool(_LOOSE.fullmatch(value))


def measured_with(name: str, examples: Sequence[str | None]) -> str | None:
    """The decimal mark of a column that starts with bare numbers which cannot be codes."""
    lines = "\n".join(filter(None, examples)) + "\n"
    found = _MEASURED.search(lines)
    return (
        found[1] if found and _BARE_LINES.fullmatch(lines) and not CODE_NAME.search(name) else None
    )


def bare(column: Column) -> np.ndarray | None:
    """The correctly rounded floats, if each cell is a gap or a number as programs write them."""
    for gaps in ((), COMMON_GAPS):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so try one chunk at a time, and a few cells first.
            parts = [
                without(part, gaps).cast(pa.float64()) for part in (column[:20], *column.chunks)
            ]
            return pa.chunked_array(parts[1:], pa.float64()).to_numpy()
    return None


def integers(column: Column) -> np.ndarray | None:
    """Exact beyond 2**53, as nanosecond clocks and long identifiers need. 007 may be a code."""
    with suppress(pa.ArrowInvalid):
        _, values = (part.cast(pa.int64()) for part in (column[:20], column))
        padded = pc.and_(pc.starts_with(column, "0"), pc.not_equal(column, "0"))
        if not (values.null_count or pc.any(pc.or_(padded, pc.starts_with(column, "-0"))).as_py()):
            return values.to_numpy()
    return None


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    for part in (values[:200], values):
        if not ((np.abs(part) < 2**53) & (np.floor(part) == part)).all():
            return values
    return values.astype(np.int64)


@dataclass(frozen=True)
class Spellings:
    """Distinct values without signs and units, and which are gaps or fit each decimal mark."""

    text: pa.Array
    gaps: np.ndarray
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, values: pa.Array) -> Spellings:
        if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
            values = pc.utf8_normalize(values, "NFKC")
        text = pc.ascii_lower(values)
        gaps = among(text, GAPS)
        if (odd := ~matches(text, f"^{_BARE}$") & ~gaps).any():
            written = text.filter(odd)
            for pattern, replacement in _REWRITES:
                written = pc.replace_substring_regex(written, pattern, replacement)
            text = pc.replace_with_mask(text, pa.array(odd), written)
        return cls(text, gaps, {mark: matches(text, form) for mark, form in _PATTERNS.items()})

    def shown_mark(self) -> str | None:
        """The decimal mark under which more of the values are numbers, if there is one."""
        point, comma = (self.fits[mark].sum() for mark in ".,")
        return None if point == comma else "." if point > comma else ","

    def doubtful(self) -> str | None:
        """A value such as 1,234, which the two marks read differently."""
        found = np.flatnonzero(matches(self.text, "[.,]") & self.fits["."] & self.fits[","])
        return self.text[found[0]].as_py() if len(found) else None

    def values(self, mark: str) -> np.ndarray:
        """NaN for whatever is not a number."""
        text = pc.if_else(self.fits[mark], self.text, "nan")
        for grouping in " '" + ".,".replace(mark, ""):
            text = pc.replace_substring(text, grouping, "")
        return pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
