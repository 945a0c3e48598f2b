import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from metasight.errors import InputError
from metasight.study import bayes


def folds(means, spread=0.02, count=10, seed=0):
    """Scores of two methods whose differences have about these means."""
    rng = np.random.default_rng(seed)
    a = rng.uniform(0.6, 0.8, (len(means), count))
    return a, a + np.array(means)[:, None] + rng.normal(0, spread, a.shape)


def shares(left, right, weights=None):
    winners = np.argmax([left, 1 - left - right, right], axis=0)
    found = np.bincount(winners, weights, minlength=3)
    return found / found.sum()


def weighted_prior_draws(x, rope, rho, size=30_000):
    """The hierarchical test by importance sampling, each sigma integrated on a grid."""
    rng = np.random.default_rng(1)
    count = x.shape[1]
    largest, between = np.abs(x).max(), x.mean(axis=1).std()
    location = rng.uniform(-largest, largest, size)
    scale = between * np.exp(rng.uniform(np.log(0.01), np.log(1000), size))
    freedom = 1 + rng.gamma(rng.uniform(1, 2, size), 1 / rng.uniform(0.01, 0.1, size))
    weights = scale.copy()
    inverse = np.linalg.inv(rho + (1 - rho) * np.eye(count))
    for row in x:
        deltas = row.mean() + row.std() * np.linspace(-12, 12, 801)
        residuals = row - deltas[:, None]
        forms = np.einsum("ij,jk,ik->i", residuals, inverse, residuals)
        sigmas = row.std() * np.linspace(0.1, 20, 400)[:, None]
        likelihood = (sigmas**-count * np.exp(-forms / 2 / sigmas**2)).sum(axis=0)
        drawn = location + scale * rng.standard_t(freedom, (40, size))
        weights *= np.interp(drawn, deltas, likelihood, left=0, right=0).mean(axis=0)
    new = stats.t(freedom, location, scale)
    return shares(new.cdf(-rope), new.sf(rope), weights)


def test_hierarchical_agrees_with_integration_over_the_prior():
    a, b = folds([0.012, -0.01, 0.02, 0.0, 0.008])
    result = bayes.hierarchical(a, b, rope=0.01, runs=1)
    assert min(result) > 0.05
    assert result == pytest.approx(weighted_prior_draws(b - a, 0.01, 0.1), abs=0.03)
    assert result.convergence.r_hat < 1.02
    assert result.convergence.effective_draws > 1000
    assert result.convergence.standard_error < 0.01


def test_correlated_t_is_the_area_under_its_posterior():
    a, b = (scores[0] for scores in folds([0.008], count=20))
    x = b - a
    density = stats.t(19, x.mean(), np.sqrt(x.var(ddof=1) * (1 / 20 + 1 / 4))).pdf
    areas = [integrate.quad(density, *ends)[0] for ends in ((-1, -0.01), (-0.01, 0.01), (0.01, 1))]
    assert bayes.correlated_t(a, b, rope=0.01, runs=4) == pytest.approx(areas, abs=1e-7)


def test_signed_rank_agrees_with_the_sum_over_all_pairs():
    x = np.array([0, 3, -1, 2, 1, 1, -4, 0, 5, 2, -2])  # the first is the prior's
    weights = np.random.default_rng(1).dirichlet([0.5] + [1] * 10, 50_000)
    sums = x[:, None] + x
    left, right = (((weights @ np.heaviside(s - 2, 0.5)) * weights).sum(1) for s in (-sums, sums))
    result = bayes.signed_rank(np.full(10, 0.8), 0.8 + x[1:] / 100, rope=0.01)
    assert result == pytest.approx(shares(left, right), abs=0.01)


def test_sign_agrees_with_the_beta_distribution():
    x = np.array([-1] * 20 + [1] * 25)
    left = stats.beta(20, 25).sf(0.5)
    assert bayes.sign(0 * x, x, rope=0.1) == pytest.approx((left, 0, 1 - left), abs=0.01)


