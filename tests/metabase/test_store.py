import sqlite3

import numpy as np
import pandas as pd
import pytest

import metasight as ms
from metasight.errors import StoredFileError
from metasight.learners.portfolio import portfolio_for
from metasight.metabase import tasks
from metasight.metabase.store import BUNDLED


def test_an_export_opens_as_the_same_metabase_and_holds_no_local_path(
    small_base, tmp_path, table_folder
):
    small_base.export(tmp_path / "out")
    again = ms.MetaBase(tmp_path / "out").copy(tmp_path / "again.db")
    for name in ("datasets", "features", "scores", "folds"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(small_base, name))
    assert all(str(table_folder) not in file.read_text() for file in (tmp_path / "out").iterdir())


def test_a_cut_export_is_refused(small_base, tmp_path):
    small_base.export(tmp_path)
    lines = (tmp_path / "runs.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "runs.jsonl").write_text("".join(lines[:-1]))
    with pytest.raises(StoredFileError, match="incomplete"):
        ms.MetaBase(tmp_path)


@pytest.mark.parametrize("fault", ["truncated", "text", "foreign", "newer"])
def test_a_bad_store_is_refused_and_left_untouched(fault, small_base, tmp_path):
    path, whole = tmp_path / "bad.db", small_base.path.read_bytes()
    path.write_bytes(
        {"truncated": whole[:-5000], "text": b"a,b\n1,2\n" * 99, "foreign": b""}.get(fault, whole)
    )
    if statement := {"foreign": "CREATE TABLE t (a)", "newer": "PRAGMA user_version = 2"}.get(
        fault
    ):
        connection = sqlite3.connect(path)
        connection.execute(statement)
        connection.close()
    before = path.read_bytes()
    with pytest.raises(StoredFileError):
        ms.MetaBase(path)
    assert path.read_bytes() == before


def test_imported_scores_match_by_openml_id(small_base, tmp_path):
    base = small_base.copy(tmp_path / "base.db")
    (tmp_path / "errors.csv").write_text("id,fast,slow\n10,0.1,0.2\n12,0.3,\n99,0.5,0.5\n")
    base.import_scores(
        tmp_path / "errors.csv", metric="ber", higher_is_better=False, on="openml_id"
    )
    found = base.metric("ber").dropna(how="all")
    assert found.index.tolist() == ["t0", "t2"]
    np.testing.assert_array_equal(found, [[0.1, 0.2], [0.3, np.nan]])
    pd.testing.assert_frame_equal(base.scores, small_base.scores)
    with pytest.raises(ms.InputError, match="lower ber is better"):
        base.import_scores(found, metric="ber", higher_is_better=True)


def test_the_bundled_metabase_is_whole_current_small_and_read_only():
    base = ms.MetaBase.bundled()
    assert base.scores.shape == (758, 10)
    assert len(base.runs) == 7580
    assert base.features["nr_inst"].equals(base.datasets["rows"].astype(float))
    assert dict(base.database.query("SELECT name, definition FROM learners")) == {
        name: learner.definition for name, learner in portfolio_for("classification").items()
    }
    stored = dict(base.database.query("SELECT name, settings FROM families"))
    current = {family.name: family.key for family in tasks.stored_families(list(stored), 0)}
    assert stored == current, "a measure changed: rebuild the bundled metabase"
    assert sum(file.stat().st_size for file in BUNDLED["classification"].iterdir()) < 10**7
    with pytest.raises(ms.InputError, match="read-only"):
        base.import_features(base.features)
