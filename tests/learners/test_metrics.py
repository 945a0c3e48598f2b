import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.model_selection import RepeatedStratifiedKFold

from metasight import folds, metrics
from metasight.advisor.accuracy import score_lost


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
    splits = folds.splits(np.zeros(200, int), times=times)
    assert len(splits) == 5
    assert all(times[train].max() < times[test].min() for train, test in splits)


@given(seed=st.integers(0, 10**6), classes=st.integers(2, 5))
def test_plain_folds_are_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    y = random.permutation(np.append(np.arange(5 * classes) % classes, random.integers(2, size=9)))
    theirs = RepeatedStratifiedKFold(n_repeats=2, random_state=seed).split(y, y)
    ours = folds.splits(y, seed=seed, repeats=2)
    assert [test.tolist() for _, test in ours] == [test.tolist() for _, test in theirs]


@given(seed=st.integers(0, 10**6), timed=st.booleans())
def test_no_group_or_copy_is_on_both_sides(seed, timed):
    random = np.random.default_rng(seed)
    y, groups, copies, times = (random.integers(most, size=120) for most in (3, 40, 100, 30))
    found = folds.splits(y, groups=groups, copies=copies, times=times if timed else None)
    assert len(found) == 5
    for train, test in found:
        assert not {*groups[train]} & {*groups[test]}
        assert not {*copies[train]} & {*copies[test]}


def test_groups_of_a_rare_class_are_spread_over_the_folds():
    groups = np.repeat(np.arange(50), 4)
    y = (groups % 10 == 0).astype(int)
    assert [y[test].sum() for _, test in folds.splits(y, groups=groups)] == [4] * 5


@given(seed=st.integers(0, 10**6), unit=st.sampled_from([1, 1e300, 1e-300]))
def test_scores_of_numbers_equal_scikit_learns_in_any_unit(seed, unit):
    y, said = np.random.default_rng(seed).normal(size=(2, 30))
    found = [metric.score(y * unit, said * unit) for metric in metrics.metrics_for("regression")]
    errors = reference.root_mean_squared_error(y, said), reference.mean_absolute_error(y, said)
    assert found / np.array([1, 1, unit, unit]) == pytest.approx(
        [reference.r2_score(y, said), reference.d2_absolute_error_score(y, said), *errors]
    )


@pytest.mark.parametrize("metric", metrics.metrics_for("classification"), ids=lambda it: it.name)
def test_guessing_scores_the_metrics_chance_level(metric):
    y, shares = np.repeat([0, 1, 2], [50, 30, 20]), np.array([0.5, 0.3, 0.2])
    guess = np.zeros(100, int) if metric.needs == "classes" else np.tile(shares, (100, 1))
    assert metric.score(y, guess) == pytest.approx(metric.chance(shares))


def test_lineages_stay_whole_and_are_reshuffled_by_the_seed():
    lineages = np.random.default_rng(0).integers(40, size=300)
    splits = folds.lineage_splits(lineages, seed=0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(300))
    assert not any(set(lineages[train]) & set(lineages[test]) for train, test in splits)
    assert splits[0][1].tolist() != folds.lineage_splits(lineages, seed=1)[0][1].tolist()


def test_score_lost_by_hand():
    truth = np.array([[0.9, 0.8, 0.7], [0.6, np.nan, 0.9]])
    predicted = np.array([[0.1, 0.9, 0.0], [0.5, 0.9, 0.1]])
    assert score_lost(truth, predicted) == pytest.approx((0.1 + 0.3) / 2)
    assert score_lost(truth, predicted, picks=2) == 0


def test_thinned_rows_keep_enough_of_each_class_from_all_over():
    y = np.repeat([0, 1], [999_970, 30])
    rows = folds.shuffled_rows(y, np.array([2_000, 25]), np.random.default_rng(0))
    common, rare = np.bincount(y[rows])
    assert 2_000 < common < 5_000
    assert rare == 30
    assert abs(rows[:500].mean() - 500_000) < 60_000
