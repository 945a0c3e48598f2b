"""Leaks that `check` finds where they are planted, and those that it raises where none is.

    uv run python benchmarks/check_leaks.py FOLDER [--choose] [--deepchecks PYTHON]

Each leak of `tests/leaks.py` goes into each of 40 tables. It counts as found if a leak names all
its columns. Alarms are counted on 100 untouched tables. `--choose` takes the lineages on which the
bounds were set. PYTHON has deepchecks, whose FeatureLabelCorrelation gets the same tables and
counts as an alarm at its default bound of 0.8.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from check_data import from_peer, tables, task_of
from markdown import show

import metasight as ms
from metasight.checkup import findings
from metasight.checkup.exam import Exam

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from leaks import LEAKS

PLANTED, UNTOUCHED = 40, 100


def leaks_in(X, y):
    return findings.run(Exam.of(ms.prepare(X, y, task=task_of(y)), None, 0, 1), findings.LEAKS)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--choose", action="store_true")
    parser.add_argument("--deepchecks")
    given = parser.parse_args()
    untouched = list(tables(given.folder, UNTOUCHED, choosing=given.choose))
    rows = []
    for plant in LEAKS:
        random = np.random.default_rng(0)
        cases = {name: plant(X, y, random) for name, X, y in untouched[:PLANTED]}
        missed = [
            name
            for name, (X, y, guilty) in cases.items()
            if not any(guilty <= set(leak.columns) for leak in leaks_in(X, y))
        ]
        print(plant.__name__, "missed in", *missed, file=sys.stderr)
        rows.append({"": plant.__name__.replace("_", " "), "ours": 1 - len(missed) / len(cases)})
        if given.deepchecks:
            alarms = from_peer(given.deepchecks, "deepchecks", [c[:2] for c in cases.values()])
            pairs = zip(cases.values(), alarms, strict=True)
            rows[-1]["deepchecks"] = np.mean([bool(c[2] & set(named)) for c, named in pairs])
    raised = {name: leaks_in(X, y) for name, X, y in untouched}
    for name, found in raised.items():
        for leak in found:
            print(name, leak.evidence, leak.effect, file=sys.stderr)
    rows.append({"": f"{len(raised)} untouched", "ours": np.mean([*map(bool, raised.values())])})
    if given.deepchecks:
        alarms = from_peer(given.deepchecks, "deepchecks", [case[1:] for case in untouched])
        rows[-1]["deepchecks"] = np.mean([*map(bool, alarms)])
    show("Share of tables with the leak found, or with an alarm", rows)


if __name__ == "__main__":
    main()
