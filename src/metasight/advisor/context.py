"""What stands beside a prediction: similar datasets, its drivers, and reasons for caution."""

import numpy as np
import pandas as pd

from metasight.advisor.inputs import family_of
from metasight.advisor.model import Forecast, Model
from metasight.advisor.training_set import Catalogue
from metasight.measures.plan import measure_of
from metasight.metrics import CLASSIFICATION
from metasight.table.fingerprint import fingerprint, same_features
from metasight.table.prepare import Prepared

_SIMILAR = 5
_DRIVERS = 5
_FEW_LINEAGES = 30


def similar(catalogue: Catalogue, model: Model, latent: np.ndarray) -> pd.DataFrame:
    known = catalogue.datasets
    distances = np.linalg.norm(model.known_latent - latent, axis=1)
    nearest: dict[str, int] = {}
    for at in np.argsort(distances, kind="stable").tolist():
        nearest.setdefault(known["lineage"][at], at)
        if len(nearest) == _SIMILAR:
            break
    rows = list(nearest.values())
    facts = ("rows", "features", "classes")[: 3 if catalogue.task == CLASSIFICATION else 2]
    scores = model.known_scores[rows].astype(float)
    return pd.DataFrame(
        {
            "distance": distances[rows],
            **{fact: [known[fact][at] for at in rows] for fact in facts},
            "best": [catalogue.learners[at] for at in np.nanargmax(scores, axis=1)],
            "score": (catalogue.sign * np.nanmax(scores, axis=1)).round(6),
            "lineage": list(nearest),
        },
        index=pd.Index([known["dataset"][at] for at in rows], name="dataset"),
    )


def drivers(catalogue: Catalogue, model: Model, x: np.ndarray, learner: int) -> pd.DataFrame:
    effects = catalogue.sign * model.effects(x, learner)
    largest = [at for at in np.argsort(-np.abs(effects), kind="stable")[:_DRIVERS] if effects[at]]
    names = ["probes", *catalogue.features]
    values = np.append(model.layout.contrasts(x[None])[0, 0], x)
    return pd.DataFrame(
        {
            "value": values[largest],
            "effect": effects[largest],
            "meaning": [_meaning(names[at], at) for at in largest],
        },
        index=pd.Index([names[at] for at in largest], name="measure"),
    )


def _meaning(feature: str, position: int) -> str:
    if position == 0:
        return "Mean score of all the probes."
    return measure_of(feature).meaning if family_of(feature) else "An imported meta-feature."


def cautions(catalogue: Catalogue, model: Model, table: Prepared, forecast: Forecast) -> list[str]:
    known, notes = catalogue.datasets, _recognition(catalogue, table)
    sizes = {
        "rows": len(table.columns),
        "features": len(table.columns.names),
        "classes": len(table.classes or ()),
    }
    for what, size in sizes.items():
        most = max(filter(None, known[what]), default=None)
        if most is not None and size > most:
            notes.append(
                f"This table is larger than any that the model knows: {size:,} {what} against "
                f"{most:,}. The figures are extrapolated; verify (--verify) measures them."
            )
    if forecast.prediction.novelty[0] > model.intervals.unusual[0]:
        notes.append(
            "This table is unlike those that the model learned from, so its intervals are wider. "
            "Check the advice with verify (--verify)."
        )
    if (count := len(set(known["lineage"]))) < _FEW_LINEAGES:
        notes.append(f"The model knows only {count} unrelated tables, so its intervals are rough.")
    return notes


def _recognition(catalogue: Catalogue, table: Prepared) -> list[str]:
    known, shape = catalogue.datasets, table.columns.values.shape
    listed = zip(
        known["dataset"], known["fingerprint"], known["rows"], known["features"], strict=True
    )
    candidates = {mark: name for name, mark, *size in listed if tuple(size) == shape and mark}
    if not candidates:
        return []
    own = fingerprint(table)
    if own in candidates:
        return [
            f"The model was trained on this table, as {candidates[own]!r}, so this advice may be "
            "more accurate than for a new one."
        ]
    return [
        f"The model knows these features as {name!r}, but with other labels."
        for mark, name in candidates.items()
        if same_features(mark, own)
    ][:1]
