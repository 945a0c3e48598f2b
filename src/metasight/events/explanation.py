"""Why one series got its score: the conditions that counted, and the events behind them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import unknown_name
from metasight.events.conditions.condition import Condition
from metasight.events.conditions.scorer import Scorer, softmax
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet
lazy from metasight.report.pages import notebook_view

_SPANS_SHOWN = 3


@dataclass(frozen=True)
class Contribution:
    """`value` is the condition's weight times (1 if it `holds`, else 0, less its usual share).

    `events` are those inside its ranges, with `start` and `end` in the series' own times.
    `curve` is the smoothed or derived channel in which they lie, indexed by those times.
    """

    condition: Condition
    holds: bool
    value: float
    events: pd.DataFrame
    curve: pd.Series

    @property
    def where(self) -> str:
        spans = self.events[["start", "end"]].head(_SPANS_SHOWN).itertuples(index=False)
        text = ", ".join(f"{time_text(start)} to {time_text(end)}" for start, end in spans)
        rest = len(self.events) - _SPANS_SHOWN
        return (text or "no such event") + (f" and {rest:,} more" if rest > 0 else "")

    def __str__(self) -> str:
        return (
            f"{self.value:+8.3f}  {'yes' if self.holds else 'no '}  {self.condition} ({self.where})"
        )


@dataclass(frozen=True)
class Explanation:
    """`baseline`, the values of `contributions` and `remainder` sum to `score`.

    The score is that of `label`; with two classes, its log odds; for an amount, the prediction
    before it is kept in range. `baseline` is the score of an average training case.
    `by_channel` splits all the contributions among the data's channels,
    `gaps` lists where values were absent, and `series` is the case itself.
    """

    case: Any
    prediction: Any
    label: Any
    probabilities: dict[Any, float]
    score: float
    baseline: float
    contributions: tuple[Contribution, ...]
    remainder: float
    by_channel: dict[str, float]
    gaps: pd.DataFrame
    series: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def events(self) -> pd.DataFrame:
        """The events of the listed conditions that hold, each with its share of the value."""
        columns = ["channel", "kind", "scale", "start", "end", "contribution"]
        tables = [
            part.events.drop(columns="case").assign(
                channel=part.condition.channel,
                kind=part.condition.kind,
                scale=part.condition.scale,
                contribution=part.value / len(part.events),
            )
            for part in self.contributions
            if part.holds
        ]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
        return table[columns + [name for name in table if name not in columns]]

    def __str__(self) -> str:
        if self.probabilities:
            chance = self.probabilities[self.label]
            verdict = f"{self.prediction}. {self.label} has probability {chance:.3f}"
            verdict += f" and score {self.score:+.3f}"
        else:
            verdict = f"{self.prediction:.6g}"
        return "\n".join(
            [
                f"Case {self.case} is predicted as {verdict}:",
                *map(str, self.contributions),
                f"{self.remainder:+8.3f}  all other conditions",
                f"{self.baseline:+8.3f}  an average training case",
                *self.notes,
            ]
        )

    def _repr_html_(self) -> str:
        return notebook_view(self)

    def rows(self) -> list[dict[str, Any]]:
        """The terms of the score, for a table."""
        terms: list[tuple[Any, ...]] = [
            (str(part.condition), part.value, part.holds, part.where) for part in self.contributions
        ]
        terms += [("all other conditions", self.remainder), ("an average case", self.baseline)]
        case = {"case": plain_cell(self.case), "prediction": self.prediction}
        names = ("condition", "contribution", "holds", "where")
        return [case | dict(zip(names, term, strict=False)) for term in terms]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the curves, for JSON."""
        names = ("prediction", "label", "probabilities", "score", "baseline", "remainder")
        return {
            "case": plain_cell(self.case),
            **{name: getattr(self, name) for name in names},
            "contributions": [
                {
                    **part.condition.to_dict(),
                    "holds": part.holds,
                    "value": part.value,
                    "events": records(part.events.drop(columns="case")),
                }
                for part in self.contributions
            ],
            "by_channel": self.by_channel,
            "gaps": records(self.gaps),
            "notes": self.notes,
        }


def explain(
    scorer: Scorer,
    layout: Layout,
    classes: list[Any],
    data: SeriesSet,
    label: Any,
    top: int,
    change: np.ndarray | float,
    notes: list[str],
) -> Explanation:
    """`change` is how much commoner than in training each condition is at this sampling rate."""
    truth = scorer.table.evaluate(data)
    scores = scorer.scores(truth)[0] - np.broadcast_to(change, len(truth)) @ scorer.weights
    if label is not None and str(label) not in map(str, classes):
        raise unknown_name("class", label, classes)
    best = int(scores.argmax())
    at = best if label is None else [str(name) for name in classes].index(str(label))
    contrast = np.eye(len(classes))[at]
    if len(classes) == 2:
        contrast = 2 * contrast - 1
    weights = scorer.weights @ contrast
    values = weights * (truth[:, 0] - scorer.usual - change)
    baseline = float(scorer.intercept @ contrast + scorer.usual @ weights)
    if scorer.forest is not None:
        usual, terms = scorer.forest.terms(truth[:, 0], contrast)
        baseline, values = baseline + usual, values + terms
    rows = [row for row in np.argsort(-np.abs(values), kind="stable")[:top] if values[row]]
    parts = [
        _contribution(scorer.condition(row, classes, layout), truth[row, 0], values[row], data)
        for row in rows
    ]
    by_channel = dict.fromkeys(data.channels, 0.0)
    totals = np.bincount(scorer.table.space_of, values).tolist()
    for space, total in zip(scorer.table.spaces, totals, strict=True):
        for name in space.source.inputs:
            by_channel[name] += total / len(space.source.inputs)
    gaps = _gaps(data)
    if len(gaps):
        notes = [*notes, f"Values are missing in {len(gaps):,} place(s); see gaps."]
    return Explanation(
        case=data.ids[0],
        prediction=classes[best],
        label=classes[at],
        probabilities=dict(zip(classes, softmax(scores).tolist(), strict=True)),
        score=float(scores @ contrast),
        baseline=baseline,
        contributions=tuple(parts),
        remainder=float(np.delete(values, rows).sum()),
        by_channel=by_channel,
        gaps=gaps,
        series=data[0],
        notes=tuple(notes),
    )


def _contribution(condition: Condition, holds: bool, value: float, data: SeriesSet) -> Contribution:
    curve = condition.space.curve(data)
    return Contribution(condition, bool(holds), float(value), condition.events_in(data), curve)


def _gaps(data: SeriesSet) -> pd.DataFrame:
    edges = np.diff(np.isnan(data.values).astype(np.int8), prepend=0, append=0)
    (channels, starts), (_, ends) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    case = np.zeros_like(starts)
    return pd.DataFrame(
        {
            "channel": np.array(data.channels)[channels],
            "start": data.times_at(case, starts),
            "end": data.times_at(case, ends - 1),
        }
    )


def time_text(time: Any) -> str:
    return f"{time:.15g}" if isinstance(time, float) else str(time).removeprefix("0 days ")


def plain_cell(value: Any) -> Any:
    """What JSON can hold, with dates and durations as text."""
    return value if isinstance(value, str | int | float | np.number | None) else time_text(value)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {name: plain_cell(cell) for name, cell in row.items()} for row in table.to_dict("records")
    ]
