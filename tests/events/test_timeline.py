import json
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from metasight import events
from metasight.errors import InputError
from metasight.events.scores import spell_scores
from metasight.events.timeline.examples import drift_of
from metasight.events.timeline.measures import Measures
from metasight.events.timeline.scan import Scan
from metasight.events.timeline.smoothing import Smoother
from metasight.events.timeline.tracks import Tracks
from metasight.events.timeline.units import Units

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TRAIN = events.make_activities(4, seconds=30, channels=1)
TEST = events.make_activities(3, seconds=40, channels=1, seed=1)


@pytest.fixture(scope="module")
def model():
    return events.RecordingClassifier().fit(TRAIN.X, TRAIN.y)


@pytest.fixture(scope="module")
def causal():
    return events.RecordingClassifier(causal=True, window=1.5).fit(TRAIN.X, TRAIN.y)


def test_spells_cover_the_rows_with_their_labels(model):
    spells, predicted = model.timeline(TEST.X), model.predict(TEST.X)
    assert np.mean(predicted == TEST.y) == model.score(TEST.X, TEST.y) > 0.9
    assert len(spells) <= 1.5 * (3 + np.sum(TEST.y[1:] != TEST.y[:-1]))
    by_spells = [
        label
        for name, case in zip(TEST.X.ids, TEST.X, strict=True)
        for it in spells[spells.case == name].itertuples()
        for label in [it.label] * ((case.index >= it.start) & (case.index < it.end)).sum()
    ]
    assert by_spells == predicted.tolist()
    assert abs(model.predict_proba(TEST.X).max(axis=1).mean() - np.mean(predicted == TEST.y)) < 0.06
    assert "held-out subjects" in model.notes[-1]


def test_each_spell_is_explained_by_its_events(model):
    case = TEST.X[:1]
    explanations, spells = model.explain(case, top=60), model.timeline(case)
    assert [it.label for it in explanations] == spells.label.tolist()
    fitted, signal = model.model_, case[0].x
    stretch = next(fitted.stretches(case))
    blocks = Scan(fitted.tracks, fitted.measures).run(case, stretch)
    scores = np.vstack([fitted.trees.scores(block) for _, block in blocks])
    checked = 0
    for why in explanations:
        own = np.unique(
            stretch.moments(fitted.tracks.hop)[
                (signal.index >= why.start) & (signal.index < why.end)
            ]
        )
        lead = scores[own].mean(axis=0) - scores[own].mean()
        assert why.score == pytest.approx(lead[model.classes_.tolist().index(why.label)])
        assert why.baseline + sum(
            it.value for it in why.contributions
        ) + why.remainder == pytest.approx(why.score)
        for part in why.contributions:
            if part.condition.startswith("maximum"):
                event = part.events.iloc[0]
                assert signal[event.start : event.end].max() == pytest.approx(
                    event.measured, abs=1e-5
                )
                checked += 1
            elif part.condition.startswith("peaks") and len(part.events):
                assert len(part.events) == pytest.approx(part.events.measured.iloc[0])
    assert checked
    assert model.explain(case, at=20.0)[0].start == spells.start[spells.start <= 20].iloc[-1]


@pytest.mark.parametrize("is_causal", [False, True])
def test_measures_are_statistics_of_their_windows(is_causal):
    data = TEST.X[:1]
    tracks = Tracks.of(data, 4)
    measures = Measures.up_to(tracks, 4, is_causal)
    _, found = Scan(tracks, measures).feed(
        tracks.values(data, slice(None)), np.arange(2_000.0), final=True
    )
    x, now = data.values[0] - tracks.centres[0], 300

    def window(level, end):
        return x[(now + end - 2**level) * 4 + 1 : (now + end) * 4 + 1]

    for row, (_, track, level, end, *other) in enumerate(measures.table):
        if track < 4:
            expected = (np.mean, np.std, np.min, np.max)[track](window(level, end))
            expected -= window(*other).mean() if other[0] >= 0 else 0
            assert found[row, now] == pytest.approx(expected, abs=1e-5)
        elif track == 4:
            steps = np.diff([window(level, end - 2**level)[-1], *window(level, end)])
            assert found[row, now] == pytest.approx(np.abs(steps).mean(), abs=1e-5)


def test_peaks_need_both_sides_of_their_height():
    x = np.array([0, 1, 3, 2.5, 4, 1, 1.5, 1, 3, 0, 5, 4.5])
    tracks = Tracks((), np.zeros(1), 1, (1,), np.array([[[2.0, 3.0]]]))
    _, peaks = tracks.cells(x[None], tracks.new_state(), True)
    assert [(track, at - age) for _, track, at, age in peaks] == [(5, 4), (5, 8), (6, 4)]


