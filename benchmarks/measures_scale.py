"""Time and peak memory of `describe` on large generated tables, its growth with the columns,
and the gain from two threads.

    python benchmarks/measures_scale.py [--pymfe]

Each size runs in a new process, whose peak includes the imports and the table itself.
"""

import argparse
import re
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from metasight.measures.describe import describe
from metasight.measures.registry import PAPER, measures

SIZES = [
    (20_000, 20, "paper"),
    (100_000, 50, "pymfe"),
    (1_000_000, 50, "pymfe"),
    (200, 20_000, "pymfe"),
]
NO_PAIRS = [m.name for m in measures() if m.family in PAPER and not re.search("[dp]²", m.cost)]
TITLES = {"paper": "paper's six", "pymfe": "all nine"}


def table(rows, columns):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, columns)), random.integers(3, size=rows)
    X[np.arange(rows), y] += 1.5
    return X, y


def ours(X, y, families):
    describe(X, y, families=families, n_jobs=1)


def pymfe(X, y, families):
    from pymfe.mfe import MFE

    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")
        MFE(groups=list(PAPER), summary=["min", "mean", "max"]).fit(X, y).extract()


def cost(tool, rows, columns, families):
    tool(*table(60, 4), families)
    X, y = table(rows, columns)
    start = time.process_time()
    tool(X, y, families)
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def growth(rows):
    """CPU seconds at 200 and 2,000 columns, and the growth with and without pairs."""
    found = []
    for columns in (200, 2_000):
        X, y = table(rows, columns)
        found.append([timed(X, y, names) for names in (PAPER, NO_PAIRS)])
    (narrow, narrow_rest), (wide, wide_rest) = found
    cells = f"{narrow:.2f} | {wide:.1f} | {wide / narrow:.0f} | {wide_rest / narrow_rest:.0f}"
    print(f"| {rows:,} | {cells} |", flush=True)


def timed(X, y, names):
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 1:
        start = time.process_time()
        describe(X, y, measures=names, n_jobs=1)
        seconds.append(time.process_time() - start)
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pymfe", action="store_true", help="also run pymfe on 20,000 x 20")
    runs = [(pymfe, *SIZES[0])] * parser.parse_args().pymfe + [(ours, *size) for size in SIZES]
    describe(*table(60, 4), families="pymfe")

    print("| Tool | Table | Families | CPU s | Peak GB |\n|---|---|---|--:|--:|")
    for tool, rows, columns, families in runs:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak = pool.submit(cost, tool, rows, columns, families).result()
        cells = f"{tool.__name__} | {rows:,} x {columns:,} | {TITLES[families]}"
        print(f"| {cells} | {seconds:.1f} | {peak:.2f} |", flush=True)

    print("\n| Rows | 200 columns (s) | 2,000 (s) | Growth | Without column pairs |")
    print("|--:|--:|--:|--:|--:|")
    for rows in (500, 2_000):
        growth(rows)

    print("\n| 20,000 x 20 | One thread (s) | Two | Gain | Identical |\n|---|--:|--:|--:|---|")
    X, y = table(20_000, 20)
    for families, title in TITLES.items():
        seconds, values = [], []
        for n_jobs in (1, 2):
            start = time.perf_counter()
            values.append(describe(X, y, families=families, n_jobs=n_jobs).values)
            seconds.append(time.perf_counter() - start)
        one, two = seconds
        print(
            f"| {title} | {one:.2f} | {two:.2f} | {one / two:.2f} | {values[0].equals(values[1])} |"
        )


if __name__ == "__main__":
    main()
