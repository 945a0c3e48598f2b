"""Event metafeatures: classify time series by the events in them. Names load on first use.

signals, channels, kinds/ and spaces turn series into events. conditions/ learns boxes over
events for `EventClassifier` and `EventTransformer`; tclass/ is the published method, and
timeline/ labels each row of a long recording.
"""

lazy from metasight.events.channels import BandEnergy, Combination, Difference, RollingRMS
lazy from metasight.events.classifier import EventClassifier
lazy from metasight.events.conditions.condition import Condition
lazy from metasight.events.estimator import UnfamiliarWarning
lazy from metasight.events.explanation import Contribution, Explanation
lazy from metasight.events.kinds.registry import event_kind
lazy from metasight.events.loading import load
lazy from metasight.events.regressor import EventRegressor
lazy from metasight.events.samples import make_activities, make_bearings, make_cbf
lazy from metasight.events.spaces import find_events
lazy from metasight.events.tclass.model import TClass
lazy from metasight.events.tclass.segmentation import (
    DirectedSegmentation,
    UndirectedSegmentation,
    disparity,
)
lazy from metasight.events.timeline.estimators import RecordingClassifier, RecordingRegressor
lazy from metasight.events.transformer import EventTransformer
lazy from metasight.events.validation import cross_validate
lazy from metasight.io.series.convert import as_series
lazy from metasight.io.series.read import read_recordings, read_series
lazy from metasight.io.series.seriesset import SeriesData, SeriesSet

__all__ = [
    "BandEnergy",
    "Combination",
    "Condition",
    "Contribution",
    "Difference",
    "DirectedSegmentation",
    "EventClassifier",
    "EventRegressor",
    "EventTransformer",
    "Explanation",
    "RecordingClassifier",
    "RecordingRegressor",
    "RollingRMS",
    "SeriesData",
    "SeriesSet",
    "TClass",
    "UndirectedSegmentation",
    "UnfamiliarWarning",
    "as_series",
    "cross_validate",
    "disparity",
    "event_kind",
    "find_events",
    "load",
    "make_activities",
    "make_bearings",
    "make_cbf",
    "read_recordings",
    "read_series",
]
