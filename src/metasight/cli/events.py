"""`metasight events fit | predict | explain`."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from metasight.cli import options, output, reading
from metasight.cli.output import Format
from metasight.errors import InputError, unknown_name
from metasight.outputs import REPORT, check_output, model_kind
lazy from metasight import events
lazy from metasight.events.classifier import EventClassifier
lazy from metasight.events.storage import KIND
lazy from metasight.events.validation import HeldOut
lazy from metasight.io.series.labels import same_labels
lazy from metasight.io.series.read import read_series
lazy from metasight.io.series.seriesset import SeriesData
lazy from metasight.report.pages import write_report

app = Typer(no_args_is_help=True, help="Classify time series by readable conditions on events.")

_FILES = ".ts, UCR .tsv, or a long table (id, time, channels, label); - reads a pipe."
_CONDITIONS_SHOWN = 10
_WIDEST_MATRIX = 12


def _column(help: str, *names: str) -> Any:
    return Option(*names, metavar="COL", help=help, rich_help_panel="Columns")


File = Annotated[str, Argument(metavar="FILE", help=_FILES)]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `events fit`.")]
Id = Annotated[str | None, _column("The column that names each case.", "--id")]
Time = Annotated[str | None, _column("The column of times.")]


@app.command()
@reading.with_options
def fit(
    file: File,
    out: Annotated[Path | None, Option(metavar="MODEL", help="Where to save the model.")] = None,
    max_conditions: Annotated[
        int | None, Option(metavar="N", help="Fit a model short enough to read in full.")
    ] = None,
    balanced: Annotated[bool, Option("--balanced", help="Weigh all classes equally.")] = False,
    cv: Annotated[int | None, Option(metavar="K", help="Also test on K held-out folds.")] = None,
    group: Annotated[str | None, _column("Keep each group, such as a person, in one fold.")] = None,
    id: Id = None,
    time: Time = None,
    target: options.Target = None,
    drop: options.Drop = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.FormatOption = Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Learn a classifier from labelled series.

    Example: metasight events fit pumps.csv --out pumps.npz --max-conditions 20
    """

    if out is None and cv is None:
        raise InputError("Give --out MODEL to save a model, --cv K to test one, or both.")
    check_output(report, REPORT, inputs=[file, out])
    check_output(out, model_kind(KIND), inputs=[file])
    columns: dict[str, Any] = {"id": id, "time": time, "target": target, "group": group}
    with output.waiting("Reading"):
        data = events.read_series(file, drop=options.names(drop), **columns, **overrides)
    output.notes(data.notes)
    model = events.EventClassifier(
        max_conditions=max_conditions,
        class_weight="balanced" if balanced else None,
        random_state=seed,
        n_jobs=jobs,
    )
    held_out = None
    if cv is not None:
        with output.progress("Folds") as update:
            held_out = events.cross_validate(
                model, data.X, data.y, folds=cv, groups=data.groups, seed=seed, progress=update
            )
        output.notes(held_out.notes)
    with output.waiting("Fitting"):
        model.fit(data.X, data.y)
    output.notes(note for note in model.notes if note not in data.notes)
    if out is not None:
        model.columns_ = data.columns
        model.save(out)
        output.notes([f"Saved the model to {out}."])
    _show_model(model, format, None if max_conditions else 5, held_out)
    _write_report(model, report, file, data.notes, X=data.X, y=data.y)


@app.command()
@reading.with_options
def predict(
    model: Model,
    file: File,
    id: Id = None,
    time: Time = None,
    target: options.Target = None,
    jobs: options.Jobs = -1,
    format: options.FormatOption = Format.table,
    *,
    overrides: reading.Overrides,
) -> None:
    """Predict each case's class, and give the accuracy if the file has labels.

    Example: metasight events predict pumps.npz new.csv
    """

    classifier = EventClassifier.load(model).set_params(n_jobs=jobs)
    data = _read_like(classifier, file, overrides, id=id, time=time, target=target)
    with _warnings_as_notes(), output.waiting("Predicting"):
        chances = classifier.predict_proba(data.X)
    predictions = classifier.classes_[chances.argmax(axis=1)]
    columns = {"case": _ids(data), "prediction": predictions, "probability": chances.max(axis=1)}
    accuracy = None
    if data.y is not None and len(right := same_labels(data.y, predictions)):
        columns["label"], accuracy = data.y, right.mean()
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    document = {
        "predictions": predictions,
        "accuracy": accuracy,
        "cases": columns["case"],
        "classes": classifier.classes_,
        "probabilities": chances,
        "notes": data.notes,
    }
    output.show(format, document, rows)
    if accuracy is not None and format is not Format.json:
        line = f"Accuracy: {accuracy:.3f} ({right.sum():,} of {len(right):,})"
        output.say(line) if format is Format.table else output.notes([line])


