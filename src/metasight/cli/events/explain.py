"""`metasight events explain`."""

from typing import Annotated, Any

from typer import Argument, Option

from metasight.cli import options, output, reading
from metasight.cli.events import inputs
from metasight.cli.events.models import show_model
from metasight.cli.output import Format
from metasight.errors import InputError, unknown_name
from metasight.outputs import REPORT, check_output
lazy from metasight.events import loading, storage

_CONDITIONS_SHOWN = 10


@reading.with_options
def explain(
    model: inputs.Model,
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE_OR_FOLDER]...", help=inputs.FILES)
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="IDS", help="Only these cases; lines count from 0.")
    ] = None,
    top: Annotated[int | None, Option(min=1, metavar="N", help="Conditions to list.")] = None,
    id: inputs.Id = None,
    time: inputs.Time = None,
    rate: inputs.Rate = None,
    format: options.FormatOption = Format.table,
    report: options.Report = None,
    *,
    overrides: reading.Overrides,
) -> None:
    """Print a model's conditions or, given files, the events that decided each case or spell.

    Example: metasight events explain pumps.npz new.csv --case P17 --report why.html
    """
    check_output(report, REPORT, inputs=[model, *(files or ())])
    stored = storage.load(model)
    estimator: Any = loading.restored(stored, model)
    if not files:
        if case:
            raise InputError("--case needs the FILE that holds the case.")
        show_model(
            estimator, format, top or stored.settings.get("max_conditions") or _CONDITIONS_SHOWN
        )
        if report is not None:
            inputs.report(estimator, report, model, ())
        return
    data = inputs.read_like(stored, files, overrides, id=id, time=time, rate=rate)
    position = {str(name): at for at, name in enumerate(data.X.ids)}
    wanted = options.names(case, position) or list(position)
    for name in wanted:
        if name not in position:
            raise unknown_name("case", name, position)
    explanations: list[Any] = []
    with inputs.warnings_as_notes(), output.progress("Cases") as update:
        for done, name in enumerate(wanted):
            update(done, len(wanted), name)
            found = estimator.explain(data.X[[position[name]]], top=top or 5)
            explanations += found if data.per_row else [found]
    if format is Format.table:
        output.say("\n\n".join(map(str, explanations)))
    else:
        rows = [row for explanation in explanations for row in explanation.rows()]
        document = {"explanations": [it.to_dict() for it in explanations], "notes": data.notes}
        output.show(format, document, rows)
    if report is not None:
        shown = {"X": data.X, "y": data.y, "explanations": explanations}
        inputs.report(estimator, report, files[0], data.notes, **shown)
