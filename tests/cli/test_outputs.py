"""No output destroys a file."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import metasight as ms
from metasight import outputs
from metasight.metabase.store import BUNDLED
from metasight.modelfile import open_model, save_model

NOTE = outputs.text_kind("a note", b"note")
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and named pipes")


def write(path, text=b"note 2"):
    with outputs.writing(path, NOTE) as stream:
        stream.write(text)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "train bundled --out b.db",
        "train bundled --out other.npz",
        "train text --out text/runs.jsonl",
        "study --report b.db",
        "advise t.csv --report other.csv",
        "advise t.csv --report page.html",
        "describe t.csv --report other.csv",
        "events fit t.csv --out other.npz",
        "events fit t.csv --out new --report ./new",
        "events explain other.npz --report t.csv",
        "export text text",
        "export b.db foreign",
        "copy b.db t.csv",
        "import byte --features t.csv",
    ],
)
def test_a_command_replaces_no_file_of_another_kind(line, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ms.MetaBase("b.db").export("text")
    shutil.copytree("text", "foreign")
    save_model("other.npz", "other model", 1, {}, {})
    for name in ("t.csv", "other.csv", "foreign/runs.jsonl"):
        (tmp_path / name).write_text("x,y\n1,2\n")
    (tmp_path / "page.html").write_text("<!doctype html><title>My page</title>")
    (tmp_path / "byte").write_text("1")
    before = contents(tmp_path)
    status, _, errors = command(*line.split())
    assert status == 2
    assert "another" in errors or "a new file" in errors
    assert contents(tmp_path) == before


def test_each_kind_replaces_its_own_and_an_empty_file(tmp_path, mixed):
    found = ms.describe(*mixed, families="general")
    (tmp_path / "page").touch()
    for version in (1, 2):
        ms.write_report(found, tmp_path / "page", title=f"Version {version}")
        save_model(tmp_path / "model", "thing", version, {}, {})
    assert "Version 2" in (tmp_path / "page").read_text(encoding="utf-8")
    with open_model(tmp_path / "model", "thing", 2) as (header, _):
        assert header["version"] == 2
    with pytest.raises(ms.InputError, match="not a metasight report"):
        ms.write_report(found, tmp_path / "model")
    shutil.copytree(BUNDLED["classification"], tmp_path / "text")
    ms.MetaBase(tmp_path / "empty.db").export(tmp_path / "text")
    assert ms.MetaBase(tmp_path / "text").datasets.empty


def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    write(path := tmp_path / "a")
    (tmp_path / "b").hardlink_to(path)
    with path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for given in ("-", tmp_path / "b"):
            with pytest.raises(ms.InputError, match="input"):
                outputs.check_output(path, NOTE, [given])


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    write(tmp_path / "a", b"note 1")
    with pytest.raises(ms.InputError, match="No space"), outputs.writing(tmp_path / "a", NOTE):
        raise OSError(28, "No space left on device")
    assert contents(tmp_path) == {tmp_path / "a": b"note 1"}


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_mode_and_a_link_are_kept(tmp_path, mode):
    write(real := tmp_path / "real", b"note 1")
    real.chmod(mode)
    (tmp_path / "link").symlink_to(real)
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"note 2", mode)


@posix
def test_a_model_goes_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_bytes)
        save_model(pipe, "thing", 1, {"size": 3}, {"a": [1, 2]})
        (tmp_path / "copy").write_bytes(received.result())
    assert pipe.is_fifo()
    with open_model(tmp_path / "copy", "thing", 1) as (header, arrays):
        assert (header["size"], arrays["a"].tolist()) == (3, [1, 2])


@posix
def test_standard_output_keeps_what_was_printed(capfd):
    print("first")
    write("/dev/stdout")
    assert capfd.readouterr().out == "first\nnote 2"
