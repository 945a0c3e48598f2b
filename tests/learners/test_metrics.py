import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from metasight import metrics


@given(seed=st.integers(0, 10**6), classes=st.integers(2, 6), levels=st.sampled_from([2, 1000]))
def test_scores_equal_scikit_learns_with_and_without_ties(seed, classes, levels):
    random = np.random.default_rng(seed)
    y = np.append(np.arange(classes), random.integers(classes, size=40))
    counts = random.integers(1, levels + 1, size=(len(y), classes))
    chances = counts / counts.sum(axis=1, keepdims=True)
    given_scores = chances[:, 1] if classes == 2 else chances
    assert metrics.hand_till_auc(y, chances) == pytest.approx(
        reference.roc_auc_score(y, given_scores, multi_class="ovo")
    )
    assert metrics.average_precision(y == 1, chances[:, 1]) == pytest.approx(
        reference.average_precision_score(y == 1, chances[:, 1])
    )
    assert metrics.log_loss(y, chances) == pytest.approx(reference.log_loss(y, chances))
    assert metrics.balanced_accuracy(y, chances.argmax(axis=1)) == pytest.approx(
        reference.balanced_accuracy_score(y, chances.argmax(axis=1))
    )


def test_forward_folds_never_train_on_the_present_or_the_future():
    times = np.random.default_rng(0).integers(30, size=200).astype(float)
    splits = metrics.forward_splits(times)
    assert len(splits) == 5
    assert all(times[train].max() < times[test].min() for train, test in splits)


def test_lineages_stay_whole_and_are_reshuffled_by_the_seed():
    lineages = np.random.default_rng(0).integers(40, size=300)
    splits = metrics.lineage_splits(lineages, seed=0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(300))
    assert not any(set(lineages[train]) & set(lineages[test]) for train, test in splits)
    assert splits[0][1].tolist() != metrics.lineage_splits(lineages, seed=1)[0][1].tolist()


def test_score_lost_by_hand():
    truth = np.array([[0.9, 0.8, 0.7], [0.6, np.nan, 0.9]])
    predicted = np.array([[0.1, 0.9, 0.0], [0.5, 0.9, 0.1]])
    assert metrics.score_lost(truth, predicted) == pytest.approx((0.1 + 0.3) / 2)
    assert metrics.score_lost(truth, predicted, picks=2) == 0


def test_thinned_rows_keep_enough_of_each_class_from_all_over():
    y = np.repeat([0, 1], [999_970, 30])
    rows = metrics.shuffled_rows(y, np.array([2_000, 25]), np.random.default_rng(0))
    common, rare = np.bincount(y[rows])
    assert 2_000 < common < 5_000
    assert rare == 30
    assert abs(rows[:500].mean() - 500_000) < 60_000