def test_smoothing_is_the_hidden_markov_posterior():
    following = np.array([[0, 0.7, 0.3], [0.5, 0, 0.5], [0.9, 0.1, 0]])
    smoother = Smoother(np.array([0.1, 0.2, 0.05]), following, np.array([0.5, 0.3, 0.2]), 2)
    scores = np.random.default_rng(0).normal(size=(9, 3))
    moves = np.zeros((3, 2, 3, 2))
    for k, go in enumerate(2 * smoother.leaving):
        moves[k, [0, 1, 0], k, [0, 1, 1]] = 1 - go, 1 - go, go
        moves[k, 1, :, 0] += go * following[k]
    evidence = np.repeat((softmax(scores, axis=1) + 0.01) / (smoother.prior + 0.01), 2, axis=1)
    steps = [moves.reshape(6, 6) * row for row in evidence]
    for at in range(9):
        past = np.linalg.multi_dot([smoother.new_belief().ravel(), *steps[: at + 1]])
        both = past * np.linalg.multi_dot([np.eye(6), *steps[at + 1 :], np.ones(6)])
        for is_causal, joint in ((True, past), (False, both)):
            expected = joint.reshape(3, 2).sum(axis=1) / joint.sum()
            np.testing.assert_allclose(
                smoother.smoothed(scores, is_causal)[at], expected, rtol=1e-5
            )


def test_a_causal_model_never_reads_the_future(causal):
    case = TEST.X[0]
    whole = causal.predict_proba(case)
    assert causal.score(TEST.X, TEST.y) > 0.8
    for rows in (1, 7, 333):
        np.testing.assert_array_equal(causal.predict_proba(case.iloc[:rows]), whole[:rows])


@pytest.mark.parametrize("form", ["even", "jittered", "array"])
def test_chunks_give_what_the_whole_gives(causal, form):
    rng = np.random.default_rng(0)
    case = TEST.X[0]
    if form == "jittered":
        times = case.index + rng.uniform(0, 0.015, len(case)) + 100 * (case.index > 25)
        case = case.mask(rng.random(case.shape) < 0.05).set_axis(times).dropna()
    rows = case.to_numpy() if form == "array" else case
    stream = causal.stream()
    cuts = [0, 1, 2, 3, *np.sort(rng.integers(4, len(case), 30)), len(case)]
    found = np.concatenate([stream.feed(rows[first:end]) for first, end in pairwise(cuts)])
    assert found.tolist() == causal.predict(rows).tolist()


def test_blocks_of_any_size_give_the_same_probabilities(model, monkeypatch):
    expected = model.predict_proba(TEST.X[:1])
    monkeypatch.setattr("metasight.events.timeline.scan._BLOCK_CELLS", 13)
    np.testing.assert_array_equal(model.predict_proba(TEST.X[:1]), expected)
    with pytest.raises(InputError, match="causal=True"):
        model.stream()


@pytest.mark.parametrize("rate", [25, 100])
def test_another_sampling_rate(model, rate):
    other, same = (
        events.make_activities(4, seconds=40, channels=1, rate=it, seed=2) for it in (rate, 50)
    )
    assert model.score(other.X, other.y) > model.score(same.X, same.y) - 0.05
    assert model.familiar(other.X).all()


def test_wrong_units_and_dead_sensors_are_doubted(model):
    case = TEST.X[0]
    stuck = case.assign(x=case.x.where(case.index < 25).ffill())
    assert (
        model.familiar([case, case * 9.81, case / 9.81, case * 0, stuck]).tolist()
        == [True] + [False] * 4
    )


def test_a_pause_ends_a_spell_and_shuffled_rows_keep_their_place(model):
    case = TEST.X[0]
    paused = case.set_axis(case.index + 1_000 * (case.index >= 20))
    spells = model.timeline(paused)
    assert (spells.end[spells.start < 20].max(), spells.start[spells.start >= 20].min()) == (
        20,
        1_020,
    )
    order = np.random.default_rng(0).permutation(len(case))
    assert model.predict(case.iloc[order]).tolist() == model.predict(case)[order].tolist()


