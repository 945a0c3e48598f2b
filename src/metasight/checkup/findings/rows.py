"""Rows that repeat, contradict one another, or seem to have the wrong label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metasight.checkup.exam import SERIOUS, Exam
from metasight.checkup.finding import Finding, row_listing
from metasight.checkup.model import likeliest_slope
from metasight.measures.probe.boosting import softmax
from metasight.table.copies import equal_rows, find_copies

# A label is doubted where another class is this many times as likely, and where the row gets far
# less belief than its class's rows do and nearly as much as the other's do. Chosen with
# `benchmarks/check_quality.py labels --choose`.
_ODDS, _UNLIKE_OWN, _LIKE_RIVAL = 7, 0.6, 0.8
# Times the miss that one row in ten passes. For normal errors that is over six deviations.
_FAR_MISS = 4
_BLOCK_CELLS = 2_000_000


def copies(exam: Exam) -> Iterator[Finding]:
    task = exam.whole.task
    codes = find_copies(exam.whole.features, task) if task.copies is None else task.copies
    if codes is None:
        return
    rows = tuple(exam.whole.positions[pd.Series(codes).duplicated()].tolist())
    evidence = f"{len(rows):,} row(s) are copies of earlier ones: row {row_listing(rows)}."
    remedy = "Remove them, or resample only after a split."
    if task.copies is None or task.groups is not None or task.times is not None:
        yield Finding("copies", (), evidence, "They do not move the score here.", remedy, rows=rows)
        return
    score, honest = exam.shuffled(copies=None).score, exam.trial.score
    effect = (
        f"Shuffled folds would give {exam.worded(score)}. With each copy kept beside its original, "
        f"as here, it is {exam.worded(honest)}."
    )
    serious = exam.loss(score, honest) >= SERIOUS
    yield Finding("copies", (), evidence, effect, remedy, serious, rows, score, honest)


def conflicts(exam: Exam) -> Iterator[Finding]:
    table = exam.whole
    if (sets := equal_rows(table.features.values)) is None:
        return
    labelled = pd.factorize(sets * len(sets) + pd.factorize(table.y)[0])[0]
    agreeing = np.bincount(labelled)[labelled]
    disputed = np.flatnonzero(agreeing < np.bincount(sets)[sets])
    if not len(disputed):
        return
    disputed = disputed[np.argsort(sets[disputed], kind="stable")]
    rows = tuple(table.positions[disputed].tolist())
    effect = "No model can get them all right."
    if table.classes is not None:
        best = pd.Series(agreeing).groupby(sets).max().sum() / len(sets)
        effect = f"No model can get over {np.floor(best * 1000) / 1000:.1%} of the rows right."
    # Where most rows have equals, the columns simply have few values.
    coarse = 2 * sets.max() < len(sets) and table.task.copies is None
    yield Finding(
        "conflicts",
        (),
        f"{len(rows):,} rows equal another row but have a different target: "
        f"row {row_listing(rows)}.",
        effect,
        "Only further columns can tell them apart." if coarse else "Check which of them is right.",
        rows=rows,
    )


def mislabelled(exam: Exam) -> Iterator[Finding]:
    if not exam.beats_chance:
        return
    rows, predictions = _predicted(exam)
    y = exam.whole.task.rows(rows).y
    assert y is not None
    doubt = (_doubted_classes if exam.whole.classes else _far_misses)(y, predictions)
    if len(doubt):
        listed = tuple(exam.whole.positions[rows[doubt]].tolist())
        what = "another class" if exam.whole.classes else "a far different target"
        yield Finding(
            "mislabelled",
            (),
            f"{len(listed):,} row(s) look like rows with {what}, the clearest first: "
            f"row {row_listing(listed)}.",
            f"They are {len(listed) / len(rows):.1%} of the rows, and each counts against a model.",
            "Check their labels at the source. Some are only hard cases: do not just remove them.",
            rows=listed,
        )


def _predicted(exam: Exam) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the whole table, and predictions from a model that did not learn from them."""
    tested, predictions = exam.trial.held_out
    whole, fit = exam.whole, exam.trial.fits[-1]
    if exam.table is whole:
        return tested, predictions
    drawn = whole.positions.searchsorted(exam.table.positions)
    others = np.delete(np.arange(len(whole.features)), drawn)
    # The sample numbers its levels anew, by their counts in it.
    blocks = np.array_split(others, len(others) * fit.seen.shape[1] // _BLOCK_CELLS + 1)
    parts = exam.trial.each(
        lambda rows: fit.model.predict(
            fit.encoding.apply(whole.features.rows(rows).coded_like(exam.table.features))
        ),
        blocks,
    )
    return np.append(drawn[tested], others), np.vstack([predictions, *parts])


def _doubted_classes(y: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Rows typical of another class and unlike their own, each class by its own standard."""
    # The quick model is cautious, and flipped labels in easy tables would pass for hard cases.
    logs, some = np.log(chances + 1e-12), np.random.default_rng(0).permutation(len(y))
    slope = likeliest_slope(logs[some], np.zeros(chances.shape[1]), y[some])
    chances = softmax(max(slope, 1) * logs, axis=1)
    own = chances[np.arange(len(y)), y]
    sizes = np.bincount(y, minlength=chances.shape[1])
    usual = np.bincount(y, own, len(sizes)) / np.maximum(sizes, 1)
    rival, best = chances.argmax(axis=1), chances.max(axis=1)
    doubted = np.flatnonzero(
        (best > _ODDS * own) & (own < _UNLIKE_OWN * usual[y]) & (best >= _LIKE_RIVAL * usual[rival])
    )
    return doubted[np.argsort(own[doubted], kind="stable")]


def _far_misses(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Against the misses of rows with like predictions, since large values vary more."""
    misses = pd.Series(np.abs(y - predictions[:, 0]))
    alike = pd.Series(predictions[:, 0]).rank(method="first") * 5 // (len(y) + 1)
    # A high quantile, so that the ordinary tail of a skewed target is not listed.
    usual = misses.groupby(alike).transform("quantile", 0.9).clip(lower=misses.mean())
    times = (misses / usual).to_numpy()
    doubted = np.flatnonzero(times > _FAR_MISS)
    return doubted[np.argsort(-times[doubted], kind="stable")]
