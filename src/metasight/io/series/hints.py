"""What the name of a series' column, file or folder hints at. The values have the last word."""

import re
from collections.abc import Iterable
from typing import Any

from metasight.io.columns import fold
from metasight.io.names import names_an_entity

_CASES = (
    "case|series|instance|recording|record|sequence|trial|run|sample|rep|repetition|take|"
    "experiment|segment|window|file|file ?name"
)
_MACHINES = (
    "machine|unit|engine|pump|motor|bearing|turbine|rig|asset|vehicle|robot|animal|cow|mouse|rat|"
    "athlete|player|driver|operator|volunteer|wearer|worker|subj|sub|pid|serial"
)
_SERIAL = " ?(id|no|nr|num|number|name|code)"
_UNITS = "sec(ond)?s?|ms|millis(econds)?|micros(econds)?|nanos(econds)?"
# Patterns for folded words, the surest first.
_PATTERNS = {
    "id": (rf"({_CASES}){_SERIAL}", "id", "case|series|instance", _CASES, r".+ id"),
    "case": (rf"({_CASES}|session)({_SERIAL})?|id",),
    "machine": (rf"({_MACHINES})({_SERIAL})?",),
    "time": (
        "time|time ?stamp|date ?time",
        rf"time(stamp)? .+|t|ts|date|frame|(time ?)?(step|point)s?|{_UNITS}|minutes?|hours?|days?",
    ),
    "clock": (
        rf"(.+ )?(time|timestamp|stamp|date|datetime|clock|uptime|elapsed|epoch|unix|utc)( .+)?|"
        rf"t|ts|t (s|{_UNITS})|{_UNITS}|cycles?|ticks?",
    ),
    "counter": (r"(.+ )?(counter|seq|sequence|index|idx|packet|sample|frame|row)( .+)?",),
    "target": ("label|target|class|class ?(label|name|val|value)",),
    "outcome": (
        "activity|anomaly|fault|failure|occupancy|occupied|gesture|(sleep )?stage|annotation|"
        "behaviou?r|rul|remaining (useful )?life",
    ),
    # Values that name what a person does or how a machine is, and so hardly a subject.
    "state": (
        "(walk|run|runn|jog|jogg|sit|sitt|stand|lay|ly|rest|sleep|fall|jump|cycl|eat)(ing)?|"
        "(up|down)?stairs|idle|still|(ab)?normal|healthy|faulty?|broken|good|bad|ok|inner|outer",
    ),
    "labels": (r"(.+ )?(labels?|annotations?|annot|ann|events|targets?|truth)( .+)?",),
    "rows": (r".+ (sample|frame|row|index|idx)s?",),
    "marker": (r"change ?point|(.+ )?(label|class|target|anomaly)( id| code| name| no)?",),
    "channel": ("channel|variable|sensor|signal|dimension",),
    "value": ("value|reading",),
    "start": (r"(start|begin|onset|from)( .+)?|(t|time) ?start",),
    "end": (r"(end|stop|offset|to|until)( .+)?|(t|time) ?(end|stop)",),
    "duration": (r"duration( .+)?",),
}
_NUMBERED = re.compile(r"(\D*?)[-_ ]?\d+")
_UNIT_SUFFIX = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])$")


def by_name(role: str, columns: Iterable[Any]) -> Any:
    """The column whose name fits the role best, or None."""
    return next(iter(all_by_name(role, columns)), None)


def all_by_name(role: str, columns: Iterable[Any]) -> list[Any]:
    words = {name: _words(name) for name in columns}
    found = (n for pattern in _PATTERNS[role] for n in words if re.fullmatch(pattern, words[n]))
    return list(dict.fromkeys(found))


def named(role: str, name: Any) -> bool:
    return by_name(role, [name]) is not None


def names_a_subject(name: Any) -> bool:
    """A person or a machine: something that several recordings may come from."""
    return names_an_entity(str(name)) or named("machine", name)


def common_prefix(values: Iterable[Any]) -> str | None:
    """The `s` of s01, s02 and s03; None unless all are one prefix and a number."""
    found = [_NUMBERED.fullmatch(str(value)) for value in values]
    prefixes = {fold(match[1]) if match else None for match in found}
    return prefixes.pop() if len(prefixes) == 1 else None


def match_names(wanted: Iterable[str], present: Iterable[str]) -> list[str | None]:
    """Each wanted name as it is spelled in `present`: in any letter case, and with or without a
    unit in brackets. Two different units never match."""
    exact = {name: name for name in present}
    folded = {fold(name): name for name in exact}
    bare = {_UNIT_SUFFIX.sub("", key): name for key, name in folded.items()}
    return [
        exact.get(name)
        or folded.get(fold(name))
        or bare.get(fold(name))
        or folded.get(_UNIT_SUFFIX.sub("", fold(name)))
        for name in wanted
    ]


def _words(name: Any) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))))
