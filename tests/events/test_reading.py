import contextlib
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from events.cases import late_peak, long_table
from hypothesis import given, settings
from hypothesis import strategies as st

from metasight import events
from metasight.errors import InputError
from metasight.io.series.archive import read_ts
from metasight.io.series.labels import case_labels

PLAIN = (
    "# note\n@problemName p\n@dimensions 2\n@classLabel true a b\n@data\n1,2,3:4,?,6:a\n7:8,9:b\n"
)
STAMPED = (
    "@timeStamps true\n@classLabel true a b\n@data\n"
    "(2024-01-01 10:00:00,1),(2024-01-01 10:00:30,2):(2024-01-01 10:00:10,5):a\n"
    "(2024-01-02 09:15:00,3):(2024-01-02 09:15:00,?):b\n"
)
X, Y = late_peak(4, length=6)
TABLE = long_table(X, Y).round(3)


@pytest.fixture
def read(tmp_path):
    def read(content, name="series.ts", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return events.read_series(tmp_path / name, **options)

    return read


def test_ts_with_gaps_and_unequal_lengths(read):
    for content in (
        PLAIN,
        PLAIN.replace("\n", "\r\n\r\n").encode("utf-16"),
        gzip.compress(PLAIN.encode()),
    ):
        data = read(content)
        assert data.y.tolist() == ["a", "b"]
        np.testing.assert_array_equal(data.X[0], [[1, 4], [2, np.nan], [3, 6]])
        np.testing.assert_array_equal(data.X[-1], [[7, 8], [np.nan, 9]])


def test_ts_with_clock_times(read):
    first = read(STAMPED).X[0]
    assert first.index.strftime("%H:%M:%S").tolist() == ["10:00:00", "10:00:10", "10:00:30"]
    np.testing.assert_array_equal(first, [[1, np.nan], [np.nan, 5], [2, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "1,2:a\n", r"Line 8: It has 1 channel\(s\), where the file has 2"),
        (PLAIN + "1,x:2:a\n", "Line 8: 'x' is not a number"),
        (PLAIN + "1:2,3\n", "Line 8: Its label '2,3'"),
        (PLAIN + "?:?:a\n", "Line 8: The case has no values"),
        (PLAIN + "inf:1:a\n", "Line 8: 'inf' is too large"),
        (PLAIN.replace("@data\n", ""), "Line 5: Values start before @data"),
        (STAMPED + "(2024-01-03,1:(2024-01-03,1):a\n", "Line 6"),
        (STAMPED + "(noon,1):(2024-01-03,1):a\n", "Line 6: The time 'noon'"),
        (STAMPED + "(2024-01-03,1),(2024-01-03,2)::a\n", "Line 6: A channel has two values"),
        ("", "no @data"),
    ],
)
def test_broken_lines_are_named(read, content, message):
    with pytest.raises(InputError, match=rf"series\.ts: .*{message}"):
        read(content)


PIECES = st.sampled_from(
    [*"():,?\n @#-.e19ab\0²", "nan", "1e999", "@data\n", "true", "10:00", "9" * 25, "+01:00", "NaT"]
)


@settings(derandomize=True, deadline=None, max_examples=250, database=None)
@given(
    st.sampled_from([PLAIN, STAMPED, "@timestamps true\n@data\n(0,1),(1.5,2)\n(3,1)\n"]),
    st.lists(st.tuples(st.integers(0, 170), st.integers(0, 20), PIECES), max_size=4),
)
def test_any_damage_gives_series_or_our_error(text, edits):
    for at, cut, piece in edits:
        at %= len(text) + 1
        text = text[:at] + piece + text[at + cut :]
    with contextlib.suppress(InputError):
        data = read_ts(io.StringIO(text))
        assert data.y is None or len(data.y) == len(data.X)
        assert all(len(case) and case.index.is_monotonic_increasing for case in data.X)
        assert np.isfinite(data.X.elapsed).all()


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=5), min_size=1, max_size=4))
def test_written_values_come_back(cases):
    text = "@data\n" + "\n".join(",".join(map(repr, case)) for case in cases)
    assert [case.ch0.tolist() for case in read_ts(io.StringIO(text)).X] == cases


