import json
import pickle
import re
import subprocess
import sys
import zipfile

import numba
import numpy as np
import pandas as pd
import pytest
from events import twins
from events.cases import bump, late_peak, long_table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from metasight import events
from metasight.errors import InputError, StoredFileError
from metasight.events.conditions import ridge
from metasight.events.conditions.forest import Forest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
X, Y = late_peak()


@events.event_kind("height")
def highest(times, values):
    yield values.argmax(), values.argmax(), values.max()


@pytest.fixture(
    scope="module",
    params=[{}, {"max_conditions": 4}, {"effort": "high"}],
    ids=["full", "short", "high"],
)
def model(request):
    return events.EventClassifier(**request.param).fit(X, Y)


def test_printed_rules_give_the_same_predictions():
    train, test = events.make_cbf(10), events.make_cbf(15, seed=1)
    model = events.EventClassifier(max_conditions=12).fit(train.X, train.y)
    by_text = [twins.predict_from_rules(model.rules(), frame) for frame in test.X]
    assert by_text == model.predict(test.X).tolist()
    assert 2 < len(model.conditions_) <= 12
    assert model.score(test.X, test.y) > 0.85
    assert np.mean([len(condition.weights) for condition in model.conditions_]) <= 2
    for condition in model.conditions_:
        true = np.array([twins.is_true(str(condition), frame) for frame in train.X])
        assert condition.support == pytest.approx({c: true[train.y == c].mean() for c in train.y})


def test_feature_names_are_the_features():
    transformer = events.EventTransformer(n_conditions=150).fit(X, Y)
    names, (cases, _) = transformer.get_feature_names_out(), late_peak(3, seed=5, length=45)
    by_text = [[twins.is_true(name, frame) for name in names] for frame in cases]
    np.testing.assert_array_equal(transformer.transform(cases), by_text)
    assert len(set(names)) == len(names) > 100


def test_disparity_chooses_better_conditions_than_chance():
    def contrast(selection):
        found = events.EventTransformer(selection=selection).fit(X, Y).conditions_
        return np.mean([abs(it.support["peak"] - it.support["calm"]) for it in found])

    assert contrast("disparity") > 1.5 * contrast("random")


def test_the_late_peak_is_named(model):
    assert model.score(*late_peak(seed=1)) == 1
    best = model.conditions_[0]
    assert (best.channel, best.kind) == ("flow", "peak")
    assert 22 < best.seen[0] <= best.seen[1] < 25
    explanation = model.explain(X[1])
    assert max(explanation.by_channel, key=explanation.by_channel.get) == "flow"
    if model.effort == "high":
        # The trees ask whichever of many flawless conditions they meet, such as the peak's fall.
        assert explanation.events["start"].between(115, 125).mean() > 0.8
        return
    event = explanation.events.query("channel == 'flow' and kind == 'peak'").iloc[0]
    assert 115 < event.start < 123.5 < event.end


def test_contributions_sum_to_the_score(model):
    for case in X[:2]:
        why = model.explain(case)
        total = why.baseline + sum(part.value for part in why.contributions) + why.remainder
        assert total == pytest.approx(why.score)
        assert why.score == pytest.approx(abs(model.decision_function([case])[0]))
        assert sum(why.by_channel.values()) == pytest.approx(why.score - why.baseline)
        assert why.prediction == model.predict([case])[0]
        for part in why.contributions:
            assert part.holds == (len(part.events) >= part.condition.count)
    assert model.explain(X[1], label="calm").score == pytest.approx(-why.score)


def test_explanations_show_gaps(model):
    case = X[1].copy()
    case.iloc[:5, 0] = case.iloc[20:28, 1] = np.nan
    assert model.explain(case).gaps.values.tolist() == [["temp", 100, 102], ["flow", 110, 113.5]]


