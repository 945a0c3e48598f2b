"""A stored file with readable bytes and unreadable contents is refused, and left as it was."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest

import metasight as ms
from metasight.errors import StoredFileError
from metasight.modelfile import open_model, save_model


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE datasets SET info = '{' WHERE name = 't8'",
        "UPDATE datasets SET info = '[]'",
        "UPDATE runs SET folds = 'x'",
        """UPDATE runs SET folds = '{"auc": 1}'""",
        """UPDATE runs SET folds = '{"auc": ["x"]}'""",
        """UPDATE runs SET folds = '{"auc": [1], "seconds": [1, 2]}'""",
        "UPDATE families SET outputs = '[[1]]'",
        "UPDATE features SET measured = '[1]'",
        "UPDATE features SET measured = ''",
        "INSERT INTO imported_scores VALUES ('t1', 'a', 'auc', 'high')",
        "DROP TABLE runs",
        "ALTER TABLE features DROP COLUMN measured",
    ],
)
def test_a_build_leaves_a_damaged_base_untouched(statement, small_base, table_folder, tmp_path):
    path = shutil.copy(small_base.path, tmp_path / "base.db")
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(StoredFileError, match="damaged"):
        ms.build(path, table_folder, learners=["lda"], n_jobs=1)
    assert path.read_bytes() == before


def test_an_export_with_a_wrong_row_is_refused(small_base, tmp_path):
    small_base.export(tmp_path)
    runs = tmp_path / "runs.jsonl"
    runs.write_text(runs.read_text().replace('"auc":[', '"auc":["x",', 1))
    with pytest.raises(StoredFileError, match="row 1 of runs"):
        ms.MetaBase(tmp_path)


def test_a_model_whose_array_claims_a_vast_shape_is_refused(tmp_path):
    save_model(tmp_path / "m", "thing", 1, {}, {})
    with zipfile.ZipFile(tmp_path / "m", "a") as archive, archive.open("a.npy", "w") as entry:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**17,)}
        np.lib.format.write_array_header_1_0(entry, header)
    with pytest.raises(StoredFileError, match="damaged"), open_model(tmp_path / "m", "thing", 1):
        pass
