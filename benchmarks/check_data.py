"""The tables of the `check` benchmarks: one per lineage, in two halves that share none."""

import json
import subprocess
import tempfile
import zlib
from pathlib import Path

import pandas as pd

import metasight as ms


def tables(folder, count, *, choosing=False, rows=(100, 5_000), most_features=100):
    """(name, X, y). Settings are chosen on the `choosing` half, and figures come from the other."""
    manifest = pd.read_csv(Path(folder) / "manifest.csv")
    manifest = manifest[manifest["rows"].between(*rows) & (manifest["features"] <= most_features)]
    half = manifest["lineage"].map(lambda lineage: zlib.crc32(lineage.encode()) % 2 == choosing)
    order = manifest["name"].map(lambda name: zlib.crc32(name.encode()))
    listed = manifest[half].loc[order[half].sort_values().index].drop_duplicates("lineage")
    for name in listed["name"][:count]:
        table = ms.read_table(Path(folder) / f"{name}.parquet")
        yield name, table.X, table.y


def task_of(y):
    """The folder of numeric targets calls each one `target`."""
    return "regression" if y.name == "target" else None


def from_peer(python, peer, cases):
    """What a function of `check_peers.py` gives for each (X, y), run by another Python."""
    with tempfile.TemporaryDirectory() as folder:
        for at, (X, y) in enumerate(cases):
            label = y if task_of(y) else y.astype(str)
            X.assign(label__=label).to_parquet(Path(folder) / f"{at:05}.parquet", index=False)
        script = Path(__file__).with_name("check_peers.py")
        return json.loads(subprocess.check_output([python, script, peer, folder]))
