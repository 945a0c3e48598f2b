"""`metasight describe`."""

import io
import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from metasight.cli.describe import describe as command
from metasight.errors import InputError
from metasight.measures.describe import describe


@pytest.fixture
def loans(mixed, tmp_path):
    X, y = mixed
    X.assign(outcome=y).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_json_holds_what_python_gives(loans, mixed):
    printed = json.loads(run(loans, "--score", "auc", "--format", "json").stdout)
    expected = describe(*mixed, score="auc")
    assert (printed["target"], printed["reasons"]) == ("outcome", expected.reasons)
    pd.testing.assert_series_equal(pd.Series(printed["values"], name="value"), expected.values)


def test_without_a_target_undefined_values_are_null(loans):
    arguments = ("--no-target", "--measures", "nr_attr,nr_class,sd", "--vectors", "--times")
    printed = json.loads(run(loans, *arguments, "--format", "json").stdout)
    assert (printed["values"]["nr_attr"], printed["values"]["nr_class"]) == (5, None)
    assert (len(printed["vectors"]["sd"]), len(printed["seconds"])) == (7, 3)


def test_the_table_shows_intervals_and_reasons(loans):
    printed = run(loans, "--measures", "mean,class_ent", "--bootstrap", 9, "--times").stdout
    assert " ".join(printed.split()[:8]) == "Target: outcome measure value low high seconds reason"


def test_a_bad_file_does_not_cost_the_others(loans, tmp_path):
    (tmp_path / "copy.csv").write_bytes(loans.read_bytes())
    done = run(loans, tmp_path / "absent.csv", tmp_path / "copy.csv", "--format", "csv")
    assert done.exit_code == 2
    assert pd.read_csv(io.StringIO(done.stdout))["nr_inst"].tolist() == [200, 200]
    assert "absent.csv" in done.stderr
    assert len(json.loads(run(loans, loans, "--format", "json").stdout)) == 2


def test_a_mistyped_setting_fails_before_any_file_is_read():
    with pytest.raises(InputError, match="Did you mean 'complexity'"):
        run("absent.csv", "--families", "complexty")


def test_progress_lines_use_plain_words(loans, monkeypatch):
    monkeypatch.setattr("metasight.cli.output._PATIENCE", 0)
    printed = run(loans, "--measures", "n3").stderr
    assert printed.splitlines()[0] == "Describing: 0/1 measuring how the classes overlap"
