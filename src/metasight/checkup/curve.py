"""The learning curve: measured on parts of the table, and carried on to more rows."""

import math

import numpy as np
import pandas as pd

from metasight.checkup.exam import NOTABLE, Exam
from metasight.checkup.trial import Trial

_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_TRAINING_ROWS = 10
# The weights of `signs_of_gain`, from `benchmarks/check_curve.py --choose`.
WEIGHTS = {
    "classification": (0.009, 0.148, 0.21, 0.035, 0.187, 0.681),
    "regression": (-0.011, 0.178, 0.22, 0.129, 0.073, 0.646),
}
# An error that falls with the root of the rows gains this much of the last gain at each doubling.
_DECAY = math.sqrt(0.5)
_NINETY = 1.645
# The standard error of a foretold gain, as a share of it.
_DOUBT = 0.7
# Past this share of what the score lacks, a gain is worth having however high the score is.
_WORTHWHILE = 0.25


def learning_curve(exam: Exam) -> pd.DataFrame:
    """By rows: the score, its 90% interval, and whether it was measured."""
    scores, trial, perfect = measured(exam.trial), exam.trial, exam.metric.perfect
    noise, rows = trial.standard_error, len(exam.whole.features)
    fall = max(float(signs_of_gain(exam, scores) @ WEIGHTS[exam.metric.task]), 0)
    points = {size: (score, noise, True) for size, score in scores.items()}
    # The curve is by the user's own count, of which a few rows may not be scored.
    own = rows if exam.given.request is None else len(exam.given.request["X"])
    points = {round(size * own / rows): point for size, point in points.items()}
    for times in (1, 2, 4):
        doublings = math.log2(times * rows / len(trial.y))
        left = math.exp(-fall * (1 - _DECAY**doublings) / (1 - _DECAY))
        score = perfect + (trial.score - perfect) * left
        if not exam.beats_chance and exam.loss(score, exam.guess) > 0:
            score = max(trial.score, exam.guess, key=lambda it: exam.loss(it, exam.guess))
        doubt = math.hypot(noise, _DOUBT * (score - trial.score))
        points.setdefault(times * own, (score, doubt, False))
    found = pd.DataFrame.from_dict(points, "index", columns=["score", "noise", "measured"])
    margin = _NINETY * found.pop("noise")
    found.insert(1, "low", (found["score"] - margin).clip(*exam.metric.bounds))
    found.insert(2, "high", (found["score"] + margin).clip(*exam.metric.bounds))
    return found.rename_axis("rows")


def outlook(exam: Exam, curve: pd.DataFrame) -> str:
    """Whether more rows or better columns are the better bet."""
    now, _, later = curve["score"].iloc[-3:]
    gain, lacking = exam.loss(later, now), exam.loss(exam.metric.perfect, now)
    figures = f"four times the rows should give about {exam.worded(later)}"
    if not exam.beats_chance:
        return "Better columns are the better bet: these show no signal for more rows to sharpen."
    if lacking < NOTABLE / 2:
        return "There is little left to gain, from more rows or from better columns."
    if gain >= min(NOTABLE, _WORTHWHILE * lacking):
        return f"More rows are a good bet: {figures}."
    return f"Better columns are the better bet: {figures}, which is little more."


def measured(trial: Trial) -> dict[int, float]:
    """The score by rows. Every size is tested on the same rows, so their differences are exact."""
    fits, rows = trial.fits[: trial.needed_folds * 2], len(trial.y)
    fewest = max(_FEWEST_TRAINING_ROWS, 2 * len(trial.table.classes or ()))
    base = trial.score - trial.score_of(fits)
    found = {}
    for share in _SHARES:
        if share * min(len(fit.train) for fit in fits) >= fewest:
            smaller = trial.each(lambda f, s=share: trial.refit(f, round(s * len(f.train))), fits)  # type: ignore[misc]
            found[round(share * rows)] = base + trial.score_of(smaller)
    return found | {rows: trial.score}


def signs_of_gain(exam: Exam, scores: dict[int, float]) -> np.ndarray:
    """What foretells the log of the factor by which twice the rows cut the error.

    They are that log at the last three doublings, the noise of the score, the columns per row,
    and how far the score is below guessing. Without signal only the last counts.
    """
    trial = exam.trial
    # A trace is added, so that perfect scores have a logarithm.
    lacking = np.array([exam.loss(exam.metric.perfect, s) for s in scores.values()]) + 0.002
    falls = np.pad(-np.diff(np.log(lacking)), (len(_SHARES) + 1 - len(lacking), 0))
    noise = abs(exam.loss(trial.standard_error, 0)) / lacking[-1]
    crowding = min(math.sqrt(trial.fits[0].seen.shape[1] / trial.effective_rows), 1)
    signs = np.array([*falls.clip(-1, 1.5), min(noise, 1), crowding]) * exam.beats_chance
    return np.append(signs, max(math.log(lacking[-1]), 0))
