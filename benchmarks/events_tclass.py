"""TClass against the figures in Kadous's thesis, and its ways of segmenting against each other.

Usage: python benchmarks/events_tclass.py PART [FOLDER] [--seeds 1] [--only A B] [--skip A B]

cbf           generated cylinder-bell-funnel: 266 per class, 10 folds
auslan        FOLDER/AuslanFlock (UCI's high-quality Australian signs as .ts), all cases, 5 folds
segmentation  directed against undirected, on each train and test split
search        local against random search, in the event spaces of each dataset's first channel
"""

from time import process_time

import numpy as np
from events_data import datasets, header, options, record, row, splits, timed_score, warm_up
from scipy.stats import wilcoxon
from sklearn.model_selection import StratifiedKFold

from metasight import events

SEARCHED_KINDS = {
    "increasing": ["time", "average", "gradient", "duration"],
    "local_max": ["time", "value"],
}
MOST_EVENTS = 4_000


def cross_validated(X, y, folds, seeds, **settings):
    """The error in per cent, its standard error over folds, and CPU seconds per fold."""
    runs = [
        timed_score(events.TClass(random_state=seed, **settings), X[a], y[a], X[b], y[b])
        for seed in range(seeds)
        for a, b in StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)
    ]
    accuracy, seconds = np.transpose(runs)
    spread = 100 * accuracy.std(ddof=1) / np.sqrt(len(runs))
    return f"{100 - 100 * accuracy.mean():.1f} ± {spread:.1f}", f"{seconds.mean():.1f}"


def cbf(given):
    data = events.make_cbf()
    header("Learner", "Voters", "Smoothing", "Error, %", "CPU s per fold")
    for learner, voters, width in (("tree", 1, 1), ("boosted", 1, 5), ("boosted", 9, 5)):
        settings = {"learner": learner, "voters": voters, "smoothing": width}
        row(learner, voters, width, *cross_validated(data.X, data.y, 10, given.seeds, **settings))


def auslan(given):
    train, test = splits(given.folder, "AuslanFlock")
    X = events.as_series([case.to_numpy().T for part in (train, test) for case in part.X])
    y = np.concatenate([train.y, test.y])
    header("Learner", "Voters", "Error, %", "CPU s per fold", "Published error, %")
    for learner, voters, published in (
        ("tree", 1, "14.5"),
        ("boosted", 1, "6.4"),
        ("boosted", 3, "about 2"),
    ):
        result = cross_validated(X, y, 5, given.seeds, learner=learner, voters=voters)
        row(learner, voters, *result, published)


def segmentation(given):
    header("Dataset", "Directed", "Undirected")
    results = []
    for name, train, test in datasets(given):
        runs = [
            [
                events.TClass(segmentation=way, random_state=seed)
                .fit(train.X, train.y)
                .score(test.X, test.y)
                for way in (events.DirectedSegmentation(), events.UndirectedSegmentation())
            ]
            for seed in range(given.seeds)
        ]
        results.append(np.mean(runs, axis=0))
        row(name, *results[-1])
    row(f"Mean of {len(results)}", *np.mean(results, axis=0))
    directed, undirected = np.transpose(results)
    chance = wilcoxon(directed, undirected).pvalue
    print(
        f"\nDirected against k-means: {record(directed, undirected)}; signed-rank p = {chance:.2g}."
    )


def labelled_events(data, kind):
    found = events.find_events(data.X, kind)
    found = found.sample(min(len(found), MOST_EVENTS), random_state=0)
    return found[SEARCHED_KINDS[kind]].to_numpy(), data.y[found.case]


def search(given):
    """Held-out accuracy is that of giving each test event its region's commonest class."""
    results = {"local": [], "random": []}
    for _, train, test in datasets(given):
        for kind in SEARCHED_KINDS:
            fitting, (points, labels) = labelled_events(train, kind), labelled_events(test, kind)
            if not len(points) or not len(fitting[0]):
                continue
            for how, found in results.items():
                runs = []
                for seed in range(given.seeds):
                    start = process_time()
                    model = events.DirectedSegmentation(search=how, random_state=seed).fit(*fitting)
                    seconds = process_time() - start
                    guesses = model.classes_[model.counts_.argmax(axis=0)][model.predict(points)]
                    runs.append((model.disparity_, np.mean(guesses == labels), 1_000 * seconds))
                found.append(np.mean(runs, axis=0))
    header("Search", "Mean disparity", "Held-out accuracy", "CPU ms")
    for how, found in results.items():
        row(how, *np.mean(found, axis=0))
    local, random = (np.transpose(found) for found in results.values())
    print(f"\nLocal against random, by disparity: {record(local[0], random[0])}.")
    print(f"By held-out accuracy: {record(local[1], random[1])}.")


if __name__ == "__main__":
    parts = {"cbf": cbf, "auslan": auslan, "segmentation": segmentation, "search": search}
    given = options(__doc__, parts, seeds=1)
    warm_up()
    parts[given.part](given)
