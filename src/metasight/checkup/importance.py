"""Which columns matter, and how the target moves with each."""

import numpy as np
import pandas as pd

from metasight.checkup.conditions import DATED, cuts, worded
from metasight.checkup.exam import Exam
from metasight.checkup.trial import Fit, Trial
from metasight.table import roles
from metasight.table.columns import Columns, level_codes
from metasight.table.encoders.calendar import repeating_parts
from metasight.table.encoders.training import Training
from metasight.table.encoders.words import telling_words
from metasight.table.grouping import explained

# Swaps per column, which puts the noise of swapping well under that of the rows.
_SWAPS = 3_000
_BLOCK_CELLS = 500_000
_MOST_LEADING, _PARTS = 6, 8
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def importances(trial: Trial) -> pd.DataFrame:
    """The squared error that held-out rows gain when a column is swapped for another row's.

    It is a share of a guess's squared error. No test row was learned from, so a column gains
    nothing by having many values. `noise` is the standard error.
    """
    names, fits = trial.table.features.names, trial.fits[: trial.needed_folds * 2]
    parts = trial.each(lambda fit: _gains(trial, fit, _SWAPS // len(fits)), fits)
    sums, squares, count = (sum(part[at] for part in parts) for at in range(3))
    rows = min(count, len(trial.y))
    noise = np.sqrt(np.maximum(squares / count - (sums / count) ** 2, 0) / rows)
    found = pd.DataFrame(
        {"importance": sums / count, "noise": noise}, pd.Index(names, name="column")
    )
    return found.sort_values("importance", ascending=False, kind="stable")


def leading(columns: pd.DataFrame) -> list[str]:
    """Those that stand clear of their noise, and are not trivial beside the first."""
    importance = columns["importance"]
    clear = (importance > 2 * columns["noise"]) & (importance > 0.01 * importance.max())
    return list(columns.index[clear][:_MOST_LEADING])


def column_table(exam: Exam, *, brief: bool = False) -> pd.DataFrame:
    """Every column that was not dropped. Those that learners do not see have no importance."""
    schema, features = exam.whole.schema, exam.whole.features
    gaps = dict(zip(features.names, np.isnan(features.values).mean(axis=0), strict=True))
    for name in set(schema.names) - set(gaps):
        gaps[name] = np.nan if (cells := exam.cells(name)) is None else cells.isna().mean()
    found = pd.DataFrame(
        {"role": schema.roles, "gaps": [gaps[name] for name in schema.names]},
        pd.Index(schema.names, name="column"),
    )
    trial = exam.trial.of(exam.table) if brief else exam.trial
    found = found.join(importances(trial).reindex(found.index, fill_value=0.0))
    return found.sort_values("importance", ascending=False, kind="stable")


def effect(exam: Exam, name: str) -> pd.DataFrame:
    """By stretch, level or word of the column: its rows, and each class's share or the mean."""
    table = exam.table
    column = table.features.select([table.features.names.index(name)])
    parts = _parts(column, exam)
    parts["empty"] = np.isnan(column.values[:, 0])
    parts = {label: rows for label, rows in parts.items() if rows.any()}
    means = [exam.trial.targets[rows].mean(axis=0) for rows in parts.values()]
    found = pd.DataFrame(means, pd.Index(list(parts), name=name), table.classes or ("mean",))
    found.insert(0, "rows", [int(rows.sum()) for rows in parts.values()], allow_duplicates=True)
    found.attrs["ordered"] = column.levels[0] is None
    return found


def _gains(trial: Trial, fit: Fit, swaps: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Per column, the sum of the gains and of their squares; and how many there are."""
    features, random = trial.table.features, np.random.default_rng(trial.seed)
    outputs = fit.encoding.outputs(features)
    sources = np.array([(at, at if second is None else second) for _, at, second in outputs])
    count = len(features.names)
    rows = np.resize(random.permutation(len(fit.test)), min(swaps, 8 * len(fit.test)))
    sums, squares = np.zeros((2, count))
    cells = len(rows) * count * trial.targets.shape[1]
    for block in np.array_split(rows, min(cells // _BLOCK_CELLS + 1, len(rows))):
        donors = fit.unseen[random.integers(len(fit.test), size=len(block))]
        scores = fit.model.swapped_scores(fit.unseen[block], donors, sources, count)
        gains = trial.unexplained(fit.test[block], fit.model.predictions(scores))
        gains -= trial.unexplained(fit.test[block], fit.predictions[block])[:, None]
        sums, squares = sums + gains.sum(axis=0), squares + (gains**2).sum(axis=0)
    return sums, squares, len(rows)


def _parts(column: Columns, exam: Exam) -> dict[str, np.ndarray]:
    values, levels, role = column.values[:, 0], column.levels[0], column.roles[0]
    training = Training(exam.table.task, exam.seed)
    if role == roles.TEXT.name:
        return telling_words(column, training)
    if levels is not None:
        return {level: values == code for code, level in enumerate(levels[:_PARTS])}
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= _PARTS:
        return {worded(value, role in DATED): values == value for value in distinct.tolist()}
    bounds = cuts(values, _PARTS)
    stretch = np.where(np.isnan(values), -1, np.searchsorted(bounds, values))
    labels = [f"≤ {worded(bound, role in DATED)}" for bound in bounds]
    labels.append(f"> {worded(bounds[-1], role in DATED)}")
    views = [(stretch, labels)]
    if role in DATED:
        cycles = repeating_parts(values)
        named = {
            "weekday": list(_WEEKDAYS),
            "hour": [f"{hour} h" for hour in range(24)],
            "month": [f"month {month + 1}" for month in range(12)],
        }
        views += [(level_codes(cycles[part]), named[part]) for part in named if part in cycles]
    # A date is shown by whichever of its parts tells most.
    codes, labels = max(views, key=lambda view: explained(view[0] + 1, training.targets[:, 0]))
    return {label: codes == code for code, label in enumerate(labels)}
