import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from tables import customers, synthetic

import metasight as ms
from metasight.advisor.advisor import BUNDLED
from metasight.errors import StoredFileError


@pytest.fixture(scope="module")
def own_advisor(small_base):
    return ms.Advisor(exclude=["t8"]).fit(small_base)


def test_advice_is_ranked_bounded_and_near_what_the_learners_score(mixed):
    advice = ms.advise(*mixed)
    scores = advice.scores
    assert list(scores.columns) == ["score", "low", "high", "seconds"]
    assert scores["score"].is_monotonic_decreasing
    assert scores.eval("0 <= low <= score <= high <= 1 and seconds > 0").all()
    assert (advice.metric, advice.embedding.shape, len(advice.similar)) == ("auc", (16,), 5)
    measured = ms.evaluate(*mixed, learners=["lr", "knn", "svm", "dt"])["auc"]
    assert (scores["score"] - measured).abs().max() < 0.05


def test_shuffled_labels_drop_an_easy_table_to_chance():
    X, y = load_breast_cancer(return_X_y=True)
    advice = ms.advise(X, y)
    assert advice.scores["score"].iloc[0] > 0.98
    assert not advice.notes, "the README's example must be new to the bundled model"
    shuffled = ms.advise(X, np.random.default_rng(0).permutation(y)).scores["score"]
    assert shuffled.between(0.42, 0.58).all()


def test_the_pick_follows_the_shape_of_the_problem():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    scores = ms.advise(X, X[:, 0] * X[:, 1] > 0).scores["score"]
    assert scores.iloc[0] > 0.97
    assert scores[["lr", "lda", "nb"]].max() < 0.65


def test_intervals_are_wider_for_a_small_table():
    small, large = (ms.advise(*synthetic(rows=rows, signal=0.7)).scores for rows in (50, 2000))
    assert small.eval("high - low").mean() > 2 * large.eval("high - low").mean()


@pytest.mark.parametrize("rows", [700, 8_500])
def test_any_number_of_threads_gives_the_same_advice(rows):
    X, y = synthetic(rows=rows, columns=20)
    pd.testing.assert_frame_equal(
        *(ms.advise(X, y, n_jobs=jobs).scores for jobs in (1, 2)), check_exact=True
    )


def test_a_repeated_identifier_does_not_inflate_the_advice():
    X, y, person = customers()
    assert ms.advise(X, y).scores["score"].iloc[0] > 0.95
    for advice in (ms.advise(X, y, groups=person), ms.advise(X.assign(patient=person), y)):
        assert advice.scores["score"].iloc[0] < 0.68


@pytest.mark.parametrize("leak", ["number", "category", "gap"])
def test_a_giveaway_is_named_with_the_score_without_it(leak, mixed):
    X, y = mixed
    bad = (y == "defaulted").to_numpy()
    column = {
        "number": bad * 5 + np.random.default_rng(0).normal(size=len(y)) / 2,
        "category": np.where(bad, "collections", np.tile(["open", "closed"], 100)),
        "gap": np.where(bad, X["age"] + 0.5, np.nan),
    }[leak]
    clean, advice = ms.advise(X, y), ms.advise(X.assign(status=column), y)
    assert clean.giveaway is None
    assert advice.giveaway.columns == ("status",)
    assert advice.giveaway.score == pytest.approx(clean.scores["score"].iloc[0])
    assert "'status' gives the target away" in advice.headline[0]


def test_verification_runs_the_top_learners_and_the_code_builds_the_best(mixed):
    X, y = mixed
    advice = ms.advise(X, y, verify=2, drop=["owner"])
    top = list(advice.scores.index[:2])
    expected = ms.evaluate(X.drop(columns="owner"), y, learners=top)["auc"]
    assert advice.verified["auc"].to_dict() == expected.to_dict()
    names = {"metasight": ms, "X": X, "y": y}
    exec(advice.code, names)
    assert repr(expected.idxmax()) in advice.code
    assert "owner" not in names["model"][0].columns_
    assert ms.advise(X, y, budget=1e-6).verified.empty


def test_a_known_table_is_recognised_and_an_outsize_one_is_flagged(own_advisor, table_folder):
    table = ms.read_table(table_folder / "t5.csv")
    assert (
        "trained on this table, as 't5'"
        in own_advisor.advise(table.X[::-1], table.y[::-1]).notes[0]
    )
    notes = " ".join(own_advisor.advise(*load_iris(return_X_y=True)).notes)
    assert "larger than any" in notes


def test_an_unusual_table_is_flagged():
    X, y = np.random.default_rng(0).normal(size=(120, 300)), np.arange(120) % 2
    X[y == 1] *= 2
    assert any("unlike" in note for note in ms.advise(X, y).notes)


def test_a_saved_advisor_gives_the_same_advice(own_advisor, table_folder, tmp_path):
    table = ms.read_table(table_folder / "t8.csv")
    own_advisor.save(tmp_path / "model")
    before, after = (
        a.advise(table.X, table.y) for a in (own_advisor, ms.Advisor.load(tmp_path / "model"))
    )
    pd.testing.assert_frame_equal(before.scores, after.scores, check_exact=True)
    assert before.scores.index[-1] == "dt"
    assert "t8" not in own_advisor.catalogue.datasets["dataset"]


@pytest.mark.parametrize("fault", ["truncated", "newer", "foreign", "shape", "pickle"])
def test_a_bad_model_is_refused(fault, tmp_path):
    path = tmp_path / "model.npz"
    with zipfile.ZipFile(BUNDLED / "auc.npz") as whole, zipfile.ZipFile(path, "w") as copy:
        header = json.loads(whole.read("header.json"))
        header |= {"newer": {"version": 2}, "foreign": {"format": "other"}}.get(fault, {})
        copy.writestr("header.json", json.dumps(header))
        for name in set(whole.namelist()) - {"header.json"}:
            with copy.open(name, "w") as entry:
                if name == "known_scores.npy" and fault in ("shape", "pickle"):
                    np.save(entry, np.array([{}] if fault == "pickle" else [1.0]))
                else:
                    entry.write(whole.read(name))
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(StoredFileError):
        ms.Advisor.load(path)


def test_errors_made_elsewhere_rank_lowest_first(tmp_path):
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.random((60, 2)), [f"d{at}" for at in range(60)], ["a", "b"])
    errors = pd.DataFrame({"rising": 40 * features["a"], "falling": 40 - 40 * features["a"]})
    base = ms.MetaBase(tmp_path / "base.db")
    base.import_features(features)
    base.import_scores(errors + random.random((60, 2)), metric="error", higher_is_better=False)
    advisor = ms.Advisor().fit(base)
    assert advisor.quality["r2"] > 0.9
    scores = advisor.advise(*synthetic(), features={"a": 0.8, "b": 0.5}).scores
    assert scores.index.tolist() == ["falling", "rising"]
    assert scores["score"].tolist() == pytest.approx([8.5, 32.5], abs=2)
    assert scores.eval("low <= score <= high").all()


def test_advice_imports_neither_jax_nor_scikit_learn():
    script = """
import sys, metasight
assert not {"numpy", "pandas"} & set(sys.modules)
import numpy as np
metasight.advise(np.random.default_rng(0).random((60, 3)), np.arange(60) % 2)
print(sorted({"jax", "sklearn", "matplotlib", "scipy.stats"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
