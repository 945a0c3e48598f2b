"""The rest of what `check` promises.

    uv run python benchmarks/check_quality.py labels TABLES PYTHON [--choose]
    uv run python benchmarks/check_quality.py causes
    uv run python benchmarks/check_quality.py subgroups FOLDER [--choose]
    uv run python benchmarks/check_quality.py cost TABLES [PYTHON]

labels     5% of the labels of 40 tables are flipped. PYTHON has cleanlab.
causes     generated tables of 1,000 rows, with 20 columns of noise and one of 300 random levels.
subgroups  are found on one half of each table, and tried on the other.
cost       CPU time on one thread beside `advise`. PYTHON has ydata-profiling.
"""

import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
from check_data import from_peer, tables, task_of
from markdown import show
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

import metasight as ms
from metasight.checkup.exam import Exam
from metasight.checkup.findings.rows import mislabelled
from metasight.checkup.model import Model
from metasight.table.encoding import Encoding
from metasight.table.prepare import for_scoring

CHOOSING = "--choose" in sys.argv
CAUSES = {
    "a sum of three": (lambda X: X.a + X.b - X.c, "abc"),
    "a product of two": (lambda X: 2 * X.a * X.b, "ab"),
    "a product and a third": (lambda X: 2 * X.a * X.b + X.c, "abc"),
    "a square and a step": (lambda X: X.a**2 - 1 + 1.5 * np.sign(X.b - 0.5), "ab"),
    "a category and a number": (lambda X: 2.0 * X.k.isin([*"pq"]) + X.a - 0.8, "ka"),
    "a number whose sign a category sets": (lambda X: 2 * X.a * (X.k.isin([*"pq"]) - 0.4), "ka"),
}


