"""How far copied rows move the best expected AUC.

    uv run python benchmarks/advice_copies.py TABLES

Every 32nd table by name of those with up to 5,000 rows is doubled, tripled under new identifiers,
and oversampled until its rarest class matches the commonest. Tables of few values are set beside
the same advice with every row taken as a case of its own.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import show

import metasight as ms

FEW_VALUES = ["tic-tac-toe", "titanic", *(f"monks-problems-{number}" for number in (1, 2, 3))]


def best(X, y=None):
    return ms.advise(X, y, n_jobs=1).scores["score"].iloc[0]


def copied(X, y):
    random, rows = np.random.default_rng(0), np.arange(len(y))
    sizes = y.value_counts()
    sizes = sizes[sizes >= 5]
    rare = rows[y == sizes.idxmin()]
    extra = random.choice(rare, max(sizes.max() - sizes.min(), len(rare)))
    twice, thrice = np.tile(rows, 2), random.permutation(np.tile(rows, 3))
    more = np.append(rows, extra)
    identifiers = [f"R{at}" for at in range(len(thrice))]
    return {
        "doubled": (X.iloc[twice], y.iloc[twice]),
        "tripled under new ids": (X.iloc[thrice].assign(record=identifiers), y.iloc[thrice]),
        "oversampled": (X.iloc[more], y.iloc[more]),
    }


def main(folder):
    manifest = pd.read_csv(folder / "manifest.csv").query("rows <= 5000").sort_values("name")
    moves = {}
    for name in manifest["name"][::32][:20]:
        table = ms.read_table(folder / f"{name}.parquet")
        plain = best(table.X, table.y)
        moves[name] = {k: best(*rows) - plain for k, rows in copied(table.X, table.y).items()}
        print(name, moves[name], file=sys.stderr)
    show(
        f"Change of the best expected AUC on {len(moves)} tables",
        [
            {
                "": kind,
                "mean": move.mean(),
                "mean size": move.abs().mean(),
                "most": move.abs().max(),
            }
            for kind, move in pd.DataFrame(moves).iterrows()
        ],
    )
    rows = []
    for name in FEW_VALUES:
        table = ms.read_table(folder / f"{name}.parquet")
        separate = replace(ms.prepare(table.X, table.y), examined=True)
        rows.append({"": name, "advice": best(table.X, table.y), "all separate": best(separate)})
    show("Tables of few values", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