def test_a_bump_is_located_from_ten_cases():
    values = np.random.default_rng(0).normal(0, 0.1, (10, 60))
    values[:5, 20:31] += 2
    for limit in (None, 3):
        model = events.EventClassifier(max_conditions=limit).fit(values, np.arange(10) < 5)
        event = model.explain(values[0]).events.iloc[0]
        assert event.start <= 30 and event.end >= 20 and event.end - event.start < 35


def test_every_form_predicts_alike(model):
    expected = model.predict_proba(X)
    table = long_table(X, Y)
    stacked = table.melt(["id", "time"], ["temp", "flow", "level"], "channel")
    forms = [
        np.array([case.to_numpy().T for case in X]),
        [case[["level", "temp", "flow"]] for case in X],
        table.drop(columns="label").set_index(["id", "time"]),
        table.sample(frac=1, random_state=0),
        stacked.sample(frac=1, random_state=0),
    ]
    for form in forms:
        np.testing.assert_array_equal(model.predict_proba(form), expected)
    np.testing.assert_allclose(model.predict_proba(X[3]), expected[3:4])


def test_tiny_cases_are_predicted_and_wrong_ones_named(model):
    assert len(model.predict([X[0].iloc[:length] for length in (1, 2, 3)])) == 3
    assert model.explain(X[0].iloc[:1]).probabilities.keys() == {"calm", "peak"}
    with pytest.raises(InputError, match="Case '1' has no values"):
        model.predict([X[0], X[0].iloc[:0]])
    with pytest.raises(InputError, match=r"fitted on 3 channel.* have 2"):
        model.predict(np.ones((4, 2, 60)))
    with pytest.raises(InputError, match="needs the channel 'flow'"):
        model.predict([X[0].drop(columns="flow")])
    with pytest.warns(UserWarning, match="same unit"):
        model.predict([X[0].set_axis(X[0].index * 1_000)])


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize(
    "cases",
    [
        [np.ones(1), np.zeros(1)],
        [np.zeros(5)] * 4,
        [np.arange(n) ** 2.0 for n in (1, 2, 3, 50)],
        [[[1, 2, 4], [np.nan] * 3], [[3, 1, 0], [np.nan, 1, 2]]],
    ],
)
def test_degenerate_training_sets(cases, limit):
    model = events.EventClassifier(max_conditions=limit).fit(cases, np.arange(len(cases)) % 2)
    np.testing.assert_allclose(model.predict_proba(cases).sum(axis=1), 1)
    assert str(model.explain(np.array(cases[0])))


def test_refusals():
    with pytest.raises(InputError, match="Two classes are needed"):
        events.EventClassifier().fit(X[:1], Y[:1])
    with pytest.raises(NotFittedError):
        events.EventClassifier().predict(X)
    for name, value in {"max_conditions": 0, "scales": [4], "class_weight": {"pek": 2}}.items():
        with pytest.raises(InputError):
            events.EventClassifier(**{name: value}).fit(X, Y)


def test_stretched_copies_keep_their_label():
    rng = np.random.default_rng(0)

    def drawn(lengths):
        shapes = [
            shape + rng.normal(0, 0.02, n)
            for n in lengths
            for shape in (bump(n, 0.5, 0.08), bump(n, 0.3, 0.08) + bump(n, 0.7, 0.08))
        ]
        return shapes, np.resize(["one", "two"], len(shapes))

    model = events.EventClassifier().fit(*drawn([40, 200, 1_000] * 3))
    assert model.score(*drawn([60, 120, 500, 1_400])) == 1
    assert any("position" in condition.ranges for condition in model.conditions_)


def test_symbolic_and_constant_channels():
    rng = np.random.default_rng(0)
    y = np.resize([3, 12], 16)
    cases = [
        pd.DataFrame(
            {"temp": rng.normal(size=30), "zero": 0, "valve": ["open"] * n + ["shut"] * (30 - n)}
        )
        for n in y
    ]
    model = events.EventClassifier().fit(cases, y)
    on_valve = {it.kind for it in model.conditions_ if "valve" in it.channel}
    assert on_valve == {"run"} == {model.conditions_[0].kind}
    shut_first = pd.DataFrame({"temp": 0.0, "zero": 0, "valve": ["open"] * 12 + ["stuck"] * 18})
    assert model.explain(shut_first).by_channel["valve"] != 0


