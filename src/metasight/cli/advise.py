"""`metasight advise`: the main job."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from metasight.cli import options, output, reading
from metasight.outputs import REPORT, check_output
lazy from metasight.advisor.advice import Advice
lazy from metasight.advisor.advisor import Advisor
lazy from metasight.advisor.advisor import advise as advise_bundled
lazy from metasight.report.pages import write_report

_MOST_TABLE_ROWS = 15


@reading.with_options
def advise(
    file: reading.File,
    target: options.Target = None,
    task: options.Task = None,
    metric: options.Metric = None,
    verify: Annotated[int, Option(min=0, metavar="K", help="Really run the top K learners.")] = 0,
    budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Really run as many as fit in this time.")
    ] = None,
    model: Annotated[Path | None, Option(help="An advisor from `metasight train`.")] = None,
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
    """Say which learner to try on a table, and what score to expect.

    Example: metasight advise loans.csv --target defaulted --verify 3
    """

    check_output(report, REPORT, inputs=[file, model])
    advising = advise_bundled if model is None else Advisor.load(model).advise
    with output.waiting("Reading"):
        table = reading.table(file, target, overrides)
    assert table.y is not None
    output.notes(table.notes)
    options.allow_local_imports()
    with output.progress("Advising") as update:
        advice = advising(
            table.X,
            table.y,
            task=task,
            metric=metric,
            groups=group,
            time=time,
            **options.columns(table.X, drop=drop, keep=keep, categorical=categorical),
            seed=seed,
            n_jobs=jobs,
            verify=verify,
            budget=budget,
            progress=update,
        )
    output.notes(advice.notes)
    target, notes = str(table.y.name), [*table.notes, *advice.notes]
    if format is output.Format.table:
        _print(advice, target)
    else:
        rows = output.records(advice.scores)
        if advice.verified is not None:
            rows = output.records(advice.scores.join(advice.verified.add_prefix("measured_")))
        output.show(format, _document(advice, target, notes), rows)
    if report:
        write_report(advice, report, title=f"Advice for {Path(file).name}", notes=notes)


def _document(advice: Advice, target: str, notes: list[str]) -> dict[str, Any]:
    return {
        "target": target,
        "task": advice.task,
        "metric": advice.metric,
        "best": advice.best,
        "beats_chance": advice.beats_chance,
        "alternatives": [other._asdict() for other in advice.alternatives],
        "notes": notes,
        "scores": output.records(advice.scores),
        "embedding": advice.embedding,
        "similar": output.records(advice.similar),
        "close": advice.close,
        "drivers": output.records(advice.drivers),
        "code": advice.code,
        "findings": [finding.document for finding in advice.findings],
        "columns": output.records(advice.columns),
        "giveaway": advice.giveaway and advice.giveaway._asdict(),
        "verified": None if advice.verified is None else output.records(advice.verified),
    }


def _print(advice: Advice, target: str) -> None:
    output.say(f"Target: {target}", *advice.headline, "")
    shown = advice.scores.head(_MOST_TABLE_ROWS).rename(columns={"score": advice.metric_title})
    shown["seconds"] = shown["seconds"].map(output.two_digits)
    output.table(output.records(shown))
    if (hidden := len(advice.scores) - len(shown)) > 0:
        output.say(f"and {hidden} more: see --format csv")
    output.say("", "Scores are for 5-fold cross-validation without tuning, and are no ceiling.")
    if advice.verified is not None and len(advice.verified):
        measured = advice.verified.drop(columns="status").rename(columns=_SHORT_NAMES)
        measured.insert(0, "predicted", advice.scores["score"])
        measured["seconds"] = measured["seconds"].map(output.two_digits)
        output.table(output.records(measured), title="\nMeasured:")
        output.say()
    output.say(
        f"Columns: {', '.join(advice.leading_columns) or 'none stands out'}",
        f"Similar: {', '.join(advice.similar.index[:3])}",
        *([f"Python:  {advice.code}"] if advice.code else []),
    )


_SHORT_NAMES = {
    "auc": "AUC",
    "average_precision": "AP",
    "balanced_accuracy": "balanced",
    "log_loss": "log loss",
    "r2": "R²",
    "d2": "D²",
    "rmse": "RMSE",
    "mae": "MAE",
}
