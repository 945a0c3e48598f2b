"""`metasight import`, `export` and `copy`: move results into and out of a metabase."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from metasight.cli import options, output
from metasight.errors import InputError
from metasight.outputs import same_file
lazy from metasight.metabase.store import MetaBase


def import_(
    base: Annotated[Path, Argument(metavar="BASE", help="The metabase file; made if absent.")],
    scores: Annotated[Path | None, Option(help="A row per dataset, a column per learner.")] = None,
    features: Annotated[
        Path | None, Option(help="A row per dataset, a column per feature.")
    ] = None,
    metric: Annotated[str | None, Option(help="What the scores are called.")] = None,
    higher: Annotated[
        bool | None,
        Option(
            "--higher-is-better/--lower-is-better",
            show_default=False,
            rich_help_panel="Which scores are better",
        ),
    ] = None,
    on: Annotated[
        str | None, Option(metavar="PROPERTY", help="Match rows by this, such as openml_id.")
    ] = None,
    format: options.FormatOption = output.Format.table,
) -> None:
    """Add scores or meta-features that were made elsewhere.

    Example: metasight import base.db --scores ber.csv --metric ber --lower-is-better
    """

    if scores is None and features is None:
        raise InputError("Give a file to import with --scores or --features.")
    if scores and (metric is None or higher is None):
        raise InputError("Scores need --metric NAME, and --higher-is-better or --lower-is-better.")
    opened, notes = MetaBase(base), list[str]()
    if features:
        notes += opened.import_features(features, on=on)
    if scores:
        notes += opened.import_scores(
            scores, metric=str(metric), higher_is_better=bool(higher), on=on
        )
    output.notes(notes)
    _show_size(format, base)


def export(
    base: options.Base,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the text files go.")],
    format: options.FormatOption = output.Format.table,
) -> None:
    """Write a metabase as sorted text, which opens as a metabase too.

    Example: metasight export base.db exported/
    """
    if base not in options.BUNDLED_TASKS and same_file(base, folder):
        raise InputError(f"{folder} is the metabase being read. Export to another folder.")
    options.metabase(base).export(folder)
    _show_size(format, folder)


def copy(
    base: options.Base,
    new: Annotated[Path, Argument(metavar="NEW", help="The metabase file to make.")],
    format: options.FormatOption = output.Format.table,
) -> None:
    """Start a metabase from another, from an export, or from the bundled one.

    Example: metasight copy bundled base.db
    """
    options.metabase(base).copy(new)
    _show_size(format, new)


def _show_size(format: output.Format, path: Path) -> None:
    base = options.metabase(str(path.absolute()))
    size = {"datasets": len(base.datasets), "metrics": ",".join(base.metrics)}
    output.show(format, size, [size])
