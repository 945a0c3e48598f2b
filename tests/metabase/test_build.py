import importlib
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metasight as ms
from metasight import compiled
from metasight.learners.portfolio import find_learner
from metasight.measures import registry
from metasight.metabase.sources import Source

QUICK = {"families": ["general"], "n_jobs": 1}
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}


def results(path):
    base = ms.MetaBase(path)
    return base.folds.drop(columns="seconds").join(base.features, on="dataset")


def start_build(path, folder, *options):
    arguments = [path, folder, "--learners", "standins.Dawdler", "--families", "general", *options]
    return subprocess.Popen(
        [sys.executable, "-m", "metasight", "build", *map(str, arguments)],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_runs(path, count):
    deadline = time.monotonic() + 120
    while not (path.exists() and len(ms.MetaBase(path).runs) >= count):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def undisturbed(table_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("undisturbed") / "base.db"
    ms.build(path, table_folder, learners=["standins.Dawdler"], families=["general"], n_jobs=2)
    return results(path)


def test_a_build_stores_the_manifest_and_what_evaluate_gives(small_base, table_folder):
    assert small_base.datasets["lineage"].tolist()[:4] == ["pair", "pair", "alone", "t3"]
    assert small_base.datasets.loc["t0", ["openml_id", "credit"]].tolist() == [10, "A. Donor"]
    assert len(small_base.folds) == 9 * 3 * 15
    table = ms.read_table(table_folder / "t4.csv")
    measured = ms.evaluate(table.X, table.y, learners=["dt", "lr", "nb"])["auc"]
    np.testing.assert_allclose(small_base.metric("auc", single_run=True).loc["t4"], measured, 1e-4)


def test_the_manifests_flags_are_booleans(small_base):
    assert small_base.datasets["synthetic"].dropna().to_dict() == {"t0": False, "t1": True}


def test_only_what_changed_is_scored_again(small_base, table_folder, tmp_path):
    base, folder = small_base.copy(tmp_path / "base.db"), tmp_path / "more"
    folder.mkdir()
    table = ms.read_table(table_folder / "t3.csv")
    table.X.assign(label=table.y).to_parquet(folder / "copy.parquet")
    shutil.copy(table_folder / "t5.csv", folder / "t4.csv")
    (folder / "broken.parquet").write_bytes(b"PAR1 and then nothing")
    built = ms.build(base, folder, learners=["lr", "lda"], **QUICK)
    assert (built.done, built.reused, built.failed) == (2, 2, 1)
    assert base.datasets.loc[["copy", "t4 (2)"], "lineage"].tolist() == ["t3", "t5"]
    assert base.scores.loc["t4", "lr"] == small_base.scores.loc["t4", "lr"]


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit needs Linux")
def test_learners_that_misbehave_are_recorded_and_the_rest_finish(
    table_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("STANDIN_MARKER", str(tmp_path / "died"))
    statuses = {
        "standins.Sleeper": "timeout",
        "standins.Raiser": "failed",
        "standins.Quitter": "failed",
        "standins.Dier": "crashed",
        "standins.Glutton": "memory",
        "standins.DiesOnce": "ok",
        "standins.stump": "ok",
    }
    options = {"time_limit": 4, "memory_limit": 3, **QUICK}
    built = ms.build(tmp_path / "base.db", table_folder / "t1.csv", learners=[*statuses], **options)
    assert (built.done, built.failed) == (2, 5)
    assert (
        ms.MetaBase(tmp_path / "base.db").runs.set_index("learner")["status"].to_dict() == statuses
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_interrupted_and_overlapping_builds_end_as_an_undisturbed_one(
    table_folder, tmp_path, undisturbed
):
    path = tmp_path / "base.db"
    for runs, stop in ((1, signal.SIGKILL), (3, signal.SIGINT)):
        process = start_build(path, table_folder, "--jobs", "1")
        wait_for_runs(path, runs)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert runs <= len(ms.MetaBase(path).runs) < 9
    other = start_build(path, table_folder, "--jobs", "1")
    assert ms.build(path, table_folder, learners=["standins.Dawdler"], **QUICK).reused >= 3
    other.communicate(timeout=120)
    assert other.returncode == 0
    pd.testing.assert_frame_equal(results(path), undisturbed)


def test_a_full_disk_keeps_finished_work(table_folder, tmp_path, undisturbed):
    base = ms.MetaBase(tmp_path / "base.db")
    pages = base.database.query("PRAGMA page_count")[0][0]
    base.database.query(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(ms.InputError, match="disk is full"):
        ms.build(base, table_folder, learners=["standins.Dawdler"], **QUICK)
    assert ms.build(base.path, table_folder, learners=["standins.Dawdler"], **QUICK).reused
    pd.testing.assert_frame_equal(results(base.path), undisturbed)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(table_folder, tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, **local) as cluster:
        address = cluster.scheduler_address
        options = ["--nthreads", "1", "--no-nanny", "--host", "127.0.0.1", "--no-dashboard"]
        workers = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", "worker", address, *options],
                env=ENVIRONMENT,
                cwd=tmp_path,
                stderr=subprocess.DEVNULL,
            )
            for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=60)
            build = start_build(tmp_path / "base.db", table_folder, "--scheduler", address)
            wait_for_runs(tmp_path / "base.db", 1)
            workers[0].kill()
            errors = build.communicate(timeout=120)[1]
            assert build.returncode == 0, errors
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    pd.testing.assert_frame_equal(results(tmp_path / "base.db"), undisturbed)


def test_a_cluster_runs_each_builds_own_code_and_outlives_a_task_that_kills_it(
    table_folder, tmp_path, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    source = """
import os, signal
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X){}

class Killer(GaussianNB):
    def fit(self, X, y):
        os.kill(os.getppid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        os._exit(1)
"""
    module, path = tmp_path / "edited.py", tmp_path / "base.db"
    module.write_text(source.format(""))
    monkeypatch.syspath_prepend(tmp_path)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, scheduler_kwargs={"allowed_failures": 0}, **local
    ) as cluster:

        def build(*learners):
            sys.modules.pop("edited", None)
            options = {"scheduler": cluster.scheduler_address, "families": ["general"]}
            return ms.build(path, table_folder / "t8.csv", learners=learners, **options)

        build("edited.Mine")
        before = ms.MetaBase(path).scores.loc["t8", "edited.Mine"]
        module.write_text(source.format("[:, ::-1]"))
        build("edited.Mine")
        built = build("edited.Killer", "nb")
    assert before > 0.9
    assert ms.MetaBase(path).scores.loc["t8", "edited.Mine"] == pytest.approx(1 - before, abs=1e-4)
    assert (built.done, built.failed) == (1, 1)
    assert ms.MetaBase(path).runs.set_index("learner")["status"]["edited.Killer"] == "crashed"


def test_a_score_is_never_stored_under_another_versions_key(table_folder, tmp_path, monkeypatch):
    source = "from sklearn.tree import DecisionTreeClassifier as T\ntree = T(max_depth={})"
    (tmp_path / "trees.py").write_text(source.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "trees", importlib.import_module("trees"))
    (tmp_path / "trees.py").write_text(source.format(10))
    built = ms.build(tmp_path / "b.db", table_folder / "t8.csv", learners=["trees.tree"], **QUICK)
    assert (built.done, built.failed) == (0, 1)
    assert "another version" in built.notes[-1]


def test_an_edit_beside_the_class_or_in_a_step_changes_the_key(tmp_path, monkeypatch):
    source = """
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def power(X):
    return X ** {}

class Mine(GaussianNB):
    def fit(self, X, y):
        return super().fit(power(X), y)

steps = make_pipeline(FunctionTransformer(power), GaussianNB())
"""
    monkeypatch.syspath_prepend(tmp_path)
    keys = []
    for exponent in (2, 30, 2):
        (tmp_path / "powers.py").write_text(source.format(exponent))
        monkeypatch.delitem(sys.modules, "powers", raising=False)
        keys.append([find_learner(f"powers.{name}").definition for name in ("Mine", "steps")])
    assert keys[0] == keys[2]
    assert not set(keys[0]) & set(keys[1])


def test_no_limits_and_a_table_that_raises(table_folder, tmp_path, monkeypatch):
    read = Source.read
    monkeypatch.setattr(Source, "read", lambda it, to: 1 / 0 if it.name == "t1" else read(it, to))
    tables = [table_folder / "t1.csv", table_folder / "t2.csv"]
    limits = {"time_limit": math.inf, "memory_limit": math.inf}
    built = ms.build(tmp_path / "base.db", tables, learners=["nb"], **limits, **QUICK)
    assert (built.done, built.failed) == (1, 1)
    assert built.notes[0].startswith("Left out t1: ZeroDivisionError")


def test_the_worker_count_obeys_a_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    monkeypatch.setattr(compiled, "_usable_cores", compiled._usable_cores.__wrapped__)
    assert list(map(compiled.worker_count, (-1, -2, 3))) == [1, 1, 3]


def test_a_users_measure_is_built_trained_on_and_advised_with(small_base, table_folder, tmp_path):
    @ms.measure(family="mine")
    def positive_share(table):
        """Share of positive cells."""
        return float((table.columns.values > 0).mean())

    try:
        base = small_base.copy(tmp_path / "base.db")
        ms.build(base, table_folder, learners=["nb"], families=["mine"], n_jobs=1)
        table = ms.read_table(table_folder / "t8.csv")
        expected = (table.X > 0).mean(axis=None)
        assert base.features.loc["t8", "positive_share"] == pytest.approx(expected)
        advisor = ms.Advisor().fit(base)
        assert "positive_share" in advisor.catalogue.features
        assert advisor.advise(table.X, table.y).scores["score"].iloc[0] > 0.9
    finally:
        del registry.NODES["positive_share"]
    with pytest.raises(ms.InputError, match="positive_share"):
        advisor.advise(table.X, table.y)
