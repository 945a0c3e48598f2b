"""Learned meta-features for tables and time series. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metasight import events as events
    from metasight.advisor.advisor import Advisor as Advisor
    from metasight.advisor.advisor import advise as advise
    from metasight.advisor.estimators import AbstractNet as AbstractNet
    from metasight.advisor.estimators import MetaFeatureCleaner as MetaFeatureCleaner
    from metasight.errors import InputError as InputError
    from metasight.io.prepare import prepare as prepare
    from metasight.io.read import read_table as read_table
    from metasight.learners.evaluate import evaluate as evaluate
    from metasight.learners.portfolio import make_learner as make_learner
    from metasight.measures.describe import describe as describe
    from metasight.measures.description import combine as combine
    from metasight.measures.extractor import MetaFeatureExtractor as MetaFeatureExtractor
    from metasight.measures.plan import measure_of as measure_of
    from metasight.measures.plan import output_names as output_names
    from metasight.measures.registry import Undefined as Undefined
    from metasight.measures.registry import intermediate as intermediate
    from metasight.measures.registry import measure as measure
    from metasight.measures.registry import summary as summary
    from metasight.metabase.build import build as build
    from metasight.metabase.store import MetaBase as MetaBase
    from metasight.report.pages import write_report as write_report
    from metasight.study import bayes as bayes
    from metasight.study.experiment import run_study as run_study

_MODULES = {"bayes": "study.bayes", "events": "events"}
_NAMES = {
    "advisor.advisor": ("Advisor", "advise"),
    "advisor.estimators": ("AbstractNet", "MetaFeatureCleaner"),
    "errors": ("InputError",),
    "io.prepare": ("prepare",),
    "io.read": ("read_table",),
    "learners.evaluate": ("evaluate",),
    "learners.portfolio": ("make_learner",),
    "measures.describe": ("describe",),
    "measures.description": ("combine",),
    "measures.extractor": ("MetaFeatureExtractor",),
    "measures.plan": ("measure_of", "output_names"),
    "measures.registry": ("Undefined", "intermediate", "measure", "summary"),
    "metabase.build": ("build",),
    "metabase.store": ("MetaBase",),
    "report.pages": ("write_report",),
    "study.experiment": ("run_study",),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
__all__ = sorted((*_HOMES, *_MODULES))


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"metasight.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"metasight.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("metasight")
    raise AttributeError(f"module 'metasight' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