@app.command()
@reading.with_options
def explain(
    model: Model,
    file: Annotated[str | None, Argument(metavar="[FILE]", help=_FILES)] = None,
    case: Annotated[
        list[str] | None, Option(metavar="IDS", help="Only these cases; lines count from 0.")
    ] = None,
    top: Annotated[int | None, Option(min=1, metavar="N", help="Conditions to list.")] = None,
    id: Id = None,
    time: Time = None,
    format: options.FormatOption = Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Print a model's conditions or, given a file, the events that decided each case.

    Example: metasight events explain pumps.npz new.csv --case P17 --report why.html
    """

    check_output(report, REPORT, inputs=[model, file])
    classifier = EventClassifier.load(model)
    if file is None:
        if case:
            raise InputError("--case needs the FILE that holds the case.")
        _show_model(classifier, format, top or (classifier.max_conditions or _CONDITIONS_SHOWN))
        _write_report(classifier, report, model, ())
        return
    data = _read_like(classifier, file, overrides, id=id, time=time)
    position = {str(name): at for at, name in enumerate(data.X.ids)}
    wanted = options.names(case, position) or list(position)
    for name in wanted:
        if name not in position:
            raise unknown_name("case", name, position)
    explanations = []
    with _warnings_as_notes(), output.progress("Cases") as update:
        for done, name in enumerate(wanted):
            update(done, len(wanted), name)
            explanations.append(classifier.explain(data.X[[position[name]]], top=top or 5))
    if format is Format.table:
        output.say("\n\n".join(map(str, explanations)))
    else:
        rows = [row for explanation in explanations for row in explanation.rows()]
        document = {"explanations": [it.to_dict() for it in explanations], "notes": data.notes}
        output.show(format, document, rows)
    _write_report(
        classifier, report, file, data.notes, X=data.X, y=data.y, explanations=explanations
    )


def _write_report(
    model: EventClassifier,
    path: Path | None,
    about: str | Path,
    notes: Iterable[str],
    **data: Any,
) -> None:
    if path is not None:
        every_note = list(dict.fromkeys([*notes, *model.notes]))
        write_report(model, path, title=f"Events in {Path(about).name}", notes=every_note, **data)


def _read_like(
    model: EventClassifier, file: str, overrides: reading.Overrides, **columns: Any
) -> SeriesData:

    channels = model.layout_.channels if model.layout_.named else None
    with output.waiting("Reading"):
        data = read_series(file, like=model.columns_, channels=channels, **columns, **overrides)
    output.notes(data.notes)
    return data


def _ids(data: SeriesData) -> list[Any]:
    return [name if isinstance(name, int | float) else str(name) for name in data.X.ids]


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        yield
    output.notes(dict.fromkeys(str(warning.message) for warning in caught))


def _show_model(
    model: EventClassifier, format: Format, count: int | None, held_out: HeldOut | None = None
) -> None:
    conditions = model.top_conditions(count)
    classes = model.classes_.tolist()
    document = {
        "classes": classes,
        "channels": model.layout_.channels,
        "intercept": model.intercept_,
        "n_conditions": model.n_conditions_,
        "conditions": [condition.to_dict() for condition in conditions],
        "notes": model.notes,
    }
    rows = [
        {
            "condition": str(condition),
            **{f"weight {name}": condition.weights.get(name, 0.0) for name in classes},
            **{f"support {name}": condition.support[name] for name in classes},
        }
        for condition in conditions
    ]
    rows.append({"condition": "START"})
    rows[-1] |= {f"weight {name}": w for name, w in zip(classes, model.intercept_, strict=True)}
    if held_out is not None:
        rows = _recall_rows(held_out, format is Format.table and len(classes) > _WIDEST_MATRIX)
        document |= {
            "accuracy": held_out.accuracy,
            "recall": held_out.recall.to_dict(),
            "confusion": held_out.confusion.to_numpy(),
        }
    if format is not Format.table:
        output.show(format, document, rows)
        return
    output.say(model.rules(count))
    if held_out is not None:
        title = f"\nHeld-out accuracy {held_out.accuracy:.3f}. Recall and confusion matrix:"
        output.table(rows, title=title)


def _recall_rows(held_out: HeldOut, narrow: bool) -> list[dict[str, Any]]:
    """A matrix too wide for a terminal lists only its cells above 0."""
    rows = []
    for name, counts in held_out.confusion.iterrows():
        cells = {f"as {other}": count for other, count in counts.items()}
        if narrow:
            found = counts[counts > 0].sort_values(ascending=False, kind="stable")
            cells = {"predicted as": ", ".join(f"{other}: {n}" for other, n in found.items())}
        rows.append(
            {"class": name, "cases": counts.sum(), "recall": held_out.recall[name], **cells}
        )
    return rows
