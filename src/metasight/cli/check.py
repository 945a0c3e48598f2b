"""`metasight check`: what is wrong or notable in a table."""

from pathlib import Path
from typing import Annotated, Any
lazy import textwrap

from typer import Exit, Option

from metasight.cli import options, output, reading
from metasight.outputs import REPORT, check_output
lazy from metasight.checkup.check import check as check_table
lazy from metasight.checkup.result import Checkup
lazy from metasight.report.pages import write_report

_MOST_TABLE_ROWS = 12


@reading.with_options
def check(
    file: reading.File,
    target: options.Target = None,
    task: options.Task = None,
    metric: options.Metric = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 on a serious finding.")] = False,
    group: options.Group = None,
    time: options.Time = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.FormatOption = output.Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Look for leaks and other faults, and say which columns matter and whether more rows help.

    Example: metasight check loans.csv --target defaulted --report check.html
    """
    check_output(report, REPORT, inputs=[file])
    with output.waiting("Reading"):
        table = reading.table(file, target, overrides)
    assert table.y is not None
    output.notes(table.notes)
    with output.progress("Checking") as update:
        found = check_table(
            table.X,
            table.y,
            task=task,
            metric=metric,
            groups=group,
            time=time,
            **options.columns(table.X, drop=drop, keep=keep, categorical=categorical),
            seed=seed,
            n_jobs=jobs,
            progress=update,
        )
    output.notes(found.notes)
    target, notes = str(table.y.name), [*table.notes, *found.notes]
    if format is output.Format.table:
        _print(found, target)
    else:
        rows = [
            {
                "kind": f.kind,
                "serious": f.serious,
                "columns": "; ".join(f.columns),
                "message": f.message,
            }
            for f in found.findings
        ]
        output.show(format, _document(found, target, notes), rows)
    if report:
        write_report(found, report, title=f"Check of {Path(file).name}", notes=notes)
    if strict and found.serious:
        raise Exit(1)


def _document(found: Checkup, target: str, notes: list[str]) -> dict[str, Any]:
    return {
        "target": target,
        "task": found.task,
        "metric": found.metric,
        "score": found.score,
        "beats_chance": found.beats_chance,
        "findings": [finding.document for finding in found.findings],
        "columns": output.records(found.columns),
        "curve": output.records(found.curve),
        "outlook": found.outlook,
        "subgroups": found.subgroup_table.to_dict("records"),
        "notes": notes,
    }


def _print(found: Checkup, target: str) -> None:
    output.say(f"Target: {target}", *found.headline)
    for finding in found.findings:
        title = finding.kind.upper() if finding.serious else finding.kind
        output.say("", *textwrap.wrap(f"{title}: {finding.message}", 100, subsequent_indent="  "))
    output.say()
    output.table(
        output.records(found.columns.head(_MOST_TABLE_ROWS).drop(columns="noise").round(3))
    )
    if (hidden := len(found.columns) - _MOST_TABLE_ROWS) > 0:
        output.say(f"and {hidden} more: see --report or --format json")
    output.say()
    curve = found.curve.rename(columns={"score": found.metric_title})
    curve["measured"] = curve["measured"].map({True: "yes", False: "no"})
    output.table(output.records(curve))
    if found.subgroups:
        output.table(found.subgroup_table.to_dict("records"), title="\nWhere the model fails:")
