"""`metasight events fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from metasight.cli import options, output, reading
from metasight.cli.events import inputs
from metasight.cli.events.inputs import column, labelling
from metasight.cli.events.models import show_model
from metasight.cli.output import Format
from metasight.errors import InputError
from metasight.outputs import REPORT, check_output, model_kind
lazy from metasight.events.choice import estimator_for
lazy from metasight.events.storage import KIND
lazy from metasight.events.validation import cross_validate
lazy from metasight.io.series.read import read_any

_TIMELINE = "Timeline"


@reading.with_options
def fit(
    files: inputs.Files,
    out: Annotated[Path | None, Option(metavar="MODEL", help="Where to save the model.")] = None,
    max_conditions: Annotated[
        int | None, Option(metavar="N", help="Fit a model short enough to read in full.")
    ] = None,
    effort: Annotated[
        Literal["normal", "high"] | None, Option(help="Spend more time for the best accuracy.")
    ] = None,
    balanced: Annotated[bool, Option("--balanced", help="Weigh all classes equally.")] = False,
    cv: Annotated[int | None, Option(metavar="K", help="Also test on K held-out folds.")] = None,
    timeline: Annotated[
        bool | None, Option(help="Label each row, and not each case.", rich_help_panel=_TIMELINE)
    ] = None,
    window: Annotated[
        float | None,
        Option(metavar="TIME", help="The widest window.", rich_help_panel=_TIMELINE),
    ] = None,
    causal: Annotated[
        bool | None, Option(help="Never read a row's future.", rich_help_panel=_TIMELINE)
    ] = None,
    group: Annotated[str | None, column("Keep each group, such as a person, in one fold.")] = None,
    id: inputs.Id = None,
    time: inputs.Time = None,
    rate: inputs.Rate = None,
    target: options.Target = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    labels: inputs.Labels = None,
    label_pattern: inputs.LabelPattern = None,
    group_pattern: Annotated[str | None, labelling("Finds the subject in a path.", "REGEX")] = None,
    background: Annotated[str | None, labelling("The class of unlabelled rows.", "NAME")] = None,
    time_left: Annotated[
        float | None, labelling("Predict the time until a recording ends, up to MOST.", "MOST")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None, labelling("What numbers as labels mean.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.FormatOption = Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Learn from labelled series: a class or an amount, for each case or each row.

    Example: metasight events fit recordings/ --out model.npz --cv 5
    """
    if out is None and cv is None:
        raise InputError("Give --out MODEL to save a model, --cv K to test one, or both.")
    check_output(report, REPORT, inputs=[*files, out])
    check_output(out, model_kind(KIND), inputs=files)
    given: dict[str, Any] = {"id": id, "time": time, "rate": rate, "target": target, "task": task}
    given |= {"drop": options.names(drop), "keep": options.names(keep), "time_left": time_left}
    given |= {"labels": labels, "label_pattern": label_pattern, "background": background}
    given |= {"group": group, "group_pattern": group_pattern}
    if timeline is None and (causal or window is not None):
        timeline = True
    with output.waiting("Reading"):
        data = read_any(inputs.one_or_many(files), per_row=timeline, **given, **overrides)
    model, said = estimator_for(
        data,
        timeline=timeline,
        max_conditions=max_conditions,
        effort=effort,
        class_weight="balanced" if balanced else None,
        window=window,
        causal=causal,
        random_state=seed,
        n_jobs=jobs,
    )
    notes = [*data.notes, *said]
    output.notes(notes)
    held_out = None
    if cv is not None:
        with output.progress("Folds") as update:
            held_out = cross_validate(
                model,
                data.X,
                data.y,
                folds=cv,
                groups=data.groups if group or group_pattern else None,
                seed=seed,
                progress=update,
                time=data.columns.get("time", ""),
            )
        output.notes(held_out.notes)
        notes += held_out.notes
    with output.waiting("Fitting"):
        model.fit(data.X, data.y)
    output.notes(note for note in model.notes if note not in notes)
    if out is not None:
        model.columns_ = data.columns
        model.save(out)
        output.notes([f"Saved the model to {out}."])
    show_model(model, format, None if max_conditions else 5, held_out, notes)
    if report is not None:
        inputs.report(model, report, files[0], notes, X=data.X, y=data.y, held_out=held_out)
