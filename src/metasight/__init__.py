"""Learned meta-features for tables and time series. Names load on first use."""

lazy from importlib.metadata import version as _version

lazy import metasight.events as events
lazy import metasight.study.bayes as bayes
lazy from metasight.advisor.advisor import Advisor, advise
lazy from metasight.advisor.estimators import AbstractNet, MetaFeatureCleaner
lazy from metasight.checkup.check import check
lazy from metasight.errors import InputError
lazy from metasight.learners.evaluate import evaluate
lazy from metasight.learners.pipeline import make_learner
lazy from metasight.measures.describe import describe
lazy from metasight.measures.description import combine
lazy from metasight.measures.extractor import MetaFeatureExtractor
lazy from metasight.measures.plan import measure_of, output_names
lazy from metasight.measures.registry import Undefined, intermediate, measure, summary
lazy from metasight.metabase.build import build
lazy from metasight.metabase.store import MetaBase
lazy from metasight.report.pages import write_report
lazy from metasight.study.experiment import run_study
lazy from metasight.table.prepare import prepare
lazy from metasight.table.read import read_table

__all__ = [
    "AbstractNet",
    "Advisor",
    "InputError",
    "MetaBase",
    "MetaFeatureCleaner",
    "MetaFeatureExtractor",
    "Undefined",
    "advise",
    "bayes",
    "build",
    "check",
    "combine",
    "describe",
    "evaluate",
    "events",
    "intermediate",
    "make_learner",
    "measure",
    "measure_of",
    "output_names",
    "prepare",
    "read_table",
    "run_study",
    "summary",
    "write_report",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return _version("metasight")
    raise AttributeError(f"module 'metasight' has no attribute {name!r}")
