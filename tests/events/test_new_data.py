"""New series that differ from those of training: in rate, unit, subject or a broken sensor."""

import numpy as np
import pandas as pd
import pytest
from events.cases import late_peak

from metasight import events
from metasight.errors import InputError


def waves(rate, cases=45, seed=0):
    """Three classes of 2, 3 and 4 Hz, for two seconds."""
    rng = np.random.default_rng(seed)
    t, y = np.arange(2 * rate) / rate, np.arange(cases) % 3
    clean = np.sin(2 * np.pi * ((2 + y[:, None]) * t + rng.random((cases, 1))))
    noise = rng.normal(0, 0.5, (cases, 2, len(t)))
    return [
        pd.DataFrame({"a": it + own[0], "b": own[1]}, t)
        for it, own in zip(clean, noise, strict=True)
    ], y


@pytest.fixture(scope="module", params=[None, 5], ids=["full", "short"])
def model(request):
    return events.EventClassifier(max_conditions=request.param).fit(*waves(60))


@pytest.mark.parametrize("rate", [30, 40, 60, 120, 200])
def test_another_sampling_rate(model, rate):
    X, y = waves(rate, 60, seed=1)
    assert model.score(X, y) > 0.93
    assert model.familiar(X).mean() >= 0.8
    why = model.explain(X[0])
    total = why.baseline + sum(part.value for part in why.contributions) + why.remainder
    assert total == pytest.approx(why.score) == model.decision_function(X[:1]).max()


def test_too_slow_a_rate_is_refused(model):
    with pytest.raises(InputError, match=r"a frame every 0\.1, and the model needs"):
        model.predict(waves(10, 3)[0])


def test_a_rate_that_hides_the_deciding_band_is_refused():
    data = events.make_bearings(8, frames=512, strength=2)
    model = events.EventClassifier(max_conditions=2).fit(data.X, data.y)
    with pytest.raises(InputError, match="hides what the model looks for"):
        model.predict([data.X[0].iloc[::4]])


def test_training_cases_of_several_rates():
    (slow, y), fast = waves(40, 18), waves(160, 18, seed=2)[0]
    model = events.EventClassifier().fit(slow + fast, [*y, *y])
    assert model.score(*waves(80, seed=1)) > 0.93


def test_times_in_milliseconds_and_times_that_a_model_never_had(model):
    X, y = waves(60, 9, seed=1)
    with pytest.warns(UserWarning, match=r"multiplied by 0\.001"):
        found = model.predict([case.set_axis(case.index * 1_000) for case in X])
    assert found.tolist() == model.predict(X).tolist()
    block = np.transpose(X, (0, 2, 1))
    counting = events.EventClassifier(scales=[5]).fit(block, y)
    np.testing.assert_allclose(counting.predict_proba(X), counting.predict_proba(block), atol=0.02)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda a: a * 9.81, "times larger"),
        (lambda a: a / 9.81, "times smaller"),
        (lambda a: a + 273, "times larger"),
        (lambda a: a * 0 + 0.4, "dead"),
        (lambda a: a.where(a.index < 1).ffill(), "stuck"),
        (lambda a: a * np.nan, "no values"),
    ],
)
def test_a_wrong_channel_is_named(model, change, reason):
    X = [case.assign(a=change(case.a)) for case in waves(60, 12, seed=1)[0]]
    assert not model.familiar(X).any()
    doubts = model.doubts(X)
    assert doubts[doubts.channel == "a"].reason.str.contains(reason).sum() == 12
    with pytest.warns(events.UnfamiliarWarning, match=f"Channel 'a' .*{reason}"):
        model.predict(X)


def test_a_channel_that_is_not_used_may_be_dead():
    X, y = late_peak()
    model = events.EventClassifier(max_conditions=1).fit(X, y)
    assert model.familiar([case.assign(temp=0.0) for case in X]).all()


@pytest.mark.parametrize("limit", [None, 4])
def test_probabilities_hold_for_new_subjects(limit):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(48), 4)
    values = rng.normal(size=(48, 30))[person] + rng.normal(0, 0.05, (192, 30))
    model = events.EventClassifier(max_conditions=limit, scales=[1])
    sure = model.fit(values[:96], person[:96] % 2, groups=person[:96]).predict_proba(values[96:])
    assert sure.max(axis=1).mean() < 0.68


def test_padded_and_ragged_cases_give_the_same_model():
    rng = np.random.default_rng(0)
    ragged = [rng.normal(size=(2, length)) for length in rng.integers(10, 80, 12)]
    padded = np.array(
        [np.pad(it, ((0, 0), (0, 90 - it.shape[1])), constant_values=np.nan) for it in ragged]
    )
    first, second = (events.EventClassifier().fit(X, np.arange(12) % 2) for X in (ragged, padded))
    np.testing.assert_array_equal(first.predict_proba(ragged), second.predict_proba(padded))


def test_a_condition_matches_series_of_any_form(model):
    X = waves(60, 3)[0]
    condition = model.conditions_[0]
    expected = condition.matches(events.as_series(X))
    assert len(expected)
    for form in (X, np.transpose(X, (0, 2, 1)), [case.to_numpy().T for case in X]):
        pd.testing.assert_frame_equal(condition.matches(form), expected, atol=1e-4)


def test_one_long_case_among_short_ones_is_counted_alike():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length) for length in (30, 3_000, 1, 25, 40, 35)]
    transformer = events.EventTransformer(n_conditions=200, scales=[1]).fit(X, np.arange(6) % 2)
    by_table = [
        np.bincount(it.matches(X)["case"], minlength=6) >= it.count
        for it in transformer.conditions_[::5]
    ]
    np.testing.assert_array_equal(transformer.transform(X)[:, ::5].T, by_table)


def test_a_channel_that_is_often_constant_is_still_judged():
    X, y = late_peak()
    X = [
        case.assign(level=21.6 + 0.01 * (case.level > 0.3) * (at % 3)) for at, case in enumerate(X)
    ]
    model = events.EventClassifier().fit(X, y)
    new = [X[0].assign(level=level) for level in (21.6, 212.0, 0.0)]
    assert model.familiar(new).tolist() == [True, False, False]
