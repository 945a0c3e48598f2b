"""Published recordings, each fitted and predicted from its own files by one command each.

Usage: python benchmarks/events_recordings.py PART [FOLDER] [--peers PYTHON] [--only A B]

sets      our score beside the majority, a forest on window statistics and MiniRocket on windows
cv        the --cv figure of the training files beside the score of the test files
rates     the test files at half and at double their sampling rate
familiar  the share of test cases that pass: honest, in other units, and with a dead channel
draw      reads the ECG with its beats, and writes ecg.png
speed     ten hours of six generated channels at 100 Hz, beside MiniRocket

FOLDER holds the sets under the names in `tasks`; docs/recordings.md lists their sources.
The peers get half-overlapping windows, and a row takes the label of the nearest. Their window is
the one of three on which the forest does best on the test files, which favours them.
"""

import json
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from events_data import header, options, row
from events_peers import Peers
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from metasight import events
from metasight.io.series.rates import resampled
from metasight.io.series.read import read_any
from metasight.report.timeline import plot_timeline

SCRATCH = tempfile.TemporaryDirectory()
MOST_TRAINING_WINDOWS = 3_000


def command(*words):
    words = [sys.executable, "-m", "metasight", "events", *map(str, words), "--jobs", "1"]
    done = subprocess.run([*words, "--format", "json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def as_words(settings):
    return [it for name, value in settings.items() for it in (f"--{name.replace('_', '-')}", value)]


@dataclass
class Task:
    """`windows` are the peers', in rows. `reading` goes to fit, and `labels` to predict."""

    name: str
    train: list
    tests: dict
    windows: tuple
    reading: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)

    @cached_property
    def path(self):
        path = Path(SCRATCH.name, f"{self.name}.npz")
        command("fit", *self.train, "--out", path, *as_words(self.reading))
        return path

    @cached_property
    def model(self):
        return events.load(self.path)

    def read(self, files):
        per_row = isinstance(self.model, events.RecordingClassifier | events.RecordingRegressor)
        known = {"like": self.model.columns_, "channels": self.model.layout_.channels}
        return read_any(files, per_row=per_row, **known, **self.labels)


def tasks(given):
    def files(folder, *patterns):
        return sorted(file for it in patterns for file in (given.folder / folder).glob(it))

    arem = files("arem", "bending*/dataset[12].csv", "[clsw]*/dataset[1-3].csv")
    found = [
        Task(
            "timed-up-and-go",
            files("timed-up-and-go", "s0?", "s1[01]"),
            {"new people": files("timed-up-and-go", "s1[2-6]")},
            (50, 100, 200),
        ),
        Task(
            "occupancy",
            files("occupancy", "datatraining.txt"),
            {it: files("occupancy", f"{it}.txt") for it in ("datatest", "datatest2")},
            (10, 30, 60),
        ),
        Task(
            "skab",
            files("skab", "valve1/?.csv", "valve2/[01].csv"),
            {
                "later runs": files("skab", "valve1/1?.csv", "valve2/[23].csv"),
                "other faults": files("skab", "other"),
            },
            (10, 30, 60),
        ),
        Task(
            "cwru",
            files("cwru", "*/*007*_0.mat*"),
            {
                "other load": files("cwru", "*/*007*_3.mat*"),
                "other bearings": files("cwru", "*/*021*_0.mat*"),
            },
            (512, 1_024, 2_048),
        ),
        Task("arem", [it for it in files("arem", "*/*.csv") if it not in arem], {"": arem}, ()),
        Task(
            "cmapss",
            files("cmapss", "train_FD001*"),
            {"": files("cmapss", "test_FD001*")},
            (30,),
            {"time_left": 125},
            {"labels": given.folder / "cmapss" / "RUL_FD001.txt"},
        ),
    ]
    return [task for task in found if task.name in (given.only or [task.name])]


def windows_of(series, width):
    """(window, channel, time), each window's middle row, and each row's nearest window."""
    starts = np.concatenate(
        [
            first + np.unique([*range(0, length - width, width // 2), length - width])
            for first, length in zip(series.offsets, series.lengths, strict=False)
        ]
    )
    middles, cases = starts + width // 2, np.repeat(np.arange(len(series)), series.lengths)
    nearest = np.empty(len(cases), dtype=int)
    for case, first in enumerate(series.offsets[:-1]):
        own = np.flatnonzero(cases[middles] == case)
        rows = np.arange(first, series.offsets[case + 1])
        nearest[rows] = np.rint(np.interp(rows, middles[own], own))
    return cut(series, starts, width), middles, nearest


def cut(series, starts, width):
    return series.values[:, starts[:, None] + np.arange(width)].transpose(1, 0, 2)


def statistics(windows):
    quantiles = np.quantile(windows, [0, 0.25, 0.5, 0.75, 1], axis=2)
    change, steps = windows[:, :, -1] - windows[:, :, 0], np.abs(np.diff(windows)).mean(axis=2)
    return np.hstack([windows.mean(axis=2), windows.std(axis=2), change, steps, *quantiles])


def peer_inputs(train, test, width):
    """The training windows, their labels, the test windows, and which of them each label gets."""
    if train.numeric:
        # Life left is judged at a recording's end, so a window takes the label of its last row.
        ends = np.flatnonzero(train.X.elapsed >= width - 1)[:: width // 6]
        last = cut(test.X, test.X.offsets[1:] - width, width)
        return cut(train.X, ends - width + 1, width), train.y[ends], last, slice(None)
    if not train.per_row:
        width = min(train.X.lengths.min(), test.X.lengths.min())
        blocks = [cut(it.X, it.X.offsets[:-1], width) for it in (train, test)]
        return blocks[0], train.y, blocks[1], slice(None)
    known, middles, _ = windows_of(train.X, width)
    new, _, nearest = windows_of(test.X, width)
    step = 1 + len(known) // MOST_TRAINING_WINDOWS
    return known[::step], train.y[middles][::step], new, nearest


def forest(train, test, width):
    known, labels, new, places = peer_inputs(train, test, width)
    make = RandomForestRegressor if train.numeric else RandomForestClassifier
    model = make(max_features="sqrt", random_state=0).fit(statistics(known), labels)
    return model.predict(statistics(new))[places]


def minirocket(peers, train, test, width):
    known, labels, new, places = peer_inputs(train, test, width)
    # Its kernels add channels up, so those of small units would be lost.
    mean, spread = known.mean(axis=(0, 2))[:, None], known.std(axis=(0, 2))[:, None] + 1e-12
    name = "MiniRocket regressor" if train.numeric else "MiniRocket"
    return peers.run(name, (known - mean) / spread, labels, (new - mean) / spread).predicted[places]


def figures(task, test, predicted):
    """By name, the first being the one on which windows are chosen; more is better."""
    if test.numeric:
        predicted = predicted if len(predicted) == len(test.X) else at_ends(predicted, test)
        return {"RMSE at the end": -np.sqrt(np.mean((predicted - at_ends(test.y, test)) ** 2))}
    found = {"accuracy": np.mean(predicted == test.y)}
    if task.name == "skab":
        hits = np.sum((predicted == 1) & (test.y == 1))
        return {"F1": 2 * hits / (np.sum(predicted == 1) + np.sum(test.y == 1)), **found}
    if task.name == "timed-up-and-go":
        found["spells over true"] = spells(predicted, test) / spells(test.y, test)
    return found


def at_ends(values, data):
    return values[data.X.offsets[1:] - 1]


def spells(labels, data):
    return len(np.union1d(np.flatnonzero(labels[1:] != labels[:-1]) + 1, data.X.offsets[:-1]))


def sets(given):
    peers = Peers(given.peers)
    header("Set", "Test", "Figure", "Ours", "Majority", "Forest", "MiniRocket", "Their window")
    for task in tasks(given):
        train = read_any(task.train, **task.reading)
        if hasattr(task.model, "window_") and not train.per_row:
            train = events.read_recordings(task.train, **task.reading)
        train = replace(train, X=task.model.layout_.conform(train.X))
        for name, files in task.tests.items():
            test, said = (
                task.read(files),
                command("predict", task.path, *files, *as_words(task.labels)),
            )
            ours = figures(task, test, task.model.predict(test.X))
            shown = -said["rmse_at_end"] if test.numeric else said["accuracy"]
            assert np.isclose(shown, ours.get("accuracy", ours.get("RMSE at the end")))
            usual = train.y.mean() if train.numeric else pd.Series(train.y).mode()[0]
            plain = figures(task, test, np.full(len(test.y), usual))
            test = replace(test, X=task.model.layout_.conform(test.X))
            tried = {it: figures(task, test, forest(train, test, it)) for it in task.windows or [0]}
            width = max(tried, key=lambda it: next(iter(tried[it].values())))
            theirs = figures(task, test, minirocket(peers, train, test, width))
            for figure in ours:
                cells = (float(abs(it[figure])) for it in (ours, plain, tried[width], theirs))
                row(task.name, name, figure, *cells, width or "the case")


def cv(given):
    header("Set", "Held out", "--cv 5", "Low", "High", "Test files", "Their mean confidence")
    for task in tasks(given):
        if not task.reading:
            said = command("fit", *task.train, "--cv", 5)
            test = task.read(next(iter(task.tests.values())))
            sure = float(task.model.predict_proba(test.X).max(axis=1).mean())
            found = (said[name] for name in ("held_out", "accuracy", "low", "high"))
            row(task.name, *found, task.model.score(test.X, test.y), sure)


def at_rate(data, factor):
    """Every other row, or a row on the line between each two."""
    series, labels = data.X, data.y
    moved = resampled(series, np.full(len(series), float(factor)))
    if data.per_row:
        firsts = np.repeat(series.offsets[:-1], moved.lengths)
        within = np.arange(moved.offsets[-1]) - np.repeat(moved.offsets[:-1], moved.lengths)
        labels = labels[firsts + (within / factor).astype(int)]
    return moved, labels


def rates(given):
    header("Set", "Accuracy", "At half the rate", "At double the rate")
    for task in tasks(given):
        task = replace(task, reading={"rate": 12_000}) if task.name == "cwru" else task
        test = task.read(next(iter(task.tests.values())))
        if not test.numeric:
            row(task.name, *(task.model.score(*at_rate(test, factor)) for factor in (1, 0.5, 2)))


def familiar(given):
    header("Set", "Cases", "Honest", "Times 9.81", "Over 9.81", "One channel off", "One dead")
    for task in tasks(given):
        series = task.read(next(iter(task.tests.values()))).X
        used = [at for at, name in enumerate(series.channels) if name in task.model.model_.used]

        def passing(rows, change, series=series, model=task.model):
            values = series.values.copy()
            values[rows] = change(values[rows])
            return float(model.familiar(replace(series, values=values)).mean())

        whole = [passing(used, lambda it, k=k: it * k) for k in (1, 9.81, 1 / 9.81)]
        off = [passing(at, lambda it, k=k: it * k) for at in used for k in (9.81, 1 / 9.81)]
        dead = [passing(at, change) for at in used for change in (np.zeros_like, np.median)]
        row(task.name, len(series), *whole, float(np.mean(off)), float(np.mean(dead)))


def draw(given):
    data = events.read_recordings(given.folder / "mitdb-100")
    print(data.X, pd.Series(data.y).value_counts(), *data.notes, sep="\n")
    plot_timeline(data.X, data.y).savefig("ecg.png")


def speed(given):
    train = events.make_activities(6, seconds=120, rate=100, channels=6)
    model, peers = events.RecordingClassifier().fit(train.X, train.y), Peers(given.peers)
    known, middles, _ = windows_of(train.X, 256)
    model.predict(train.X)
    peers.run("MiniRocket", known[:50], train.y[middles][:50], known[:5])
    header("Hours", "CPU s", "Accuracy", "GB beyond the data", "MiniRocket CPU s", "Its accuracy")
    for hours in (1, 10):
        test = events.make_activities(1, seconds=3_600 * hours, rate=100, channels=6, seed=1)
        start = process_time()
        predicted = model.predict(replace(test.X))
        seconds = process_time() - start
        tracemalloc.start()
        model.predict(replace(test.X))
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
        new, _, nearest = windows_of(test.X, 256)
        theirs = peers.run("MiniRocket", known, train.y[middles], new.astype(np.float32))
        ours = (seconds, float(np.mean(predicted == test.y)), peak)
        row(
            hours,
            *ours,
            theirs.predict_seconds,
            float(np.mean(theirs.predicted[nearest] == test.y)),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, cv, rates, familiar, draw, speed)}
    given = options(__doc__, parts)
    warnings.simplefilter("ignore", events.UnfamiliarWarning)
    parts[given.part](given)
