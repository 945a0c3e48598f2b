"""Files as loggers and phones write them, and arrays as other libraries lay them out."""

import io

import numpy as np
import pandas as pd
import pytest

from metasight import events
from metasight.errors import InputError, LimitError

VALUES = np.random.default_rng(0).normal(size=60).round(3)
STEPS = np.arange(60)


def read(table, **options):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return events.read_series(io.StringIO(text), **options)


def clock(seconds, form="%H:%M:%S"):
    return (pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, unit="s")).strftime(form)


@pytest.mark.parametrize(
    ("times", "step", "note"),
    [
        (100 + STEPS // 5, 0.2, "share a time"),
        (100 + (STEPS + 3) // 5, 0.2, "share a time"),
        (clock(STEPS // 5, "%Y-%m-%d %H:%M:%S"), 0.2, "share a time"),
        (clock(36_000 + STEPS // 5), 0.2, "share a time"),
        (10**18 + STEPS // 2 * 10**7, 5e6, "share a time"),
        (clock(86_370 + STEPS), 1, "midnight"),
        (clock(86_370 + STEPS, "%I:%M:%S %p"), 1, "midnight"),
        (clock(46_770 + STEPS, "%I:%M:%S"), 1, "restarts"),
        (clock(3_585 + STEPS / 2, "%M:%S.%f"), 0.5, "restarts"),
        (clock(STEPS / 4, "%H:%M:%S,%f"), 0.25, "time column"),
        (STEPS % 25 * 10, 10, "restarts"),
        ((65_300 + STEPS * 10) % 65_536, 10, "restarts"),
    ],
)
def test_rows_keep_the_files_order(times, step, note):
    data = read(pd.DataFrame({"time": times, "x": VALUES}))
    assert data.X[0].x.tolist() == VALUES.tolist()
    np.testing.assert_allclose(np.diff(data.X.elapsed), step, rtol=1e-4)
    assert any(note in line for line in data.notes)


def test_eight_cases_stamped_in_whole_seconds():
    table = pd.DataFrame({"id": np.repeat(list("abcdefgh"), 60), "time": np.tile(STEPS // 5, 8)})
    data = read(table.assign(x=np.tile(VALUES, 8), label=np.repeat([0, 1], 240)))
    assert [case.x.tolist() for case in data.X] == [VALUES.tolist()] * 8


def test_jitter_does_not_reorder_rows():
    times = (10 * STEPS + np.random.default_rng(0).normal(0, 6, 60)).round(1)
    assert (np.diff(times) < 0).any()
    data = read(pd.DataFrame({"time": times, "x": VALUES}))
    assert data.X[0].x.tolist() == VALUES.tolist()
    assert any("step back" in note for note in data.notes)


@pytest.mark.parametrize(
    ("order", "note"),
    [
        (STEPS[::-1], "newest first"),
        (np.roll(STEPS, 25), "sorted"),
        (np.argsort(VALUES), "sorted"),
        (np.argsort(STEPS // 7 % 2, kind="stable"), "sorted"),
    ],
)
def test_rows_out_of_order_are_put_right_with_a_note(order, note):
    data = read(pd.DataFrame({"time": STEPS, "x": VALUES}).iloc[order])
    assert data.X[0].x.tolist() == VALUES.tolist()
    assert any(note in line for line in data.notes)


def test_date_and_time_in_two_columns():
    seconds = 86_370 + STEPS
    table = pd.DataFrame({"Date": clock(seconds, "%Y-%m-%d"), "Time": clock(seconds), "x": VALUES})
    data = read(table)
    assert (data.X.channels, data.X.elapsed.tolist()) == (("x",), STEPS.tolist())
    assert read(table, like=data.columns).X.times.equals(data.X.times)


def test_days_with_a_label_each_are_cases():
    days = {"date": clock(STEPS // 10 * 86_400, "%Y-%m-%d"), "hour": STEPS % 10, "x": VALUES}
    data = read(pd.DataFrame(days).assign(label=STEPS // 10 % 2))
    assert (data.X.lengths.tolist(), data.y.tolist()) == ([10] * 6, [0, 1] * 3)


@pytest.mark.parametrize(
    ("stamps", "days"),
    [
        (["9999-12-29", "9999-12-30", "9999-12-31"], [0, 1, 2]),
        (["1500-01-01", "1500-01-03", "1500-02-01"], [0, 2, 31]),
        (["2024-01", "2024-02", "2024-03"], [0, 31, 60]),
        (["2024-01-01T01:00+01:00", "2024-01-02T00:00Z", "2024-01-03T00:00Z"], [0, 1, 2]),
    ],
)
def test_dates_of_any_year_in_files_and_frames(stamps, days):
    frame = pd.DataFrame({"time": stamps, "x": VALUES[:3]})
    pairs = ",".join(f"({time},1)" for time in stamps)
    stamped = read(f"@timestamps true\n@classlabel false\n@data\n{pairs}\n").X
    for series in (read(frame).X, events.as_series([frame.set_index("time")]), stamped):
        assert (series.elapsed / 86_400).tolist() == days


def test_two_devices_in_one_file_are_not_run_together():
    table = pd.DataFrame({"time": STEPS // 2, "x": VALUES, "side": ["left", "right"] * 30})
    with pytest.raises(InputError, match="differ in 'side'"):
        read(table)
    assert read(table, id="side").X[1].x.tolist() == VALUES[1::2].tolist()


def test_each_run_of_a_restarted_clock_is_a_recording():
    table = pd.DataFrame({"time": STEPS % 30, "x": VALUES, "label": STEPS // 10 % 2})
    data = events.read_recordings(io.StringIO(table.to_csv(index=False)))
    assert [case.index.tolist() for case in data.X] == [list(range(30))] * 2


def noise_with_clocks():
    rng = np.random.default_rng(0)
    case, row = np.divmod(np.arange(30 * 50), 50)
    since = row / 50 + rng.uniform(0, 0.004, len(row))
    began = 1_700_000_000 + 86_400 * (case % 2) + 60 * case
    return pd.DataFrame(
        {
            "id": case,
            "nanos": began * 10**9 + (since * 1e9).astype(np.int64),
            "seconds_elapsed": since,
            "c1": began * 1_000 + (since * 1_000).round(),
            "c2": (row + 128 * (case % 2) + 100) % 256,
            "day": clock(began - 1_700_000_000, "%Y-%m-%d"),
            "start_time": began,
            "x": rng.normal(size=len(row)),
            "label": np.array(["a", "b"])[case % 2],
        }
    )


def test_second_clocks_and_counters_are_left_out():
    data = read(noise_with_clocks())
    assert data.X.channels == ("x",)
    assert any("clock or counter" in note and "'c2'" in note for note in data.notes)
    model = events.EventClassifier(scales=[3])
    assert events.cross_validate(model, data.X, data.y, folds=3).accuracy < 0.75
    assert read(noise_with_clocks(), keep="c2").X.channels == ("c2", "x")


def test_clocks_in_frames_and_arrays_are_not_learned_from():
    table = noise_with_clocks()
    cases = [case[["c1", "c2", "x"]].reset_index(drop=True) for _, case in table.groupby("id")]
    for X, channel in ((cases, "x"), (np.transpose(cases, (0, 2, 1)), "ch2")):
        model = events.EventClassifier(scales=[3]).fit(X, np.arange(30) % 2)
        assert model.model_.used == {channel}
        assert any("clock or counter" in note for note in model.notes)


def test_signals_that_only_rise_are_no_clocks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": STEPS // 20, "time": STEPS % 20, "x": VALUES})
    table["ramp"] = table.time * (1 + table.id)
    table["energy"] = rng.exponential(size=60).cumsum()
    table["reaction time"] = rng.uniform(1, 2, 60)
    assert read(table).X.channels == ("x", "ramp", "energy", "reaction time")


def test_a_file_as_a_phone_saved_it(tmp_path, command):
    names = ["Time (s)", "Acceleration x (m/s^2)"]
    rng = np.random.default_rng(0)

    def recording(size):
        return pd.DataFrame(dict(zip(names, (STEPS / 50, size * rng.normal(size=60)), strict=True)))

    labelled = [recording(1 + 3 * (n % 2)).assign(id=n, label="ab"[n % 2]) for n in range(12)]
    pd.concat(labelled).to_csv(tmp_path / "train.csv", index=False)
    recording(4).to_csv(tmp_path / "new.csv", index=False, header=False, float_format="%.9E")
    (tmp_path / "new.csv").write_text(
        '"{}","{}"\n'.format(*names) + (tmp_path / "new.csv").read_text()
    )
    command("events", "fit", tmp_path / "train.csv", "--out", tmp_path / "m.npz")
    printed = command(
        "events", "predict", tmp_path / "m.npz", tmp_path / "new.csv", "--format", "csv"
    )
    assert [line.split(",")[:2] for line in printed[1].splitlines()[1:]] == [["new.csv", "b"]]


def test_engines_without_a_header_are_no_ucr_file(tmp_path):
    rows = np.column_stack([1 + STEPS // 20, 1 + STEPS % 20, *[VALUES * k for k in range(1, 13)]])
    np.savetxt(tmp_path / "train.txt", rows, "%g")
    data = events.read_series(tmp_path / "train.txt")
    assert (data.X.lengths.tolist(), len(data.X.channels), data.y) == ([20] * 3, 12, None)
    life = events.read_recordings(tmp_path / "train.txt", time_left=15)
    assert life.y[:20].tolist() == [15] * 4 + list(range(15, -1, -1))
    (tmp_path / "left.txt").write_text("1\n2\n3\n")
    life = events.read_recordings(
        tmp_path / "train.txt", time_left=15, labels=tmp_path / "left.txt"
    )
    assert life.y[19::20].tolist() == [1, 2, 3]


def test_a_ucr_arff_has_a_case_in_each_row():
    head = "".join(f"@attribute att{n + 1} numeric\n" for n in range(15))
    rows = [",".join(map(str, [*case, n % 2])) for n, case in enumerate(VALUES.reshape(4, 15))]
    data = read(f"@relation r\n{head}@attribute target {{0,1}}\n@data\n" + "\n".join(rows))
    assert data.X.values.tolist() == [VALUES.tolist()]
    assert (data.X.lengths.tolist(), list(map(int, data.y))) == ([15] * 4, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("labels", "numeric"),
    [(VALUES[:30], True), (20 + STEPS[:30] ** 2 % 53, True), (STEPS[:30] % 15, False)],
)
def test_numbers_as_labels(labels, numeric):
    table = pd.DataFrame({"id": STEPS // 2, "x": VALUES, "target": np.repeat(labels, 2)})
    assert read(table).numeric == numeric
    assert read(table, task="regression").numeric


def test_amounts_are_not_taken_for_classes():
    for amounts in (VALUES, 20 + STEPS * 3):
        with pytest.raises(InputError, match="EventRegressor"):
            events.EventClassifier().fit(np.tile(VALUES, (60, 1)), amounts)


def test_other_libraries_layouts():
    block = np.random.default_rng(0).normal(size=(4, 3, 50))
    expected = events.as_series(block).values
    turned = block.swapaxes(1, 2)
    for form in (turned, list(turned)):
        with pytest.raises(InputError, match=r"ordered \(case, time, channel\)"):
            events.as_series(form)
        np.testing.assert_array_equal(events.as_series(form, time_axis=-2).values, expected)
    nested = pd.DataFrame({f"dim_{n}": [pd.Series(case[n]) for case in block] for n in range(3)})
    np.testing.assert_array_equal(events.as_series(nested).values, expected)


def test_a_column_of_thousands_of_channels_is_refused_with_its_need():
    rows = np.arange(9_001)
    table = pd.DataFrame({"id": rows % 2, "time": rows, "channel": rows, "value": 1.5})
    with pytest.raises(LimitError, match=r"9,001 channels at 9,001 different times.* 0\.6 GiB"):
        read(table.assign(channel="c" + table.channel.astype(str), label=rows % 2))
