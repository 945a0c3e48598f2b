import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
import typer
from typer.testing import CliRunner

from metasight import memory
from metasight.cli import reading
from metasight.errors import InputError, LimitError
from metasight.io import columns
from metasight.io.formats import source
from metasight.io.read import SUFFIXES, read_frame
from metasight.learners.evaluate import evaluate
from metasight.table.prepare import for_scoring, prepare
from metasight.table.read import read_table

rng = np.random.default_rng(0)
REAL = rng.normal(size=40)
KINDS = np.resize(["a", "b"], 40)
FRAME = pd.DataFrame({"x": REAL, "class": KINDS})
CSV = FRAME.to_csv(index=False).encode()


def table(target=None, /, header=True, **data):
    return read_table(io.StringIO(pd.DataFrame(data).to_csv(index=False, header=header)), target)


def zipped(data, names=("t.csv",)):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return packed.getvalue()


def test_csv_and_parquet_agree_to_the_last_bit(tmp_path):
    frame = pd.DataFrame(rng.normal(size=(500, 3)) * 10.0 ** rng.integers(-300, 300, (500, 3)))
    frame = frame.add_prefix("x").mask(rng.random(frame.shape) < 0.1)
    frame = frame.assign(flag=rng.random(500) < 0.5, label=pd.Categorical(np.resize(KINDS, 500)))
    frame.to_parquet(tmp_path / "t.parquet")
    stored = read_table(tmp_path / "t.parquet")
    expected = pd.read_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(stored.X.join(stored.y), expected, check_exact=True)
    for form in ({}, {"sep": ";", "decimal": ","}, {"sep": " ", "na_rep": "?"}):
        text = read_table(io.StringIO(frame.to_csv(index=False, **form)))
        assert prepare(text.X, text.y).content_key() == prepare(stored.X, stored.y).content_key()


def test_a_table_of_many_blocks_is_whole_and_writable(tmp_path):
    rows = "".join(f"{at},{at}.25,some kind\n" for at in range(120_000))
    for last in ("-1,0.5,other\n", "-1,#REF!,other\n"):
        (tmp_path / "t.csv").write_text("n,x,class\n" + rows + last)
        found = read_table(tmp_path / "t.csv")
        assert found.X["x"][:-1].tolist() == (np.arange(120_000) + 0.25).tolist()
        assert found.y.iloc[-1] == "other"
        found.X.iloc[0] = 7


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_packed_files(tmp_path, pack):
    (tmp_path / "t").write_bytes(pack(CSV))
    pd.testing.assert_frame_equal(read_frame(tmp_path / "t").frame, FRAME)
    (tmp_path / "t").write_bytes(pack(CSV)[:-30])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_frame(tmp_path / "t")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    assert read_table("-").y.tolist() == KINDS.tolist()


def test_a_path_is_never_a_pattern_or_an_address(tmp_path):
    (tmp_path / "t1.csv").write_text("other,class\n1,a\n")
    (tmp_path / "t[1].csv").write_bytes(CSV)
    assert list(read_table(tmp_path / "t[1].csv").X) == ["x"]
    for path, message in (
        (tmp_path / "*.csv", "no such file"),
        ((tmp_path / "t1.csv").as_uri(), "Only local files"),
        (tmp_path, "folder"),
    ):
        with pytest.raises(InputError, match=message):
            read_table(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'[{"x": 1, "y": 2}]', "is JSON"),
        (b"# about\n@problemName walks\n@data\n1,2:a\n", "time series"),
        (b"PAR1 and no more", "as Parquet"),
        (pd.DataFrame({"x": ["zebra"]}).to_parquet().replace(b"zebra", b"z\xffbra"), "as Parquet"),
        (b"\xd0\xcf\x11\xe0 and no more", "as a workbook"),
        (zipped(CSV, ["a.csv", "b.csv"]), "holds 2 files"),
        (bytes(range(256)), "--encoding"),
        (CSV.decode().encode("utf-16-le"), "--encoding"),
        (b"x\n1\n2\n", "one column"),
    ],
)
def test_what_is_no_table_is_refused_by_name(tmp_path, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "override",
    [{"sep": "ab"}, {"decimal": ";"}, {"header": 0}, {"skip_rows": -1}, {"encoding": "nope"}],
)
def test_a_bad_override_is_refused(override):
    with pytest.raises(InputError, match=next(iter(override))):
        read_table(io.BytesIO(CSV), **override)


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_runaway_archive_is_refused(monkeypatch, pack):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 1000)
    with pytest.raises(LimitError, match="unpack it first"):
        read_frame(io.BytesIO(pack(b"0" * 3_000_000)))


