"""scikit-learn's contract, and the docstrings of the public names."""

import inspect
import re

import numpy as np
import pytest
from events.cases import late_peak
from sklearn.utils import estimator_checks

from metasight import events

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALL = {"scales": [1], "kinds": ["stretch"]}
SEGMENTATIONS = [events.DirectedSegmentation(n_trials=10), events.UndirectedSegmentation()]
TRANSFORMER = events.EventTransformer(n_conditions=20, **SMALL)
# These end by asking for an error on another number of columns, but series may have any length.
ANY_LENGTH = ("check_n_features_in_after_fitting", "check_classifiers_train")
ANY_LENGTH += ("check_transformer_general",)


@pytest.mark.parametrize(
    "estimator",
    [
        *(events.EventClassifier(**SMALL), events.EventRegressor(**SMALL), events.TClass()),
        *(TRANSFORMER, *SEGMENTATIONS),
    ],
    ids=lambda it: type(it).__name__,
)
def test_the_common_checks(estimator):
    for result in estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None):
        if result["status"] == "failed":
            assert result["check_name"] in ANY_LENGTH, result["exception"]
            assert re.search("number of features|n_features_in_", str(result["exception"]))


@pytest.mark.parametrize("make", [events.RecordingClassifier, events.RecordingRegressor])
def test_a_timeline_keeps_the_interface(make):
    """The other checks shuffle rows, whose order is a recording's meaning."""
    results = estimator_checks.check_estimator(make(), legacy=False, on_fail=None)
    failed = {it["check_name"]: it["exception"] for it in results if it["status"] == "failed"}
    assert len(results) > 10 and failed.keys() <= {"check_n_features_in_after_fitting"}, failed


@pytest.mark.parametrize(
    "check",
    [
        "get_feature_names_out_error",
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
    ],
)
@pytest.mark.parametrize("estimator", [TRANSFORMER, *SEGMENTATIONS], ids=type)
def test_names_and_output_containers(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", [TRANSFORMER, events.TClass()], ids=type)
def test_every_series_model_knows_what_is_familiar(estimator):
    (X, y), new = late_peak(), late_peak(10, seed=1)[0]
    estimator.fit(X, y)
    assert estimator.familiar(new).all()
    assert not np.any(estimator.familiar([case * 9.81 for case in new]))


@pytest.mark.parametrize(
    "name",
    [
        *("EventClassifier", "EventRegressor", "EventTransformer", "TClass"),
        *("RecordingClassifier", "RecordingRegressor"),
        *("DirectedSegmentation", "UndirectedSegmentation"),
        *("as_series", "cross_validate", "find_events"),
        *("make_activities", "make_bearings", "make_cbf"),
    ],
)
def test_the_docstring_lists_each_parameter(name):
    public = getattr(events, name)
    section = inspect.getdoc(public).partition("Parameters\n----------\n")[2]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^(\S[^:\n]*) : ", section, re.MULTILINE)))
    assert sorted(listed) == sorted(inspect.signature(public).parameters)
