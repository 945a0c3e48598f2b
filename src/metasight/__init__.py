"""Learned meta-features for tables and time series. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metasight.learners.portfolio import make_learner as make_learner

_HOMES = {
    "make_learner": "learners.portfolio",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'metasight' has no attribute {name!r}")
    return getattr(import_module(f"metasight.{_HOMES[name]}"), name)
