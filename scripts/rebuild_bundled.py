"""Bring the bundled metabase and advisor up to date with a folder of tables."""

import argparse
from pathlib import Path

import metasight as ms
from metasight.advisor import advisor
from metasight.cli import output
from metasight.metabase import store

# The README's example, which must stay new to the advisor.
LEFT_OUT = ["wisconsin-nuclei"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of tables, with manifest.csv")
    parser.add_argument("--work", type=Path, default=Path("bundled.db"), help="resumed if there")
    parser.add_argument("--afresh", action="store_true", help="reuse no bundled result")
    given = parser.parse_args()
    if not given.afresh and not given.work.exists():
        ms.MetaBase.bundled().copy(given.work)
    with output.progress("Building") as update:
        built = ms.build(given.work, given.tables, progress=update)
    print(f"{built.done} done, {built.reused} reused, {built.failed} failed")
    ms.MetaBase(given.work).export(store.BUNDLED)
    ms.Advisor(exclude=LEFT_OUT).fit(ms.MetaBase.bundled()).save(advisor.BUNDLED)


if __name__ == "__main__":
    main()
