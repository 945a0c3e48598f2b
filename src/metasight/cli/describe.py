"""`metasight describe`: the meta-features of one file or many."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

from metasight.cli import options, output, reading
from metasight.errors import InputError
from metasight.outputs import REPORT, check_output
lazy from metasight.measures.describe import describe as describe_table
lazy from metasight.measures.description import Description
lazy from metasight.measures.plan import output_names
lazy from metasight.measures.registry import NODES
lazy from metasight.report.pages import write_report

# What a progress line says of each family.
_DOING = {
    "general": "counting rows, columns and classes",
    "statistical": "taking the columns' statistics",
    "info-theory": "weighing what the columns tell",
    "concept": "comparing nearby rows",
    "model-based": "growing a decision tree",
    "landmarking": "trying simple learners",
    "clustering": "measuring how the classes cluster",
    "complexity": "measuring how the classes overlap",
    "itemset": "counting pairs of values",
    "missing": "counting missing cells",
    **dict.fromkeys(("probe", "probe-metrics"), "trying quick versions of the learners"),
    "bootstrap": "resampling for the intervals",
}


def _option(help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="How to measure", **settings)


def _names(help: str) -> Any:
    return Option(help=help, metavar="NAMES", rich_help_panel="What to measure")


class _Described[Found](NamedTuple):
    """Generic, since naming `Description` here would load the measures for every command."""

    file: str
    target: str | None
    notes: list[str]
    found: Found


@reading.with_options
def describe(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Tables; - reads a pipe.")],
    target: options.Target = None,
    no_target: reading.NoTarget = False,
    families: Annotated[
        list[str] | None, _names("paper (the default), pymfe, all, or families.")
    ] = None,
    measures: Annotated[list[str] | None, _names("Only these, such as cor,n3.")] = None,
    summaries: Annotated[
        list[str] | None, _names("Of each vector; min,mean,max by default.")
    ] = None,
    vectors: Annotated[bool, Option("--vectors", help="Add whole vectors to the JSON.")] = False,
    times: Annotated[bool, Option("--times", help="Add the seconds of each measure.")] = False,
    bootstrap: Annotated[int, Option(metavar="N", help="Add 95% intervals from N resamples.")] = 0,
    exact: Annotated[bool, _option("Never sample, whatever the size.", "--exact")] = False,
    scaling: Annotated[str | None, _option("standard, min-max or robust.")] = None,
    categories: Annotated[
        str, _option("Encode as indicators, one-hot, one-hot-full or none.")
    ] = "indicators",
    bins: Annotated[int | None, _option("Per numeric column.")] = None,
    folds: Annotated[int, _option("Of the landmarkers.")] = 10,
    shuffle: Annotated[bool, _option("Shuffle the rows of the folds.", "--shuffle")] = False,
    score: Annotated[str, _option("accuracy, balanced-accuracy, f1, kappa or auc.")] = "accuracy",
    landmark_fraction: Annotated[float, _option("Share of rows for the landmarkers.")] = 1.0,
    criterion: Annotated[str, _option("The tree's: gini or entropy.")] = "gini",
    max_depth: Annotated[int | None, _option("Of the tree.")] = None,
    min_samples_leaf: Annotated[int, _option("Of the tree.")] = 1,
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
    """Compute the meta-features of tables, under pymfe's names.

    Example: metasight describe data/*.csv --families pymfe --format csv
    """

    settings: dict[str, Any] = {
        "families": options.names(families) or "paper",
        "measures": options.names(measures) or None,
        "summaries": options.names(summaries) or ("min", "mean", "max"),
        "encoding": None if categories.lower() == "none" else categories,
        "seed": seed,
        "exact": exact,
        "scaling": scaling,
        "bins": bins,
        "folds": folds,
        "shuffle": shuffle,
        "score": score,
        "landmark_fraction": landmark_fraction,
        "criterion": criterion,
        "max_depth": max_depth,
        "min_samples_leaf": min_samples_leaf,
    }
    output_names(**settings)  # a mistyped setting fails before any file is read
    check_output(report, REPORT, inputs=files)
    for clash, message in (
        (report and len(files) > 1, "A report is about one table. Give one file."),
        (target and no_target, "Give --target or --no-target, not both."),
        (vectors and format is not output.Format.json, "--vectors needs --format json."),
    ):
        if clash:
            raise InputError(message)

    def of_file(
        file: str, progress: Callable[[int, int, str], None] | None
    ) -> _Described[Description]:
        table = reading.table(file, False if no_target else target, overrides)
        try:
            found = describe_table(
                table.X,
                table.y,
                groups=group,
                time=time,
                drop=options.names(drop, table.X.columns),
                keep=options.names(keep, table.X.columns),
                categorical=options.names(categorical, table.X.columns),
                n_jobs=jobs,
                bootstrap=bootstrap,
                progress=progress,
                **settings,
            )
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        name = None if table.y is None else str(table.y.name)
        return _Described(file, name, [*table.notes, *found.notes], found)

    if len(files) > 1:
        _describe_many(files, lambda file: of_file(file, None), format, vectors, times)
        return
    with output.progress("Describing") as update:
        one = of_file(files[0], lambda done, total, name: update(done, total, _doing(name)))
    output.notes(one.notes)
    title = f"Target: {one.target}" if one.target else "No target"
    output.show(format, _document(one, vectors, times), _rows(one.found, times), title=title)
    if report:
        title = f"Meta-features of {Path(one.file).name}"
        write_report(one.found, report, title=title, notes=one.notes)


def _doing(name: str) -> str:
    return _DOING.get(getattr(NODES.get(name), "family", name), "measuring")


def _describe_many(
    files: list[str],
    of_file: Callable[[str], _Described[Description]],
    format: output.Format,
    vectors: bool,
    times: bool,
) -> None:
    """A bad file does not cost the others' results: it is reported, and the status is 2."""
    documents = []
    with output.progress("Describing") as update:
        for done, file in enumerate(files):
            update(done, len(files), file)
            try:
                documents.append({"file": file, **_document(of_file(file), vectors, times)})
            except InputError as error:
                documents.append({"file": file, "error": str(error)})
    good = [document for document in documents if "error" not in document]
    output.notes(f"{document['file']}: {note}" for document in good for note in document["notes"])
    flat = {document["file"]: _flat(document) for document in good}
    if format is output.Format.table:
        names = next(iter(flat.values()), {})
        rows = [{"measure": name, **{file: flat[file][name] for file in flat}} for name in names]
    else:
        rows = [{"file": file, **values} for file, values in flat.items()]
    output.show(format, documents, rows)
    for document in documents:
        if "error" in document:
            output.error(document["error"])
    if len(good) < len(files):
        raise Exit(2)


def _document(described: _Described[Description], vectors: bool, times: bool) -> dict[str, Any]:
    found = described.found
    document = {
        "target": described.target,
        "notes": described.notes,
        "values": found.values.to_dict(),
        "reasons": found.reasons,
        "settings": vars(found.settings),
    }
    if found.intervals is not None:
        document |= found.intervals.to_dict()
    if times:
        document["seconds"] = found.seconds.to_dict()
    if vectors:
        document["vectors"] = found.vectors
    return document


def _flat(document: dict[str, Any]) -> dict[str, float]:
    """The values, then any intervals and times, as one row."""
    extra = {
        f"{name}.{part}": value
        for part in ("low", "high", "seconds")
        for name, value in document.get(part, {}).items()
    }
    return document["values"] | extra


def _rows(found: Description, times: bool) -> output.Rows:
    frame = found.values.to_frame().rename_axis("measure")
    if found.intervals is not None:
        frame = frame.join(found.intervals)
    if times:
        frame["seconds"] = [found.seconds[name.partition(".")[0]] for name in frame.index]
    frame["reason"] = [found.reasons.get(name) for name in frame.index]
    return output.records(frame)