def test_trees_see_what_holds_only_in_combination():
    rng = np.random.default_rng(0)
    truth = rng.random((6, 400)) < 0.5
    y = truth[1] ^ truth[4]
    size = {"trees": 20, "tried": 4, "least": 1, "rng": rng}
    forest = Forest.fit(truth[:, :300], np.ones(6), y[:300], np.ones(300), **size)
    votes = forest.votes(truth[:, 300:], 2)
    assert (votes.argmax(axis=1) == y[300:]).all()
    usual, terms = forest.terms(truth[:, 300], np.array([0, 1.0]))
    assert usual == pytest.approx(y[:300].mean(), abs=0.02)
    assert usual + terms.sum() == pytest.approx(votes[0, 1])
    assert terms[[1, 4]].sum() == pytest.approx(terms.sum(), rel=0.25)


def test_trees_are_saved(tmp_path):
    model = events.EventClassifier(effort="high", scales=[3]).fit(X[:8], Y[:8])
    model.save(tmp_path / "high.npz")
    loaded = events.load(tmp_path / "high.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert "400 trees" in loaded.rules()


def test_static_facts():
    y = np.resize(["a", "b"], 30)
    noise = events.as_series(np.random.default_rng(0).normal(size=(60, 30)))
    facts = pd.DataFrame({"site": np.resize(["north", "south"], 60), "age": np.arange(60) // 2})
    data = noise.with_facts(facts)
    model = events.EventClassifier(max_conditions=1).fit(data[:30], y)
    assert re.fullmatch("site is (not )?(north|south)", str(model.conditions_[0]))
    assert model.score(data[30:], y) == 1
    assert events.EventClassifier().fit(data[:30], y).score(data[30:], y) == 1


def test_rules_name_the_faults_bands():
    train, test = (events.make_bearings(12, frames=1_024, strength=1.5, seed=s) for s in (0, 1))
    model = events.EventClassifier(max_conditions=2).fit(train.X, train.y)
    assert model.score(test.X, test.y) > 0.9
    bands = sorted((it.space.source.low, it.space.source.high) for it in model.conditions_)
    assert bands[0][0] < 1_500 < bands[0][1] <= bands[1][0] < 3_500 < bands[1][1]


def test_noise_gets_no_confidence_and_class_weight_moves_the_odds():
    values = np.random.default_rng(0).normal(size=(200, 30))
    y = np.arange(100) % 5 == 0
    plain = events.EventClassifier().fit(values[:100], y).predict_proba(values[100:])[:, 1]
    assert 0.1 < plain.mean() < 0.35 and plain.max() < 0.7
    weighted = events.EventClassifier(class_weight="balanced").fit(values[:100], y)
    assert 0.35 < weighted.predict_proba(values[100:])[:, 1].mean() < 0.65


def test_a_large_set_is_fitted_in_parts(monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_CASES_AT_ONCE", 40)
    train, test = events.make_cbf(35), events.make_cbf(20, seed=1)
    assert events.EventClassifier().fit(train.X, train.y).score(test.X, test.y) > 0.95


def test_workers_and_pickling_change_nothing(model):
    for other in (clone(model).set_params(n_jobs=2).fit(X, Y), pickle.loads(pickle.dumps(model))):
        assert other.rules() == model.rules()
        np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))


def test_a_new_process_loads_and_refits_alike(tmp_path):
    data = events.make_cbf(4)
    model = events.EventClassifier().fit(data.X, data.y)
    model.save(tmp_path / "here.npz")
    script = (
        "from metasight import events; data = events.make_cbf(4);"
        "events.EventClassifier().fit(data.X, data.y).save('there.npz');"
        "print(events.EventClassifier.load('here.npz').explain(data.X[0]))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.strip() == str(model.explain(data.X[0])), run.stderr
    assert (tmp_path / "there.npz").read_bytes() == (tmp_path / "here.npz").read_bytes()


def test_custom_kinds_and_derived_channels_are_saved(tmp_path):
    model = events.EventClassifier(
        kinds=[highest],
        derived=[events.RollingRMS(events.Difference("flow"), 5)],
        class_weight={"peak": 2},
    ).fit(X, Y)
    model.save(path := tmp_path / "model.npz")
    loaded = events.EventClassifier.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.get_params() == {**model.get_params(), "kinds": ["highest"]}
    assert {it.kind for it in loaded.conditions_} == {"highest"}
    assert "RMS(5) of difference of flow" in {it.channel for it in loaded.conditions_}
    assert pickle.loads(pickle.dumps(model)).score(X, Y) == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header: header["spaces"].pop(), "damaged"),
        (lambda header: header["classes"].pop(), "damaged"),
        (lambda header: header["spaces"][0].update(kind="spike"), "Import the code"),
        (lambda header: header.update(version=99), "Upgrade"),
    ],
)
def test_edited_model_files_are_refused(model, tmp_path, edit, message):
    model.save(tmp_path / "good.npz")
    with zipfile.ZipFile(tmp_path / "good.npz") as good:
        members = {name: good.read(name) for name in good.namelist()}
    edit(header := json.loads(members["header.json"]))
    with zipfile.ZipFile(tmp_path / "bad.npz", "w") as bad:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            bad.writestr(name, content)
    with pytest.raises(StoredFileError, match=message):
        events.EventClassifier.load(tmp_path / "bad.npz")


