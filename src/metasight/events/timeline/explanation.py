"""Why each spell got its label: the measures that counted, and the events behind them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metasight.events.explanation import plain_cell, records, time_text
from metasight.events.spaces import decimals
from metasight.events.timeline.measures import END, LEVEL, SOURCE, TRACK
from metasight.events.timeline.model import TimelineModel, spell_table
from metasight.events.timeline.scan import Scan, Stretch
from metasight.events.timeline.units import Runs
from metasight.io.series.seriesset import SeriesSet


@dataclass(frozen=True)
class Reason:
    """All that the splits on one measure add to the score, as `value`. `condition` is the one
    that adds most, and `events` lie in its window where the measure is most telling."""

    condition: str
    channel: str
    value: float
    events: pd.DataFrame

    @property
    def where(self) -> str:
        if self.events.empty:
            return "no such event"
        start, end = self.events["start"].iloc[0], self.events["end"].iloc[-1]
        return f"{time_text(start)} to {time_text(end)}"


@dataclass(frozen=True)
class SpellExplanation:
    """`baseline`, the values of `contributions` and `remainder` sum to `score`.

    The score is the spell's mean before smoothing: its label's lead over the mean class, with two
    classes the log odds. For an amount, the spell is the last row and the score its prediction
    before it is kept within the training range.
    """

    case: Any
    start: Any
    end: Any
    label: Any
    confidence: float
    score: float
    baseline: float
    contributions: tuple[Reason, ...]
    remainder: float
    by_channel: dict[str, float]

    @property
    def events(self) -> pd.DataFrame:
        tables = [
            it.events.assign(channel=it.channel, condition=it.condition)
            for it in self.contributions
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def __str__(self) -> str:
        verdict = f"{self.label}, with confidence {self.confidence:.3f}"
        verdict = f"{self.label:.4g}" if np.isnan(self.confidence) else verdict
        head = f"Case {self.case}, {time_text(self.start)} to {time_text(self.end)}: {verdict}"
        lines = [f"{it.value:+8.3f}  {it.condition} ({it.where})" for it in self.contributions]
        rest = f"{self.remainder:+8.3f}  all other conditions"
        return "\n".join([head, *lines, rest, f"{self.baseline:+8.3f}  an average training moment"])

    def rows(self) -> list[dict[str, Any]]:
        """The terms of the score, for a table."""
        spell = {
            name: plain_cell(getattr(self, name)) for name in ("case", "start", "end", "label")
        }
        terms: list[tuple[Any, ...]] = [
            (it.condition, it.value, it.where) for it in self.contributions
        ]
        terms += [("all other conditions", self.remainder), ("an average moment", self.baseline)]
        return [
            spell | dict(zip(("condition", "contribution", "where"), it, strict=False))
            for it in terms
        ]

    def to_dict(self) -> dict[str, Any]:
        plain = {
            name: plain_cell(getattr(self, name)) for name in ("case", "start", "end", "label")
        }
        parts = [vars(it) | {"events": records(it.events)} for it in self.contributions]
        return vars(self) | plain | {"contributions": parts}


def condition_text(model: TimelineModel, split: int, side: int) -> str:
    row = model.trees.measure[split]
    limit = model.measures.shown(row, model.tracks, decimals(model.trees.threshold[[split]])[0])
    name = model.measures.name(row, model.tracks, model.layout.pace)
    if model.measures.kind(row) == "peak":
        return f"{name} {'>' if side else '<='} {int(limit)}"
    return f"{name} {'>' if side else '<='} {limit:.10g}"


def explain_spells(
    model: TimelineModel, data: SeriesSet, top: int, at: Any = None
) -> list[SpellExplanation]:
    """Every spell, or only those that hold the time `at`."""
    decisions = model.decide(data)
    if model.classes is None:
        rows = data.offsets[1:] - 1 if at is None else _rows_at(data, at)
        runs = Runs(rows, np.ones_like(rows), np.zeros_like(rows), rows)
        spells = spell_table(data, runs, decisions.breaks)
        spells = spells.assign(label=model.per_row(decisions)[rows], confidence=np.nan)
    else:
        runs, spells = Runs.of(decisions.codes, decisions.breaks), model.spells(data, decisions)
        if at is not None:
            chosen = np.searchsorted(runs.firsts, _rows_at(data, at), side="right") - 1
            runs, spells = runs.where(chosen), spells.iloc[chosen]
    found = []
    for stretch in model.stretches(data):
        own = np.flatnonzero(
            (runs.firsts >= stretch.rows.start) & (runs.firsts < stretch.rows.stop)
        )
        if len(own):
            evidence = _Evidence(model, data, stretch, runs.where(own))
            heads = spells.iloc[own].to_dict("records")
            found += [evidence.explained(number, head, top) for number, head in enumerate(heads)]
    return found


def _rows_at(data: SeriesSet, time: Any) -> np.ndarray:
    """In each case that has begun by then, the latest row."""
    rows = np.array([case.index.searchsorted(time, side="right") for case in data])
    return (data.offsets[:-1] + rows - 1)[rows > 0]


class _Evidence:
    """What one scan of a stretch shows of each spell: the sides that its moments take, and where
    each measure is lowest and highest."""

    def __init__(self, model: TimelineModel, data: SeriesSet, stretch: Stretch, runs: Runs) -> None:
        self.model, self.data, self.stretch, self.codes = model, data, stretch, runs.values
        moments = stretch.moments(model.tracks.hop)
        firsts = runs.firsts - stretch.rows.start
        self.spans = np.column_stack([moments[firsts], moments[firsts + runs.lengths - 1] + 1])
        self.last = int(moments[-1])
        self.taken = np.zeros((len(firsts), *model.trees.weights.shape), np.int32)
        self.extremes = np.full((len(firsts), 2, len(model.measures)), -np.inf, np.float32)
        self.moments = np.zeros(self.extremes.shape, np.int64)
        scan = Scan(model.tracks, model.measures, tops=True)
        for now, measured in scan.run(data, stretch):
            for spell, (low, high) in enumerate(np.searchsorted(now, self.spans).tolist()):
                if low < high:
                    self._add(spell, now[low:high], measured[:, low:high])
        self.peaks = np.vstack(scan.peaks)
        self.peaks = self.peaks[np.argsort(self.peaks[:, 2], kind="stable")]

    def _add(self, spell: int, now: np.ndarray, measured: np.ndarray) -> None:
        self.taken[spell] += self.model.trees.taken(measured).astype(np.int32)
        for side, signed in enumerate((-measured, measured)):
            better = signed.max(axis=1) > self.extremes[spell, side]
            self.extremes[spell, side, better] = signed.max(axis=1)[better]
            self.moments[spell, side, better] = now[signed.argmax(axis=1)][better]

    def explained(self, spell: int, head: dict[str, Any], top: int) -> SpellExplanation:
        model, trees = self.model, self.model.trees
        outputs = len(trees.start)
        contrast = np.eye(outputs)[self.codes[spell]]
        contrast = (contrast - (outputs > 1) / outputs) * (2 if outputs == 2 else 1)
        terms = self.taken[spell] * trees.weights * contrast[trees.output, None]
        terms /= np.ptp(self.spans[spell])
        values = np.bincount(trees.measure, terms.sum(axis=1), len(model.measures))
        rows = [row for row in np.argsort(-np.abs(values), kind="stable")[:top] if values[row]]
        by_channel = dict.fromkeys(self.data.channels, 0.0)
        for at, total in enumerate(np.bincount(model.measures.table[:, SOURCE], values).tolist()):
            for name in (inputs := model.tracks.sources[at].inputs):
                by_channel[name] += total / len(inputs)
        baseline = float(trees.start @ contrast)
        return SpellExplanation(
            **head,
            score=baseline + float(values.sum()),
            baseline=baseline,
            contributions=tuple(
                self._reason(spell, row, terms, float(values[row])) for row in rows
            ),
            remainder=float(np.delete(values, rows).sum()),
            by_channel=by_channel,
        )

    def _reason(self, spell: int, row: int, terms: np.ndarray, value: float) -> Reason:
        model, hop = self.model, self.model.tracks.hop
        splits = np.flatnonzero(model.trees.measure == row)
        best, side = divmod(int((terms[splits] * np.sign(value)).argmax()), 2)
        source, track, level, end = model.measures.table[row, [SOURCE, TRACK, LEVEL, END]].tolist()
        cell = model.measures.window_ends(level, end, self.moments[spell, side, row], self.last)
        frames = np.array([[(cell - 2**level) * hop + 1, cell * hop]])
        kind = model.measures.kind(row)
        extreme = float(self.extremes[spell, side, row]) * (1 if side else -1)
        size = model.measures.shown(row, model.tracks, extreme)
        if kind == "peak":
            inside = self.peaks[
                slice(*np.searchsorted(self.peaks[:, 2], [cell - 2**level + 1, cell + 1]))
            ]
            frames = np.repeat(
                inside[(inside[:, :2] == (source, track)).all(axis=1), 3:], 2, axis=1
            )
        rows = np.searchsorted(self.stretch.places, frames).clip(max=len(self.stretch.places) - 1)
        rows += self.stretch.rows.start - self.data.offsets[self.stretch.case]
        cases = np.full(len(rows), self.stretch.case)
        start, stop = (self.data.times_at(cases, rows[:, at]) for at in range(2))
        events = pd.DataFrame({"kind": kind, "start": start, "end": stop, "measured": size})
        channel = model.tracks.sources[source].channel
        return Reason(condition_text(model, splits[best], side), channel, value, events)


def leading_conditions(model: TimelineModel, count: int) -> list[dict[str, Any]]:
    """For each class, the first splits of its trees that speak for it most."""
    trees = model.trees
    roots = np.flatnonzero(trees.entry == 0)
    rises = trees.weights[roots, 1] - trees.weights[roots, 0]
    table = pd.DataFrame(
        {"split": roots, "output": trees.output[roots], "measure": trees.measure[roots]}
    )
    table = table.assign(side=(rises > 0).astype(int), weight=np.abs(rises))
    table = table.sort_values("weight", ascending=False, kind="stable")
    merged = table.groupby(["output", "measure", "side"], as_index=False).agg(
        {"split": "first", "weight": "sum"}
    )
    merged = merged.sort_values(["output", "weight"], ascending=[True, False], kind="stable")
    return [
        {
            "condition": condition_text(model, it.split, it.side),
            "channel": model.tracks.sources[model.measures.table[it.measure, SOURCE]].channel,
            "label": None if model.classes is None else model.classes.tolist()[it.output],
            "weight": it.weight,
        }
        for it in merged.groupby("output").head(count).itertuples()
    ]
