"""`metasight study`: the paper's experiment."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from metasight.cli import options, output
from metasight.outputs import REPORT, check_output
lazy from metasight.report.pages import write_report
lazy from metasight.study.experiment import run_study


class Folds(StrEnum):
    lineage = "lineage"
    random = "random"


def study(
    base: options.Base = options.BUNDLED,
    repeats: Annotated[int, Option(min=1, help="Of the 10-fold cross-validation.")] = 10,
    folds: Annotated[
        Folds, Option(help="Keep related tables together, or split at random as the paper does.")
    ] = Folds.lineage,
    learners: Annotated[
        list[str] | None, Option(metavar="A,B", help="Whose scores to predict: svm,rf,mlp.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.FormatOption = output.Format.table,
    report: options.Report = None,
) -> None:
    """Compare abstract, traditional, hybrid and PCA meta-features as predictors of AUC.

    Example: metasight study --repeats 1 --report study.html
    """

    check_output(report, REPORT, inputs=[base])
    with output.progress("Study") as update:
        found = run_study(
            options.metabase(base),
            repeats=repeats,
            folds=folds.value,
            learners=options.names(learners) or None,
            seed=seed,
            n_jobs=jobs,
            progress=update,
        )
    output.notes(found.notes)
    parts = {
        name: getattr(found, name).to_dict("records") for name in ("scores", "tests", "importance")
    }
    if format is output.Format.table:
        shown = found.scores[["features", "model", "learner"]].assign(
            **{"R² (sd)": found.with_spread("r2"), "RMSE (sd)": found.with_spread("rmse")},
            pooled=found.scores["r2_pooled"],
            lost=found.scores["lost"],
        )
        output.table(shown.to_dict("records"))
        output.table(parts["tests"], title="\nProbability that each side is better:")
        output.table(parts["importance"][:15], title="\nThe hybrid forest's top meta-features:")
    else:
        output.show(format, {**parts, "notes": found.notes}, parts["scores"])
    if report:
        write_report(found, report)
