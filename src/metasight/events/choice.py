"""The estimator that suits some labelled series."""

from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError
from metasight.events.classifier import EventClassifier
from metasight.events.estimator import StoredEstimator
from metasight.events.regressor import EventRegressor
from metasight.events.timeline.estimators import RecordingClassifier, RecordingRegressor
from metasight.io.series.seriesset import SeriesData

# With fewer cases of a class than this, each of so many frames, the examples are their windows.
_FEW_CASES, _LONG_CASE = 5, 5_000
_OPTIONS = {"class_weight": "--balanced"}


def estimator_for(
    data: SeriesData, *, timeline: bool | None, **settings: Any
) -> tuple[Any, list[str]]:
    """The estimator, with those `settings` that are not None, and notes on the choice."""
    if data.y is None:
        raise InputError(
            "There are no labels. Name their column (--target), their file (--labels) or their "
            "place in each file's path (--label-pattern); for life until failure, see --time-left."
        )
    settings = {name: value for name, value in settings.items() if value is not None}
    per_row, notes = data.per_row, []
    of_cases = settings.keys() & {"max_conditions", "effort"}
    if timeline is None and not per_row and not data.numeric and not of_cases:
        few = pd.Series(data.y).value_counts().median() < _FEW_CASES
        if per_row := bool(few and np.median(data.X.lengths) >= _LONG_CASE):
            notes.append("The cases are few and long, so each row is labelled. See --no-timeline.")
    make: type[StoredEstimator]
    if per_row:
        make = RecordingRegressor if data.numeric else RecordingClassifier
    else:
        make = EventRegressor if data.numeric else EventClassifier
    for name in settings.keys() - make().get_params().keys():
        option = _OPTIONS.get(name, f"--{name.replace('_', '-')}")
        what = (
            f"{'an amount' if data.numeric else 'a class'} for each {'row' if per_row else 'case'}"
        )
        raise InputError(f"These labels are {what}, and {option} does not apply. Leave it out.")
    return make(**settings), notes