def test_a_difference_equal_to_the_rope_is_a_draw_in_any_unit():
    a, b = np.array([80, 70, 56, 92, 33]), np.array([81, 71, 57, 93, 34])
    assert bayes.sign(a, b, rope=1) == bayes.sign(a / 100, b / 100, rope=0.01) == (0, 1, 0)


TESTS = {
    "hierarchical": lambda a, b, **k: bayes.hierarchical(a, b, runs=2, draws=4000, **k),
    "correlated_t": lambda a, b, **k: bayes.correlated_t(a[0], b[0], runs=2, **k),
    "signed_rank": lambda a, b, **k: bayes.signed_rank(a, b, draws=4000, **k),
    "sign": lambda a, b, **k: bayes.sign(a, b, draws=4000, **k),
}


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_left_means_that_the_first_scores_higher(test):
    a, b = folds([-0.08] * 9)
    assert test(a, b, rope=0.01).left > 0.95
    assert test(b, a, rope=0.01).right > 0.95
    assert test(a, b, rope=0.2).rope > 0.95


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_no_spread_and_no_rope_still_give_probabilities(test):
    a, b = folds([0.0] * 9)
    assert test(a, a, rope=0.01).rope > 0.95
    assert test(a, a + 0.05, rope=0.01).right > 0.95
    assert test(a, b, rope=0).rope == 0
    left, rope, right = test(a, a, rope=0)
    assert left + rope + right == pytest.approx(1)
    assert left == pytest.approx(right, abs=0.06)


@pytest.mark.parametrize("name", ["hierarchical", "signed_rank", "sign"])
def test_draws_repeat_with_the_seed_and_give_the_result(name):
    a, b = folds(np.linspace(-0.02, 0.03, 8))
    result = TESTS[name](a, b, rope=0.01)
    assert result == TESTS[name](a, b, rope=0.01) != TESTS[name](a, b, rope=0.01, seed=1)
    assert result.draws.sum(axis=1) == pytest.approx(np.ones(4000))
    assert result == pytest.approx(shares(result.draws[:, 0], result.draws[:, 2]))
    assert pickle.loads(pickle.dumps(result)).convergence == result.convergence


def test_notes_explain_the_margin():
    a = np.linspace(60, 90, 24)
    b = a + np.resize([0.8, 1.2, -0.9, 3, 1.1, -4], 24)
    assert "16 of 24 differences" in bayes.signed_rank(a, b, rope=1).notes[0]
    narrow = bayes.signed_rank(a, b, rope=0.01)
    assert "hug" in narrow.notes[0]
    assert narrow.draws[:, 1].mean() < 0.01


def test_chains_that_disagree_are_reported():
    from metasight.study.bayes.result import from_draws

    rng = np.random.default_rng(0)
    stuck = rng.normal(size=(100, 32)) + np.arange(32) % 2
    result = from_draws(rng.dirichlet([1, 1, 1], (100, 32)), [], [stuck])
    assert result.convergence.effective_draws < 500
    assert "disagree" in result.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"runs": 3}, "cannot be 3 run"),
        ({"runs": 10}, "two or more folds"),
        ({"rope": -1}, "rope must be"),
        ({"draws": 5}, "draws must be"),
        ({"b": np.ones((2, 5))}, "must match"),
        ({"b": np.full((2, 10), np.nan)}, r"b\[0, 0\] is missing"),
        ({"a": [[1, 2], [3]]}, "equal length"),
        ({"a": np.ones(10), "b": np.ones(10)}, "Use correlated_t"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2])[::-1]}, "another order"),
    ],
)
def test_bad_input_is_refused(change, message):
    given = {"a": np.ones((2, 10)), "b": np.ones((2, 10)), "rope": 0.01, "runs": 1} | change
    with pytest.raises(InputError, match=message):
        bayes.hierarchical(**given)
