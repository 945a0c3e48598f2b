"""CPU time of `describe` beside pymfe, on one thread with compiled code warm.

    python benchmarks/measures_speed.py TABLES

TABLES is a folder of Parquet files, each with its class last, and their manifest.csv. Every
25th is used, in order of rows x features. A run counts if pymfe finishes it and we sample
nothing that pymfe computes in full. pymfe needs about 8 GB on a table of 20,000 rows.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pymfe.mfe import MFE
from threadpoolctl import threadpool_limits

from metasight.measures.describe import describe
from metasight.measures.registry import PAPER, PYMFE

SUMMARIES = ["min", "mean", "max"]


def timed(job):
    """The result and its CPU seconds: the best of three for a job under 50 ms."""
    seconds = []
    while len(seconds) < 3 and min(seconds, default=0) < 0.05:
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def compare(X, y, families):
    """Our seconds and pymfe's, which are NaN for a run that does not count."""
    found, ours = timed(lambda: describe(X, y, families=families, n_jobs=1))
    # pymfe too tests normality on 5,000 rows only.
    if any("sample" in why for name, why in found.reasons.items() if name != "nr_norm"):
        return ours, np.nan
    arrays = X.to_numpy(), y.to_numpy(dtype=str)
    settings = {"groups": list(families), "summary": SUMMARIES, "random_state": 0}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ours, timed(lambda: MFE(**settings).fit(*arrays).extract())[1]
    except Exception:  # pymfe raises the bare class
        return ours, np.nan


def warm_up():
    """Load each tool's code for numbers and for categories."""
    X, y = pd.DataFrame(np.eye(40, 3)), pd.Series(np.arange(40) % 3)
    compare(X, y, PYMFE)
    compare(X.assign(kind=pd.Categorical(list("abcd") * 10)), y.astype("category"), PYMFE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--every", type=int, default=25)
    parser.add_argument("--max-rows", type=int, default=20_000, help="skip larger tables")
    parser.add_argument("--family-rows", type=int, default=5_000, help="the same, for one family")
    given = parser.parse_args()
    listed = pd.read_csv(given.tables / "manifest.csv")
    listed = listed.iloc[np.argsort(listed["rows"] * listed["features"], kind="stable")]
    listed = listed[:: given.every].query("rows <= @given.max_rows")
    jobs = {"paper's six": PAPER, "all nine": PYMFE, **{family: [family] for family in PYMFE}}

    warm_up()
    ratios = {job: [] for job in jobs}
    print("| Table | Shape | Six: ours (s) | pymfe | Ratio | Nine: ours (s) | pymfe | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in listed["name"]:
        frame = pd.read_parquet(given.tables / f"{name}.parquet")
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        cells = [name, f"{len(X)} x {X.shape[1]}"]
        for job, families in jobs.items():
            if len(families) > 1 or len(X) <= given.family_rows:
                ours, theirs = compare(X, y, families)
                ratios[job].append(theirs / ours)
                if len(families) > 1:
                    cells += [f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}"]
        print("|", " | ".join(cell if cell != "nan" else "" for cell in cells), "|", flush=True)

    print(
        "\n| Families | Tables counted | Times faster (geometric mean) | Least |\n|---|--:|--:|--:|"
    )
    for job, found in ratios.items():
        counted = pd.Series(found).dropna()
        mean = np.exp(np.log(counted).mean())
        print(f"| {job} | {len(counted)} | {mean:.1f} | {counted.min():.1f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
