"""Any series model in a file: arrays and versioned JSON. docs/formats.md has the layout."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from metasight.errors import InputError, StoredFileError
from metasight.events.channels import Channel, Source, source_from_json, source_to_json
from metasight.events.conditions.condition import ConditionTable
from metasight.events.conditions.forest import Forest
from metasight.events.conditions.scorer import Scorer
from metasight.events.familiarity import Reference
from metasight.events.intervals import Amounts
from metasight.events.kinds.registry import Kind, kind_of
from metasight.events.model import CaseModel
from metasight.events.slower import SlowerRates
from metasight.events.spaces import Space
from metasight.io.series.layout import Layout
from metasight.modelfile import open_model, save_model
lazy from metasight.events.timeline.measures import Measures
lazy from metasight.events.timeline.model import TimelineModel
lazy from metasight.events.timeline.smoothing import Smoother
lazy from metasight.events.timeline.tracks import Tracks
lazy from metasight.events.timeline.trees import Trees

# Format 1 held classifiers only, and gave all series models their name.
KIND, VERSION = "event classifier", 2
_TABLE = ("space_of", "parameters", "bounds", "counts")
_SCORER = ("weights", "intercept", "support", "sizes", "seen")

# As an alias, this loads the timeline's code only for a timeline.
type Model = CaseModel | TimelineModel
type Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Stored:
    """A fitted model with its estimator's parameters, the reader's choices and the notes."""

    model: Model
    settings: dict[str, Any]
    columns: dict[str, str]
    notes: tuple[str, ...]

    @property
    def estimator(self) -> str:
        sort = "Event" if isinstance(self.model, CaseModel) else "Recording"
        return sort + ("Regressor" if self.model.classes is None else "Classifier")


def save(stored: Stored, path: str | os.PathLike[str]) -> None:
    model = stored.model
    classes = None if model.classes is None else model.classes.tolist()
    if not all(isinstance(name, str | int | float) for name in classes or ()):
        raise InputError("Only classes that are text or numbers can be saved. Convert the labels.")
    header = {
        "classes": classes,
        "settings": {name: _to_json(value) for name, value in stored.settings.items()},
        "layout": asdict(model.layout),
        "columns": stored.columns,
        "notes": stored.notes,
    }
    arrays: Arrays = {}
    records: dict[str, Any]
    if isinstance(model, CaseModel):
        table = model.scorer.table
        header["spaces"] = [_space_to_json(space) for space in table.spaces]
        arrays |= {name: getattr(table, name) for name in _TABLE}
        arrays |= {name: getattr(model.scorer, name) for name in _SCORER}
        if model.scorer.stability is not None:
            arrays["stability"] = model.scorer.stability
        records = {"slower": model.slower, "forest": model.scorer.forest}
    else:
        header["timeline"] = {"piece": model.piece, "window": model.window}
        records = {it: getattr(model, it) for it in ("tracks", "measures", "trees", "smoother")}
    for name, record in {"reference": model.reference, "amounts": model.amounts, **records}.items():
        if record is not None:
            parts = {field.name: getattr(record, field.name) for field in fields(record)}
            own = {part: it for part, it in parts.items() if isinstance(it, np.ndarray)}
            arrays |= {f"{name}.{part}": array for part, array in own.items()}
            header[name] = {part: _to_json(it) for part, it in parts.items() if part not in own}
    save_model(path, KIND, VERSION, header, arrays)


def load(path: str | os.PathLike[str]) -> Stored:
    with open_model(path, KIND, VERSION) as (header, arrays):

        def record(name: str, make: Any) -> Any:
            if name not in header:
                return None
            parts = {part: _from_json(it) for part, it in dict(header[name]).items()}
            parts = {part: tuple(it) if isinstance(it, list) else it for part, it in parts.items()}
            own = (member.partition(".") for member in arrays)
            return make(
                **parts, **{part: arrays[f"{name}.{part}"] for at, _, part in own if at == name}
            )

        layout: Layout = record("layout", Layout)
        classes = None if header["classes"] is None else np.array(header["classes"])
        reference, amounts = record("reference", Reference), record("amounts", Amounts)
        _check_shared(layout, classes, reference, amounts)
        outputs = 1 if classes is None else len(classes)
        model: Model
        if "timeline" in header:
            makers = {"tracks": Tracks, "measures": Measures, "trees": Trees, "smoother": Smoother}
            parts = {name: record(name, make) for name, make in makers.items()}
            parts |= {"reference": reference, "classes": classes, "amounts": amounts}
            model = TimelineModel(layout, **parts, **header["timeline"])
            _check_timeline(model, outputs)
        else:
            spaces = [_space_from_json(it, path) for it in header["spaces"]]
            table = ConditionTable(spaces, *(arrays[name] for name in _TABLE))
            weighed = {name: arrays[name] for name in _SCORER}
            weighed |= {name: arrays[name] for name in arrays if name == "stability"}
            scorer = Scorer(table, **weighed, forest=record("forest", Forest))
            model = CaseModel(
                layout, scorer, classes, reference, record("slower", SlowerRates), amounts
            )
            _check_cases(model, outputs)
        settings = {name: _from_json(value) for name, value in dict(header["settings"]).items()}
        columns = {str(role): str(name) for role, name in dict(header["columns"]).items()}
        return Stored(model, settings, columns, tuple(header["notes"]))


def _space_to_json(space: Space) -> dict[str, Any]:
    return {
        "source": source_to_json(space.source),
        "kind": str(space.kind),
        "parameters": space.kind.parameters,
        "scale": space.scale,
        "order": space.order,
    }


def _space_from_json(space: Mapping[str, Any], path: str | os.PathLike[str]) -> Space:
    kind: Kind | None
    try:
        kind = kind_of(space["kind"])
    except InputError:
        kind = None
    if kind is None or list(kind.parameters) != space["parameters"]:
        raise StoredFileError(
            f"{path} uses the event kind {space['kind']!r} with the parameters "
            f"{space['parameters'][2:]}. Import the code that defines it before loading."
        )
    return Space(source_from_json(space["source"]), kind, space["scale"], space["order"])


def _check_shared(
    layout: Layout | None,
    classes: np.ndarray | None,
    reference: Reference | None,
    amounts: Amounts | None,
) -> None:
    if layout is None or not layout.channels or len(layout.symbolic) != len(layout.channels):
        raise ValueError("its list of channels is incomplete")
    if not all(isinstance(name, str) for name in layout.channels):
        raise ValueError("a channel's name is not text")
    steps = (layout.step, layout.pace, layout.slowest, layout.span + 1)
    if not all(0 < number < np.inf for number in steps):
        raise ValueError("its time step is not a number above 0")
    if (classes is None) == (amounts is None) or (classes is not None and classes.ndim != 1):
        raise ValueError("it has neither classes nor a numeric target")
    if reference is not None:
        reference.check(len(layout.channels))
    if amounts is not None:
        amounts.check()


def _check_cases(model: CaseModel, classes: int) -> None:
    """The kernels index with these arrays, and do not check."""
    scorer, table, size = model.scorer, model.scorer.table, len(model.scorer.table)
    shapes = [(size,), (size, 3), (size, 3, 2), (size,)]
    shapes += [(size, classes), (classes,), (size, classes), (classes,), (size, 2)]
    arrays = [getattr(table, name) for name in _TABLE] + [getattr(scorer, n) for n in _SCORER]
    kinds = "".join(array.dtype.kind for array in arrays)
    if [array.shape for array in arrays] != shapes or kinds not in ("iififffif", "iififffff"):
        raise ValueError("its arrays have the wrong shapes or types")
    if not np.array_equal(np.unique(table.space_of), np.arange(len(table.spaces))):
        raise ValueError("its conditions and spaces do not match")
    widths = np.array([len(space.kind.parameters) for space in table.spaces])[table.space_of]
    known = (table.parameters >= 0) & (table.parameters < widths[:, None])
    if not known.all() or (np.diff(table.space_of) < 0).any():
        raise ValueError("a condition is out of order or names an unknown parameter")
    if not all(np.isfinite(array).all() for array in arrays[4:-1]) or np.isnan(table.bounds).any():
        raise ValueError("it holds numbers that are not finite")
    if (table.counts < 1).any() or (scorer.sizes <= 0).any():
        raise ValueError("it holds counts below 1")
    _check_sources([space.source for space in table.spaces], Source, model.layout)
    if model.slower is not None:
        model.slower.check(size)
    if (kept := scorer.stability) is not None and (kept.shape != (size,) or not kept.max() <= 1):
        raise ValueError("its record of resamples is wrong")
    if scorer.forest is not None:
        scorer.forest.check(size, classes)


def _check_timeline(model: TimelineModel, outputs: int) -> None:
    needed = (
        model.tracks,
        model.measures,
        model.trees,
        model.reference,
        model.smoother or model.amounts,
    )
    if any(part is None for part in needed) or not model.piece >= 1:
        raise ValueError("a part of it is missing")
    _check_sources(model.tracks.sources, Channel, model.layout)
    model.tracks.check()
    model.measures.check(model.tracks)
    model.trees.check(len(model.measures), outputs)
    if model.smoother is not None:
        model.smoother.check(outputs)


def _check_sources(sources: Any, sort: type[Source], layout: Layout) -> None:
    if not all(isinstance(it, sort) and set(it.inputs) <= set(layout.channels) for it in sources):
        raise ValueError("a condition names an unknown channel")


def _to_json(setting: Any) -> Any:
    if isinstance(setting, Mapping):
        return {"pairs": [[_to_json(key), _to_json(value)] for key, value in setting.items()]}
    if isinstance(setting, list | tuple | set | range | np.ndarray):
        return [_to_json(item) for item in setting]
    if isinstance(setting, np.random.RandomState | np.random.Generator):
        return None
    return str(kind_of(setting)) if callable(setting) else source_to_json(setting)


def _from_json(setting: Any) -> Any:
    if isinstance(setting, list):
        return [_from_json(item) for item in setting]
    if isinstance(setting, dict) and "pairs" in setting:
        return dict(setting["pairs"])
    return source_from_json(setting)
