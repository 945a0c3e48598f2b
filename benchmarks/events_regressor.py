"""EventRegressor on the TSER archive's train and test splits, with one setting for all.

Usage: python benchmarks/events_regressor.py PART [FOLDER] [--seeds 3] [--peers PYTHON]

published  RMSE beside DrCIF's published one. FOLDER/peers.csv has name and drcif_default_rmse
time       CPU time beside aeon's DrCIF, which takes minutes a set; see --only
width      R² of the width of a generated peak
"""

from time import process_time

import numpy as np
import pandas as pd
from events_classifier import blocks
from events_data import datasets, header, options, row, warm_up
from events_peers import Peers
from scipy.stats import gmean

from metasight.events import EventRegressor
from metasight.events.estimator import quietly


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def published(given):
    drcif = pd.read_csv(given.folder / "peers.csv", index_col=0)["drcif_default_rmse"].dropna()
    header("Dataset", "Default", "High", "The mean", "Inside the 90% interval")
    found = []
    for name, train, test in datasets(given, fewest=1):
        if name in drcif:
            runs = []
            for seed in range(given.seeds):
                models = [
                    EventRegressor(effort=effort, random_state=seed).fit(train.X, train.y)
                    for effort in ("normal", "high")
                ]
                said = [*(model.predict(test.X) for model in models), train.y.mean()]
                low, high = models[0].predict_interval(test.X).T
                inside = np.mean((low <= test.y) & (test.y <= high))
                runs.append([*(rmse(it, test.y) / drcif[name] for it in said), inside])
            found.append(np.mean(runs, axis=0))
            row(name, *found[-1])
    row(f"Geometric mean of {len(found)}", *gmean(found))


def time(given):
    peers = Peers(given.peers)
    few = np.random.default_rng(0).normal(size=(6, 1, 12))
    peers.run("DrCIF", few, few[:, 0, 0], few)
    header("Dataset", "CPU s", "DrCIF's", "Ratio")
    for name, train, test in datasets(given, fewest=1):
        start = process_time()
        EventRegressor().fit(train.X, train.y).predict(test.X)
        ours, theirs = process_time() - start, peers.run("DrCIF", *blocks(train, test)).seconds
        row(name, ours, theirs, ours / theirs)


def width(given):
    scores = []
    for seed in range(given.seeds):
        rng = np.random.default_rng(seed)
        centre, widths, height = rng.uniform([30, 2, 1], [98, 12, 3], (400, 3)).T[:, :, None]
        X = height * np.exp(-(((np.arange(128) - centre) / widths) ** 2) / 2)
        X += rng.normal(0, 0.2, X.shape)
        model = EventRegressor(random_state=seed).fit(X[:200], widths[:200, 0])
        scores.append(model.score(X[200:], widths[200:, 0]))
    print(f"R² {np.mean(scores):.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, time, width)}
    given = options(__doc__, parts)
    warm_up()
    with quietly():
        parts[given.part](given)
