"""What advice costs beside running the learners, and what two shortcuts would give instead.

    uv run python benchmarks/advice_cost.py TABLES

TABLES is the folder behind the bundled metabase. Every 18th table in order of rows x features
is timed, in CPU seconds on one thread, with compiled code warm. Accuracy is that of predictions
made with the table's lineage held out.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import show
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import metasight as ms
from metasight.advisor.accuracy import score_lost

PROBE_SETS = (["lda", "nb"], ["lda", "nb", "lr", "knn", "dt", "rf"])


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def subsample(table, share):
    """At least five distinct rows of each class, which is the least that five folds can use."""
    distinct = ~table.X.assign(label__=table.y).duplicated()
    shuffled = table.y[distinct].sample(frac=1, random_state=0)
    classes = shuffled.groupby(shuffled, observed=True)
    rows = shuffled.index[classes.cumcount() < np.maximum(5, share * classes.transform("size"))]
    return table.X.loc[rows], table.y.loc[rows]


def measure(path, learners):
    table = ms.read_table(path)
    _, advice = timed(ms.advise, table.X, table.y, n_jobs=1)
    real, running = timed(ms.evaluate, table.X, table.y)
    # Fixed costs make even the least sample slower than advice, so this share is generous.
    sampled, sampling = timed(ms.evaluate, *subsample(table, advice / running))
    seconds = {"advice": advice, "all ten": running, "all ten on a sample": sampling}
    seconds["hgb and lr"] = real.loc[["hgb", "lr"], "seconds"].sum()
    for names in PROBE_SETS:
        chosen = [f"probe_{name}" for name in names]
        seconds[f"probes {', '.join(names)}"] = timed(
            ms.describe, table.X, table.y, measures=chosen, n_jobs=1
        )[1]
    print(path.stem, table.X.shape, f"{advice:.3f} s against {running:.1f} s", file=sys.stderr)
    return seconds, real["auc"][learners].to_numpy(), sampled["auc"][learners].to_numpy()


def main():
    folder, advisor = Path(sys.argv[1]), ms.Advisor.bundled()
    known, learners = pd.DataFrame(advisor.catalogue.datasets), advisor.catalogue.learners
    chosen = known.eval("rows * features").sort_values(kind="stable").index[9::18]
    paths = [folder / f"{name}.parquet" for name in known["dataset"][chosen]]
    with threadpool_limits(1):
        measure(paths[0], learners)
        seconds, real, sampled = zip(*(measure(path, learners) for path in paths), strict=True)
    seconds, real, truth = pd.DataFrame(seconds), np.array(real), advisor.model.known_scores[chosen]
    predicted = {
        "advice": advisor.model.held_out[chosen],
        "all ten on a sample": np.nan_to_num(sampled, nan=0.5),
        "hgb and lr": np.where(np.isin(learners, ["hgb", "lr"]), real, -1),
    }
    rows = []
    for name, column in seconds.drop(columns="all ten").items():
        ratios = seconds["all ten"] / column
        rows.append({"": name, "times cheaper": gmean(ratios), "least": ratios.min()})
        if name in predicted:
            error = np.nanmax(truth, axis=1) - np.minimum(predicted[name].max(axis=1), 1)
            rows[-1]["RMSE of the best AUC"] = np.sqrt(np.mean(error**2))
            rows[-1]["lost by first pick"] = score_lost(truth, predicted[name])
    show(f"Against one 5-fold run of the ten learners, on {len(paths)} tables", rows)


if __name__ == "__main__":
    main()
