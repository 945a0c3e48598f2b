"""EventClassifier on generated series: growth of time and memory, bearing faults, and start-up.

Usage: python benchmarks/events_generated.py PART [--seeds 3]

cases     10,000 and 100,000 series of 200 frames
frames    100 series of 2,000 and 20,000 frames
channels  200 and 400 series of 20 float32 channels and 2,000 frames, on one and two threads
uneven    200 series of 100 frames, with one of 20,000 or 200,000, and as many frames in even series
bearings  faults with random phase, beside a random forest on the spectrum
startup   the command, with an empty and a filled cache of compiled code
"""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from events_data import header, options, row, timed_score, warm_up
from scipy.signal import welch
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from metasight import events
from metasight.events.samples import BEARING_FAULTS


def fit_and_predict(cases, frames, channels=1, n_jobs=1):
    """Noise with a bump in one of three places. Runs in a process of its own, for its memory."""
    warm_up()
    threadpool_limits(1)
    y = np.arange(cases) % 3
    X = np.random.default_rng(0).standard_normal((cases, channels, frames), np.float32)
    for label in range(3):
        X[label::3] += np.exp(-((10 * np.linspace(0, 1, frames) - 3 - 2 * label) ** 2))
    _, seconds = timed_score(events.EventClassifier(n_jobs=n_jobs), X, y, X, y)
    per_gigabyte = 2**30 if sys.platform == "darwin" else 2**20
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / per_gigabyte


def growth(sizes):
    names = ("Series", "Frames", "Channels", "Threads")[: len(sizes[0])]
    header(*names, "CPU s, fit plus predict", "Times the first", "Peak GB")
    first = None
    for size in sizes:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            seconds, memory = pool.submit(fit_and_predict, *size).result()
        first = first or seconds
        row(
            *(f"{count:,}" for count in size),
            f"{seconds:.1f}",
            f"{seconds / first:.1f}",
            f"{memory:.2f}",
        )


def uneven():
    warm_up()
    rng = np.random.default_rng(0)
    header("Long case", "Model", "CPU s", "With even lengths", "Ratio")
    for long in (20_000, 200_000):
        lengths = np.r_[long, np.full(200, 100)]
        for limit in (None, 5):
            seconds = []
            for own in (lengths, np.full(len(lengths), lengths.mean(), dtype=int)):
                X = events.as_series([rng.normal(size=length) for length in own])
                start = process_time()
                events.EventClassifier(max_conditions=limit).fit(X, np.arange(len(own)) % 2)
                seconds.append(process_time() - start)
            row(f"{long:,}", "short" if limit else "full", *seconds, seconds[0] / seconds[1])


def spectrum(data):
    return welch(data.X.values.reshape(len(data.y), -1), nperseg=256)[1]


def names_the_bands(model):
    bands = [it.space.source for it in model.conditions_ if it.channel.startswith("band")]
    resonances = [resonance for resonance, _ in BEARING_FAULTS.values()]
    return all(any(band.low <= hertz <= band.high for band in bands) for hertz in resonances)


def bearings(seeds):
    header("Fault strength", "Forest on the spectrum", "Full model", "4 conditions", "Bands named")
    for strength in (0.5, 0.7, 1.0):
        runs = []
        for seed in range(seeds):
            train, test = (
                events.make_bearings(strength=strength, seed=2 * seed + k) for k in (0, 1)
            )
            forest = RandomForestClassifier(random_state=seed).fit(spectrum(train), train.y)
            full, short = (
                events.EventClassifier(max_conditions=limit, random_state=seed).fit(
                    train.X, train.y
                )
                for limit in (None, 4)
            )
            scores = [model.score(test.X, test.y) for model in (full, short)]
            runs.append([forest.score(spectrum(test), test.y), *scores, names_the_bands(short)])
        *means, named = np.mean(runs, axis=0)
        row(str(strength), *means, f"{round(named * seeds)} of {seeds}")
    print(f"\n```\n{short.rules()}\n```")


def startup():
    data = events.make_cbf(10)
    header("Command", "Wall s")
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            f"{label}\t" + "\t".join(map(str, case.x))
            for case, label in zip(data.X, data.y, strict=True)
        ]
        Path(folder, "cbf.tsv").write_text("\n".join(lines))
        fit = ["fit", "cbf.tsv", "--out", "model.npz"]
        for title, words in (
            ("First fit, compiling", fit),
            ("Later fit", fit),
            ("Predict", ["predict", "model.npz", "cbf.tsv"]),
        ):
            start = perf_counter()
            subprocess.run(
                [sys.executable, "-m", "metasight", "events", *words],
                cwd=folder,
                env=os.environ | {"NUMBA_CACHE_DIR": folder},
                capture_output=True,
                check=True,
            )
            row(title, f"{perf_counter() - start:.1f}")


if __name__ == "__main__":
    parts = {
        "cases": lambda: growth([(10_000, 200), (100_000, 200)]),
        "frames": lambda: growth([(100, 2_000), (100, 20_000)]),
        "channels": lambda: growth([(200, 2_000, 20, 1), (400, 2_000, 20, 1), (400, 2_000, 20, 2)]),
        "uneven": uneven,
        "bearings": lambda: bearings(given.seeds),
        "startup": startup,
    }
    given = options(__doc__, parts)
    parts[given.part]()
