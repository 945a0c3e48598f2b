"""Event metafeatures: classify time series by the events in them. Names load on first use.

signals, channels, kinds/ and spaces turn series into events. conditions/ learns boxes over
events for `EventClassifier` and `EventTransformer`; tclass/ is the published method.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metasight.events.channels import BandEnergy as BandEnergy
    from metasight.events.channels import Combination as Combination
    from metasight.events.channels import Difference as Difference
    from metasight.events.channels import RollingRMS as RollingRMS
    from metasight.events.classifier import EventClassifier as EventClassifier
    from metasight.events.conditions.condition import Condition as Condition
    from metasight.events.explanation import Contribution as Contribution
    from metasight.events.explanation import Explanation as Explanation
    from metasight.events.kinds.registry import event_kind as event_kind
    from metasight.events.samples import make_bearings as make_bearings
    from metasight.events.samples import make_cbf as make_cbf
    from metasight.events.spaces import find_events as find_events
    from metasight.events.tclass.model import TClass as TClass
    from metasight.events.tclass.segmentation import DirectedSegmentation as DirectedSegmentation
    from metasight.events.tclass.segmentation import (
        UndirectedSegmentation as UndirectedSegmentation,
    )
    from metasight.events.tclass.segmentation import disparity as disparity
    from metasight.events.transformer import EventTransformer as EventTransformer
    from metasight.events.validation import cross_validate as cross_validate
    from metasight.io.series.convert import as_series as as_series
    from metasight.io.series.read import read_series as read_series
    from metasight.io.series.seriesset import SeriesData as SeriesData
    from metasight.io.series.seriesset import SeriesSet as SeriesSet

_HOMES = {
    "io.series.convert": ("as_series",),
    "io.series.read": ("read_series",),
    "io.series.seriesset": ("SeriesData", "SeriesSet"),
    "events.channels": ("BandEnergy", "Combination", "Difference", "RollingRMS"),
    "events.classifier": ("EventClassifier",),
    "events.conditions.condition": ("Condition",),
    "events.explanation": ("Contribution", "Explanation"),
    "events.kinds.registry": ("event_kind",),
    "events.samples": ("make_bearings", "make_cbf"),
    "events.spaces": ("find_events",),
    "events.tclass.model": ("TClass",),
    "events.tclass.segmentation": ("DirectedSegmentation", "UndirectedSegmentation", "disparity"),
    "events.transformer": ("EventTransformer",),
    "events.validation": ("cross_validate",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'metasight.events' has no attribute {name!r}")
    return getattr(import_module(f"metasight.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
