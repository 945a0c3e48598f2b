"""Fit a timeline. Its window, its copies and its smoothing are chosen on held-out recordings."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from metasight.compiled import thread_map
from metasight.errors import InputError
from metasight.events.familiarity import MOST_EXAMPLES, Reference
from metasight.events.intervals import error_quantiles
from metasight.events.timeline.examples import (
    Examples,
    Version,
    chosen_moments,
    drift_of,
    examples_of,
)
from metasight.events.timeline.measures import DEEPEST_LEVEL, LEVEL, Measures
from metasight.events.timeline.model import TimelineModel, pieces_of
from metasight.events.timeline.scan import stretches
from metasight.events.timeline.smoothing import Smoother, sharpened
from metasight.events.timeline.tracks import Tracks
from metasight.events.timeline.trees import Trees
from metasight.events.timeline.units import BLOCKS, Runs, Units
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet

# A usual spell has at least this many moments, and so have all the recordings together. Amounts
# have no spells, and take a recording for one.
_MOMENTS_PER_SPELL, _FEWEST_MOMENTS, _MOMENTS_PER_RECORDING = 16, 1_000, 128
_LONGEST_HOP = 1_024
# The windows that are tried, as levels: 4, 16 and 64 cells.
_LEVELS = (2, 4, 6)
# These bound the time of a fit, whatever the size of the data.
_MOST_MOMENTS, _TUNING_MOMENTS, _MOST_MEASURES = 12_000, 3_000, 3_000
_TREES, _ROUNDS, _TUNING_ROUNDS = 500, (60, 250), 40
_FOLDS = 3
# A wider window, or doing without varied copies, must lower the held-out loss by this factor.
_BETTER = 0.97
_TRUST = (0.125, 0.25, 0.5, 1.0, 2.0)
_SHARPNESS = np.geomspace(0.02, 2, 30)


@dataclass(frozen=True)
class Trial:
    """A setting, and what it gave on held-out moments."""

    level: int
    varied: bool
    loss: float
    predicted: np.ndarray
    smoother: Smoother | None


def fit_timeline(
    data: SeriesSet,
    layout: Layout,
    targets: np.ndarray,
    classes: np.ndarray | None,
    *,
    window: float | None,
    causal: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[TimelineModel, list[str]]:
    """The model, and notes on what was chosen. `targets` has a class or -1 for each row, or
    without `classes` an amount or NaN."""
    fit = _Fit(data, layout, targets, classes, window, causal, rng, n_jobs)
    best = fit.trial(fit.levels[0], varied=True)
    for level in fit.levels[1:]:
        if (trial := fit.trial(level, varied=True)).loss < _BETTER * best.loss:
            best = trial
    if (trial := fit.trial(best.level, varied=False)).loss < _BETTER * best.loss:
        best = trial
    model = fit.final(best)
    unit = "" if layout.timed else " frames"
    notes = [
        f"Decides every {fit.tracks.hop * layout.pace:g}{unit} from windows of up to "
        f"{model.window:g}{unit}, tuned on held-out {fit.units.kind}."
    ]
    if fit.units.kind == BLOCKS:
        notes.append(
            "No recording could be held out whole, so the probabilities hold for these "
            "recordings' subjects only. Add other subjects of each class."
        )
    return model, notes


class _Fit:
    def __init__(
        self,
        data: SeriesSet,
        layout: Layout,
        targets: np.ndarray,
        classes: np.ndarray | None,
        window: float | None,
        causal: bool,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.data, self.layout, self.targets, self.classes = data, layout, targets, classes
        self.causal, self.rng, self.n_jobs = causal, rng, n_jobs
        self.count = 0 if classes is None else len(classes)
        self.codes = targets if self.count else np.where(np.isnan(targets), -1, 0)
        self.seed = int(rng.integers(2**31))
        hop, self.levels = self._sizes(window)
        self.tracks = Tracks.of(data, hop)
        measures = Measures.up_to(self.tracks, self.levels[-1], causal)
        self.measures = measures.take(np.sort(rng.permutation(len(measures))[:_MOST_MEASURES]))
        self.stretches = list(stretches(data, layout, hop))
        self.moments = chosen_moments(self.stretches, self.codes, hop, _MOST_MOMENTS, rng)
        self.own = self._examples(Version())
        # A copy at half the rate keeps the trees from leaning on detail that a slower sensor lacks.
        lag = 2 if layout.timed else 1
        drift = drift_of(data, self.tracks, self.codes) * bool(self.count)
        self.versions = {
            False: [Version(lag=2)] if layout.timed else [],
            True: [Version(drift), Version(drift), Version(drift, lag)],
        }
        self.taught: dict[bool, Examples] = {}
        self.units = Units.of(data, self.codes, _FOLDS, rng)
        self.splits = [self.units.split(fold, data.offsets) for fold in self.units.folds]
        self.smoother = self._smoother() if self.count else None
        # Where the chosen moments are not in a row, smoothing starts anew.
        steps = np.concatenate([np.diff(own, prepend=-2) for own in self.moments])
        held = np.argmax([test[self.own.rows] for _, test in self.splits], axis=0)
        self.bounds = [*np.flatnonzero((steps != 1) | (np.diff(held, prepend=-1) != 0)), len(steps)]

    def trial(self, level: int, *, varied: bool) -> Trial:
        examples, columns = self._taught(varied), self._columns(level)
        scores = np.zeros((len(self.own.rows), max(self.count, 1)))

        def test_on(split: tuple[np.ndarray, np.ndarray]) -> None:
            train, held = split[0], np.flatnonzero(split[1][self.own.rows])
            trees = self._trees(examples, train, columns, _TUNING_MOMENTS, _TUNING_ROUNDS)
            scores[held] = trees.scores(self.own.values[np.ix_(held, columns)].T)

        thread_map(test_on, self.splits, self.n_jobs)
        truth = self.targets[self.own.rows]
        if self.smoother is None:
            predicted = np.clip(scores[:, 0], truth.min(), truth.max())
            return Trial(level, varied, np.mean((predicted - truth) ** 2), predicted, None)
        trials = []
        for trust in _TRUST:
            smoother = replace(self.smoother, trust=trust)
            runs = (scores[first:end] for first, end in pairwise(self.bounds))
            chances = np.vstack([smoother.smoothed(run, self.causal) for run in runs])
            smoother = replace(smoother, sharpness=_calibration(chances, truth))
            misses = sharpened(chances, smoother.sharpness) - np.eye(self.count)[truth]
            trials.append(Trial(level, varied, np.mean(misses**2), chances, smoother))
        return min(trials, key=lambda trial: trial.loss)

    def final(self, best: Trial) -> TimelineModel:
        columns = self._columns(best.level)
        rounds = int(np.clip(_TREES // (self.count if self.count > 2 else 1), *_ROUNDS))
        examples, everywhere = self._taught(best.varied), np.ones(len(self.codes), dtype=bool)
        trees, used = self._trees(examples, everywhere, columns, _MOST_MOMENTS, rounds).compacted()
        window = self.tracks.hop * 2**best.level * self.layout.pace
        truth = self.targets[self.own.rows]
        piece = int(np.median(self.data.lengths).clip(max=self.tracks.hop * 2 ** _LEVELS[-1]))
        pieces = pieces_of(self.data, piece, MOST_EXAMPLES)[0]
        return TimelineModel(
            layout=self.layout,
            tracks=self.tracks,
            measures=self.measures.take(columns[used]),
            trees=trees,
            reference=Reference.of(self.data, pieces),
            piece=piece,
            window=float(f"{window:.6g}"),
            classes=self.classes,
            smoother=best.smoother,
            amounts=None if self.count else error_quantiles(self.targets, truth, best.predicted),
        )

    def _sizes(self, window: float | None) -> tuple[int, list[int]]:
        """The frames per cell, and the levels of the widest windows to try."""
        data, runs = self.data, Runs.of(self.codes, self.data.offsets)
        frames = (data.elapsed[data.offsets[1:] - 1] / self.layout.pace).clip(max=4 * data.lengths)
        frames = frames + 1 if self.layout.timed else data.lengths
        wanted = np.median(runs.lengths[runs.values >= 0]) / _MOMENTS_PER_SPELL
        wanted = wanted if self.count else np.median(frames) / _MOMENTS_PER_RECORDING
        wanted = min(wanted, (self.codes >= 0).sum() / _FEWEST_MOMENTS, _LONGEST_HOP)
        if window is None:
            hop = 2 ** int(np.log2(max(wanted, 1)))
            fitting = [level for level in _LEVELS if 2 * hop * 2**level <= np.median(frames)]
            return hop, fitting or [_LEVELS[0]]
        if not 1 <= (width := window / self.layout.pace * 1.001) < np.inf:
            raise InputError(
                f"window must be at least one frame, {self.layout.pace:g}, not {window!r}."
            )
        power = int(np.log2(width))
        level = int(
            np.clip(power - int(np.log2(max(wanted, 1))), min(power, _LEVELS[0]), DEEPEST_LEVEL)
        )
        return 2 ** (power - level), [level]

    def _smoother(self) -> Smoother:
        runs = Runs.of(self.codes, self.data.offsets)
        goes_on = np.r_[(np.diff(runs.cases) == 0) & (runs.values[1:] >= 0), False]
        known = runs.values >= 0
        shares = np.bincount(self.codes[self.own.rows], minlength=self.count) / len(self.own.rows)
        lengths = runs.lengths[known] / self.tracks.hop
        return Smoother.of(runs.values[known], lengths, goes_on[known], shares)

    def _examples(self, version: Version, share: int = 1) -> Examples:
        moments = [own[self.rng.integers(share) :: share] for own in self.moments]
        moments = moments if any(map(len, moments)) else self.moments
        where = (self.data, self.stretches, moments)
        return examples_of(*where, self.tracks, self.measures, version, self.rng)

    def _taught(self, varied: bool) -> Examples:
        if varied not in self.taught:
            # Neighbouring moments are much alike, so a copy need not have them all.
            copies = [self._examples(version, share=2) for version in self.versions[varied]]
            self.taught[varied] = Examples.joined([self.own, *copies]) if copies else self.own
        return self.taught[varied]

    def _columns(self, level: int) -> np.ndarray:
        return np.flatnonzero(self.measures.table[:, LEVEL] <= level)

    def _trees(
        self, examples: Examples, allowed: np.ndarray, columns: np.ndarray, most: int, rounds: int
    ) -> Trees:
        rows = np.flatnonzero(allowed[examples.rows] & (self.codes[examples.rows] >= 0))
        if not len(rows):
            raise InputError("There are too few labelled rows to learn from. Add recordings.")
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, most).astype(int))]
        values, targets = examples.values[np.ix_(rows, columns)], self.targets[examples.rows[rows]]
        return Trees.fit(values, targets, self.count, rounds, self.seed)


def _calibration(chances: np.ndarray, truth: np.ndarray) -> float:
    """The power that gives the least log loss. A little doubt keeps a flawless run from
    claiming certainty."""
    logs = np.log(np.maximum(chances[:: 1 + len(truth) // _TUNING_MOMENTS], 1e-30))
    doubt = 1 / (len(logs) + 2)
    right = logs[np.arange(len(logs)), truth[:: 1 + len(truth) // _TUNING_MOMENTS]]
    gain = ((1 - doubt) * right + doubt * logs.mean(axis=1)).sum()
    losses = [np.log(np.exp(k * logs).sum(axis=1)).sum() - k * gain for k in _SHARPNESS]
    return float(_SHARPNESS[np.argmin(losses)])
