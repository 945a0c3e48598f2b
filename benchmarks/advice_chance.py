"""How often `beats_chance` is true, with shuffled labels and with the real ones.

    uv run python benchmarks/advice_chance.py TABLES [--choose]

Shuffled: 100 tables of up to 3,000 rows, every fourth cut to between 10 and 40 rows. Real: every
table of at least 100 rows whose best stored AUC is over 0.7, from the stored probes. `--choose`
shuffles other tables instead, from other lineages, and shows what each threshold would pass.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
from markdown import show

import metasight as ms
from metasight.advisor import chance
from metasight.table.prepare import for_scoring

TABLES = 100


def shuffled(folder, datasets, choosing):
    ours = [zlib.crc32(lineage.encode()) % 2 == choosing for lineage in datasets["lineage"]]
    pool = datasets[ours].query("rows <= 3000").index
    random = np.random.default_rng(choosing)
    for at, name in enumerate(
        random.choice(pool, 2 * TABLES if choosing else TABLES, replace=False)
    ):
        table = ms.read_table(folder / f"{name}.parquet")
        X, y = table.X, table.y.to_numpy()
        if at % 4 == 0:
            rows = min(2 * random.integers(5, 21), len(y))
            X, y = X.sample(rows, random_state=at), np.arange(rows) % 2
        yield X, random.permutation(y)


def statistic(X, y):
    table = for_scoring(ms.prepare(X, y))
    aucs = ms.describe(table, measures=chance.PROBES, n_jobs=1).values.to_numpy()
    return chance.standard_errors_above_chance(aucs, table)


def each(function, tables):
    """Cutting a table may leave it too few distinct rows to be advised on."""
    for X, y in tables:
        try:
            yield function(X, y)
        except ms.InputError as error:
            print(error, file=sys.stderr)


def main(folder, choosing):
    base = ms.MetaBase.bundled()
    noise = shuffled(folder, base.datasets, choosing)
    if choosing:
        found = np.array(list(each(statistic, noise)))
        rows = [{"threshold": z, "passes": np.mean(found > z)} for z in np.arange(1.75, 3.3, 0.25)]
        return show(f"Shuffled labels, {len(found)} tables", rows)
    passed = list(each(lambda X, y: ms.advise(X, y, n_jobs=1).beats_chance, noise))
    clear = base.datasets.index[(base.scores.max(axis=1) > 0.7) & (base.datasets["rows"] >= 100)]
    probes, real = base.features[chance.PROBES], []
    for name in clear:
        read = ms.read_table(folder / f"{name}.parquet")
        table = for_scoring(ms.prepare(read.X, read.y))
        lead = chance.standard_errors_above_chance(probes.loc[name].to_numpy(), table)
        real.append(lead > chance.STANDARD_ERRORS)
    rows = {"shuffled": passed, "real": real}
    return show(
        "beats_chance",
        [{"labels": k, "tables": len(found), "true": np.mean(found)} for k, found in rows.items()],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int("--choose" in sys.argv))