def seconds_of(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def labels(folder, python):
    def listed(X, y):
        return [row for it in mislabelled(Exam.of(ms.prepare(X, y), None, 0, 1)) for row in it.rows]

    random, cases, flips = np.random.default_rng(0), [], []
    for _, X, y in tables(folder, 40, choosing=CHOOSING, rows=(300, 5_000)):
        codes, classes = pd.factorize(y)
        flips.append(random.random(len(y)) < 0.05)
        codes = (codes + flips[-1] * random.integers(1, len(classes), len(y))) % len(classes)
        cases.append((X, pd.Series(np.array(classes)[codes], name="class")))
    ms.check(*cases[0])
    ours = [seconds_of(listed, *case) for case in cases]
    whole = [seconds_of(ms.check, *case, n_jobs=1)[1] for case in cases]
    results = {"ours": ours, "cleanlab": from_peer(python, "cleanlab", cases)}
    shorter = [
        min(len(one[0]), len(other[0])) for one, other in zip(*results.values(), strict=True)
    ]
    rows = []
    for name, found in results.items():
        hits = [flip[rows] for flip, (rows, _) in zip(flips, found, strict=True)]
        heads = [hit[:count].mean() for hit, count in zip(hits, shorter, strict=True) if count]
        rows.append(
            {
                "": name,
                "lists": sum(map(bool, map(len, hits))),
                "precision": np.mean([hit.mean() for hit in hits if len(hit)]),
                "at equal length": np.mean(heads),
                "recall": np.mean([h.sum() / f.sum() for h, f in zip(hits, flips, strict=True)]),
                "CPU s": geometric_mean([seconds for _, seconds in found]),
            }
        )
    show(f"{len(cases)} tables", [*rows, {"": "all of check", "CPU s": geometric_mean(whole)}])


def causes():
    rows = []
    for name, (rule, true) in CAUSES.items():
        firsts = {"classes": [], "numbers": []}
        for seed in range(20):
            random = np.random.default_rng(seed)
            X = pd.DataFrame(random.normal(size=(1_000, 22)), columns=[*"abc", *range(19)])
            X = X.rename(columns=str).assign(
                k=random.choice([*"pqrst"], len(X)),
                town=[f"T{at}" for at in random.integers(300, size=len(X))],
                like_a=X["a"] + random.normal(0, 0.7, len(X)),
            )
            y = rule(X) + random.logistic(0, 0.7, len(X))
            for kind, target in (("classes", y > 0), ("numbers", y)):
                found = ms.check(X.sample(frac=1, axis=1, random_state=seed), target, n_jobs=1)
                firsts[kind].append(set(found.columns.index[: len(true)]) == set(true))
        rows.append({"": name} | {kind: np.mean(found) for kind, found in firsts.items()})
    show("Share of 20 runs in which the true columns come first", rows)


def errors_on(X, y, new_X, new_y):
    """Of the quick model and of a forest, fitted on one half and tried on the other."""
    table = for_scoring(ms.prepare(X, y, task=task_of(y)))
    table = table.take(np.random.default_rng(0).permutation(len(table.features)))
    names = table.schema.select(table.schema.used).names
    new = table.schema.read(new_X).select([names.index(name) for name in table.features.names])
    encoding, seen = Encoding.fit(table.features, table.task, 0)
    unseen = encoding.apply(new.coded_like(table.features))
    quick = Model.fit(seen, table.y, len(table.classes or ())).predict(unseen)
    if table.classes is None:
        forest = RandomForestRegressor(50, random_state=0).fit(seen, table.y).predict(unseen)
        return [np.abs(said - new_y.to_numpy()) for said in (quick[:, 0], forest)]
    forest = ms.make_learner("rf").fit(X, y).predict(new_X)
    truth = new_y.astype(str).to_numpy()
    return [
        said.astype(str) != truth for said in (np.array(table.classes)[quick.argmax(1)], forest)
    ]


def subgroups(folder):
    higher, having, in_noise = [], [], []
    for _, X, y in tables(folder, 80, choosing=CHOOSING, rows=(400, 10_000)):
        order = np.random.default_rng(0).permutation(len(y))
        half, other = ((X.iloc[rows], y.iloc[rows]) for rows in (order[::2], order[1::2]))
        with suppress(ms.InputError):
            found = ms.check(*half, task=task_of(y), n_jobs=1).subgroups
            having.append(bool(found))
            errors = errors_on(*half, *other) if found else []
            for inside in (part.matches(other[0]) for part in found):
                higher.append([error[inside].mean() > error[~inside].mean() for error in errors])
            noise = ms.check(
                half[0],
                other[1].sample(len(half[1]), replace=True, random_state=0),
                task=task_of(y),
                n_jobs=1,
            )
            in_noise.append(bool(noise.subgroups))
    quick, forest = np.mean(higher, axis=0)
    row = {"tables": len(having), "with any": sum(having), "subgroups": len(higher)}
    show("Subgroups", [row | {"higher": quick, "for a forest": forest, "in noise": sum(in_noise)}])


def cost(folder, python=None):
    cases = [case[1:] for case in tables(folder, 40, rows=(30, 20_000), most_features=400)]
    ms.check(*cases[0]), ms.advise(*cases[0])
    ratios = [
        seconds_of(ms.check, *case, n_jobs=1)[1] / seconds_of(ms.advise, *case, n_jobs=1)[1]
        for case in cases
    ]
    show(
        "check over advise",
        [{"tables": len(cases), "mean": geometric_mean(ratios), "most": max(ratios)}],
    )
    rows = []
    for size, width in ((10_000, 30), (100_000, 30), (1_000_000, 30), (2_000, 300), (2_000, 3_000)):
        X, y = make_classification(size, width, n_informative=6, flip_y=0.1, random_state=0)
        X, y = pd.DataFrame(X).add_prefix("x"), pd.Series(y)
        rows.append({"": f"{size:,} x {width:,}"})
        rows[-1] |= {f.__name__: seconds_of(f, X, y, n_jobs=1)[1] for f in (ms.check, ms.advise)}
        if python and size == 100_000:
            rows[-1]["ydata-profiling"] = from_peer(python, "ydata", [(X, y)])[0]
    show("CPU seconds", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        globals()[sys.argv[1]](*(word for word in sys.argv[2:] if word != "--choose"))
