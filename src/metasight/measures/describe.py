"""A table in, its meta-features out."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from metasight.compiled import worker_count
from metasight.errors import listing
from metasight.measures.bootstrap import check_bootstrap, intervals
from metasight.measures.description import Description
from metasight.measures.engine import Progress, Run
from metasight.measures.plan import plan_for
from metasight.measures.settings import SUMMARIES, Settings
from metasight.measures.shared.labels import NO_CLASSES, NO_LABELS
from metasight.table.prepare import Prepared, prepare


def describe(
    X: Any,
    y: Any = None,
    *,
    families: str | Collection[str] = "paper",
    measures: str | Collection[str] | None = None,
    summaries: str | Collection[str] | None = SUMMARIES,
    seed: int = 0,
    n_jobs: int | None = -1,
    groups: Any = None,
    time: Any = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
    bootstrap: int = 0,
    confidence: float = 0.95,
    progress: Progress | None = None,
    **options: Any,
) -> Description:
    """The meta-features of a table, under pymfe's names.

    Parameters
    ----------
    X : a DataFrame, array, list of rows or sparse matrix, or the result of `prepare`.
    y : each row's class or number, or None.
    families : "paper", "pymfe", "all", or a list of families.
    measures : names of measures or families, to compute instead of `families`.
    summaries : how each vector becomes numbers; None leaves vectors out of `values`.
    seed : of every sample, interpolated point and broken tie.
    n_jobs : threads; -1 is all cores. It changes no value.
    groups, time, drop, keep, categorical : as for `prepare`.
    bootstrap : the number of resamples behind `.intervals`; 0 gives none.
    confidence : the level of those intervals.
    progress : called with (done, total, name) before each measure.
    **options : exact, scaling, encoding, bins, folds, shuffle, score, landmark_fraction,
        criterion, max_depth and min_samples_leaf; see `metasight.measures.settings.Settings`.
    """
    settings = Settings.of(
        families=families, measures=measures, summaries=summaries, seed=seed, **options
    )
    plan, workers = plan_for(settings), worker_count(n_jobs)
    check_bootstrap(bootstrap, confidence)
    table = prepare(X, y, groups=groups, time=time, drop=drop, keep=keep, categorical=categorical)
    run = Run(plan, table, settings, workers)
    values = pd.Series(run.execute(progress), index=plan.index.view(), name="value", copy=False)
    limits = None
    if bootstrap:
        limits = intervals(values, table, settings, workers, bootstrap, confidence, progress)
    reasons = {name: run.reasons[name] for name in sorted(run.reasons) if name in plan.explained}
    notes = (*table.notes, *_notes(table, run))
    return Description(
        values, reasons, notes, settings, limits, run.vectors, plan.needs, run.seconds
    )


def _notes(table: Prepared, run: Run) -> list[str]:
    notes = []
    if len(table.columns.names) < len(table.features.names):
        unmeasured = [name for name in table.features.names if name not in table.columns.names]
        notes.append(f"Of the measures, only probes see dates and text: {listing(unmeasured)}.")
    if gaps := np.count_nonzero(np.isnan(table.columns.values)):
        notes.append(
            f"{gaps:,} cell(s) are missing; no row was left out for that. Statistics of one column "
            "skip them, the discrete view gives them their own bin, and the other measures take "
            "the column's median."
        )
    if table.y is not None and table.classes is None:
        notes.append("The target is numeric, so trees and landmarkers do regression, scored by R².")
    for cause in (NO_LABELS, NO_CLASSES) if run.undefined else ():
        if skipped := [name for name, reason in run.undefined.items() if reason == cause]:
            notes.append(f"{cause} Skipped {len(skipped)} measure(s): {listing(skipped)}.")
    return notes
