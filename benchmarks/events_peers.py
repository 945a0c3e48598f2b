"""aeon's estimators, run by the Python of an environment of their own:

    uv venv --python 3.13 peers && uv pip install --python peers aeon torch

The series benchmarks take that Python as --peers, and start this file with it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    predicted: np.ndarray
    fit_seconds: float
    predict_seconds: float

    @property
    def seconds(self):
        return self.fit_seconds + self.predict_seconds


class Peers:
    """One process serves all runs, so that compiling and imports are paid once."""

    def __init__(self, python):
        if python is None:
            raise SystemExit("This part needs --peers; see events_peers.py.")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = subprocess.Popen([python, __file__], **pipes)

    def run(self, name, train, labels, test, seed=0):
        """`train` and `test` are (case, channel, time)."""
        labels = labels.astype(str) if labels.dtype == object else labels
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "given.npz"), train=train, labels=labels, test=test)
            print(json.dumps([name, seed, folder]), file=self.process.stdin)
            seconds = json.loads(self.process.stdout.readline())
            return Run(np.load(Path(folder, "predicted.npy")), *seconds)


def serve():
    from aeon.classification.convolution_based import (
        MiniRocketClassifier,
        MultiRocketHydraClassifier,
    )
    from aeon.regression.convolution_based import MiniRocketRegressor
    from aeon.regression.interval_based import DrCIFRegressor
    from threadpoolctl import threadpool_limits

    makers = {
        "MiniRocket": MiniRocketClassifier,
        "MultiRocket-Hydra": MultiRocketHydraClassifier,
        "MiniRocket regressor": MiniRocketRegressor,
        "DrCIF": DrCIFRegressor,
    }
    threadpool_limits(1)
    for line in sys.stdin:
        name, seed, folder = json.loads(line)
        given = dict(np.load(Path(folder, "given.npz")))
        start = process_time()
        model = makers[name](random_state=seed).fit(given["train"], given["labels"])
        fitted = process_time()
        # In batches, since ten hours of windows would need gigabytes of features.
        parts = np.array_split(given["test"], 1 + len(given["test"]) // 4_000)
        predicted = np.concatenate([model.predict(part) for part in parts])
        seconds = [fitted - start, process_time() - fitted]
        np.save(Path(folder, "predicted.npy"), predicted)
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    serve()
