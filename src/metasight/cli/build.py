"""`metasight build`: make or extend a metabase."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from metasight.cli import options, output
lazy from metasight.metabase.build import build as build_base


def build(
    base: Annotated[Path, Argument(metavar="BASE", help="The metabase file; made if absent.")],
    tables: Annotated[
        list[str], Argument(metavar="FILE_OR_FOLDER...", help="Tables, folders, or openml:ID.")
    ],
    learners: Annotated[
        list[str] | None,
        Option(
            metavar="A,B", help="Names or import paths of estimators. The portfolio by default."
        ),
    ] = None,
    families: Annotated[
        list[str] | None, Option(metavar="A,B", help="Of meta-features. All by default.")
    ] = None,
    target: options.Target = None,
    task: options.Task = None,
    jobs: options.Jobs = -1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="For each task.")] = 1800,
    memory_limit: Annotated[float, Option(metavar="GB", help="For each task.")] = 8,
    seed: options.Seed = 0,
    format: options.FormatOption = output.Format.table,
) -> None:
    """Score learners on many tables. Stop at any time; running again resumes.

    Example: metasight build base.db tables/ --learners rf,hgb,lr
    """

    options.allow_local_imports()
    with output.progress("Building") as update:
        built = build_base(
            base,
            tables,
            learners=options.names(learners) or None,
            families=options.names(families) or "all",
            target=target,
            task=task,
            seed=seed,
            n_jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            memory_limit=memory_limit,
            progress=update,
        )
    output.notes(built.notes)
    counts = {"done": built.done, "reused": built.reused, "failed": built.failed}
    output.show(format, asdict(built), [counts])
