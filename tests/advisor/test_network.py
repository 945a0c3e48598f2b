import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import metasight as ms
from metasight.advisor.regressors import Forest


@parametrize_with_checks([ms.AbstractNet(epochs=100), ms.MetaFeatureCleaner()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_network_has_the_papers_layers_and_learns_through_gaps():
    random = np.random.default_rng(0)
    X = random.normal(size=(160, 5))
    Y = np.column_stack([np.abs(X[:, 0]), X[:, 1] * X[:, 2], X[:, 0] + X[:, 1]])
    gappy = np.where(random.random(Y.shape) < 0.1, np.nan, Y)
    X[::9, 4] = np.nan
    pipeline = make_pipeline(ms.MetaFeatureCleaner(), ms.AbstractNet(random_state=0))
    assert pipeline.fit(X[:120], gappy[:120]).score(X[120:], Y[120:]) > 0.7
    assert [matrix.shape[1] for matrix in pipeline[-1].network_.weights] == [64, 64, 64, 64, 16, 3]
    assert pipeline.transform(X).shape == (160, 16)


def test_cleaning_drops_the_papers_columns_and_ignores_rows_with_many_gaps():
    X = np.random.default_rng(0).normal(size=(50, 110))
    X[:, 1], X[:, 2], X[10:, 3] = 7, -3 * X[:, 0], np.nan
    X[0, 5:], X[0, 1] = np.nan, 8
    assert ms.MetaFeatureCleaner().fit(X).cleaning_.kept.tolist() == [0, *range(4, 110)]


def test_gaps_are_filled_from_ten_neighbours_on_the_normal_scale():
    X = np.random.default_rng(0).normal(size=(60, 4))
    X[::7, 3] = np.nan
    cleaner = ms.MetaFeatureCleaner().fit(X)
    scaled = np.column_stack([cleaner.cleaning_.scale.apply(X)[:, :3], X[:, 3]])
    expected = KNNImputer(n_neighbors=10).fit_transform(scaled)[:, 3]
    np.testing.assert_allclose(cleaner.transform(X)[:, 3], expected)


@pytest.mark.parametrize("leaf_rows", [3, 100])
def test_the_array_forest_predicts_as_the_one_it_came_from(leaf_rows):
    X, Y, new = np.random.default_rng(0).normal(size=(3, 80, 4))
    twin = ExtraTreesRegressor(5, min_samples_leaf=leaf_rows, max_features=0.5, random_state=1)
    ours = Forest.fit(X, Y, trees=5, leaf_rows=leaf_rows, seed=1)
    np.testing.assert_allclose(ours.apply(new), twin.fit(X, Y).predict(new), atol=1e-6)
