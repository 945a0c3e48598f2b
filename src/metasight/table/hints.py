"""What a column's name suggests about its role. The values decide, in `roles` and `grouping`."""

from enum import Flag, auto
from functools import lru_cache
from itertools import pairwise

from metasight.io.names import named_as_identifier, named_as_serial, words_of


class Hint(Flag):
    NONE = 0
    IDENTIFIER = auto()  # `store_id`, `order_no`, `patient`
    SERIAL = auto()  # an identifier only if it never repeats: `no`, `index`, `Unnamed: 0`
    NUMBERED = auto()  # ends as identifiers do: `id`, `number`, `code`, `name`
    PERSON = auto()  # who the rows are about: `patient`, `CustomerID`, or `id` alone
    THING = auto()  # where they come from: `store`, `device_id`
    KIND = auto()  # a code for a category: `category_id`, `zip`
    QUANTITY = auto()  # a measurement that may well count up in steps of one: `age`, `rank`
    PERIOD = auto()  # a count of time, with one row to each: `year`, `t`, `time_index`
    DATE = auto()
    EVENT = auto()  # what may have a date: `joined`, `start`, `due`
    ORIGIN = auto()  # a date that is an age rather than the time of the row: `birth_date`
    PROSE = auto()


IDENTIFYING = Hint.IDENTIFIER | Hint.SERIAL


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSONS = _set(
    "customer cust client patient subject user participant person account member student "
    "employee speaker household"
)
_THINGS = _set(
    "device session store shop site branch hospital clinic school machine sensor station farm"
)
# Before `number`, these make an identifier; `reynolds` does not.
_RECORDS = _set(
    "order invoice ticket serial case policy phone record claim receipt transaction reference "
    "ref sample row line entry card loan booking obs observation seq sequence s sl sr"
)
_SUFFIXES = _set("id no nr nbr num number key code name")
_KINDS = _set(
    "category cat type kind class group status region country state city zip zipcode postcode "
    "postal department dept brand model"
)
_QUANTITIES = _set(
    "age rank ranking position percentile score dose size length height width depth weight "
    "distance temperature temp speed level count amount price duration tenure angle pressure"
)
_PERIODS = _set("year yr quarter month week day hour minute period time t")
_DATES = _set(
    "date datetime timestamp time day dob birthday birthdate when created updated datum fecha"
)
_EVENTS = _set(
    "start begin end due expiry expires deadline signup sold paid sent seen visit arrival "
    "departure admission discharge delivery purchase month week period dt"
)
_ORIGINS = _set("birth birthday birthdate dob born built founded manufactured")
_PROSE = _set("text title description comment note notes review message query subject summary")


@lru_cache(maxsize=4096)
def hints_of(name: str) -> Hint:
    words = words_of(name)
    stem = [word for word in words if word not in _SUFFIXES]
    # `customerid` and `userid` are written as one word.
    subject = "".join(stem).removesuffix("id") if "".join(stem) != "id" else ""
    about = {subject, "".join(stem)}
    numbered = named_as_serial(name) or words[-1:] == ["nbr"]
    is_person = bool(about & _PERSONS) or words == ["id"]
    is_record = numbered and bool(stem) and stem[-1] in _RECORDS and stem != words
    is_bare = numbered and (not stem or len(words) == 1)
    # In `city_mpg` and `lines_of_code`, the word names no category.
    is_kind = (
        len(stem) == 1 and (stem[0] in _KINDS or (words[-1] == "code" and not is_record))
    ) or (bool(stem) and stem[-1] in _KINDS and words[-1] in _SUFFIXES)
    # `sales_to_date` is a sum, and `days_since_date` or `wait_time` a duration.
    is_span = ("to", "date") in pairwise(words) or not {"since", "days", "until"}.isdisjoint(words)
    is_moment = not _DATES.isdisjoint(words) or (len(words) > 1 and words[-1] in ("at", "on"))
    found = {
        Hint.IDENTIFIER: named_as_identifier(name) or is_person or (is_record and len(stem) == 1),
        Hint.SERIAL: is_record or is_bare,
        Hint.NUMBERED: bool(words) and words[-1] in _SUFFIXES,
        Hint.PERSON: is_person,
        Hint.THING: bool(about & _THINGS),
        Hint.KIND: is_kind and not is_person,
        Hint.QUANTITY: not _QUANTITIES.isdisjoint(words) and not numbered,
        Hint.PERIOD: bool(words) and words[0] in _PERIODS,
        Hint.DATE: is_moment and not is_span,
        Hint.EVENT: any(word in _EVENTS or word.endswith("ed") for word in words[-2:])
        and not is_span
        and _QUANTITIES.isdisjoint(words),
        Hint.ORIGIN: not _ORIGINS.isdisjoint(words),
        Hint.PROSE: not _PROSE.isdisjoint(words),
    }
    return Hint(sum(hint.value for hint, holds in found.items() if holds))
