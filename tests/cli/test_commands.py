import csv
import io
import json
import time

import numpy as np
import pandas as pd
import pytest

import metasight as ms
from metasight.cli import output


@pytest.fixture
def loans(mixed, tmp_path):
    X, y = mixed
    X.assign(outcome=y).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def test_advise_prints_the_advice_that_python_gives(command, loans, mixed):
    status, printed, notes = command("advise", loans, "--format", "json")
    found = json.loads(printed)
    assert (status, found["target"], found["metric"]) == (0, "outcome", "auc")
    assert "'outcome'" in notes
    scores = pd.DataFrame(found["scores"]).set_index("learner")
    pd.testing.assert_frame_equal(scores, ms.advise(*mixed).scores)
    assert (len(found["embedding"]), len(found["similar"])) == (16, 5)


def test_the_table_fits_80_columns_and_csv_has_the_measured_scores(command, loans):
    status, printed, _ = command("advise", loans, "--verify", "1")
    assert status == 0
    assert max(map(len, printed.splitlines())) <= 80
    assert "Measured" in printed
    rows = list(
        csv.DictReader(io.StringIO(command("advise", loans, "--verify", 1, "--format", "csv")[1]))
    )
    assert float(rows[0]["measured_auc"]) == pytest.approx(float(rows[0]["score"]), abs=0.05)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--target", "outcom"], "Did you mean 'outcome'"),
        (["--target", "income", "--metric", "auc"], "no regression metric"),
        (["--model", "absent.npz"], "Cannot read"),
        (["--group", "owner"], "2 groups"),
        (["--drop", "income,age,region,owner"], "No feature column"),
    ],
)
def test_bad_input_is_one_line_and_status_2(command, loans, options, reason):
    status, printed, errors = command("advise", loans, *options)
    assert (status, printed) == (2, "")
    assert errors.splitlines()[-1].startswith("error: ")
    assert reason in errors.splitlines()[-1]


def test_a_report_never_replaces_the_input(command, loans):
    before = loans.read_bytes()
    assert command("advise", loans, "--report", loans)[0] == 2
    assert loans.read_bytes() == before


def test_from_a_folder_to_advice_with_ones_own_model(
    command, small_base, table_folder, tmp_path, loans
):
    base, model = tmp_path / "base.db", tmp_path / "model.npz"
    assert command("export", small_base.path, tmp_path / "text")[0] == 0
    assert command("copy", tmp_path / "text", base)[0] == 0
    options = ["--learners", "lr,lda", "--families", "general", "--jobs", 1, "--format", "json"]
    built = json.loads(command("build", base, table_folder, *options)[1])
    assert (built["done"], built["reused"], built["failed"]) == (9, 9, 0)
    options = ["--metric", "log_loss", "--exclude", "pair", "--format", "json"]
    assert json.loads(command("train", base, "--out", model, *options)[1])["datasets"] == 7
    advice = json.loads(command("advise", loans, "--model", model, "--format", "json")[1])
    assert advice["metric"] == "log_loss"
    assert [row["learner"] for row in advice["scores"]][-1] == "dt"


def test_a_missing_metabase_is_not_created(command, tmp_path):
    assert command("train", tmp_path / "typo.db", "--out", tmp_path / "m")[0] == 2
    assert not list(tmp_path.iterdir())


def test_a_name_that_the_terminal_cannot_show_is_escaped(command, loans, monkeypatch):
    loans.write_text(loans.read_text().replace("outcome", "цель"), encoding="utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert command("advise", loans)[0] == 0
    terminal.seek(0)
    assert terminal.readline() == "Target: \\u0446\\u0435\\u043b\\u044c\n"


def test_text_wraps_to_the_terminal_and_numbers_stand_to_the_right(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "33")
    rows = [
        {"name": "東京", "value": 12.5, "reason": "one or two more words"},
        {"name": "Paris", "value": 3},
    ]
    output.table(rows)
    assert capsys.readouterr().out.splitlines() == [
        "name     value   reason",
        "─" * 33,
        "東京    12.500   one or two more",
        "                 words",
        "Paris        3",
    ]


def test_a_long_table_is_aligned_like_a_short_one(capsys):
    rows = [{"case": f"c{at}", "chance": at / 8} for at in range(1_200)]
    output.table(rows)
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], lines[2], lines[-1]) == (
        "case     chance",
        "c1        0.125",
        "c1199   149.875",
    )


def test_only_a_slow_step_is_announced(capsys, monkeypatch):
    with output.waiting("Quick"):
        pass
    monkeypatch.setattr(output, "_PATIENCE", 0)
    with output.waiting("Slow"):
        time.sleep(0.5)
    assert capsys.readouterr().err == "Slow...\n"


def test_csv_keeps_a_formula_as_text(capsys):
    output.show(output.Format.csv, None, [{"=1+1": "@SUM(A1)", "n": -2.0, "gap": np.nan}])
    assert capsys.readouterr().out == "'=1+1,n,gap\n'@SUM(A1),-2.0,\n"


@pytest.mark.parametrize("name", ["", "advise", "describe", "import", "events", "events fit"])
def test_help_shows_no_value_for_a_flag(command, name):
    status, printed, _ = command(*name.split(), "--help")
    assert (status, "--help" in printed, "<bool>" in printed) == (0, True, False)
