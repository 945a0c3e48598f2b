"""An `EventClassifier` in a file: arrays and versioned JSON. docs/series.md has the layout."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from metasight.errors import InputError, StoredFileError
from metasight.events.channels import Source, source_from_json, source_to_json
from metasight.events.conditions.condition import ConditionTable
from metasight.events.conditions.scorer import Scorer
from metasight.events.kinds.registry import Kind, kind_of
from metasight.events.spaces import Space
from metasight.io.series.layout import Layout
from metasight.modelfile import open_model, save_model

KIND, VERSION = "event classifier", 1
_TABLE = ("space_of", "parameters", "bounds", "counts")
_SCORER = ("weights", "intercept", "support", "sizes", "seen")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    scorer = model.scorer_
    classes = model.classes_.tolist()
    if not all(isinstance(name, str | int | float) for name in classes):
        raise InputError("Only classes that are text or numbers can be saved. Convert the labels.")
    header = {
        "classes": classes,
        "settings": {name: _to_json(value) for name, value in model.get_params().items()},
        "layout": asdict(model.layout_),
        "columns": model.columns_,
        "notes": model.notes,
        "spaces": [
            {
                "source": source_to_json(space.source),
                "kind": space.kind.name,
                "parameters": space.kind.parameters,
                "scale": space.scale,
                "order": space.order,
            }
            for space in scorer.table.spaces
        ],
    }
    arrays = {name: getattr(scorer.table, name) for name in _TABLE}
    arrays |= {name: getattr(scorer, name) for name in _SCORER}
    save_model(path, KIND, VERSION, header, arrays)


def load(make: Any, path: str | os.PathLike[str]) -> Any:
    with open_model(path, KIND, VERSION) as (header, arrays):
        settings = {name: _from_json(value) for name, value in dict(header["settings"]).items()}
        model = make(**settings)
        model.classes_ = np.array(header["classes"])
        layout = header["layout"]
        channels, symbolic = tuple(layout["channels"]), tuple(layout["symbolic"])
        model.layout_ = Layout(channels, symbolic, float(layout["step"]), float(layout["span"]))
        model.columns_, model.notes = dict(header["columns"]), tuple(header["notes"])
        spaces = [
            Space(source_from_json(it["source"]), _kind(it, path), it["scale"], it["order"])
            for it in header["spaces"]
        ]
        table = ConditionTable(spaces, *(arrays[name] for name in _TABLE))
        model.scorer_ = Scorer(table, *(arrays[name] for name in _SCORER))
        _check(model.scorer_, len(model.classes_), model.layout_)
    return model


def _kind(space: Mapping[str, Any], path: str | os.PathLike[str]) -> Kind:
    try:
        kind = kind_of(space["kind"])
    except InputError:
        kind = None
    if kind is None or list(kind.parameters) != space["parameters"]:
        raise StoredFileError(
            f"{path} uses the event kind {space['kind']!r} with the parameters "
            f"{space['parameters'][2:]}. Import the code that defines it before loading."
        )
    return kind


def _check(scorer: Scorer, classes: int, layout: Layout) -> None:
    """The kernels index with these arrays, and do not check."""
    table, size = scorer.table, len(scorer.table)
    shapes = [(size,), (size, 3), (size, 3, 2), (size,)]
    shapes += [(size, classes), (classes,), (size, classes), (classes,), (size, 2)]
    arrays = [getattr(table, name) for name in _TABLE] + [getattr(scorer, n) for n in _SCORER]
    if [a.shape for a in arrays] != shapes or "".join(a.dtype.kind for a in arrays) != "iififffif":
        raise ValueError("its arrays have the wrong shapes or types")
    if not np.array_equal(np.unique(table.space_of), np.arange(len(table.spaces))):
        raise ValueError("its conditions and spaces do not match")
    widths = np.array([len(space.kind.parameters) for space in table.spaces])[table.space_of]
    known = (table.parameters >= 0) & (table.parameters < widths[:, None])
    if not known.all() or (np.diff(table.space_of) < 0).any():
        raise ValueError("a condition is out of order or names an unknown parameter")
    if not all(np.isfinite(array).all() for array in arrays[4:-1]) or not layout.step > 0:
        raise ValueError("it holds numbers that are not finite")
    for space in table.spaces:
        if not isinstance(space.source, Source) or set(space.source.inputs) - set(layout.channels):
            raise ValueError("a condition names an unknown channel")


def _to_json(setting: Any) -> Any:
    if isinstance(setting, Mapping):
        return {"pairs": [[_to_json(key), _to_json(value)] for key, value in setting.items()]}
    if isinstance(setting, list | tuple | set | range | np.ndarray):
        return [_to_json(item) for item in setting]
    if isinstance(setting, np.random.RandomState | np.random.Generator):
        return None
    return kind_of(setting).name if callable(setting) else source_to_json(setting)


def _from_json(setting: Any) -> Any:
    if isinstance(setting, list):
        return [_from_json(item) for item in setting]
    if isinstance(setting, dict) and "pairs" in setting:
        return dict(setting["pairs"])
    return source_from_json(setting)
