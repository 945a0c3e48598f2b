"""Take from a metabase what an advisor learns from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metasight.advisor.cleaning import usable_rows
from metasight.advisor.inputs import Layout, choose_features
from metasight.advisor.model import TrainingSet
from metasight.errors import InputError, listing, unknown_name
from metasight.metrics import CLASSIFICATION, LIKELIHOOD, METRICS, REGRESSION
lazy from metasight.metabase.store import MetaBase

_FEWEST_LINEAGES = 3
# How far below guessing a regressor lands is luck, and would outweigh all that can be learned.
_LOWEST_SHARE = -0.3
_LISTED = ("lineage", "rows", "features", "classes", "fingerprint")


@dataclass(frozen=True)
class Catalogue:
    """The names behind a model's arrays. `datasets` maps each of a few facts to a list."""

    metric: str
    higher_is_better: bool
    learners: list[str]
    features: list[str]
    datasets: dict[str, list[Any]]
    notes: list[str]

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def task(self) -> str:
        """A table with a numeric target is listed with no classes."""
        return REGRESSION if set(self.datasets["classes"]) == {0} else CLASSIFICATION

    @property
    def layout(self) -> Layout:
        return Layout.of(self.features, self.learners, self.metric)


def gather(
    base: MetaBase,
    *,
    metric: str | None = None,
    features: Sequence[str] | None = None,
    exclude: Collection[str] = (),
) -> tuple[Catalogue, TrainingSet]:
    metric = metric or base.main_metric
    derived = metric == LIKELIHOOD and metric not in base.metrics
    source = "log_loss" if derived else metric
    if base.metrics and source not in base.metrics:
        raise unknown_name("metric", source, base.metrics)
    datasets, scores, stored = base.datasets, base.metric(source), base.features
    excluded = [exclude] if isinstance(exclude, str) else list(exclude)
    for name in set(excluded) - {*datasets.index, *datasets["lineage"]}:
        raise unknown_name("dataset or lineage", name, [*datasets.index, *datasets["lineage"]])
    wanted = ~(datasets.index.isin(excluded) | datasets["lineage"].isin(excluded))
    wanted &= scores.notna().any(axis=1)
    stored = stored.loc[:, stored[wanted].notna().any()]
    X = stored[choose_features(list(stored.columns), features, metric)]
    chosen = wanted & X.notna().any(axis=1) & usable_rows(X.to_numpy())
    if (count := datasets["lineage"][chosen].nunique()) < _FEWEST_LINEAGES:
        raise InputError(
            f"Training needs {metric} scores and meta-features for at least {_FEWEST_LINEAGES} "
            f"unrelated tables, and {base.path} has {count}. Add more with `build` or `import`."
        )
    learners = scores.columns[scores[chosen].notna().any()]
    notes = []
    if (wanted & ~chosen).any():
        notes.append(f"Left out {listing(X.index[wanted & ~chosen])}: too few meta-features.")
    if unscored := [name for name in scores.columns if name not in learners]:
        notes.append(f"Left out {listing(unscored)}: no {metric} scores.")
    listed = datasets[chosen].reindex(columns=_LISTED).convert_dtypes().reset_index()
    facts = listed.astype(object).where(listed.notna(), None).to_dict("list")
    catalogue = Catalogue(
        metric, derived or base.metrics[metric], list(learners), list(X.columns), facts, notes
    )

    known = METRICS.get(metric) if catalogue.task == REGRESSION else None
    if known and known.via:
        raise InputError(
            f"{metric} is in each target's own units, so tables do not compare in it. Train on "
            f"{known.via[0]}, and ask that advisor for {metric}."
        )

    def matrix(name: str, **options: bool) -> np.ndarray:
        return base.metric(name, **options)[chosen].reindex(columns=learners).to_numpy()

    def signed(**options: bool) -> np.ndarray:
        found = matrix(source, **options)
        found = np.exp(-found) if derived else catalogue.sign * found
        return np.maximum(found, _LOWEST_SHARE) if known else found

    # Timings from several machines are brought to the speed of the commonest.
    speeds = np.ma.masked_invalid(matrix("calibration"))
    seconds = matrix("seconds") * np.ma.filled(np.ma.median(speeds) / speeds, 1)
    return catalogue, TrainingSet(
        X[chosen].to_numpy(),
        signed(),
        signed(single_run=True),
        seconds,
        datasets["lineage"][chosen].to_numpy(),
    )


def bounds_of(catalogue: Catalogue, known: TrainingSet) -> tuple[float, float]:
    """The range of the signed scores: the metric's own, or for one made elsewhere a guess."""
    values = catalogue.sign * known.scores
    least, most = np.nanmin(values), np.nanmax(values)
    metric = METRICS.get(catalogue.metric)
    if metric and metric.bounds[0] <= least and most <= metric.bounds[1]:
        low, high = metric.bounds
    else:
        # An error that stayed under 1 so far, such as an RMSE, may pass it on the next table.
        low = 0.0 if least >= 0 else -np.inf
        high = 1.0 if most <= 1 and catalogue.higher_is_better else np.inf
    return (low, high) if catalogue.higher_is_better else (-high, -low)
