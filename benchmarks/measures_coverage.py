"""Describe every table in a folder, and count exceptions, warnings and unexplained NaNs.

    python benchmarks/measures_coverage.py TABLES [--families all] [--jobs 2]

TABLES is a folder of Parquet files, each with its class last, and their manifest.csv.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from metasight.measures.describe import describe


def check(path, families):
    frame = pd.read_parquet(path)
    start = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = describe(
                frame.iloc[:, :-1],
                frame.iloc[:, -1],
                families=families,
                summaries=["min", "mean", "max", "sd"],
                n_jobs=1,
            )
        except Exception as error:
            print(f"{path.stem}: {error!r}")
            return {"Tables": 1, "Exceptions": 1}
    undefined = found.values.index[found.values.isna()]
    return {
        "Tables": 1,
        "Exceptions": 0,
        "Warnings": len(caught),
        "Values": len(found.values),
        "NaN": len(undefined),
        "NaN with no reason": sum(name not in found.reasons for name in undefined),
        "CPU s": time.process_time() - start,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--families", default="all", help="with commas between them")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    names = pd.read_csv(given.tables / "manifest.csv")["name"]
    paths = [given.tables / f"{name}.parquet" for name in names]
    with ProcessPoolExecutor(given.jobs) as pool:
        rows = pool.map(partial(check, families=given.families.split(",")), paths)
        totals = pd.DataFrame(rows).sum()
    print("|", " | ".join(totals.index), "|\n" + "|--:" * len(totals) + "|")
    print("|", " | ".join(f"{total:,.0f}" for total in totals), "|")


if __name__ == "__main__":
    main()
