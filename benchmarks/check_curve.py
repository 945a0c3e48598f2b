"""How well the learning curve of half a table foretells the whole table's score.

    uv run python benchmarks/check_curve.py FOLDER [--choose]

Up to 100 tables of at least 200 rows. "Knowing the gain" is about the least error possible: the
spread of the half's own score over five draws. `--choose` fits the curve's weights on other
lineages, to both halves of each table.
"""

import sys
from contextlib import suppress
from itertools import islice

import numpy as np
from check_data import tables, task_of
from markdown import show
from scipy.optimize import minimize

import metasight as ms
from metasight.checkup import curve
from metasight.checkup.exam import Exam


def halves(folder, choosing):
    """(exams of random halves, the whole table's score)."""
    for _, X, y in tables(
        folder,
        100 if choosing else 120,
        choosing=choosing,
        rows=(200, 5_000 if choosing else 20_000),
    ):
        orders = [np.random.default_rng(seed).permutation(len(y)) for seed in range(5)]
        parts = [orders[0][::2], orders[0][1::2]] if choosing else [o[::2] for o in orders]
        with suppress(ms.InputError):
            yield [exam(X.iloc[rows], y.iloc[rows]) for rows in parts], exam(X, y).trial.score


def exam(X, y):
    return Exam.of(ms.prepare(X, y, task=task_of(y)), None, 0, 1)


def choose(folder):
    found = [
        (curve.signs_of_gain(half, curve.measured(half.trial)), half.trial.score, whole)
        for exams, whole in halves(folder, True)
        for half in exams
    ]
    signs, half, whole = map(np.array, zip(*found, strict=True))

    def error(weights):
        return np.abs(1 + (half - 1) * np.exp(-np.maximum(signs @ weights, 0)) - whole).mean()

    rough = minimize(error, np.full(signs.shape[1], 0.1), method="Powell")
    best = minimize(error, rough.x, method="Nelder-Mead")
    print(tuple(best.x.round(3).tolist()), f"{1 - best.fun / np.abs(half - whole).mean():.0%} less")


def report(folder):
    rows = []
    for exams, whole in islice(halves(folder, False), 100):
        now, twice = curve.learning_curve(exams[0]).iloc[-3:-1].itertuples()
        scores = np.array([half.trial.score for half in exams])
        spread = np.abs(scores - scores.mean()).mean() * np.sqrt(len(scores) / (len(scores) - 1))
        covered = twice.low <= whole <= twice.high
        rows.append((abs(twice.score - whole), abs(now.score - whole), spread, covered))
    ours, no_gain, least, covered = np.mean(rows, axis=0)
    row = {"curve": ours, "no gain": no_gain, "knowing the gain": least}
    show(
        f"Error on {len(rows)} tables", [row | {"less by": 1 - ours / no_gain, "covered": covered}]
    )


if __name__ == "__main__":
    (choose if "--choose" in sys.argv else report)(sys.argv[1])