@pytest.mark.parametrize(("limit", "word"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns")])
def test_limits_hold_for_every_format(monkeypatch, limit, word):
    monkeypatch.setattr(columns, limit, 1)
    arff = b"@relation r\n@attribute a real\n@attribute b real\n@data\n{}\n{}\n"
    for data in (CSV, CSV.replace(b",", b" "), FRAME.to_parquet(), arff):
        with pytest.raises(LimitError, match=word):
            read_frame(io.BytesIO(data))


def test_suffixes():
    assert "t.csv.gz".endswith(SUFFIXES)
    assert not "readme.txt".endswith(SUFFIXES)


def test_a_given_target_may_be_in_another_case_but_not_misspelt():
    found = table("CHURN", Churn=KINDS, label=KINDS, x=REAL)
    assert (found.y.name, list(found.X)) == ("Churn", ["label", "x"])
    with pytest.raises(InputError, match="Did you mean 'Churn'"):
        table("chrun", Churn=KINDS, x=REAL)


def test_no_target():
    found = table(False, x=REAL, label=KINDS)
    assert (found.y, list(found.X), found.notes) == (None, ["x", "label"], ())


@pytest.mark.parametrize(
    ("data", "name", "said"),
    [
        ({"Label": KINDS, "x": REAL, "sex": KINDS}, "Label", "by its name.*'sex'"),
        ({"class": KINDS, "x": REAL, "target": KINDS}, "target", "'class'"),
        ({"survived": KINDS, "x": REAL, "port": KINDS}, "port", "last column.*'survived'"),
        ({"x": REAL, "y": REAL.round(), "kind": KINDS}, "kind", "last column"),
        ({"y": KINDS, "size": REAL}, "y", "by its name"),
        ({"x": REAL, "kind": KINDS, "day": "2024-01-31", "memo": None}, "kind", "empty or a date"),
        ({"x": REAL, "kind": KINDS, "Remarks": "checked"}, "kind", "not remarks"),
        (
            {"x": REAL, "kind": KINDS, "notes": ["late", "sick", *[None] * 38]},
            "kind",
            "not remarks",
        ),
        ({"x": REAL, "kind": KINDS, "Remarks": KINDS}, "Remarks", "last column"),
        ({"kind": KINDS, "Note": REAL}, "Note", "last column"),
        ({"kind": KINDS, "price": REAL}, "price", "such as 'kind'"),
        ({"a": KINDS, "b": REAL, "c": REAL, "header": False}, "column_1", "first column"),
        ({"a": KINDS, "b": REAL, "c": KINDS, "header": False}, "column_3", "such as 'column_1'"),
    ],
)
def test_a_guessed_target_is_named_with_the_other_candidates(data, name, said):
    found = table(**data)
    assert found.y.name == name
    assert pd.Series(found.notes).str.contains(f"The target is '{name}'.*{said}").any()


def test_an_identifier_in_the_last_column_is_no_target():
    data = {"kind": KINDS, "x": REAL, "customer": [f"C{at}" for at in range(40)]}
    with pytest.raises(InputError, match=r"'customer', differs in every row.*--target.*'kind'"):
        table(**data)
    assert table("customer", **data).y.name == "customer"


def test_several_labels_per_row_are_refused_unless_one_is_chosen():
    labels = {f"label_{at}": rng.integers(2, size=40) for at in range(3)}
    with pytest.raises(InputError, match=r"3 targets.*only one can be predicted"):
        table(x=REAL, **labels)
    assert table("label_1", x=REAL, **labels).y.name == "label_1"
    one_hot = {f"class_{at}": (np.arange(40) % 3 == at) + 0 for at in range(3)}
    assert table(**one_hot, survived=KINDS).y.name == "survived"


def test_a_count_target_is_pointed_out():
    found = table(x=REAL, bugs=np.repeat([0, 1, 2, 3], [25, 8, 5, 2]))
    assert "looks like a count" in found.notes[-1]
    assert for_scoring(prepare(found.X, found.y)).classes == ("0", "1", "2")
    assert len(table(x=REAL, grade=np.arange(40) % 4).notes) == 1


def test_a_uci_file_sorted_by_class_loses_its_row_number():
    rows = "".join(f"{at + 1}   {x:.2f}\t{at // 20}\n" for at, x in enumerate(REAL))
    found = read_table(io.StringIO(rows))
    prepared = for_scoring(prepare(found.X, found.y))
    assert (prepared.columns.names, prepared.classes) == (("column_2",), ("0", "1"))


def test_a_command_receives_only_the_options_given(tmp_path):
    app, seen = typer.Typer(), []

    @app.command()
    @reading.with_options
    def command(file: reading.File, *, overrides: reading.Overrides):
        seen.extend([overrides, reading.table(file, None, overrides)])

    (tmp_path / "t.csv").write_text("1:2\n-9:4\n")
    options = ["--sep", ":", "--no-header", "--missing", "-9"]
    assert CliRunner().invoke(app, [str(tmp_path / "t.csv"), *options]).exit_code == 0
    assert seen[0] == {"sep": ":", "header": False, "missing": ["-9"]}
    assert seen[1].X["column_1"].isna().tolist() == [False, True]


def test_what_a_file_manager_adds_to_an_archive_is_passed_over():
    packed = zipped(CSV, ["d/t.csv", "d/.DS_Store", "__MACOSX/d/._t.csv", "Thumbs.db"])
    pd.testing.assert_frame_equal(read_frame(io.BytesIO(packed)).frame, FRAME)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "utf-16-le", "utf-32-be"])
