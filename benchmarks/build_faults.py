"""Kill one build at 20 random moments, and compare its end with an undisturbed build's.

    uv run python benchmarks/build_faults.py

It also projects the cost of a large build from the bundled metabase's timings.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import show
from sklearn.datasets import make_classification

import metasight as ms

KILLS = 20
TABLES = 60


def start(base, folder):
    options = ["--learners", "lr,nb,dt", "--families", "general", "--jobs", "1"]
    command = [sys.executable, "-m", "metasight", "build", base, folder, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finished(path):
    return (
        ms.MetaBase(path).database.query("SELECT count(*) FROM runs")[0][0] if path.exists() else 0
    )


def main():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder, calm, killed = (Path(scratch) / name for name in ("tables", "calm.db", "killed.db"))
        folder.mkdir()
        for seed in range(TABLES):
            X, y = make_classification(150, 6, random_state=seed)
            pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(
                folder / f"{seed}.csv", index=False
            )
        start(calm, folder).wait()
        kept = [0]
        for kill in range(KILLS):
            process = start(killed, folder)
            # A quarter of the kills fall in start-up; the rest while results are being written.
            while kill % 4 and process.poll() is None and finished(killed) == kept[-1]:
                time.sleep(0.05)
            time.sleep(random.uniform(0, 0.4 if kill % 4 else 1.5))
            assert process.poll() is None, "the build ended before it was killed"
            process.kill()
            process.wait()
            kept.append(finished(killed))
        start(killed, folder).wait()
        first, second = (ms.MetaBase(path) for path in (calm, killed))
        same = first.features.equals(second.features) and first.folds.drop(
            columns="seconds"
        ).equals(second.folds.drop(columns="seconds"))
        result = {"kills": KILLS, "tasks": finished(calm), "done before the last run": kept[-1]}
    show("Killed builds", [result | {"none lost": kept == sorted(kept), "same values": same}])

    folds = ms.MetaBase.bundled().folds
    per_table = folds["seconds"].sum() / folds["dataset"].nunique()
    cost = {"CPU s per table": per_table, "CPU hours for 100,000 tables": per_table * 1e5 / 3600}
    show("Scoring ten learners on tables like the bundled ones", [cost])


if __name__ == "__main__":
    main()
