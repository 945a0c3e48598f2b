import numpy as np
import pandas as pd
import pytest
from events.cases import bump
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from metasight import events
from metasight.errors import InputError

CALLS = {
    "LLLHHHLLLLLL": "Happy",
    "LLLHLLHLLHHHH": "Angry",
    "LLHLLHLLLLLLHHH": "Angry",
    "LLLLHHHHLLLLL": "Happy",
    "LLLHHHLLLL": "Happy",
    "LLHHLLHLLHHH": "Angry",
}
TECH_SUPPORT = [pd.DataFrame({"volume": list(call)}) for call in CALLS]
MOODS = np.array(list(CALLS.values()))


def loud_runs():
    runs = events.find_events(TECH_SUPPORT, "run", symbol="H")
    return runs[["time", "duration"]].to_numpy(), MOODS[runs.case]


def test_tech_support_events():
    starts, durations = loud_runs()[0].T
    assert starts.tolist() == [3, 3, 6, 9, 2, 5, 12, 4, 3, 2, 6, 9]
    assert durations.tolist() == [3, 1, 1, 4, 1, 1, 3, 4, 3, 2, 1, 3]


@pytest.mark.parametrize(
    ("centroids", "standardize", "counts", "gain", "ratio", "p"),
    [
        ([(5, 1), (4, 4)], False, [[8, 1], [0, 3]], 0.5409, 0.5890, 0.00468),
        ([(4, 4), (5, 1)], False, [[2, 7], [3, 0]], 0.4067, 0.4151, 0.01796),
        ([(4, 4), (3, 1), (9, 4)], False, [[0, 6, 3], [3, 0, 0]], 0.8113, 0.5409, 0.00248),
        ([(3, 3), (12, 1)], False, [[6, 3], [3, 0]], 0.1226, 0.1511, 0.24821),
        ([(4, 4), (5, 1)], True, [[3, 6], [3, 0]], 0.3113, 0.3113, 0.04550),
    ],
)
def test_tech_support_scores(centroids, standardize, counts, gain, ratio, p):
    model = events.DirectedSegmentation(centroids=centroids, standardize=standardize)
    assert model.fit(*loud_runs()).counts_.tolist() == counts
    assert events.disparity(counts, "gain") == pytest.approx(gain, abs=5e-5)
    assert events.disparity(counts, "gain_ratio") == pytest.approx(ratio, abs=5e-5)
    assert np.exp(-model.disparity_) == pytest.approx(p, abs=5e-6)


def test_tech_support_memberships():
    model = events.DirectedSegmentation(centroids=[(4, 4), (3, 1), (9, 4)], standardize=False)
    points = [(3, 3), (6, 1), (5, 1), (2, 2), (2, 1), (12, 3), (9, 3), (9, 4)]
    relative = model.fit(*loud_runs()).transform(points).max(axis=1)
    np.testing.assert_allclose(relative, [0.5, 0.265, 0.661, 1, 1.85, 1.35, 2.35, 10], atol=5e-4)
    binary = model.set_params(membership="binary").transform(points[:2])
    assert binary.tolist() == [[1, 0, 0], [0, 1, 0]]


def test_tech_support_needs_one_test():
    model = events.TClass().fit(TECH_SUPPORT, MOODS)
    rules = [line for line in model.rules().splitlines() if line.startswith("IF")]
    assert len(rules) == 2
    assert " HAS run: time = " in rules[0]
    assert " HAS NO run: time = " in rules[1]
    assert model.score(TECH_SUPPORT, MOODS) == 1


def test_log_tail_matches_scipy_and_outlasts_it():
    rng = np.random.default_rng(0)
    for shape in [(2, 2), (3, 8), (95, 8), (1_000, 30)]:
        for skew in (0, 0.1, 0.25):
            table = rng.poisson(30 * np.exp(skew * rng.normal(size=shape)))
            test = stats.chi2_contingency(table, correction=False)
            if test.pvalue > 1e-300:
                assert events.disparity(table) == pytest.approx(-np.log(test.pvalue), abs=1e-6)
    assert events.disparity([[5_000, 0, 0], [0, 2_500, 2_500]]) == pytest.approx(5_000)
    assert events.disparity([[3, 0, 1], [0, 0, 0], [1, 0, 4]]) == events.disparity([[3, 1], [1, 4]])


def test_local_search_beats_random_search():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 3)) * [1, 100, 0.01]
    labels = (points[:, 0] > 0) + 2 * (np.abs(points[:, 1]) > 60)
    local, random = (
        events.DirectedSegmentation(search=search).fit(points, labels)
        for search in ("local", "random")
    )
    assert local.disparity_ > random.disparity_
    assert 2 <= len(local.centroids_) <= 8
    assert all((points == centroid).all(axis=1).any() for centroid in local.centroids_)
    distances = (((points[:, None] - local.centroids_) / points.std(axis=0)) ** 2).sum(axis=2)
    np.testing.assert_array_equal(local.predict(points), distances.argmin(axis=1))


@pytest.mark.parametrize("model", [events.DirectedSegmentation(), events.UndirectedSegmentation()])
@pytest.mark.parametrize("points", [[[1.0, 2.0]], [[1.0, 2.0]] * 4, [[0.0], [1.0], [1.0]]])
def test_few_or_equal_points(model, points):
    model.fit(points, np.arange(len(points)) % 2)
    assert np.isfinite(model.transform(points)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": "boosted", "voters": 3, "smoothing": 5},
        {"learner": LogisticRegression(max_iter=500), "relative_height": True},
        {"segmentation": events.UndirectedSegmentation(), "derived": [events.Difference("x")]},
    ],
)
def test_cylinder_bell_funnel(settings):
    data = events.make_cbf(40)
    assert cross_val_score(events.TClass(**settings), data.X, data.y, cv=2).mean() > 0.75


def test_relative_time_carries_to_other_lengths():
    rng = np.random.default_rng(0)
    y = np.resize([0.3, 0.7], 20)

    def drawn(length):
        return [bump(length, at + rng.normal(0, 0.02), 0.1) for at in y]

    model = events.TClass(relative_time=True, kinds=["local_max"], global_attributes=False)
    assert model.fit(drawn(50), y > 0.5).score(drawn(400), y > 0.5) == 1
    assert "position = " in model.rules()


def test_workers_do_not_change_the_model_and_absent_channels_are_tolerated():
    X = np.random.default_rng(0).normal(size=(12, 2, 30))
    X[0, 1] = np.nan
    one, two = (events.TClass(n_jobs=jobs).fit(X, np.arange(12) % 2) for jobs in (1, 2))
    assert one.rules() == two.rules()
    assert one.predict([np.ones((2, 1))]).shape == (1,)
    with pytest.raises(InputError, match="learner 'bosted'"):
        events.TClass(learner="bosted").fit(X, np.arange(12) % 2)