def test_the_time_since_the_start_is_not_learned():
    noise = np.random.default_rng(0).normal(size=(12, 1, 600))
    labels = np.tile(np.arange(600) // 200 == 1, 6)
    model = events.RecordingClassifier().fit(noise[:6], labels)
    assert model.predict(noise[6:])[labels].mean() < 0.3


def test_labels_as_intervals_or_by_recording(causal):
    spells = pd.concat(
        pd.DataFrame({"case": name, "start": case.index, "label": labels})[
            np.r_[True, labels[1:] != labels[:-1]]
        ]
        for name, case, labels in zip(TRAIN.X.ids, TRAIN.X, np.split(TRAIN.y, 4), strict=True)
    )
    spells["end"] = spells.groupby("case").start.shift(-1, fill_value=99)
    for y in (spells, np.split(TRAIN.y, 4)):
        again = events.RecordingClassifier(causal=True, window=1.5, n_jobs=2).fit(TRAIN.X, y)
        np.testing.assert_array_equal(again.predict_proba(TEST.X), causal.predict_proba(TEST.X))
    with pytest.raises(InputError, match="6,000 rows in 4 recording"):
        events.RecordingClassifier().fit(TRAIN.X, TRAIN.y[1:])


def test_saving_and_pickling_change_nothing(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for other in (events.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict_proba(TEST.X), model.predict_proba(TEST.X))
        assert (other.rules(), other.window_) == (model.rules(), model.window_)


def test_what_is_held_out():
    rng = np.random.default_rng(0)
    codes = pd.factorize(TRAIN.y)[0]
    assert Units.of(TRAIN.X, codes, 3, rng).kind == "subjects"
    assert Units.of(events.as_series(list(TRAIN.X)), codes, 3, rng).kind == "files"
    one = TRAIN.X[:1]
    units = Units.of(one, codes[:1_500], 3, rng)
    train, test = map(np.flatnonzero, units.split(0, one.offsets))
    assert units.kind == "blocks of time"
    assert np.abs(train[:, None] - test).min() > units.gap > 30


def test_spells_found_and_false_alarms():
    truth = np.array(list("....aaaa....bb......"))
    predicted = np.array(list("a...aa......a.....b."))
    found = spell_scores(truth, predicted, np.array([0, 20]), 2.0)
    assert (found.true, found.found, found.false_alarms, found.false_alarms_per_hour) == (
        2,
        1,
        3,
        1.5,
    )


def test_from_a_folder_to_a_timeline(tmp_path, command):
    for folder, data in (("train", TRAIN), ("new", TEST)):
        for name, case, labels in zip(
            data.X.ids, data.X, np.split(data.y, len(data.X)), strict=True
        ):
            (tmp_path / folder).mkdir(exist_ok=True)
            stamps = 1_700_000_000_000 + (case.index * 1_000).round().astype(int)
            case.set_axis(stamps.rename("timestamp")).assign(activity=labels).to_csv(
                tmp_path / folder / f"{name}.csv"
            )
    saved, page = tmp_path / "m.npz", tmp_path / "page.html"
    words = ["--cv", 2, "--window", 1_500, "--format", "json", "--report", page]
    tested = json.loads(command("events", "fit", tmp_path / "train", "--out", saved, *words)[1])
    assert tested["baseline"] < tested["low"] < tested["accuracy"] < tested["high"]
    assert (tested["held_out"], len(tested["subjects"])) == ("files", 4)
    assert tested["spells"]["hours"] == pytest.approx(120 / 3_600)
    assert page.read_text(encoding="utf-8").count("The signal under its timelines") == 4
    found = json.loads(command("events", "predict", saved, tmp_path / "new", "--format", "json")[1])
    first, last = found["timeline"][0], found["timeline"][-1]
    assert (first["case"], first["start"], last["end"]) == (
        "p1.csv",
        1_700_000_000_000,
        1_700_000_040_000,
    )
    assert found["accuracy"] > 0.85 and found["familiar"] == [True] * 3
    assert (
        "Case p2.csv, 1700000000000 to"
        in command("events", "explain", saved, tmp_path / "new", "--case", "p2.csv")[1]
    )
    assert (
        "does not apply" in command("events", "fit", tmp_path / "train", "--cv", 2, "--balanced")[2]
    )


def test_a_sensors_axes_have_a_magnitude():
    axes = events.make_activities(1, seconds=5).X[0]
    data = events.as_series([axes.add_prefix("acc_").assign(max=axes.x)])
    (found,) = Tracks.of(data, 4).sources[4:]
    assert str(found) == "magnitude of (acc_x, acc_y, acc_z)"
    expected = np.linalg.norm(axes, axis=1)
    np.testing.assert_allclose(found.on_rows(data, slice(None)), expected)


def test_drift_is_what_differs_between_recordings_of_one_class():
    codes = np.tile(np.repeat([0, 1], 50), 2)
    values = np.array([5.0 * codes, np.repeat([-3.0, 3.0], 100)])
    data = events.as_series(np.split(values, 2, axis=1))
    np.testing.assert_allclose(drift_of(data, Tracks.of(data, 1), codes), [0, 3], atol=1e-9)


def test_the_unit_of_a_channel_that_is_mostly_off_is_doubted():
    on = np.arange(1_200) % 400 < 100
    light = on * np.random.default_rng(0).normal(400, 20, len(on))
    model = events.RecordingClassifier().fit(light, on)
    assert model.familiar([light, light * 9.81, light / 9.81]).tolist() == [True, False, False]


@pytest.mark.parametrize("factor", [1e-3, 1e3, 1e9])
def test_times_in_another_unit_are_converted(model, factor):
    case = TEST.X[0]
    with pytest.warns(UserWarning, match="times were multiplied"):
        found = model.predict(case.set_axis(case.index * factor))
    assert (found == model.predict(case)).mean() > 0.99


@pytest.mark.filterwarnings("ignore:Frames are")
@pytest.mark.parametrize("seconds", [60, 86_400])
def test_times_in_minutes_or_days_are_doubted(model, seconds):
    case = TEST.X[0]
    doubts = model.doubts(case.set_axis(case.index / seconds))
    assert "Check the unit of its times" in doubts.reason[0]
