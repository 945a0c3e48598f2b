"""Bring a task's bundled metabase and advisors up to date with a folder of tables."""

import argparse
from pathlib import Path

import metasight as ms
from metasight.advisor import advisor
from metasight.cli import output
from metasight.metabase import store
from metasight.metrics import metrics_for

# The README's example, which must stay new to the advisors.
LEFT_OUT = {"wisconsin-nuclei"}
# Seconds for one learner on one table, past which it is recorded as too slow.
TIME_LIMITS = {"classification": 1800, "regression": 60}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="files or folders, by a manifest.csv")
    parser.add_argument("--task", choices=store.BUNDLED, default="classification")
    parser.add_argument("--work", type=Path, help="resumed if there; TASK.db by default")
    parser.add_argument("--afresh", action="store_true", help="reuse no bundled result")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    task, work = given.task, given.work or Path(f"{given.task}.db")
    if not given.afresh and not work.exists():
        ms.MetaBase.bundled(task).copy(work)
    with output.progress("Building") as update:
        options = {"task": task, "n_jobs": given.jobs, "time_limit": TIME_LIMITS[task]}
        built = ms.build(work, given.tables, progress=update, **options)
    print(f"{built.done} done, {built.reused} reused, {built.failed} failed")
    ms.MetaBase(work).export(store.BUNDLED[task])
    base = ms.MetaBase.bundled(task)
    left_out = LEFT_OUT & set(base.datasets["lineage"])
    for name in {metric.via[0] if metric.via else metric.name for metric in metrics_for(task)}:
        ms.Advisor(metric=name, exclude=left_out).fit(base).save(advisor.BUNDLED / f"{name}.npz")


if __name__ == "__main__":
    main()
