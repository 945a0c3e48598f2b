"""How good each bundled advisor is in its own metric, on lineages that it never saw.

    uv run python benchmarks/advice_metrics.py

The first figures are over ten lineage folds. The set-aside fifth is predicted once from the rest.
"Off by" is the mean error of the five learners that are predicted best. Log loss is advised on as
the likelihood, and RMSE and MAE as R² and D².
"""

import numpy as np
from advice_quality import is_set_aside
from markdown import show

import metasight as ms
from metasight.advisor.accuracy import score_lost
from metasight.advisor.advisor import BUNDLED
from metasight.advisor.model import Model
from metasight.advisor.training_set import bounds_of, gather


def figures(truth, predicted):
    leading = np.argsort(-predicted, axis=1)[:, :5]
    return {
        "off by": np.nanmean(np.abs(np.take_along_axis(truth - predicted, leading, axis=1))),
        "lost": score_lost(truth, predicted),
    }


def main():
    rows = []
    for advisor in map(ms.Advisor.load, sorted(BUNDLED.iterdir())):
        base = ms.MetaBase.bundled(advisor.catalogue.task)
        catalogue, known = gather(base, metric=advisor.catalogue.metric)
        aside, model = is_set_aside(known.lineages), advisor.model
        rest, new = known.take(~aside), known.take(aside)
        bounds = bounds_of(catalogue, known)
        forecast = Model.fit(rest, catalogue.layout, bounds, seed=0).apply(new.X)
        covered = (forecast.low <= new.single_runs) & (new.single_runs <= forecast.high)
        rows.append(
            {"": catalogue.metric, "tables": len(model.known_scores)}
            | figures(model.known_scores, np.clip(model.held_out, *bounds))
            | {"lost by best on average": advisor.quality["lost_by_best_on_average"]}
            | {f"set aside: {k}": v for k, v in figures(new.scores, forecast.scores).items()}
            | {"covers": covered[~np.isnan(new.single_runs)].mean()}
        )
    show("By metric", rows)


if __name__ == "__main__":
    main()
