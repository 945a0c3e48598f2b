"""What a column's name hints at. A hint is no verdict: the values decide."""

import re

_ID_WORDS = frozenset({"id", "uuid", "guid"})
_SERIAL_WORDS = frozenset({"no", "nr", "num", "number", "key", "code", "index", "idx", "row"})
_ENTITY = re.compile(
    r"(customer|cust|client|patient|subject|user|participant|person|account|member|student"
    r"|employee|speaker|device|session|household)(id|no|nr|num|number|key|code|name)?"
)


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_entity(name: str) -> bool:
    """Whether the name is that of someone with several rows: `patient`, `CustomerID`."""
    return bool(_ENTITY.fullmatch("".join(words_of(name))))


def named_as_identifier(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (bool({words[0], words[-1]} & _ID_WORDS) or names_an_entity(name))


def named_as_serial(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words == ["unnamed"] or words[-1] in _SERIAL_WORDS)
