"""`metasight events predict`."""

from typing import Any

from metasight.cli import options, output, reading
from metasight.cli.events import inputs
from metasight.cli.output import Format
from metasight.outputs import REPORT, check_output
lazy from metasight.events import loading, storage
lazy from metasight.events.applying import apply
lazy from metasight.events.explanation import plain_cell, records, time_text


@reading.with_options
def predict(
    model: inputs.Model,
    files: inputs.Files,
    id: inputs.Id = None,
    time: inputs.Time = None,
    rate: inputs.Rate = None,
    target: options.Target = None,
    labels: inputs.Labels = None,
    label_pattern: inputs.LabelPattern = None,
    jobs: options.Jobs = -1,
    format: options.FormatOption = Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Predict each case, or each spell of a recording, and give the score if there are labels.

    Example: metasight events predict model.npz new/
    """
    check_output(report, REPORT, inputs=[model, *files])
    stored = storage.load(model)
    given: dict[str, Any] = {"id": id, "time": time, "rate": rate, "target": target}
    data = inputs.read_like(
        stored, files, overrides, labels=labels, label_pattern=label_pattern, **given
    )
    with inputs.warnings_as_notes() as warned, output.waiting("Predicting"):
        found = apply(stored.model, data, jobs)
    output.notes(found.notes)
    notes = [*data.notes, *warned, *found.notes]
    cases = found.cases
    document: dict[str, Any] = {}
    rows = records(cases if found.timeline is None else found.timeline)
    if found.timeline is not None:
        document["timeline"] = rows
    document |= {"predictions": cases["prediction"].to_numpy(), **found.scores}
    document |= {
        "cases": list(map(plain_cell, cases["case"])),
        "familiar": cases["familiar"].to_numpy(),
    }
    if found.probabilities is None:
        document |= {side: cases[side].to_numpy() for side in ("low", "high")}
    else:
        document |= {"classes": stored.model.classes, "probabilities": found.probabilities}
    document["notes"] = notes
    if format is Format.table and found.timeline is not None:
        # An amount for each moment is for a program to read. People want the latest.
        rows = records(cases) if found.probabilities is None else list(map(_with_whole_times, rows))
    output.show(format, document, rows)
    if format is Format.table and found.verdicts:
        output.say(*found.verdicts)
    elif format is Format.csv:
        output.notes(found.verdicts)
    if report is not None:
        inputs.report(loading.load(model), report, files[0], notes, X=data.X, y=data.y)


def _with_whole_times(spell: dict[str, Any]) -> dict[str, Any]:
    return spell | {name: time_text(spell[name]) for name in ("start", "end")}
