"""The paper's experiment: which meta-features predict a learner's score best?"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count, product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metasight.advisor import accuracy
from metasight.advisor.cleaning import usable_rows
from metasight.compiled import thread_map
from metasight.errors import InputError, listing, unknown_name
from metasight.folds import lineage_splits
from metasight.measures.plan import output_names
from metasight.metabase.store import MetaBase
from metasight.study import bayes
from metasight.study.fold import FeatureSet, FoldResult, paper_models, run_fold
lazy from metasight.report.pages import notebook_view

PAPER_LEARNERS = ("svm", "rf", "mlp")
PAPER_SETS = ("abstract", "traditional", "hybrid", "pca")
ROPE = 0.01
_FOLDS = 10
_FEWEST_DATASETS = 8


@dataclass(frozen=True)
class Study:
    """`scores`: R² and RMSE as mean and spread over folds, R² pooled over each repeat, and the
    score lost by taking the learner that is predicted best. `tests`: the hierarchical test of
    each pair of feature sets, "left" meaning that the left one is better. `importance`: the
    hybrid forest's Gini ranking. `predictions`: the first repeat's, beside the truth."""

    scores: pd.DataFrame
    tests: pd.DataFrame
    importance: pd.DataFrame
    predictions: pd.DataFrame
    posteriors: tuple[Any, ...]
    metric: str
    notes: tuple[str, ...]

    def with_spread(self, measure: str) -> list[str]:
        """Each row of `scores` as the paper prints it: "0.906 (0.072)"."""
        pairs = self.scores[[measure, f"{measure}_sd"]].to_numpy()
        return [f"{mean:.3f} ({spread:.3f})" for mean, spread in pairs]

    def _repr_html_(self) -> str:

        return notebook_view(self)


def run_study(
    base: MetaBase | None = None,
    *,
    repeats: int = 10,
    folds: str = "lineage",
    learners: Sequence[str] | None = None,
    features: Mapping[str, FeatureSet] | None = None,
    models: Mapping[str, Any] | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Callable[[int, int, str], None] | None = None,
) -> Study:
    """Repeated 10-fold cross-validation over datasets, with everything fitted in the fold.

    Parameters
    ----------
    base : the metabase; by default the bundled one.
    repeats : how often the datasets are dealt into folds.
    folds : "lineage" keeps related datasets in one fold, and "random" does not.
    learners : those whose scores are predicted; by default the paper's three.
    features : further sets by name: each is columns of `base.features`, or a transformer of the
        cleaned traditional ones.
    models : further scikit-learn regressors by name.
    seed : of the folds, the network and the models.
    n_jobs : threads; -1 is all cores. It changes no value.
    progress : called with (done, total, name) after each fold.
    """
    if folds not in ("lineage", "random"):
        raise unknown_name("kind of folds", folds, ("lineage", "random"))
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, not {repeats}.")
    extra_sets, extra_models = dict(features or {}), dict(models or {})
    if taken := (extra_sets.keys() & PAPER_SETS) | (extra_models.keys() & paper_models().keys()):
        raise InputError(f"The study has {listing(sorted(taken))} already. Choose another name.")
    base = MetaBase.bundled() if base is None else base
    table, traditional, scores, lineages, notes = _material(base, learners, extra_sets)
    units = lineages if folds == "lineage" else np.arange(len(table))
    # R² needs a few datasets in every fold.
    parts = min(_FOLDS, len(set(units)), len(table) // 4)
    if parts < 2:
        raise InputError("All datasets share one lineage. Add others, or use random folds.")
    splits = [
        split
        for repeat in range(repeats)
        for split in lineage_splits(units, folds=parts, seed=seed + repeat)
    ]
    truth, all_models, finished = scores.to_numpy(), paper_models() | extra_models, count(1)

    def run(at: int) -> FoldResult:
        train, test = splits[at]
        result = run_fold(
            table,
            traditional,
            truth[train],
            train,
            test,
            extra_sets=extra_sets,
            models=all_models,
            seed=(seed + at) % 2**32,
        )
        if progress:
            progress(next(finished), len(splits), "folds")
        return result

    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        results = thread_map(run, range(len(splits)), n_jobs)
    # Forests reset the warning filters, which all threads share, and then warn of that themselves.
    said = dict.fromkeys(str(warning.message) for warning in caught)
    notes += [f"A model warned: {text}" for text in said if "sklearn.utils.parallel" not in text]
    sets = [*PAPER_SETS, *extra_sets]
    predicted = np.empty((repeats, len(sets), len(all_models), *truth.shape))
    for at, ((_, test), result) in enumerate(zip(splits, results, strict=True)):
        predicted[at // parts][:, :, test] = result.predicted
    sign = 1 if base.metrics[base.main_metric] else -1
    cells = pd.MultiIndex.from_product(
        [sets, all_models, scores.columns], names=["features", "model", "learner"]
    )
    per_fold = _per_fold(truth, splits, results, cells)
    tests, posteriors = _tests(per_fold, sets, repeats, seed)
    importance = results[0].importance.sort_values(ascending=False, kind="stable")
    predictions = pd.DataFrame(np.hstack(_cells(predicted[0])), table.index, cells)
    predictions = predictions.melt(ignore_index=False, value_name="predicted").reset_index()
    predictions["true"] = np.tile(truth.T.ravel(), len(sets) * len(all_models))
    notes.insert(
        0,
        f"{repeats} x {parts} {folds} folds over {len(table)} datasets of "
        f"{len(set(lineages))} lineages, from {len(traditional)} meta-features.",
    )
    return Study(
        _scores(per_fold, sign * truth, sign * predicted),
        tests,
        importance.rename_axis("feature").rename("gini").reset_index(),
        predictions,
        posteriors,
        base.main_metric,
        tuple(notes),
    )


def _material(
    base: MetaBase, learners: Sequence[str] | None, extra_sets: Mapping[str, FeatureSet]
) -> tuple[pd.DataFrame, list[str], pd.DataFrame, np.ndarray, list[str]]:
    """Meta-features, the names of the traditional ones, scores, lineages and notes."""
    datasets, table, scores = base.datasets, base.features, base.scores
    if learners is None:
        learners = [name for name in PAPER_LEARNERS if name in scores] or list(scores.columns)
    for name in learners:
        if name not in scores:
            raise unknown_name("scored learner", name, scores.columns)
    for given in extra_sets.values():
        for name in () if hasattr(given, "fit") else given:
            if name not in table:
                raise unknown_name("meta-feature", name, table.columns)
    scores = scores[list(learners)]
    traditional = [name for name in output_names() if name in table] or list(table.columns)
    chosen = scores.notna().all(axis=1) & usable_rows(table[traditional].to_numpy())
    notes = [] if chosen.all() else [f"Left out {(~chosen).sum()} dataset(s) that lack values."]
    if "paper_eligible" in datasets:
        outside = chosen & datasets["paper_eligible"].isin([False])
        chosen &= ~outside
        notes.append(f"Left out {outside.sum()} dataset(s) outside the paper's rules.")
    if chosen.sum() < _FEWEST_DATASETS or not traditional or not learners:
        raise InputError(
            f"A study needs at least {_FEWEST_DATASETS} datasets with meta-features and scores, "
            f"and {base.path} has {chosen.sum() if traditional else 0}. Add more with `build`."
        )
    return table[chosen], traditional, scores[chosen], datasets["lineage"][chosen].to_numpy(), notes


def _cells(predicted: np.ndarray) -> list[np.ndarray]:
    """The (datasets, learners) predictions of each feature set and model in turn."""
    return [cell for of_set in predicted for cell in of_set]


def _per_fold(
    truth: np.ndarray,
    splits: list[tuple[np.ndarray, np.ndarray]],
    results: list[FoldResult],
    cells: pd.MultiIndex,
) -> dict[str, pd.DataFrame]:
    """For R² and RMSE, a row per (feature set, model, learner) and a column per fold."""
    return {
        measure.__name__: pd.DataFrame(
            {
                at: np.ravel([measure(truth[test], cell) for cell in _cells(result.predicted)])
                for at, ((_, test), result) in enumerate(zip(splits, results, strict=True))
            },
            index=cells,
        )
        for measure in (accuracy.r2, accuracy.rmse)
    }


def _scores(
    per_fold: dict[str, pd.DataFrame], truth: np.ndarray, predicted: np.ndarray
) -> pd.DataFrame:
    table = pd.DataFrame(index=per_fold["r2"].index)
    for name, folds in per_fold.items():
        table[name], table[f"{name}_sd"] = folds.mean(axis=1), folds.std(axis=1)
    repeats = [_cells(repeat) for repeat in predicted]
    pooled = [[accuracy.r2(truth, cell) for cell in repeat] for repeat in repeats]
    lost = [[accuracy.score_lost(truth, cell) for cell in repeat] for repeat in repeats]
    table["r2_pooled"] = np.mean(pooled, axis=0).ravel()
    table["lost"] = np.repeat(np.mean(lost, axis=0), truth.shape[1])
    return table.reset_index()


def _tests(
    per_fold: dict[str, pd.DataFrame], sets: list[str], repeats: int, seed: int
) -> tuple[pd.DataFrame, tuple[Any, ...]]:
    rows, posteriors = [], []
    for (left, right), (measure, folds) in product(combinations(sets, 2), per_fold.items()):
        # A fold whose true scores are all equal has no R²; it counts as a draw.
        a, b = (np.nan_to_num(folds.xs(name).to_numpy()) for name in (left, right))
        sign = -1 if measure == "rmse" else 1
        posteriors.append(
            bayes.hierarchical(sign * a, sign * b, rope=ROPE, runs=repeats, seed=seed)
        )
        rows.append((left, right, measure, *posteriors[-1]))
    columns = ["left", "right", "measure", "p_left", "p_rope", "p_right"]
    return pd.DataFrame(rows, columns=columns), tuple(posteriors)
