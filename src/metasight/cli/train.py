"""`metasight train`: an advisor from a metabase."""

from pathlib import Path
from typing import Annotated

from typer import Option

from metasight.cli import options, output
from metasight.outputs import check_output, model_kind
lazy from metasight.advisor.advisor import Advisor


def train(
    base: options.Base,
    out: Annotated[Path, Option(metavar="M", help="The model file to write.")],
    metric: Annotated[str | None, Option(help="A stored metric. AUC or R² by default.")] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="A,B", help="Datasets or lineages to leave out.")
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="A,B", help="Meta-features or families to learn from.")
    ] = None,
    seed: options.Seed = 0,
    format: options.FormatOption = output.Format.table,
) -> None:
    """Train an advisor, and print its accuracy on lineages that it did not see.

    Example: metasight train base.db --out advisor.npz
    """

    check_output(out, model_kind("advisor"), inputs=[base])
    opened = options.metabase(base)
    advisor = Advisor(
        metric=metric,
        features=options.names(features) or None,
        exclude=options.names(exclude, opened.datasets.index),
        random_state=seed,
    )
    with output.progress("Training") as update:
        advisor.fit(opened, progress=update).save(out)
    output.notes(advisor.notes)
    quality = advisor.quality
    output.show(format, {**quality, "notes": advisor.notes}, quality["learners"])
    if format is output.Format.table:
        output.say(
            "",
            "On {datasets} datasets of {lineages} lineages, each lineage held out:".format(
                **quality
            ),
            "R² {r2:.3f}, RMSE {rmse:.4f} in {metric}.".format(**quality),
            "The first pick loses {lost:.4f}, the best of three {lost_top_3:.4f}, and always\n"
            "taking the best learner on average {lost_by_best_on_average:.4f}.".format(**quality),
        )