def test_the_sample_for_the_encoding_may_end_anywhere(monkeypatch, encoding):
    text = "\ufeff" * (encoding != "utf-8") + "x,city\n" + "1,Köln 日本 🙂\n" * 30
    for size in range(200, 240, 4):
        monkeypatch.setattr(source, "_SAMPLE_BYTES", size)
        found = read_frame(io.BytesIO(text.encode(encoding))).frame
        assert found.to_dict("list") == {"x": [1] * 30, "city": ["Köln 日本 🙂"] * 30}


@pytest.mark.parametrize(
    "word", ["µm", "5 €", "½", "°C", "Århus", "a\N{RIGHT SINGLE QUOTATION MARK}s"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_odd_word_settles_the_encoding(word, encoding):
    found = read_frame(io.BytesIO(f"x,unit\n1,a\n2,b\n3,{word}\n".encode(encoding))).frame
    assert found["unit"].tolist() == ["a", "b", word]


@pytest.mark.parametrize("index", [["class"], ["x", "class"]])
def test_a_parquet_index_is_read_as_columns(index):
    frame = FRAME.assign(size=2)
    found = read_frame(io.BytesIO(frame.set_index(index).to_parquet())).frame
    pd.testing.assert_frame_equal(found, frame, check_like=True)
    assert list(read_frame(io.BytesIO(FRAME[REAL > 0].to_parquet())).frame) == ["x", "class"]


def test_parquet_from_polars():
    frame = pl.DataFrame({"n": [0, -2, None], "class": ["a", "b", "a"]})
    frame = frame.cast({"class": pl.Categorical})
    frame.write_parquet(plain := io.BytesIO())
    frame.cast({"n": pl.Int128}).write_parquet(long := io.BytesIO())
    through_pandas = frame.to_pandas(use_pyarrow_extension_array=True).to_parquet()
    for stored in (plain.getvalue(), long.getvalue(), through_pandas):
        found = read_table(io.BytesIO(stored))
        assert (found.X["n"].fillna(9).tolist(), found.y.tolist()) == ([0, -2, 9], ["a", "b", "a"])


def test_a_table_too_large_for_memory_is_refused_with_its_need(monkeypatch):
    stored = pd.DataFrame(np.zeros((1_000_000, 10), np.int8)).add_prefix("x").to_parquet()
    monkeypatch.setattr(memory, "free_memory", lambda: 10**8)
    with pytest.raises(LimitError, match=r"needs about 0\.2 GB of memory, and 0\.1 GB is free"):
        read_frame(io.BytesIO(stored))
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 100)
    with pytest.raises(LimitError, match="GB of memory"):
        read_frame(io.BytesIO(CSV))


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is read on Linux only")
def test_free_memory_obeys_ulimit():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**8, before[1]))
    try:
        assert 0 < memory.free_memory() < 2 * 10**8
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


@pytest.mark.parametrize("last", [0, [f"note {at}" for at in range(40)]])
@pytest.mark.parametrize("name", ["extra", "notes"])
def test_a_named_outcome_is_the_target_where_the_last_column_cannot_be(last, name):
    found = table(x=REAL, bugs=np.arange(40) % 3, majorBugs=np.arange(40) % 2, **{name: last})
    assert found.y.name == "bugs"


def uci(folder, *columns):
    pd.DataFrame(dict(enumerate(columns))).to_csv(folder / "t.data", header=False, index=False)
    return read_table(folder / "t.data")


def test_a_uci_class_is_the_end_that_is_unlike_the_features(tmp_path):
    votes = rng.choice(["y", "n"], (3, 40))
    assert uci(tmp_path, KINDS, REAL, *votes).y.name == "column_1"
    assert uci(tmp_path, *votes, REAL, KINDS).y.name == "column_5"
    assert uci(tmp_path, [*KINDS[1:], None], REAL, votes[0]).y.name == "column_3"
    with pytest.raises(InputError, match=r"--target.*'column_1' or 'column_5'"):
        uci(tmp_path, KINDS, REAL, KINDS[::-1], np.sort(KINDS), KINDS)
    assert read_table(tmp_path / "t.data", "column_1").y.tolist() == KINDS.tolist()


def test_counts_above_a_limit_still_decide_the_class():
    counts = rng.lognormal(6.5, 1.5, 300).round().astype(int)
    unsafe = np.log(counts) + rng.normal(0, 0.3, 300) > 6.5
    found = table(count=[">2420" if n > 2420 else n for n in counts], unsafe=unsafe)
    assert found.X["count"].tolist() == counts.clip(max=2420).tolist()
    assert evaluate(found.X, found.y, learners=["lr"])["auc"].iloc[0] > 0.97
