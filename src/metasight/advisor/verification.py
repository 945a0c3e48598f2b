"""From advice to a model: really run the top learners, and say how to build the best."""

from collections.abc import Callable

import pandas as pd

from metasight.errors import InputError
from metasight.learners.evaluate import Evaluation, evaluation
from metasight.learners.portfolio import PORTFOLIO, find_learner
from metasight.learners.scoring import Run, cross_validate, summarise
from metasight.table import roles
from metasight.table.prepare import Prepared


def check_request(verify: int, budget: float | None) -> None:
    if verify < 0 or verify != int(verify):
        raise InputError(f"verify is a number of learners, 0 or more, not {verify!r}.")
    if budget is not None and not budget > 0:
        raise InputError(f"budget is a number of seconds above zero, not {budget!r}.")


def run_top(
    table: Prepared,
    scores: pd.DataFrame,
    *,
    count: int,
    budget: float | None,
    seed: int,
    progress: Callable[[int, int, str], None] | None,
) -> Evaluation:
    """Run learners in the advised order, passing over those expected to outlast the budget."""
    wanted = count or len(scores)
    runs: dict[str, Run] = {}
    spent, notes = 0.0, []
    for name, expected in scores["seconds"].items():
        if len(runs) == wanted:
            break
        if budget is not None and spent + expected > budget:
            notes.append(f"Did not run {name}: its {expected:.2g} s would exceed the budget.")
            continue
        if not is_runnable(name):
            raise InputError(f"{name!r} was scored elsewhere, so it cannot be verified here.")
        if progress:
            progress(len(runs), wanted, name)
        runs[name] = cross_validate(table, find_learner(name), seed=seed)
        spent += summarise(runs[name].folds).get("seconds", 0)
    return evaluation(runs, str(table.task.kind), notes)


def is_runnable(name: str) -> bool:
    parts = name.replace(":", ".").split(".")
    return name in PORTFOLIO or (len(parts) > 1 and all(map(str.isidentifier, parts)))


def pipeline_code(name: str, seed: int, table: Prepared) -> str | None:
    """It names each column whose role was a judgement, which other rows might not repeat."""
    if not is_runnable(name):
        return None
    schema, options = table.schema, dict(table.options)
    misleading = [*schema.having(roles.ROW_NUMBER.name), *schema.having(roles.IDENTIFIER.name)]
    options["drop"] = [*options["drop"], *misleading]
    features = [found.name for found in table.candidates if found.name in table.features.names]
    options["keep"] = [*options["keep"], *features]
    options["groups"] = next(iter(schema.having(roles.GROUP.name)), options["groups"])
    given = "".join(f", {k}={value!r}" for k, value in ({"seed": seed} | options).items() if value)
    return f"model = metasight.make_learner({name!r}{given}).fit(X, y)"
