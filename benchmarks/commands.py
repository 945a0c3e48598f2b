"""Wall time and peak memory of every command and public call, start-up included.

    uv run python benchmarks/commands.py [--gigabyte]

Inputs are generated. `--gigabyte` adds `advise` on a 1 GB CSV beside pandas reading it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import show
from reading_speed import write as write_large_csv
from sklearn.datasets import make_classification

import metasight as ms

COMMAND = [sys.executable, "-m", "metasight"]


def run(*arguments, **environment):
    """Seconds and peak gigabytes of one process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, arguments)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def fastest(*arguments, times=3):
    return min(run(*arguments)[0] for _ in range(times))


def table(path, rows, seed=0):
    X, y = make_classification(rows, 20, n_informative=6, flip_y=0.1, random_state=seed)
    pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y).to_csv(path, index=False)
    return path


def series(path, cases):
    random = np.random.default_rng(0)
    y = np.arange(cases) % 2
    bumps = np.exp(-((np.arange(200) - random.uniform(40, 160, (cases, 1))) ** 2) / 50)
    values = random.normal(size=(cases, 200)) + 2 * bumps * y[:, None]
    np.savetxt(path, np.column_stack([y, values]), "%.4g", "\t")
    return path


def start_up(folder):
    small = table(folder / "small.csv", 1000)
    cold = run(*COMMAND, "advise", small, NUMBA_CACHE_DIR=str(folder / "cache"))[0]
    run(*COMMAND, "advise", small)
    warm = fastest(*COMMAND, "advise", small, times=5)
    peer = fastest(sys.executable, "-c", "import pymfe.mfe", times=5)
    row = {"--help s": fastest(*COMMAND, "--help"), "first advise s": cold, "warm advise s": warm}
    show("Start-up, 1,000 x 20", [row | {"import pymfe.mfe s": peer, "ratio": warm / peer}])
    run(*COMMAND, "describe", small)
    warm = fastest(*COMMAND, "describe", small, times=5)
    show("The same for describe", [{"warm describe s": warm, "ratio": warm / peer}])


def seconds_of(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def by_size(folder):
    rows = {}
    for size in (1_000, 100_000):
        file, walks = table(folder / "table.csv", size), series(folder / "walks.tsv", size // 10)
        model, read, data = folder / "rules.npz", ms.read_table(file), ms.events.read_series(walks)
        jobs = {
            "advise": (["advise", file], lambda t=read: ms.advise(t.X, t.y)),
            "describe": (["describe", file], lambda t=read: ms.describe(t.X, t.y)),
            "events fit": (
                ["events", "fit", walks, "--out", model],
                lambda d=data: ms.events.EventClassifier().fit(d.X, d.y),
            ),
            "events predict": (
                ["events", "predict", model, walks],
                lambda d=data, m=model: ms.events.EventClassifier.load(m).predict(d.X),
            ),
            "events explain": (["events", "explain", model], None),
            "advise --report": (["advise", file, "--report", folder / "page.html"], None),
            "read_table": (None, lambda f=file: ms.read_table(f)),
            "evaluate, lr": (None, lambda t=read: ms.evaluate(t.X, t.y, learners=["lr"])),
        }
        for name, (arguments, call) in jobs.items():
            row = rows.setdefault(name, {"": name})
            if call and size == 1_000:
                call()
            if arguments:
                row[f"command s, {size:,}"] = run(*COMMAND, *arguments)[0]
            if call:
                row[f"call s, {size:,}"] = seconds_of(call)
    show("By rows of 20 columns; a tenth as many series of 200 frames", list(rows.values()))


def metabases(folder):
    tables, base = folder / "tables", folder / "base.db"
    tables.mkdir()
    for seed in range(5):
        table(tables / f"{seed}.csv", 200, seed)
    jobs = {
        "build: 5 tables of 200 rows, lr and nb": ["build", base, tables, "--learners", "lr,nb"],
        "build again, all reused": ["build", base, tables, "--learners", "lr,nb"],
        "train on those": ["train", base, "--out", folder / "small.npz"],
        "train bundled": ["train", "bundled", "--out", folder / "large.npz"],
        "copy bundled": ["copy", "bundled", folder / "copy.db"],
        "export that": ["export", folder / "copy.db", folder / "text"],
    }
    show("Metabases", [{"": name, "s": run(*COMMAND, *job)[0]} for name, job in jobs.items()])


def gigabyte(folder):
    path = folder / "large.csv"
    write_large_csv(path, 1000, {})
    peer = run(sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})")
    ours = run(*COMMAND, "advise", path)
    row = {"pandas read s": peer[0], "advise s": ours[0], "ratio": ours[0] / peer[0]}
    show("A 1 GB CSV", [row | {"pandas GB": peer[1], "advise GB": ours[1]}])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (
            start_up,
            by_size,
            metabases,
            *([gigabyte] if "--gigabyte" in sys.argv else []),
        ):
            part(Path(scratch))
