import numpy as np
import pandas as pd
import pytest
from events import twins

from metasight import events
from metasight.errors import InputError
from metasight.events.channels import Centred
from metasight.events.conditions.counting import count_inside

KINDS = ["rise", "fall", "peak", "trough", "stretch", "increasing", "decreasing", "plateau"]
KINDS += ["local_max", "local_min", "whole", "rhythm", "shape like 013797521"]
KINDS += ["spell above 0.05", "spell below -0.005", "peak_then_trough", "trough_then_peak"]


def uneven_cases(whole_numbers):
    rng = np.random.default_rng(1)
    for length in (1, 2, 3, 9, 40, 77):
        times = np.append(0, rng.uniform(0.2, 2, length - 1).cumsum())
        values = rng.normal(size=length).cumsum()
        yield pd.DataFrame({"x": values.round() if whole_numbers else values}, times)
    yield pd.DataFrame({"x": np.full(12, 3.0)}, np.arange(12.0))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("ties", "scale", "order"), [(True, 1, 0), (False, 1, 1), (False, 5, 0), (False, 9, 2)]
)
def test_kernels_match_their_twins(kind, ties, scale, order):
    cases = list(uneven_cases(ties))
    found = events.find_events(cases, kind, scale=scale, order=order)
    expected = pd.DataFrame(
        {"case": number, **event}
        for number, case in enumerate(cases)
        for event in twins.find(kind, case.index.to_numpy(), case.x.to_numpy(), scale, order)
    )
    if kind == "whole":
        expected["position"] = 0.5
    pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-5, check_dtype=False)


def test_counting_matches_a_plain_loop():
    rng = np.random.default_rng(0)
    for cases in (1, 33, 140):
        sizes = rng.integers(0, 70, cases)
        table = rng.integers(0, 6, (sizes.sum(), 4)).astype(np.float32)
        parameters = rng.integers(4, size=(20, 3))
        bounds = np.sort(rng.integers(0, 6, (20, 3, 2)), axis=2).astype(np.float32)
        values = table[:, parameters]
        inside = ((values >= bounds[..., 0]) & (values <= bounds[..., 1])).all(axis=2)
        expected = [part.sum(axis=0) for part in np.split(inside, sizes.cumsum()[:-1])]
        counts = count_inside(table, np.append(0, sizes.cumsum()), parameters, bounds)
        np.testing.assert_array_equal(counts.T, expected)


def test_gaps_keep_their_place_and_invent_nothing():
    level = np.full(40, 10.0)
    level[:5] = level[18:26] = np.nan
    for kind in ("rise", "fall", "peak", "trough", "increasing", "local_min"):
        for scale, order in ((1, 0), (7, 0), (7, 2)):
            assert events.find_events([level], kind, scale=scale, order=order).empty
    plateau = events.find_events([level], "plateau")
    assert plateau[["start", "end", "time", "average"]].values.tolist() == [[5, 39, 22, 10]]


def test_a_gap_is_crossed_in_real_time():
    case = pd.DataFrame({"x": [0, np.nan, 10]}, [0.0, 4.0, 5.0])
    assert events.find_events([case], "stretch").value.tolist() == [0, 8, 10]


def test_flat_stretches_are_plateaus():
    found = events.find_events([np.repeat([3.0, 7.0], [30, 10])], "plateau")
    assert found[["start", "end", "average"]].values.tolist() == [[0, 29, 3], [30, 39, 7]]


def test_rounding_error_is_not_an_event():
    ramp = [0.1 * np.arange(200)]
    assert events.find_events(ramp, "peak", order=1).empty
    assert events.find_events(ramp, "rise", order=2).empty


def test_slopes_of_dates_are_per_second():
    times = pd.to_datetime(["2024-03-01 10:00", "2024-03-01 10:01", "2024-03-01 10:05"], utc=True)
    rise = events.find_events([pd.DataFrame({"x": [0, 1, 600]}, times)], "rise").iloc[0]
    assert (rise.start, rise.end, rise.duration, rise.steepness) == (times[0], times[2], 300, 2)


def test_symbols_give_runs_and_never_rises():
    case = pd.DataFrame({"valve": ["shut", "open", None, "open", "shut", "open"]})
    found = events.find_events([case], "run", symbol="open")
    twin = twins.find("run", np.arange(6.0), np.array([0, 1, 1, 1, 0, 1]))
    assert found.duration.tolist() == [event["duration"] for event in twin] == [3, 1]
    with pytest.raises(InputError, match="'valve' is symbolic"):
        events.find_events([case], "rise")


def test_derived_channels():
    t = np.arange(1_000) / 1_000
    x = 5 + 2 * np.sin(2 * np.pi * 200 * t) * (t >= 0.5) + np.sin(2 * np.pi * 20 * t)
    data = events.as_series([pd.DataFrame({"x": x, "z": t}, t)])
    band = events.BandEnergy("x", 150, 250).signal(data).values
    np.testing.assert_allclose(band[600:900], 2 / np.sqrt(2), rtol=0.05)
    assert band[100:400].max() < 0.07
    rms = events.RollingRMS("x", 9).signal(data).values
    np.testing.assert_allclose(rms, np.sqrt(twins.moving_average(x**2, 9)))
    np.testing.assert_allclose(events.Difference("z").signal(data).values, 1)
    np.testing.assert_allclose(events.Combination("x", "z", -1).signal(data).values, x - t)
    np.testing.assert_allclose(Centred("x").signal(data).values, x - x.mean(), atol=1e-12)


def test_a_users_kind_is_checked():
    @events.event_kind("height")
    def past_the_end(times, values):
        yield 0, len(values), 1.0

    with pytest.raises(InputError, match=r"past_the_end gave .* 4 frames"):
        events.find_events([np.ones(4)], past_the_end)
    with pytest.raises(InputError, match="Did you mean 'peak'"):
        events.find_events([np.ones(4)], "peek")
