"""Recordings in many files, with their labels and subjects wherever those are kept."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from metasight import events
from metasight.errors import InputError

VALUES = np.random.default_rng(0).normal(size=20).round(3)
ROWS = pd.DataFrame({"time": np.arange(20) / 2, "x": VALUES})


@pytest.fixture
def write(tmp_path):
    def write(*names, content=ROWS):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("form", "people"),
    [
        ("{label}/{person}{n}.csv", None),
        ("{label}/{person}/{n}.csv", ["ann", "bob", "cy"]),
        ("{person}/{label}/{n}.csv", ["ann", "bob", "cy"]),
        ("{person}/{label}_{n}.csv", ["s1", "s2", "s3"]),
        ("{person}_{label}_{n}.csv", ["P01", "P02", "P03"]),
        ("train/{label}-{person}-{n}.txt", ["ann", "bob", "cy"]),
    ],
)
def test_classes_and_subjects_in_paths(write, form, people):
    files = {
        form.format(label=label, person=person, n=n): (label, person)
        for label in ("run", "walk")
        for person in people or ["take"]
        for n in (1, 2)
    }
    data = events.read_series(write(*files))
    expected = [files[name if name in files else f"train/{name}"] for name in data.X.ids]
    assert data.y.tolist() == [label for label, _ in expected]
    assert (
        (data.groups is None) if people is None else list(data.groups) == [p for _, p in expected]
    )


def test_patterns_override_the_guesses(write):
    folder = write("B007_0.csv", "B021_1.csv", "IR007_0.csv", "IR021_1.csv")
    assert events.read_series(folder).y.tolist() == ["B", "B", "IR", "IR"]
    data = events.read_series(folder, label_pattern=r"\d{3}", group_pattern=r"_(\d)\.")
    assert (data.y.tolist(), list(data.groups)) == (["007", "021"] * 2, ["0", "1"] * 2)
    with pytest.raises(InputError, match=r"B007_0\.csv: The pattern 'IR0' finds nothing"):
        events.read_series(folder, label_pattern="IR0")


def test_what_is_no_recording_is_passed_over(write):
    write("a/1.csv", "a/2.csv", "b/10.csv", "b/9.csv", ".cache/1.csv")
    write("README.txt", content="About these files, and why.")
    folder = write("people.csv", content="name,age\nann,31\nbob,45\n")
    data = events.read_series(folder)
    assert data.X.ids.tolist() == ["a/1.csv", "a/2.csv", "b/9.csv", "b/10.csv"]
    assert any("Passed over" in note and "people.csv" in note for note in data.notes)
    with pytest.raises(InputError, match=r"people\.csv: It lacks the columns"):
        events.read_series([folder / "a" / "1.csv", folder / "people.csv"])


@pytest.mark.parametrize("mark", ["# Columns: ", "#Columns:", "# Columns ", "# ", "% ", ""])
def test_comment_lines_above_the_header(write, mark):
    text = f"# Task: walking\n# Clock (millisecond): 250\n{mark}{ROWS.to_csv(index=False)}"
    data = events.read_series(write("one.csv", content=text) / "one.csv")
    assert (data.X.channels, data.X.step, data.X[0].x.tolist()) == (("x",), 0.5, VALUES.tolist())


def test_labels_per_row_and_folders_of_subjects(write):
    labels = np.repeat(["sit", "walk", "sit", "walk"], 5)
    table = ROWS.assign(changepoint=np.arange(20) % 5 == 0, code=labels == "sit", phase=labels)
    folder = write(
        *[f"{who}/{n}.csv" for who in ("ann", "bob", "cy") for n in (1, 2)], content=table
    )
    data = events.read_recordings(folder)
    assert (data.X.channels, data.y.tolist()) == (("x",), labels.tolist() * 6)
    assert list(data.X[2:].groups) == ["bob", "bob", "cy", "cy"]


@pytest.mark.parametrize(
    ("name", "intervals"),
    [
        ("labels.csv", "file,start,end,label\nb.csv,1,2.5,fall\n"),
        ("labels.csv", "recording,onset,duration,event\nb,1,1.5,fall\n"),
        ("b_events.csv", "start,end,label,sample\n1,2.5,fall,3\n"),
    ],
)
def test_intervals_in_a_second_file(write, name, intervals):
    write("a.csv", "b.csv")
    folder = write(name, content=intervals)
    expected = ["none"] * 22 + ["fall"] * 3 + ["none"] * 15
    assert events.read_recordings(folder).y.tolist() == expected
    data = events.read_recordings(folder, labels=folder / name, background="")
    assert pd.notna(data.y).sum() == 3


def test_intervals_that_fit_nothing_are_refused(write):
    write("a.csv", "b.csv")
    with pytest.raises(InputError, match="whose intervals"):
        events.read_recordings(write("marks.csv", content="start,end,label\n1,2,x\n"))
    with pytest.raises(InputError, match="own time and unit"):
        events.read_recordings(write("marks.csv", content="file,start,end,label\na,1000,2000,x\n"))


def test_a_label_for_each_file_in_a_second_file(write):
    write("data/1.csv", "data/2.csv")
    folder = write("key.csv", content="file,state\n2.csv,worn\n1.csv,new\n")
    assert events.read_series(folder / "data", labels=folder / "key.csv").y.tolist() == [
        "new",
        "worn",
    ]


def test_compound_ids_and_subjects(write):
    cases = [
        ROWS.assign(subject=who, trial=n, age=20 + who, label="ab"[n % 2])
        for who in (1, 2, 3)
        for n in (1, 2)
    ]
    data = events.read_series(write("all.csv", content=pd.concat(cases)) / "all.csv")
    assert data.X.ids.tolist() == ["1/1", "1/2", "2/1", "2/2", "3/1", "3/2"]
    assert (data.X.channels, list(data.groups)) == (("x", "age"), [1, 1, 2, 2, 3, 3])


@pytest.mark.parametrize(
    ("name", "values", "found"),
    [
        ("Machine", [1, 2, 3] * 4, True),
        ("patient_id", [7, 9] * 6, True),
        ("who", ["K1", "K2", "K3"] * 4, True),
        ("sex", ["f", "m"] * 6, False),
        ("load", [0, 1, 2] * 4, False),
    ],
)
def test_which_columns_name_subjects(write, name, values, found):
    cases = [ROWS.assign(id=n, **{name: it}, label=n % 4 // 2) for n, it in enumerate(values)]
    data = events.read_series(write("all.csv", content=pd.concat(cases)) / "all.csv")
    assert (data.groups is not None, name in data.X.channels) == (found, not found)


def test_matlab_files(tmp_path):
    for number, name in ((105, "inner"), (118, "ball")):
        signals = {f"X{number}_DE_time": VALUES[:, None], f"X{number}_FE_time": -VALUES}
        savemat(tmp_path / f"{name}_1.mat", signals | {f"X{number}RPM": 1797})
    data = events.read_series(tmp_path, rate=100)
    assert (data.X.channels, data.y.tolist()) == (("DE_time", "FE_time"), ["ball", "inner"])
    assert (data.X.step, data.X[1].FE_time.tolist()) == (0.01, (-VALUES).tolist())
    savemat(tmp_path / "one.mat", {"rec": {"data": np.array([VALUES, VALUES]), "fs": 4}})
    data = events.read_series(tmp_path / "one.mat")
    assert (data.X.channels, data.X.step) == (("rec.data_1", "rec.data_2"), 0.25)
    (tmp_path / "cut.mat").write_bytes((tmp_path / "one.mat").read_bytes()[:200])
    with pytest.raises(InputError, match=r"cut\.mat: It is damaged"):
        events.read_series(tmp_path / "cut.mat")
