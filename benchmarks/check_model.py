"""Chooses the settings of the quick model behind `check`, one at a time.

    uv run python benchmarks/check_model.py TABLES REGRESSION

The figures are mean cross-validated scores on the half of the lineages that no other `check`
benchmark reports on.
"""

import sys
import time

import numpy as np
from check_data import tables, task_of
from markdown import show

import metasight as ms
from metasight.checkup import model
from metasight.checkup.trial import Trial
from metasight.metrics import metrics_for
from metasight.table.prepare import for_scoring

CHOICES = {
    "LINEAR_SHARE": [0.5, 0.75, 1.0],
    "TOTAL_RATE": [1.0, 1.5, 2.0, 3.0],
    "LEAF_RIDGE": [2.0, 8.0, 24.0],
    "MOST_PRODUCTS": [0, 3],
}


def main(folders):
    prepared = [
        for_scoring(ms.prepare(X, y, task=task_of(y)))
        for folder in folders
        for _, X, y in tables(folder, 50, choosing=True, rows=(100, 3_000))
    ]
    rows = []
    for name, values in CHOICES.items():
        chosen = getattr(model, name)
        for value in values:
            setattr(model, name, value)
            scores, started = {}, time.process_time()
            for table in prepared:
                trial = Trial(table, metrics_for(table.task.kind)[0], 0, 1, brief=True)
                scores.setdefault(trial.metric.title, []).append(trial.score)
            means = {title: f"{np.mean(found):.4f}" for title, found in scores.items()}
            rows.append({"": name, "value": value, **means, "s": time.process_time() - started})
        setattr(model, name, chosen)
    show(f"{len(prepared)} tables", rows)


if __name__ == "__main__":
    main(sys.argv[1:])
