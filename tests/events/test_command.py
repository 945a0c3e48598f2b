import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from events.cases import late_peak, long_table
from typer.testing import CliRunner

from metasight import events
from metasight.cli.events import app
from metasight.errors import InputError


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    table = long_table(*late_peak(16)).rename(columns={"id": "pump"})
    table["site"] = np.repeat(np.arange(4), len(table) // 4)
    table.to_csv(folder / "train.csv", index=False)
    run(
        "fit",
        folder / "train.csv",
        "--out",
        folder / "m.npz",
        "--max-conditions",
        3,
        "--drop",
        "site",
    )
    return folder / "train.csv", folder / "m.npz", table


def test_predict(files, tmp_path):
    train, model, table = files
    found = json.loads(run("predict", model, train, "--format", "json"))
    assert (found["predictions"], found["accuracy"]) == (["calm", "peak"] * 8, 1)
    assert "Accuracy: 1.000 (16 of 16)" in run("predict", model, train)
    table.drop(columns="label").iloc[:, ::-1].to_csv(new := tmp_path / "new.csv", index=False)
    unlabelled = json.loads(run("predict", model, new, "--format", "json"))
    assert (unlabelled["predictions"], unlabelled["accuracy"]) == (found["predictions"], None)
    table.assign(label=table.label.str.upper()).to_csv(new, index=False)
    assert json.loads(run("predict", model, new, "--format", "json"))["accuracy"] == 1
    table.drop(columns="time").to_csv(new, index=False)
    with pytest.raises(InputError, match="no column 'time'"):
        run("predict", model, new)


def test_explain(files):
    train, model, _ = files
    assert "IF flow" in run("explain", model)
    assert "Case c01 is predicted as peak" in run("explain", model, train, "--case", "c01")
    (why,) = json.loads(run("explain", model, train, "--case", "c01", "--format", "json"))[
        "explanations"
    ]
    rows = csv.DictReader(
        io.StringIO(run("explain", model, train, "--case", "c01", "--format", "csv"))
    )
    assert sum(float(row["contribution"]) for row in rows) == pytest.approx(why["score"])
    assert why["contributions"][0]["events"][0]["start"] > 110


def test_cross_validation_by_group(files):
    found = json.loads(run("fit", files[0], "--cv", 2, "--group", "site", "--format", "json"))
    assert (found["recall"], found["confusion"]) == ({"calm": 1, "peak": 1}, [[8, 0], [0, 8]])
    assert "site" not in found["channels"]
    with pytest.raises(InputError, match="4 group"):
        run("fit", files[0], "--cv", 5, "--group", "site")


def test_data_is_never_overwritten(files):
    with pytest.raises(InputError, match="not a model"):
        run("fit", files[0], "--out", files[0])


def test_predicting_loads_none_of_the_slow_libraries(tmp_path):
    X, y = late_peak(8)
    events.EventClassifier(scales=[3]).fit(X, y).save(tmp_path / "model.npz")
    long_table(X, y).to_csv(tmp_path / "new.csv", index=False)
    words = ["-X", "importtime", "-m", "metasight", "events", "predict", "model.npz", "new.csv"]
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
    assert "Accuracy: 1.000" in done.stdout
    assert not re.findall(r"sklearn|lightgbm|matplotlib|scipy\.special", done.stderr)
