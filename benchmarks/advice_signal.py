"""Whether signal in dates, many levels and text is found.

    uv run python benchmarks/advice_signal.py planted
    uv run --with skrub python benchmarks/advice_signal.py skrub TABLES LARGE

`planted` advises on 5,000 generated rows, fits the printed code, and scores it on 5,000 new ones,
for five seeds. `skrub` takes each classification table of the folders that has such a column, cuts
it to 20,000 rows, and fits on 60% of them; copies and groups stay on one side of that split.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import show
from threadpoolctl import threadpool_limits
lazy from skrub import tabular_pipeline

import metasight as ms
from metasight.metrics import hand_till_auc
from metasight.table import roles

sys.path.append(str(Path(__file__).parents[1] / "tests"))
lazy from planted import RULES

ROWS, MOST_ROWS = 5_000, 20_000
RICH = {role.name for role in (roles.DATE, roles.TEXT, roles.PHRASES, roles.MANY_LEVELS)}


def first_pick(X, y):
    advice = ms.advise(X, y, n_jobs=1)
    names = {"metasight": ms, "X": X, "y": y}
    exec(advice.code, names)
    return advice, names["model"]


def planted():
    rows = []
    for rule in RULES:
        found = []
        for seed in range(5):
            X, y, logits = rule(seed, 2 * ROWS)
            advice, model = first_pick(X[:ROWS], y[:ROWS])
            truth = y[ROWS:].astype(int)
            own = hand_till_auc(truth, np.column_stack([-logits, logits])[ROWS:])
            new = hand_till_auc(truth, model.predict_proba(X[ROWS:]))
            found.append((own, new, advice.scores["score"].iloc[0]))
        own, new, advised = np.transpose(found)
        rows.append(
            {
                "signal": rule.__name__.replace("_", " "),
                "rule": own.mean(),
                "first pick": new.mean(),
                "advice": advised.mean(),
                "worst shortfall": (own - new).max(),
                "worst error of advice": np.abs(advised - new).max(),
            }
        )
    show("AUC on new rows", rows)


def split(path):
    frame = pd.read_parquet(path)
    if "class" not in frame:
        return None
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    frame = frame[frame.groupby("class", observed=True)["class"].transform("size") >= 10]
    X, y = frame.drop(columns="class"), pd.factorize(frame["class"])[0]
    if len(set(y)) < 2 or not RICH & set((table := ms.prepare(X, y)).features.roles):
        return None
    table = table.for_learners
    test = np.concatenate([rows for _, rows in table.task.splits(seed=1)[:2]])
    train = np.delete(np.arange(len(y)), test)
    return X.iloc[train], y[train], X.iloc[test], y[test]


def against_skrub(folders):
    rows = []
    for path in sorted(path for folder in folders for path in Path(folder).glob("*.parquet")):
        if parts := split(path):
            X, y, new, truth = parts
            advice, ours = first_pick(X, y)
            peer = tabular_pipeline("classifier")
            peer[-1].set_params(random_state=0)
            scores = [hand_till_auc(truth, m.predict_proba(new)) for m in (ours, peer.fit(X, y))]
            rows.append(
                {"table": path.stem, "pick": advice.best} | dict(zip(NAMES, scores, strict=True))
            )
            print(rows[-1], file=sys.stderr)
    means = {name: np.mean([row[name] for row in rows]) for name in NAMES}
    show("Test AUC", [*rows, {"table": "mean"} | means])


NAMES = ("first pick", "skrub")

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        planted() if sys.argv[1] == "planted" else against_skrub(sys.argv[2:])
