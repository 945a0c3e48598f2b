"""EventClassifier on the archives' train and test splits, with one setting for all.

Usage: python benchmarks/events_classifier.py PART FOLDER [--seeds 3] [--only A B] [--skip A B]

peer      accuracy at both efforts, and CPU time over MiniRocket's. FOLDER/published.csv has the
          columns name, mrhydra and hc2. Needs --peers
hydra     beside aeon's MultiRocket-Hydra. Needs --peers
short     max_conditions at 20, or two per class where that is more
curve     a ridge on EventTransformer by its number of conditions, directed and at random
familiar  the share of test cases that pass: honest, in other units, and with a dead channel
gaps      with a tenth of the values deleted
"""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
from events_data import datasets, header, options, record, row, timed_score, warm_up
from events_peers import Peers
from scipy.stats import gmean, wilcoxon
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline

from metasight.events import EventClassifier, EventTransformer
from metasight.events.estimator import quietly

SIZES = (16, 64, 256, 1_024, 4_096)
# MiniRocket's kernels are nine frames wide.
SHORTEST_FOR_MINIROCKET = 9


def as_block(series, length):
    """What MiniRocket accepts: gaps filled linearly, and the last value repeated to `length`."""
    block = np.empty((len(series), len(series.channels), length))
    for case, values in zip(block, np.split(series.values, series.offsets[1:-1], 1), strict=True):
        for target, channel in zip(case, values, strict=True):
            known = np.flatnonzero(~np.isnan(channel))
            target[:] = np.interp(np.arange(length), known, channel[known]) if len(known) else 0
    return block


def blocks(train, test):
    length = max(train.X.lengths.max(), SHORTEST_FOR_MINIROCKET)
    return as_block(train.X, length), train.y, as_block(test.X, length)


def peer(given):
    peers, published = Peers(given.peers), pd.read_csv(given.folder / "published.csv", index_col=0)
    names = ["Default", "High", "MiniRocket", "Default's time", "High's time"]
    header("Dataset", *names, "MultiRocket-Hydra", "HIVE-COTE 2")
    results, equal = {}, {}
    for name, train, test in datasets(given):
        known = published.reindex([name])[["mrhydra", "hc2"]].iloc[0]
        if known.isna().any():
            continue
        theirs, runs = blocks(train, test), []
        for seed in range(given.seeds):
            runs += [
                timed_score(EventClassifier(effort=it, random_state=seed), *both(train, test))
                for it in ("normal", "high")
            ]
            run = peers.run("MiniRocket", *theirs, seed)
            runs.append((np.mean(run.predicted == test.y), run.seconds))
        accuracy, seconds = np.reshape(runs, (-1, 3, 2)).T
        # The least, since aeon compiles again for some shapes of input.
        *ours, its = seconds.min(axis=1)
        results[name] = [*accuracy.mean(axis=1), *np.divide(ours, its), *known]
        equal[name] = not np.ptp(np.r_[train.X.lengths, test.X.lengths])
        row(name, *results[name])
    table, equal = pd.DataFrame(results).T, pd.Series(equal)
    for title, chosen in {
        "equal lengths": equal,
        "unequal lengths": ~equal,
        "all": equal | True,
    }.items():
        part = table[chosen]
        means = part.mean()
        means[[3, 4]] = gmean(part[[3, 4]])
        row(f"Mean of {len(part)}, {title}", *means)
    print(f"\nDefault against MultiRocket-Hydra: {record(table[0], table[5])}.")
    print(f"High against HIVE-COTE 2: {record(table[1], table[6])}.")


def hydra(given):
    peers, found = Peers(given.peers), []
    header("Dataset", "Accuracy", "MultiRocket-Hydra", "CPU s", "Its CPU s")
    for name, train, test in datasets(given):
        runs = []
        for seed in range(given.seeds):
            accuracy, seconds = timed_score(EventClassifier(random_state=seed), *both(train, test))
            run = peers.run("MultiRocket-Hydra", *blocks(train, test), seed)
            runs.append((accuracy, np.mean(run.predicted == test.y), seconds, run.seconds))
        found.append(np.mean(runs, axis=0))
        row(name, *found[-1])
    row(f"Mean of {len(found)}", *np.mean(found, axis=0)[:2], *gmean(found)[2:])


