"""`read_table` beside `pandas.read_csv`: time and peak memory, each in a fresh process.

Usage: python benchmarks/reading_speed.py [MEGABYTES ...]    (default: 0.15 100 1000)

The files are generated in a temporary folder: 16 columns of numbers with gaps, three of
categories and a class. `european` is the same table with semicolons and decimal commas.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

TIMED = """
import json, resource, sys, time
import pandas as pd
wall, cpu = time.perf_counter(), time.process_time()
{read}
unit = 1024 if sys.platform == "linux" else 1
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, peak]))
"""
OURS = "from metasight.table.read import read_table; read_table(sys.argv[1])"
FORMS = {"plain": {}, "european": {"sep": ";", "decimal": ","}}


def write(path, megabytes, form):
    """Blocks of at most 100,000 rows. All differ, or `advise` would have copies to sort out."""
    rng = np.random.default_rng(0)
    rows = int(min(100_000, megabytes * 7000))
    marks = bytes.maketrans(b",.", (form.get("sep", ",") + form.get("decimal", ".")).encode())
    with path.open("wb") as file:
        for _ in range(round(megabytes * 7000 / rows)):
            text = pa.BufferOutputStream()
            options = csv.WriteOptions(
                include_header=not file.tell(), quoting_style="none", quoting_header="none"
            )
            csv.write_csv(pa.table(block(rng, rows)), text, options)
            file.write(text.getvalue().to_pybytes().translate(marks))


def block(rng, rows):
    frame = pd.DataFrame(rng.normal(0, 30, (rows, 12)).round(5)).add_prefix("real")
    frame = frame.mask(rng.random(frame.shape) < 0.01)
    for at in range(4):
        frame[f"count{at}"] = rng.poisson(10**at, rows)
    for at in range(3):
        kinds = ["north", "east", "south", "west"]
        frame[f"kind{at}"] = pd.Categorical.from_codes(rng.integers(4, size=rows), kinds)
    frame["class"] = np.where(frame["real0"] + rng.normal(0, 30, rows) > 0, "yes", "no")
    return frame


def measure(read, path):
    command = [sys.executable, "-c", TIMED.format(read=read), str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(sizes):
    print("| File | MB | pandas s | Ours s | Ratio | CPU ratio | pandas GB | Ours GB |")
    print("|---|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for megabytes in sizes:
            for name, form in FORMS.items():
                write(path, megabytes, form)
                peer = measure(f"pd.read_csv(sys.argv[1], **{form!r})", path)
                ours = measure(OURS, path)
                figures = peer[0], ours[0], ours[0] / peer[0], ours[1] / peer[1], peer[2], ours[2]
                cells = " | ".join(f"{figure:.2f}" for figure in figures)
                print(f"| {name} | {path.stat().st_size / 1e6:,.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [0.15, 100, 1000])