def test_pipelines_and_searches():
    pipeline = make_pipeline(events.EventTransformer(n_conditions=200), LogisticRegression())
    grid = {"eventtransformer__scales": [[1], [5]]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(events.as_series(X), Y).best_score_ > 0.9
    search = GridSearchCV(events.EventClassifier(), {"kinds": [["peak"]]}, cv=2, scoring="roc_auc")
    assert search.fit(X, Y).best_score_ == 1
    frame = (
        events.EventTransformer(n_conditions=9).set_output(transform="pandas").fit_transform(X, Y)
    )
    assert " has " in frame.columns[0]


def test_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(12), 4)
    values = rng.normal(size=(12, 30))[person] + rng.normal(0, 0.05, (48, 30))
    model = events.EventClassifier(scales=[1])
    assert events.cross_validate(model, values, person % 2, folds=4).accuracy > 0.9
    held_out = events.cross_validate(model, values, person % 2, folds=4, groups=person)
    assert held_out.accuracy < 0.8
    assert held_out.confusion.sum(axis=1).tolist() == [24, 24]


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing compiles")
def test_no_input_type_compiles_a_kernel_again():
    values = np.random.default_rng(0).normal(size=(6, 1, 20))
    frozen = values.copy()
    frozen.flags.writeable = False
    for form in (frozen, values.astype("f4"), values.astype("i2"), np.asfortranarray(values)):
        for model in (events.EventClassifier(), events.TClass()):
            model.fit(form, np.arange(6) % 2).predict(form[:1, :, ::2])
    kernels = [
        item
        for name, module in list(sys.modules.items())
        if name.startswith("metasight.events.")
        for item in vars(module).values()
        if isinstance(item, numba.core.dispatcher.Dispatcher)
    ]
    assert kernels
    for kernel in kernels:
        # A constant argument gets a signature of its own, as its caller compiles.
        assert len({tuple(map(numba.types.unliteral, types)) for types in kernel.signatures}) <= 1


