"""A stored model's results on the series of some files, scored if those have labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.events.familiarity import doubt_notes, familiar
from metasight.events.model import CaseModel
from metasight.events.scores import hours_in, spell_scores
from metasight.io.series.labels import label_codes
from metasight.io.series.seriesset import SeriesData, SeriesSet
lazy from metasight.events.timeline.model import TimelineModel, spell_table
lazy from metasight.events.timeline.units import Runs


@dataclass(frozen=True)
class Applied:
    """`cases` has a row for each, and `probabilities` their classes'. For a `timeline`, these are
    each recording's commonest class or latest amount. `verdicts` put the `scores` in words."""

    cases: pd.DataFrame
    probabilities: np.ndarray | None
    timeline: pd.DataFrame | None = None
    scores: dict[str, Any] = field(default_factory=dict)
    verdicts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def apply(model: CaseModel | TimelineModel, data: SeriesData, n_jobs: int | None) -> Applied:
    series, timeline = model.layout.conform(data.X), None
    if isinstance(model, CaseModel):
        amounts = model.classes is None
        outputs = (
            model.amounts_for(series, n_jobs) if amounts else model.probabilities(series, n_jobs)
        )
        predicted = outputs if model.classes is None else model.classes[outputs.argmax(axis=1)]
    else:
        outputs, predicted, timeline = _timeline(model, series, n_jobs)
    cases = pd.DataFrame({"case": series.ids})
    if model.amounts is not None:
        cases["prediction"] = outputs
        cases[["low", "high"]] = model.amounts.interval(outputs, 0.9)
        result = Applied(cases, None, timeline, *_errors(data, predicted, model.amounts.mean))
    else:
        assert model.classes is not None
        cases["prediction"], cases["probability"] = (
            model.classes[outputs.argmax(axis=1)],
            outputs.max(axis=1),
        )
        result = Applied(cases, outputs, timeline, *_accuracy(data, predicted, model.classes))
    if data.y is not None and result.verdicts:
        cases["label"] = data.y[series.offsets[1:] - 1] if data.per_row else data.y
    doubts = model.doubts(series)
    cases["familiar"] = familiar(doubts, len(series))
    return replace(result, notes=tuple(doubt_notes(doubts, series.ids)))


def _timeline(
    model: TimelineModel, series: SeriesSet, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Each recording's output, each row's prediction, and the timeline."""
    decisions = model.decide(series, n_jobs)
    predicted = model.per_row(decisions)
    if model.amounts is None:
        firsts = decisions.moment[series.offsets[:-1]]
        rows = np.bincount(decisions.moment, minlength=len(decisions.outputs))[:, None]
        means = np.add.reduceat(decisions.outputs * rows, firsts) / series.lengths[:, None]
        return means, predicted, model.spells(series, decisions)
    runs = Runs.of(decisions.moment, decisions.breaks)
    table = spell_table(series, runs, decisions.breaks).assign(label=predicted[runs.firsts])
    table[["low", "high"]] = model.amounts.interval(predicted[runs.firsts], 0.9)
    return predicted[series.offsets[1:] - 1], predicted, table


def _accuracy(
    data: SeriesData, predicted: np.ndarray, classes: np.ndarray
) -> tuple[dict[str, Any], tuple[str, ...]]:
    # A folder of new files may be called anything, and its name is then no label.
    if data.y is None or not np.isin(*label_codes(pd.unique(data.y), classes)).any():
        return {"accuracy": None}, ()
    truth, said = label_codes(data.y, predicted)
    right = (truth == said)[truth >= 0]
    baseline = np.bincount(truth[truth >= 0]).max() / len(right)
    scores: dict[str, Any] = {"accuracy": right.mean(), "baseline": baseline}
    verdicts = [
        f"Accuracy: {right.mean():.3f} ({right.sum():,} of {len(right):,}). "
        f"Always saying the commonest class gives {baseline:.3f}."
    ]
    if data.per_row:
        hours = hours_in(data.X, data.columns.get("time", ""))
        spells = spell_scores(data.y, predicted, data.X.offsets, hours)
        scores["spells"] = spells.to_dict()
        verdicts.append(str(spells))
    return scores, tuple(verdicts)


def _errors(
    data: SeriesData, predicted: np.ndarray, mean: float
) -> tuple[dict[str, Any], tuple[str, ...]]:
    if data.y is None or np.isnan(data.y).all():
        return {"rmse": None}, ()

    def rmse(misses: np.ndarray) -> float:
        return float(np.sqrt(np.nanmean(misses**2)))

    scores = {"rmse": rmse(predicted - data.y), "baseline": rmse(mean - data.y)}
    verdicts = [
        "RMSE: {rmse:.4g}. Always saying the training mean gives {baseline:.4g}.".format(**scores)
    ]
    if data.per_row and not np.isnan(last := (predicted - data.y)[data.X.offsets[1:] - 1]).all():
        scores["rmse_at_end"] = rmse(last)
        verdicts.append(f"On the last row of each recording it is {scores['rmse_at_end']:.4g}.")
    return scores, tuple(verdicts)
