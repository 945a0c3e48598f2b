"""An advisor trained on scores that others made: OBOE's 219 configurations.

    uv run python benchmarks/advice_oboe.py ERROR_MATRIX

ERROR_MATRIX is error_matrix.csv from github.com/udellgroup/oboe (Yang, Akimoto, Kim and Udell,
KDD 2019): balanced error rates by OpenML id.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from advice_quality import is_set_aside
from markdown import show

import metasight as ms
from metasight.advisor.accuracy import score_lost


def main():
    with tempfile.TemporaryDirectory() as folder:
        base = ms.MetaBase.bundled().copy(Path(folder) / "base.db")
        base.import_scores(sys.argv[1], metric="ber", higher_is_better=False, on="openml_id")
        rows = []
        for seed in range(3):
            found = ms.Advisor(metric="ber", random_state=seed).fit(base).quality
            rows.append(
                row(
                    f"10 lineage folds, seed {seed}",
                    found["datasets"],
                    found["lost"],
                    found["lost_by_best_on_average"],
                )
            )
        errors = base.metric("ber").dropna(how="all")
        aside = is_set_aside(base.datasets["lineage"][errors.index])
        advisor = ms.Advisor(metric="ber", exclude=errors.index[aside]).fit(base)
        predicted = advisor.predict(base.features.loc[errors.index[aside]])[errors.columns]
    truth = -errors[aside].to_numpy()
    always = np.broadcast_to(-errors[~aside].mean().to_numpy(), truth.shape)
    lost = score_lost(truth, -predicted.to_numpy())
    rows.append(row("set aside", aside.sum(), lost, score_lost(truth, always)))
    show("Balanced error above each table's best configuration", rows)


def row(name, tables, ours, always):
    less = f"{1 - ours / always:.0%}"
    return {"": name, "tables": tables, "advisor": ours, "best on average": always, "less by": less}


if __name__ == "__main__":
    main()
