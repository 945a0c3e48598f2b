"""EventClassifier on the archives' train and test splits, with one setting for all.

Usage: python benchmarks/events_classifier.py PART FOLDER [--seeds 3] [--only A B] [--skip A B]

peer      accuracy and CPU time beside MiniRocket. aeon is not a dependency; run this part as
          uv run --isolated --with "aeon==1.6.*" python benchmarks/events_classifier.py peer FOLDER
short     max_conditions at 20, or two per class where that is more
ablation  conditions chosen by disparity, against random ones, and with a tenth of values deleted
"""

from dataclasses import replace

import numpy as np
from events_data import datasets, header, options, record, row, timed_score, warm_up
from scipy.stats import gmean, wilcoxon

from metasight.events import EventClassifier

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


def peer(given):
    from aeon.classification.convolution_based import MiniRocketClassifier

    header("Dataset", "Accuracy", "MiniRocket", "CPU s", "MiniRocket CPU s", "Time ratio")
    results = []
    for name, train, test in datasets(given):
        length = train.X.lengths.max()
        if length < SHORTEST_FOR_MINIROCKET:
            continue
        ours = (train.X, train.y, test.X, test.y)
        theirs = (as_block(train.X, length), train.y, as_block(test.X, length), test.y)
        runs = [
            timed_score(EventClassifier(random_state=seed), *ours)
            + timed_score(MiniRocketClassifier(random_state=seed), *theirs)
            for seed in range(given.seeds)
        ]
        accuracy, _, their_accuracy, _ = np.mean(runs, axis=0)
        # The least, since aeon compiles again for some shapes of input.
        _, seconds, _, their_seconds = np.min(runs, axis=0)
        results.append((accuracy, their_accuracy, seconds, their_seconds, seconds / their_seconds))
        row(name, *results[-1])
    results = np.array(results)
    row(f"Mean of {len(results)}", *results[:, :2].mean(axis=0), *gmean(results[:, 2:]))
    print("\nTimes are the least over seeds, and their means are geometric.")
    print(f"Against MiniRocket: {record(*results.T[:2])}.")


def short(given):
    header("Dataset", "Limit", "Accuracy", "Conditions", "Weights per condition", "CPU s")
    results = []
    for name, train, test in datasets(given):
        limit, runs = max(20, 2 * len(set(train.y))), []
        for seed in range(given.seeds):
            model = EventClassifier(max_conditions=limit, random_state=seed)
            accuracy, seconds = timed_score(model, train.X, train.y, test.X, test.y)
            weights = [len(condition.weights) for condition in model.conditions_]
            runs.append((accuracy, len(weights), np.mean(weights), seconds))
        results.append(np.mean(runs, axis=0))
        row(name, limit, *results[-1])
    row(f"Mean of {len(results)}", "", *np.mean(results, axis=0))


def with_gaps(series, rng):
    deleted = rng.random(series.values.shape) < 0.1
    return replace(series, values=np.where(deleted, np.nan, series.values))


def ablation(given):
    header("Dataset", "By disparity", "At random", "A tenth deleted")
    results = []
    for name, train, test in datasets(given):
        runs = []
        for seed in range(given.seeds):
            rng = np.random.default_rng(seed)
            whole = (train.X, train.y, test.X, test.y)
            holed = (with_gaps(train.X, rng), train.y, with_gaps(test.X, rng), test.y)
            runs.append(
                [
                    timed_score(EventClassifier(selection=how, random_state=seed), *data)[0]
                    for how, data in (("disparity", whole), ("random", whole), ("disparity", holed))
                ]
            )
        results.append(np.mean(runs, axis=0))
        row(name, *results[-1])
    directed, random, _ = np.transpose(results)
    row(f"Mean of {len(results)}", *np.mean(results, axis=0))
    chance = wilcoxon(directed, random).pvalue
    print(f"\nDisparity against random: {record(directed, random)}; signed-rank p = {chance:.2g}.")


if __name__ == "__main__":
    parts = {"peer": peer, "short": short, "ablation": ablation}
    given = options(__doc__, parts)
    warm_up()
    parts[given.part](given)
