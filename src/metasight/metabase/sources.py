"""Find the tables of a build, with what their folder's manifest says of them."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from metasight.errors import InputError
from metasight.io.read import SUFFIXES, read_frame
from metasight.io.table import Table
from metasight.metabase import openml
from metasight.table.read import read_table, split_off_target

MANIFEST = "manifest.csv"
_OPENML = "openml:"
_MANIFEST_TEXT = ("name", "lineage", "target", "task")
_MANIFEST_FLAGS = ("synthetic", "paper_eligible")
_MANIFEST_COLUMNS = (
    *_MANIFEST_TEXT,
    *("openml_id", "source", "upstream", "licence", "credit"),
    *_MANIFEST_FLAGS,
)
_FLAG_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Source:
    """`origin` is a file's full path, or `openml:ID`. `listed` is its row of the manifest."""

    name: str
    origin: str
    listed: dict[str, Any] = field(default_factory=dict)

    def read(self, target: str | None) -> Table:
        if self.origin.startswith(_OPENML):
            return split_off_target(openml.fetch(self.listed["openml_id"]), target)
        return read_table(self.origin, self.listed.get("target", target))


def find_sources(given: Iterable[str | os.PathLike[str]]) -> list[Source]:
    sources: dict[str, Source] = {}
    manifests: dict[Path, dict[str, dict[str, Any]]] = {}
    for text in map(str, given):
        if text.startswith(_OPENML):
            number = text.removeprefix(_OPENML)
            if not number.isdecimal():
                raise InputError(f"{text!r} is no OpenML id. Write it as openml:31.")
            sources[text] = Source(f"openml-{number}", text, {"openml_id": int(number)})
            continue
        for file in _files(Path(text)):
            if file.parent not in manifests:
                manifests[file.parent] = _manifest(file.parent / MANIFEST)
            listed, name = manifests[file.parent], _stem(file)
            origin = str(file.resolve())
            sources[origin] = Source(name, origin, listed.get(name) or listed.get(file.name, {}))
    return _named_apart(list(sources.values()))


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().endswith(SUFFIXES)
        and file.name != MANIFEST
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and file.is_file()
    ]
    if not files:
        raise InputError(f"{path} holds no table. Tables end in .csv, .parquet, .arff and such.")
    return files


def _stem(file: Path) -> str:
    endings = [len(suffix) for suffix in SUFFIXES if file.name.lower().endswith(suffix)]
    return file.name[: -max(endings)] if endings else file.stem


def _manifest(path: Path) -> dict[str, dict[str, Any]]:
    if not path.is_file():
        return {}
    names = {str(name).strip().lower(): name for name in read_frame(path, header=True).frame}
    if "name" not in names:
        raise InputError(f"{path} needs a column called name, with each table's file name.")
    text = [names[name] for name in _MANIFEST_TEXT if name in names]
    frame = read_frame(path, header=True, text=text).frame
    frame = frame.set_axis(list(names), axis=1).filter(_MANIFEST_COLUMNS).convert_dtypes()
    for flag in frame.columns.intersection(_MANIFEST_FLAGS):
        frame[flag] = _as_flags(frame[flag], path)
    rows = json.loads(frame.to_json(orient="records"))
    return {
        row["name"]: {key: value for key, value in row.items() if value is not None} for row in rows
    }


def _as_flags(column: pd.Series, path: Path) -> pd.Series:
    words = column.dropna().astype(str).str.lower()
    if len(others := words[~words.isin(_FLAG_WORDS)]):
        raise InputError(f"{path}: {column.name} must be true or false, not {others.iloc[0]!r}.")
    return words.map(_FLAG_WORDS).astype("boolean")


def _named_apart(sources: list[Source]) -> list[Source]:
    """Tables that share a stem are named with their folder and ending too."""
    counts = Counter(source.name for source in sources)
    return [
        Source("/".join(Path(source.origin).parts[-2:]), source.origin, source.listed)
        if counts[source.name] > 1
        else source
        for source in sources
    ]
