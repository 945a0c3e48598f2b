"""Numbers as people write them: decimal commas, thousands, currency and accountants' minus."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metasight.io.columns import MISSING_WORDS

# Among numbers these mean "no value". Among words, `none` or `-` may be a category.
GAPS = MISSING_WORDS | {
    *("na", "n.a.", "n.a", "none", "nil", "missing", "unknown", "<null>", "\\n", "nat", "-nan"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "..."),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"),
}
_UNIT = "[$€£¥₹%]"
_LOOSE = re.compile(
    r"[-+\N{MINUS SIGN}($€£¥₹\s]{0,4}([.,]?\d[\d.,'\N{RIGHT SINGLE QUOTATION MARK}\s]{0,400}"
    r"(e[-+]?\d+)?|inf|infinity)[-)$€£¥₹%\s]{0,4}",
    re.IGNORECASE,
)
_REWRITES = (
    ("\N{MINUS SIGN}", "-"),
    (rf" ?{_UNIT} ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^\+", ""),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
)
_PLAIN = r"^-?\d*[.,]?\d+(e[-+]?\d+)?$"


def _pattern(decimal: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{other} ']\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
    if decimal == ",":
        grouped = grouped.partition("|")[0]  # lakhs are written with a decimal point only
    digits = rf"({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^-?(({digits})(e[-+]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_gap(value: str) -> bool:
    return value.lower() in GAPS


def looks_like_one(value: str) -> bool:
    return bool(_LOOSE.fullmatch(value))


@dataclass(frozen=True)
class Spellings:
    """Distinct values, which are gaps, and which are numbers under each decimal mark."""

    text: pa.Array
    gaps: np.ndarray
    fits: dict[str, np.ndarray]
    has_units: bool

    @classmethod
    def of(cls, values: pa.Array) -> Spellings:
        if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
            values = pc.utf8_normalize(values, "NFKC")
        text = pc.ascii_lower(values)
        gaps = _flags(pc.is_in(text, pa.array(sorted(GAPS))))
        odd = ~_flags(pc.match_substring_regex(text, _PLAIN)) & ~gaps
        written = text.filter(pa.array(odd))
        has_units = bool(_flags(pc.match_substring_regex(written, _UNIT)).any())
        if odd.any():
            for pattern, replacement in _REWRITES:
                written = pc.replace_substring_regex(written, pattern, replacement)
            text = pc.replace_with_mask(text, pa.array(odd), written)
        fits = {mark: _flags(pc.match_substring_regex(text, p)) for mark, p in _PATTERNS.items()}
        return cls(text, gaps, fits, has_units)

    def shown_mark(self) -> str | None:
        """The decimal mark under which more of the values are numbers, if there is one."""
        point, comma = (self.fits[mark].sum() for mark in ".,")
        return None if point == comma else "." if point > comma else ","

    def doubtful(self) -> str | None:
        """A value such as 1,234, which the two marks read differently."""
        marked = _flags(pc.match_substring_regex(self.text, "[.,]"))
        found = np.flatnonzero(marked & self.fits["."] & self.fits[","])
        return self.text[found[0]].as_py() if len(found) else None

    def values(self, mark: str) -> np.ndarray:
        """NaN for whatever is not a number."""
        text = pc.if_else(pa.array(self.fits[mark]), self.text, "nan")
        for grouping in " '" + ".,".replace(mark, ""):
            text = pc.replace_substring(text, grouping, "")
        return pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()


def _flags(found: pa.Array) -> np.ndarray:
    return found.to_numpy(zero_copy_only=False)
