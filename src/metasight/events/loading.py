"""Open a series model of any sort."""

import os

from metasight.events import storage
from metasight.events.classifier import EventClassifier
from metasight.events.estimator import StoredEstimator
from metasight.events.regressor import EventRegressor
from metasight.events.timeline.estimators import RecordingClassifier, RecordingRegressor

_ESTIMATORS = (EventClassifier, EventRegressor, RecordingClassifier, RecordingRegressor)


def load(path: str | os.PathLike[str]) -> StoredEstimator:
    """The estimator that was saved at `path`."""
    return restored(storage.load(path), path)


def restored(stored: storage.Stored, path: str | os.PathLike[str]) -> StoredEstimator:
    return next(it for it in _ESTIMATORS if it.__name__ == stored.estimator).restored(stored, path)
