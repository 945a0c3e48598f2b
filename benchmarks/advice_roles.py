"""Every column that is left out or made the fold group, with the score with and without it.

    uv run python benchmarks/advice_roles.py FOLDER...

The score is the best expected AUC. Advice does not cover a numeric target, so there the rows are
split at its median.
"""

import sys
from pathlib import Path

from markdown import show

import metasight as ms
from metasight.table.roles import EMPTY, ROLES


def best(X, y, **options):
    return ms.advise(X, y, n_jobs=1, **options).scores["score"].iloc[0]


def main(folders):
    rows, paths = (
        [],
        [path for folder in folders for path in sorted(Path(folder).glob("*.parquet"))],
    )
    for path in paths:
        table = ms.read_table(path)
        X, y = table.X, table.y
        if y.name == "target":
            y = y > y.median() if (y > y.median()).any() else y >= y.median()
        schema = ms.prepare(X, y).for_learners.schema
        for name, role in zip(schema.names, schema.roles, strict=True):
            if not ROLES[role].encoders and role != EMPTY.name:
                scores = {"as advised": best(X, y), "as a feature": best(X, y, keep=[name])}
                rows.append({"table": path.stem, "column": name, "role": role} | scores)
    show(f"Of {len(paths)} tables", rows)


if __name__ == "__main__":
    main(sys.argv[1:])
