"""What an advisor says of one table."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from metasight.advisor import context
from metasight.checkup.exam import Exam
from metasight.checkup.finding import Finding
from metasight.errors import listing
from metasight.measures.engine import OneBlasThread
from metasight.metrics import METRICS, REGRESSION, figure, title_of
lazy from metasight.advisor.advisor import Advisor
lazy from metasight.checkup import importance
lazy from metasight.report.pages import notebook_view


class Giveaway(NamedTuple):
    """Columns from which the class can be read, and the best advice without them, if any.

    Those in `unused` are dates that only mark when each class was collected; no score uses them.
    """

    columns: tuple[str, ...]
    learner: str | None
    score: float | None
    unused: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        parts = []
        if used := [name for name in self.columns if name not in self.unused]:
            one = len(used) == 1
            parts.append(f"{listing(used)} {'gives' if one else 'each give'} the target away.")
            if self.score is not None:
                without = "it" if one else "them"
                parts.append(f"Without {without}, expect {figure(self.score)} ({self.learner}).")
        if self.unused:
            one = len(self.unused) == 1
            parts.append(
                f"{listing(self.unused)} only {'marks' if one else 'mark'} when each class was "
                f"collected, and {'is' if one else 'are'} not used."
            )
        return " ".join([*parts, *["There is no other column."] * (self.score is None)])

    @property
    def note(self) -> str:
        if len(self.unused) == len(self.columns):
            return f"{self.sentence} Use keep (--keep) to override."
        return (
            f"{self.sentence} If that is not known at the time of prediction, leave it out with "
            "drop (--drop)."
        )


class Alternative(NamedTuple):
    """The best advice if `column` is given to `option`, which is "keep" or "groups"."""

    column: str
    option: str
    meaning: str
    learner: str
    score: float

    @property
    def sentence(self) -> str:
        flag = "--keep" if self.option == "keep" else "--group"
        return (
            f"{self.meaning}, expect {figure(self.score)} ({self.learner}): "
            f"use {self.option} ({flag} {shlex.quote(self.column)})."
        )


@dataclass(frozen=True, eq=False)
class Advice:
    """The expected result of 5-fold cross-validation without tuning, which may add to it.

    scores     by learner, best first: score, low and high (a 90% interval), and CPU seconds
    best       the learner to try: the first, or with `verify` the best of those measured
    beats_chance  False where the best score cannot be told from that of guessing
    alternatives  the advice under another sensible reading of a column, where it differs
    embedding  the 16 abstract meta-features
    similar    the nearest known datasets in that space, one per lineage
    close      learners that could well beat the first
    drivers    the measures that moved the first learner's score most, against a typical table
    code       the line of Python that builds the recommended pipeline
    giveaway   columns that give the target away
    findings   leaks of every kind, as `check` finds them
    columns    how much each of the user's columns matters
    verified   measured metrics of the learners that were really run
    """

    scores: pd.DataFrame
    task: str
    metric: str
    best: str
    beats_chance: bool
    alternatives: tuple[Alternative, ...]
    embedding: np.ndarray
    similar: pd.DataFrame
    close: tuple[str, ...]
    code: str | None
    giveaway: Giveaway | None
    findings: tuple[Finding, ...]
    verified: pd.DataFrame | None
    notes: tuple[str, ...]
    advisor: Advisor = field(repr=False)
    exam: Exam = field(repr=False)
    features: np.ndarray = field(repr=False)

    @cached_property
    def drivers(self) -> pd.DataFrame:
        catalogue = self.advisor.catalogue
        first = catalogue.learners.index(self.scores.index[0])
        return context.drivers(catalogue, self.advisor.model, self.features, first)

    @cached_property
    def columns(self) -> pd.DataFrame:
        with OneBlasThread():
            return importance.column_table(self.exam, brief=True)

    @property
    def leading_columns(self) -> list[str]:
        return importance.leading(self.columns) if self.beats_chance else []

    @property
    def metric_title(self) -> str:
        return title_of(self.metric)

    @property
    def typical_error(self) -> tuple[float, float] | None:
        """The best learner's and a guess's, in the target's units: RMSE for R², MAE for D²."""
        y, score = np.asarray(self.exam.whole.y), self.scores.loc[self.best, "score"]
        for known in METRICS.values():
            if self.task == REGRESSION and known.via and known.via[0] == self.metric:
                return float(known.via[1](score, y)), float(known.via[1](0, y))
        return None

    @property
    def headline(self) -> tuple[str, ...]:
        """The advice in a few sentences."""
        told = set(self.giveaway.columns) if self.giveaway else set()
        lines = [self.giveaway.sentence] if self.giveaway else []
        lines += [f"{f.evidence} {f.effect}" for f in self.findings if not told >= set(f.columns)]
        # A leak makes the score doubtful, so it leads; but nothing matters more than no signal.
        lines.insert(len(lines) if self.beats_chance else 0, self._verdict())
        if (errors := self.typical_error) and self.beats_chance:
            error, guessed = map(figure, errors)
            lines.append(f"That is a typical error of {error}, against {guessed} for a guess.")
        lines += [other.sentence for other in self.alternatives]
        close = [name for name in (self.scores.index[0], *self.close) if name != self.best]
        if close and self.beats_chance:
            more = f" and {len(close) - 9} more" if len(close) > 9 else ""
            lines.append(f"Too close to tell from it: {', '.join(close[:9])}{more}.")
        return tuple(lines)

    def _verdict(self) -> str:
        score, low, high = map(figure, self.scores.loc[self.best].iloc[:3])
        figures = f"{self.metric_title} {score} (90% interval {low} to {high})"
        if not self.beats_chance:
            return (
                f"No learner can be told from chance. The best, {self.best}, has {figures}, "
                "which luck could give on this many rows."
            )
        verdict = f"Try {self.best} first: expect {figures}."
        if self.verified is not None and self.metric in self.verified:
            measured = self.verified[self.metric].dropna()
            if len(measured) > 1:
                verdict += (
                    f" It measured {figure(measured[self.best])}, best of the {len(measured)} run."
                )
        return verdict

    def __repr__(self) -> str:
        notes = (f"note: {note}" for note in self.notes)
        return "\n".join([*self.headline, self.scores.round(3).to_string(), *notes])

    def _repr_html_(self) -> str:
        return notebook_view(self)