@pytest.mark.parametrize(
    ("names", "combined"),
    [(["acc_x", "acc_y", "gyro_x"], {"acc_x", "acc_y"}), (["temp", "flow", "level"], set())],
)
def test_only_channels_of_one_quantity_are_combined(names, combined):
    cases = [case.set_axis(names, axis=1) for case in X[::2]]
    spaces = events.EventTransformer(scales=[1]).fit(cases, Y[:12]).table_.spaces
    assert {name for it in spaces if it.source.inputs[1:] for name in it.source.inputs} == combined


def test_an_order_is_named():
    rng, y, frames = np.random.default_rng(0), np.arange(60) % 2, np.arange(400)
    first = rng.uniform(10, 330, (60, 1))
    second = first + rng.uniform(20, 60, (60, 1))
    turns = np.exp(-((frames - first) ** 2) / 8) - np.exp(-((frames - second) ** 2) / 8)
    cases = 3 * turns * (2 * y[:, None] - 1) + rng.normal(0, 0.5, turns.shape)
    model = events.EventClassifier(max_conditions=1).fit(cases[:40], y[:40])
    assert "_then_" in model.conditions_[0].kind
    assert model.score(cases[40:], y[40:]) >= 0.9


def test_rules_have_one_clock_and_a_few_weights_with_many_classes():
    rng, y = np.random.default_rng(0), np.arange(48) % 8
    cases = [
        bump(n, (k + 1) / 9, 0.04) + rng.normal(0, 0.1, n)
        for k, n in zip(y, range(40, 88), strict=True)
    ]
    timed = [pd.DataFrame({"x": case}, np.arange(len(case)) / 4) for case in cases]
    model = events.EventClassifier(max_conditions=10).fit(timed, y)
    assert model.score(timed, y) > 0.9
    assert np.mean([len(it.weights) for it in model.conditions_]) <= 3
    for it in model.conditions_:
        assert not {"time", "position"} <= it.ranges.keys()
        assert it.scale == 1 or f"averaged over {it.scale / 4:g} " in str(it)


def test_a_real_condition_survives_resampling_and_noise_does_not(tmp_path):
    def stability(cases):
        events.EventClassifier(max_conditions=1).fit(cases, Y).save(tmp_path / "short.npz")
        model = events.load(tmp_path / "short.npz")
        assert f"kept in {model.conditions_[0].stability:.0%} of resamples" in model.rules()
        return model.conditions_[0].stability

    assert stability(X) >= 0.9 > stability(np.random.default_rng(0).normal(size=(len(Y), 60)))


def test_a_few_conditions_chosen_on_errors_match_many_random_ones():
    train, test = events.make_cbf(15), events.make_cbf(60, seed=1)

    def accuracy(**settings):
        model = make_pipeline(events.EventTransformer(**settings), LogisticRegression())
        return model.fit(train.X, train.y).score(test.X, test.y)

    assert accuracy(n_conditions=8) > accuracy(n_conditions=32, selection="random")


def test_a_rhythm_is_named():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    waves = 2.5 * np.sin(2 * np.pi * (np.arange(120) / (6 + y[:, None]) + rng.random((30, 1))))
    model = events.EventClassifier(max_conditions=1).fit(waves + rng.normal(0, 2, waves.shape), y)
    found = re.match(
        r"ch0 has a rhythm that repeats every (\S+) to (\S+) with", str(model.conditions_[0])
    )
    low, high = map(float, found.groups())
    assert (low < 6 < high) != (low < 7 < high)


def test_conditions_get_more_weights_where_classes_are_very_many():
    rng, y = np.random.default_rng(0), np.arange(96) % 16
    levels = (y[:, None] >> np.arange(4)) & 1
    cases = np.repeat(levels, 6, axis=1) + rng.normal(0, 0.1, (96, 24))
    model = events.EventClassifier(max_conditions=8).fit(cases[:64], y[:64])
    assert 3 < np.mean([len(it.weights) for it in model.conditions_]) <= 6
    assert model.score(cases[64:], y[64:]) > 0.9
