"""scikit-learn's contract beyond its common checks, and the docstrings of the public names."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from measures.cases import blobs
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import metasight as ms

DATASETS = [blobs(rows, seed=rows) for rows in (40, 50, 60, 70)]


@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
    ],
)
@pytest.mark.parametrize("estimator", [ms.AbstractNet(epochs=100), ms.MetaFeatureCleaner()])
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_names_and_output_containers(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "check",
    [
        "estimator_repr",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
    ],
)
def test_the_extractor_passes_the_checks_that_need_no_matrix(check):
    getattr(estimator_checks, f"check_{check}")("MetaFeatureExtractor", ms.MetaFeatureExtractor())


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_names_flow_through_a_pipeline(container):
    extractor = ms.MetaFeatureExtractor(measures=["nr_attr", "nr_inst", "n3"], summaries="mean")
    pipeline = make_pipeline(extractor, ms.MetaFeatureCleaner(most_correlation=1))
    with config_context(transform_output=container):
        found = pickle.loads(pickle.dumps(pipeline.fit(DATASETS))).transform(DATASETS[::-1])
    assert type(found).__module__.startswith(container)
    assert list(found.columns) == list(pipeline.get_feature_names_out()) == ["n3.mean", "nr_inst"]
    assert found["nr_inst"].to_list() == [70, 60, 50, 40]


def test_the_extractor_can_be_searched_over():
    pipeline = make_pipeline(ms.MetaFeatureExtractor(), DummyRegressor())
    grid = {"metafeatureextractor__measures": ["nr_inst", "cor"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(DATASETS, [1, 2, 3, 4])
    assert search.predict(DATASETS[:1]).tolist() == [2.5]


def test_the_extractors_options_take_any_keyword_of_describe():
    X, y = DATASETS[0]
    extractor = ms.MetaFeatureExtractor(measures="nr_attr", options={"drop": ["a"]})
    found = clone(extractor).fit_transform([(pd.DataFrame(X, columns=list("abcd")), y)])
    assert found.tolist() == [[3]]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ms.MetaFeatureCleaner(most_correlation=95), "from 0 to 1, not 95"),
        (ms.AbstractNet(learning_rate="fast"), "positive number, not 'fast'"),
        (ms.AbstractNet(epochs=0), "1 or more, not 0"),
        (ms.MetaFeatureExtractor(options={"seed": 1}), "Set the parameter random_state"),
        (ms.MetaFeatureExtractor(options="exact"), "must be a dict"),
        (ms.MetaFeatureExtractor(options={"fold": 3}), "Did you mean 'folds'"),
    ],
)
def test_a_bad_parameter_is_named_by_fit(estimator, message):
    with pytest.raises(ms.InputError, match=message):
        estimator.fit(np.eye(5), np.arange(5))


@pytest.mark.parametrize(
    "public",
    [
        *(ms.describe, ms.combine, ms.output_names, ms.measure_of, ms.run_study),
        *(ms.measure, ms.intermediate, ms.summary),
        *(ms.MetaFeatureExtractor, ms.MetaFeatureCleaner, ms.AbstractNet),
        *(ms.bayes.correlated_t, ms.bayes.hierarchical, ms.bayes.sign, ms.bayes.signed_rank),
    ],
)
def test_the_docstring_lists_each_parameter(public):
    section = inspect.getdoc(public).partition("Parameters\n----------\n")[2]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^(\S[^:\n]*) : ", section, re.MULTILINE)))
    assert sorted(listed) == sorted(inspect.signature(public).parameters)
