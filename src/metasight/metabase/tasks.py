"""What a build asks of its workers, and the rows that their answers become."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from metasight.learners.learner import Learner
from metasight.learners.scoring import Run, calibration_seconds, cross_validate
from metasight.measures import registry
from metasight.measures.describe import describe
from metasight.measures.plan import measure_of, output_names, settings_key
from metasight.metabase.database import rounded, to_json
from metasight.metabase.limited import Stopped
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table.prepare import Prepared

SUMMARIES = ("min", "mean", "max", "sd")
_REPEATS = 3
# A number tells more than a class, so its score settles on fewer rows.
_REPEATED_BELOW_ROWS = {CLASSIFICATION: 1_000, REGRESSION: 250}
_SCORE_DIGITS = 5
_FEATURE_DIGITS = 7


@dataclass(frozen=True)
class Family:
    """A family of measures as a metabase stores it: `key` changes when its values would."""

    name: str
    key: str
    outputs: list[str]


def stored_families(families: str | Collection[str], seed: int) -> list[Family]:
    """The chosen families, and with "all" those that the user has registered too."""
    chosen = {
        registry.RELATIVE if name.endswith(".relative") else measure_of(name).family
        for name in output_names(families=families)
    }
    if "all" in families:
        chosen |= {measure.family for measure in registry.measures()}
    found = []
    for name in sorted(chosen):
        settings = {"families": [name], "summaries": SUMMARIES, "seed": seed}
        found.append(Family(name, settings_key(**settings), output_names(**settings)))
    return found


def scoring_task(table: Prepared, learner: Learner, seed: int) -> Callable[[], Run]:
    return partial(_score, table, learner, seed)


def describing_task(table: Prepared, families: list[Family], seed: int) -> Callable[[], Any]:
    # A worker has only the built-in measures, so the user's travel with the task.
    users = {
        name: node
        for name, node in registry.NODES.items()
        if not node.function.__module__.startswith("metasight.")
    }
    return partial(_describe, table, families, seed, users)


def run_row(content: str, learner: Learner, seed: int, run: Run | Stopped) -> tuple:
    if isinstance(run, Stopped):
        run = Run(run.status, run.message)
    folds = {
        name: rounded(values, 3 if name == "seconds" else _SCORE_DIGITS)
        for name, values in run.folds.items()
    }
    calibration = run.calibration and rounded([run.calibration], 3)[0]
    return content, learner.definition, seed, run.status, run.message, calibration, to_json(folds)


def _score(table: Prepared, learner: Learner, seed: int) -> Run:
    repeated = (
        len(table.columns) < _REPEATED_BELOW_ROWS[str(table.task.kind)] and table.times is None
    )
    run = cross_validate(table, learner, seed=seed, repeats=_REPEATS if repeated else 1)
    return replace(run, calibration=calibration_seconds())


def _describe(
    table: Prepared, families: list[Family], seed: int, users: dict[str, registry.Node]
) -> dict[str, str]:
    """Each family's values as JSON, by its key."""
    registry.load_built_ins()
    registry.NODES.update(users)
    names = [family.name for family in families]
    values = describe(table, families=names, summaries=SUMMARIES, seed=seed, n_jobs=1).values
    return {
        family.key: to_json(rounded(values[family.outputs], _FEATURE_DIGITS)) for family in families
    }
