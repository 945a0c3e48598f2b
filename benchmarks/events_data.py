"""What the series benchmarks share: the datasets, and Markdown tables.

FOLDER holds NAME/NAME_TRAIN.ts and NAME/NAME_TEST.ts (or .tsv) for each dataset, as the UCR and
UEA archives do (timeseriesclassification.com).
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from metasight import events

FEWEST_TEST_CASES = 50


def options(doc, parts, *, seeds=3):
    """Parse the command line, and keep every library to one thread."""
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--peers", metavar="PYTHON", help="see events_peers.py")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these datasets")
    parser.add_argument("--skip", nargs="+", metavar="NAME", default=[])
    parser.add_argument("--try", nargs="+", dest="settings", metavar="SETTING", default=[])
    # Loads scikit-learn and SciPy, whose thread pools must exist before they can be limited.
    events.EventClassifier()
    threadpool_limits(1)
    return parser.parse_args()


def split(folder, name, part):
    if folder is None:
        raise SystemExit("This part needs the FOLDER of datasets.")
    return events.read_series(min((folder / name).glob(f"{name}_{part}.ts*")))


def splits(folder, name):
    return [split(folder, name, part) for part in ("TRAIN", "TEST")]


def datasets(given, fewest=FEWEST_TEST_CASES):
    """(name, train, test) for each set with enough test cases."""
    if given.folder is None:
        raise SystemExit("This part needs the FOLDER of datasets.")
    names = given.only or sorted({file.parent.name for file in given.folder.glob("*/*_TRAIN.ts*")})
    for name in names:
        if name not in given.skip:
            train, test = splits(given.folder, name)
            if len(test.y) >= fewest:
                yield name, train, test


def timed_score(model, train_X, train_y, test_X, test_y):
    """Accuracy, and CPU seconds for fit plus predict."""
    start = process_time()
    predicted = model.fit(train_X, train_y).predict(test_X)
    return np.mean(predicted == test_y), process_time() - start


def warm_up():
    data = events.make_cbf(4)
    for model in (events.EventClassifier(effort="high"), events.TClass()):
        model.fit(data.X, data.y).predict(data.X)


def record(ours, theirs):
    """Wins, ties and losses, to a tenth of a point."""
    lead = np.round(ours, 3) - np.round(theirs, 3)
    return f"{(lead > 0).sum()} wins, {(lead == 0).sum()} ties, {(lead < 0).sum()} losses"


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    text = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(text)} |", flush=True)