@pytest.mark.parametrize(
    "saved",
    ['"1"\t"0.5"\t"2"\n"2"\t"3"\t""\n', "1;0,5;2\n2;3;\n", "1\t0,5\t2\n2\t3\tn/a\n"],
)
def test_ucr_saved_by_a_spreadsheet(read, saved):
    data = read(saved * 3, "a_TRAIN.tsv")
    assert data.y.tolist() == ["1", "2"] * 3
    assert [case.ch0.tolist() for case in data.X] == [[0.5, 2], [3]] * 3


def test_ucr_loses_its_padding(read):
    data = read("1\t0.5\tNaN\t2\n-1\t3\tNaN\tNaN\n", "a_TRAIN.tsv")
    assert (data.y.tolist(), data.X.lengths.tolist()) == (["1", "-1"], [3, 1])
    with pytest.raises(InputError, match="Line 2: 'x'"):
        read("1\t0.5\n2\tx\n", "a_TRAIN.tsv")


@pytest.mark.parametrize(
    "content",
    [
        TABLE.to_csv(index=False),
        TABLE.to_csv(),
        TABLE.to_parquet(),
        TABLE.sample(frac=1, random_state=0).to_csv(index=False, sep=";", decimal=","),
        "Pump tests\n\n"
        + TABLE.rename(columns={"id": "Case ID", "time": "Time (s)"}).to_csv(index=False),
        TABLE.rename(columns={"id": "pump", "time": "when", "label": "state"}).to_csv(index=False),
        TABLE.melt(["id", "time", "label"], var_name="sensor").to_csv(index=False),
        TABLE.assign(label=TABLE.label.where(TABLE.time == 100)).to_csv(index=False),
    ],
    ids=["plain", "numbered", "parquet", "shuffled", "titled", "unnamed", "stacked", "one label"],
)
def test_long_files(read, content):
    data = read(content, "series.csv")
    assert (data.X.ids.tolist(), data.y.tolist()) == (["c00", "c01", "c02", "c03"], Y.tolist())
    for found, case in zip(data.X, X, strict=True):
        pd.testing.assert_frame_equal(found, case.round(3), check_like=True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([TABLE, TABLE[7:8]]), "Case 'c01' has two rows at time 100.5"),
        (TABLE.assign(label=np.resize(["a", "b"], 24)), "Case 'c00' has several values of 'label'"),
        (TABLE.assign(time=TABLE.time.where(TABLE.index != 8)), "case 'c01' has no time"),
        (TABLE.assign(time=[f"0{1 + n % 6}/02/2024" for n in range(24)]), "--day-first"),
        (TABLE.drop_duplicates("id"), "one row per case and time"),
    ],
)
def test_faults_in_long_files_are_named(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table.to_csv(index=False), "series.csv")


def test_labels_are_matched_by_case():
    data = events.as_series(TABLE.drop(columns="label").sample(frac=1, random_state=1))
    keyed = pd.Series(Y, ["c00", "c01", "c02", "c03"])[::-1]
    assert case_labels(keyed, data).tolist() == case_labels(dict(keyed), data).tolist() == list(Y)
    with pytest.raises(InputError, match="'c03' is not in"):
        case_labels(keyed[1:], data)
    shuffled = pd.Series(Y, [3, 2, 1, 0])
    assert case_labels(shuffled, events.as_series(X)).tolist() == list(Y)


def test_a_set_is_a_sequence_of_frames():
    data = events.as_series([case.iloc[: 2 + at] for at, case in enumerate(X)])
    assert data[[3, 0]].lengths.tolist() == [5, 2]
    assert data[np.array([False, True, True, False]), ...].ids.tolist() == [1, 2]
    pd.testing.assert_frame_equal(data[1:][0], X[1].iloc[:3])


def test_bad_arrays_are_named():
    with pytest.raises(InputError, match="Case '1' has 3 channel"):
        events.as_series([np.ones((2, 5)), np.ones((3, 5))])
    with pytest.raises(InputError, match="Case '1' at time 2 holds inf"):
        events.as_series(np.array([[1, 2, 3], [1, 2, np.inf]]))
    with pytest.raises(InputError, match="Case '0' has no values"):
        events.as_series(np.array([[np.nan, np.nan], [1, 2]]))
    with pytest.raises(InputError, match="'temp' holds numbers, but also 'broken'"):
        events.as_series(TABLE.assign(temp=[*TABLE.temp[1:], "broken"]))
