"""Every choice that changes the names or the values of a description."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

from metasight.errors import InputError, unknown_name

CHOICES: dict[str, tuple[str | None, ...]] = {
    "scaling": (None, "standard", "min-max", "robust"),
    "encoding": ("indicators", "one-hot", "one-hot-full", None),
    "score": ("accuracy", "balanced-accuracy", "f1", "kappa", "auc"),
    "criterion": ("gini", "entropy"),
}
SUMMARIES = ("min", "mean", "max")
_LEAST = {"seed": 0, "folds": 2, "bins": 2, "max_depth": 1, "min_samples_leaf": 1}
_MAY_BE_NONE = ("bins", "max_depth")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `describe` that decide its result.

    families           "paper", "pymfe", "all", or a list of families
    measures           names of measures or families, used instead of `families`
    summaries          how each vector becomes numbers; None leaves vectors out of `values`
    seed               of every sample, interpolated point and broken tie
    exact              never sample, whatever the size
    scaling            of the numeric view: None, "standard", "min-max" or "robust"
    encoding           "indicators" (one per level, one in all for two levels), "one-hot" (none
                       for the commonest level), "one-hot-full", or None to leave categories out
    bins               per numeric column in the discrete view; None is the cube root of the rows
    folds, shuffle     the landmarkers' stratified folds
    score              theirs: "accuracy", "balanced-accuracy", "f1", "kappa" or "auc"
    landmark_fraction  the share of rows that they use
    criterion, max_depth, min_samples_leaf   the model-based family's tree, as in scikit-learn
    """

    families: tuple[str, ...] = ("paper",)
    measures: tuple[str, ...] | None = None
    summaries: tuple[str, ...] = SUMMARIES
    seed: int = 0
    exact: bool = False
    scaling: str | None = None
    encoding: str | None = "indicators"
    bins: int | None = None
    folds: int = 10
    shuffle: bool = False
    score: str = "accuracy"
    landmark_fraction: float = 1.0
    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_leaf: int = 1

    @classmethod
    def of(cls, **given: Any) -> Settings:
        """Settings from keywords as a user types them, checked."""
        return _settings(**{name: _checked(name, value) for name, value in given.items()})


_settings = lru_cache(maxsize=64)(Settings)


def _checked(name: str, value: Any) -> Any:
    if name in ("families", "measures", "summaries"):
        return _names(name, value)
    if name in CHOICES:
        spelled = value.lower().replace("_", "-") if isinstance(value, str) else value
        if spelled not in CHOICES[name]:
            raise unknown_name(name, value, CHOICES[name])
        return spelled
    if name in _LEAST:
        if value is None and name in _MAY_BE_NONE:
            return None
        return whole_number(name, value, _LEAST[name])
    if name == "landmark_fraction":
        if not (isinstance(value, Real) and 0 < float(value) <= 1):
            raise InputError(f"{name} must be above 0 and at most 1, not {value!r}.")
        return float(value)
    if name in ("exact", "shuffle"):
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    raise unknown_name("option", name, [field.name for field in fields(Settings)])


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, (int, Integral)) or not least <= int(value) < 2**63:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _names(option: str, given: Any) -> tuple[str, ...] | None:
    if given is None:
        return None if option == "measures" else ()
    if isinstance(given, str):
        return (given,)
    if given is SUMMARIES:
        return SUMMARIES
    if not isinstance(given, Iterable):
        given = [given]
    # A decorated function stands for its name.
    return tuple(dict.fromkeys(str(getattr(item, "__name__", item)).rstrip("_") for item in given))
