"""Generated files in the layouts of well-known published recordings."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from metasight import events
from metasight.io.series.read import read_any

ROWS = 60
XYZ = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 3)).round(3), columns=list("xyz"))
CODES = np.repeat([1, 2, 3, 1], ROWS // 4)
WORDS = np.array(["", "Walking", "Jogging", "Sitting"])[CODES]
TICKS = 20 * np.arange(ROWS)


def first(table, **columns):
    return pd.concat([pd.DataFrame(columns, table.index), table], axis=1)


@pytest.fixture
def read(tmp_path):
    def read(files, *, under="", **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text)
        return read_any(tmp_path / under, **options)

    return read


def bare(table, sep=",", end="\n"):
    return table.to_csv(index=False, header=False, sep=sep, lineterminator=end)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mHealth_subject{}.log", bare(XYZ.assign(a=CODES), "\t")),
        ("{}.csv", bare(first(XYZ, n=np.arange(ROWS)).assign(a=CODES))),
        ("S0{}R01.txt", bare(first(XYZ, t=TICKS).assign(a=CODES), " ")),
        ("subject10{}.dat", bare(first(XYZ, t=TICKS / 1_000 + 8, a=CODES), " ")),
        ("d1p0{}M", bare(first(XYZ, t=TICKS / 80).assign(a=CODES))),
        ("S00{}.csv", first(XYZ, timestamp=TICKS, index=TICKS // 20).assign(label=CODES)),
        ("0{}/raw_data.txt", first(XYZ, time=TICKS).assign(**{"class": CODES})),
    ],
    ids=["mhealth", "chest", "daphnet", "pamap", "no ending", "harth", "emg"],
)
def test_a_file_for_each_person_with_a_label_per_row(read, name, text):
    data = read({name.format(person): text for person in (1, 2, 3)})
    assert data.per_row and data.y.tolist() == CODES.tolist() * 3
    np.testing.assert_array_equal(data.X[2], XYZ)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{label}_{n}/sub_{who}.csv", XYZ.to_csv()),
        ("{label}/Accelerometer-2011-04-1{n}-13-28-18-{label}-m{who}.txt", bare(XYZ, " ")),
        ("{label}/p{who}/s0{n}.txt", bare(XYZ)),
        ("SA0{who}/{label}_SA0{who}_R0{n}.txt", bare(XYZ, end=";\n")),
        ("P{who}{label}{n}.csv", XYZ),
        ("{who}/{label}_{n}.csv", XYZ),
    ],
    ids=["motionsense", "wrist", "sports", "sisfall", "glued", "numbered people"],
)
def test_a_file_for_each_person_and_class(read, name, text):
    wanted = [(it, who, n) for it in ("jog", "sit") for who in (1, 2, 3) for n in (1, 2)]
    files = {name.format(label=it, who=who, n=n): (it, who) for it, who, n in wanted}
    data = read(dict.fromkeys(files, text))
    labels, people = zip(*(files[case] for case in data.X.ids), strict=True)
    assert data.y.tolist() == list(labels)
    assert pd.factorize(data.groups)[0].tolist() == pd.factorize(np.array(people))[0].tolist()
    np.testing.assert_array_equal(data.X[0], XYZ)


def test_all_people_in_one_file_whose_lines_end_in_semicolons(read):
    rows = [first(XYZ, user=who, what=WORDS, stamp=10**13 + TICKS * 10**6) for who in (33, 17, 20)]
    data = read({"raw.txt": bare(pd.concat(rows), end=";\n")})
    assert (data.X.ids.tolist(), data.y.tolist()) == ([33, 17, 20], WORDS.tolist() * 3)
    np.testing.assert_array_equal(data.X[1], XYZ)
    assert data.X.step == 20 * 10**6
    rows[0].loc[[7, 30], "stamp"] = 0
    assert read({"raw.txt": bare(pd.concat(rows), end=";\n")}).X.channels == data.X.channels


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{}_labels.csv", pd.DataFrame({"label": WORDS})),
        ("labels/{}.csv", pd.DataFrame({"time": TICKS[::15], "label": WORDS[::15]})),
        ("{}.txt", bare(pd.DataFrame([TICKS[::15], TICKS[::15] + 300, WORDS[::15]]).T, "\t")),
        (
            "{}_events.csv",
            pd.DataFrame({"start_sample": [0, 15, 30, 45], "end_sample": [15, 30, 45, 60]}).assign(
                type=WORDS[::15]
            ),
        ),
    ],
    ids=["per row", "changes", "audacity", "samples"],
)
def test_labels_beside_each_recording(read, name, text):
    files = dict.fromkeys(["a.csv", "b.csv"], first(XYZ, time=TICKS))
    data = read(files | {name.format(it): text for it in "ab"})
    assert (data.X.channels, data.y.tolist()) == (tuple("xyz"), WORDS.tolist() * 2)


@pytest.mark.parametrize("key", ["file", "#sequence_ID"])
def test_a_table_of_each_files_label_and_subject(read, key):
    numbers = np.arange(1, 13)
    names = [f"walk_{number}.csv" for number in numbers]
    table = pd.DataFrame({key: names if key == "file" else numbers, "subject": numbers % 3})
    data = read(dict.fromkeys(names, XYZ) | {"target.csv": table.assign(label=numbers % 2)})
    assert (data.y.tolist(), list(data.groups)) == (list(numbers % 2), list(numbers % 3))


def test_a_date_spread_over_columns(read):
    when = pd.date_range("2013-02-27", periods=ROWS, freq="h")
    parts = {part: getattr(when, part) for part in ("year", "month", "day", "hour")}
    data = read({"air.csv": first(XYZ, No=np.arange(ROWS) + 1, **parts).assign(state=WORDS)})
    assert (data.X.channels, data.X.times.tolist()) == (tuple("xyz"), when.tolist())


def test_a_count_of_people_in_a_room(read):
    when = pd.date_range("2017-12-22 23:50", periods=ROWS, freq="30s")
    table = first(XYZ, Date=when.strftime("%Y/%m/%d"), Time=when.strftime("%H:%M:%S"))
    data = read({"room.csv": table.assign(S6_PIR=TICKS // 160 % 2, Room_Occupancy_Count=CODES)})
    assert (data.X.times.tolist(), data.y.tolist()) == (when.tolist(), CODES.tolist())
    assert data.X.channels == (*"xyz", "S6_PIR")


def test_an_arff_of_one_recording(read):
    names = ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4"]
    values = pd.DataFrame(np.tile(XYZ.cumsum(), 4), columns=names).assign(eye=CODES % 2)
    head = "".join(f"@attribute {name} numeric\n" for name in names)
    text = f"@relation eeg\n{head}@attribute eyeDetection {{0,1}}\n@data\n{bare(values)}"
    data = read({"eeg.arff": text})
    assert (data.X.channels, list(map(int, data.y))) == (tuple(names), list(CODES % 2))


def test_an_empty_file_is_passed_over(read):
    data = read({"a/1.csv": XYZ, "a/2.csv": "", "b/1.csv": XYZ})
    assert data.y.tolist() == ["a", "b"] and "2.csv': empty" in data.notes[0]


def test_trials_in_a_matlab_file(tmp_path):
    block = np.random.default_rng(0).normal(size=(40, 3, 8))
    savemat(tmp_path / "trials.mat", {"X": block, "y": np.arange(8) % 2})
    data = events.read_series(tmp_path / "trials.mat")
    assert data.y.tolist() == [0, 1] * 4
    np.testing.assert_array_equal(data.X[5], block[:, :, 5])
