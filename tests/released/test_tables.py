"""What release 0.1.0 stored, and the Python in its manual. The files here were written by it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tables import synthetic

import metasight as ms

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[2]
THEN = json.loads((HERE / "tables.json").read_text(encoding="utf-8"))
MANUAL = json.loads((HERE / "manual.json").read_text(encoding="utf-8"))


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(HERE / "metabase.sqlite", tmp_path))


@pytest.mark.parametrize("form", ["file", "export"])
def test_a_metabase_opens_whole(form, stored):
    base = ms.MetaBase(stored if form == "file" else HERE / "export")
    assert base.scores.to_dict("list") == THEN["scores"]
    assert [
        list(part.shape) for part in (base.datasets, base.features, base.runs, base.folds)
    ] == THEN["shapes"]
    assert base.features.sum().sum() == pytest.approx(THEN["features"])


def test_extending_a_metabase_reuses_and_keeps_what_it_holds(stored, tmp_path):
    for seed in (0, 4):
        X, y = synthetic(seed, rows=60 + 10 * seed, signal=0.4 * seed)
        X.assign(label=y).to_csv(tmp_path / f"t{seed}.csv", index=False)
    options = {"learners": ["svm", "lr", "nb"], "families": ["general", "probe"], "n_jobs": 1}
    before = ms.MetaBase(stored).features
    built = ms.build(stored, sorted(tmp_path.glob("*.csv")), **options)
    assert (built.done, built.reused) == (3, 3)
    assert ms.MetaBase(stored).scores[:4].to_dict("list") == THEN["scores"]
    pd.testing.assert_frame_equal(ms.MetaBase(stored).features[:4], before)


def test_a_plain_table_still_scores_what_was_stored(stored):
    then = ms.MetaBase(stored).metric("auc", single_run=True).loc["t2"]
    now = ms.evaluate(*synthetic(2, rows=80, signal=0.8), learners=list(then.index))["auc"]
    assert now.tolist() == pytest.approx(then.tolist(), abs=1e-5)


def test_an_advisor_predicts_as_it_did(stored):
    advisor = ms.Advisor.load(HERE / "advisor.npz")
    predicted = advisor.predict(ms.MetaBase(stored).features)
    for learner, scores in THEN["predicted"].items():
        assert predicted[learner].tolist() == pytest.approx(scores)
    assert advisor.quality["r2"] == pytest.approx(THEN["r2"])
    assert advisor.advise(*synthetic(signal=3)).scores["score"].min() > 0.9


def outdated(page):
    """Examples that today's manual still shows are run by its own test."""
    path = ROOT / page if page == "README.md" else ROOT / "docs" / page
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return not all(block in text for block in MANUAL[page])


def test_the_python_of_that_manual_runs(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for page in filter(outdated, MANUAL):
        (tmp_path / "page.py").write_text("\n".join(MANUAL[page]), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, (page, done.stderr)