def both(train, test):
    return train.X, train.y, test.X, test.y


def twinned(models, X):
    """The share of one model's conditions with a twin in another: the same channel and kind, and
    the same truth on nine tenths of the cases."""
    found = []
    for model in models:
        table = model.scorer_.table
        names = [
            f"{table.spaces[at].channel} {table.spaces[at].kind.name}" for at in table.space_of
        ]
        found.append((np.array(names), table.evaluate(model.conform(X))))
    return np.mean(
        [
            ((names[:, None] == others) & ((truth[:, None] == theirs).mean(axis=2) >= 0.9))
            .any(axis=1)
            .mean()
            for (names, truth), (others, theirs) in permutations(found, 2)
        ]
    )


def short_limit(labels):
    return max(20, 2 * len(set(labels)))


def short(given):
    header("Dataset", "Limit", "Accuracy", "Conditions", "Weights per condition", "CPU s", "Twins")
    results = []
    for name, train, test in datasets(given):
        limit, runs = short_limit(train.y), []
        models = [
            EventClassifier(max_conditions=limit, random_state=it) for it in range(given.seeds)
        ]
        for model in models:
            accuracy, seconds = timed_score(model, *both(train, test))
            weights = [len(condition.weights) for condition in model.conditions_]
            runs.append((accuracy, len(weights), np.mean(weights), seconds))
        results.append([*np.mean(runs, axis=0), twinned(models, test.X)])
        row(name, limit, *results[-1])
    row(f"Mean of {len(results)}", "", *np.mean(results, axis=0))


def on_conditions(count, seed, **settings):
    conditions = EventTransformer(n_conditions=count, random_state=seed, **settings)
    return make_pipeline(conditions, RidgeClassifierCV(np.logspace(-1, 3, 9)))


def curve(given):
    found = []
    for _, train, test in datasets(given):
        runs = []
        for size, how, seed in product(SIZES, ("disparity", "random"), range(given.seeds)):
            model = on_conditions(size, seed, selection=how)
            runs.append(timed_score(model, *both(train, test))[0])
        found.append(np.reshape(runs, (len(SIZES), 2, -1)).mean(axis=2))
    directed, random = np.transpose(found, (2, 1, 0))
    header("Conditions", "By disparity", "At random", "p", "Against four times as many", "p")
    for at, size in enumerate(SIZES):
        cells = [directed[at].mean(), random[at].mean(), verdict(directed[at], random[at])]
        for more in random[at + 1 : at + 2]:
            cells += [record(directed[at], more), verdict(directed[at], more)]
        row(f"{size:,}", *cells)


def verdict(ours, theirs):
    return f"{wilcoxon(ours, theirs).pvalue:.2g}"


def familiar(given):
    header("Dataset", "Honest", "Times 9.81", "Over 9.81", "First channel dead")
    found = []
    for name, train, test in datasets(given):
        model, values = EventClassifier().fit(train.X, train.y), test.X.values
        changed = [values * k for k in (1, 9.81, 1 / 9.81)] + [
            np.vstack([values[:1] * 0, values[1:]])
        ]
        found.append([model.familiar(replace(test.X, values=it)).mean() for it in changed])
        row(name, *found[-1])
    row(f"Mean of {len(found)}", *np.mean(found, axis=0))


def gaps(given):
    rng, found = np.random.default_rng(0), []
    for _, train, test in datasets(given):
        holed = with_gaps(train.X, rng), train.y, with_gaps(test.X, rng), test.y
        found.append([timed_score(EventClassifier(), *it)[0] for it in (both(train, test), holed)])
    header("Accuracy", "With a tenth of the values deleted")
    row(*np.mean(found, axis=0))


def with_gaps(series, rng):
    deleted = rng.random(series.values.shape) < 0.1
    return replace(series, values=np.where(deleted, np.nan, series.values))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, hydra, short, curve, familiar, gaps)}
    given = options(__doc__, parts)
    warm_up()
    with quietly():
        parts[given.part](given)
