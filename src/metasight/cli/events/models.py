"""Print a series model, and how it did on held-out data."""

from collections.abc import Sequence
from typing import Any

from metasight.cli import output
from metasight.cli.output import Format
lazy from metasight.events.timeline.estimators import RecordingEstimator
lazy from metasight.events.validation import HeldOut

_WIDEST_MATRIX = 56
_MOST_UNITS = 30

type Shown = tuple[dict[str, Any], list[dict[str, Any]]]


def show_model(
    model: Any,
    format: Format,
    count: int | None,
    held_out: HeldOut | None = None,
    notes: Sequence[str] = (),
) -> None:
    timeline = isinstance(model, RecordingEstimator)
    count = count and min(count, 3) if timeline and held_out else count
    own, rows = (_timeline if timeline else _conditions)(model, count)
    document = {"classes": model.model_.classes, "channels": model.layout_.channels, **own}
    document["notes"] = list(dict.fromkeys([*notes, *model.notes]))
    if held_out is not None:
        scores, rows = _held_out(held_out, format)
        document |= scores
    if format is not Format.table:
        output.show(format, document, rows)
        return
    output.say(model.rules(count))
    if held_out is None:
        return
    output.say("", str(held_out))
    if held_out.confusion is not None:
        output.table(rows, title="\nRecall and confusion matrix:")
    if held_out.units != "cases":
        worst = held_out.by_unit.sort_values(
            ascending=held_out.confusion is not None, kind="stable"
        )
        title = f"\nBy {held_out.units}, the worst first" + (
            f" ({_MOST_UNITS} of {len(worst):,}):" if len(worst) > _MOST_UNITS else ":"
        )
        output.table(output.records(worst.head(_MOST_UNITS).rename(held_out.metric)), title=title)


def _timeline(model: Any, count: int | None) -> Shown:
    rows = model.top_conditions(count or 3)
    size = len(model.model_.trees.measure)
    return {"window": model.window_, "n_conditions": size, "conditions": rows}, rows


def _conditions(model: Any, count: int | None) -> Shown:
    conditions, names = model.top_conditions(count), model.model_.outputs
    document = {
        "intercept": model.intercept_,
        "n_conditions": model.n_conditions_,
        "conditions": [condition.to_dict() for condition in conditions],
    }
    rows = [
        {
            "condition": str(condition),
            **{f"weight {name}": condition.weights.get(name, 0.0) for name in names},
            **{f"support {name}": condition.support[name] for name in names},
        }
        for condition in conditions
    ]
    start = {f"weight {name}": w for name, w in zip(names, model.intercept_, strict=True)}
    return document, [*rows, {"condition": "START", **start}]


def _held_out(held_out: HeldOut, format: Format) -> Shown:
    low, high = held_out.interval
    document: dict[str, Any] = {held_out.metric: held_out.score, "low": low, "high": high}
    document |= {"baseline": held_out.baseline, "held_out": held_out.units}
    if held_out.units != "cases":
        document["subjects"] = held_out.by_unit.to_dict()
    if held_out.spells is not None:
        document["spells"] = held_out.spells.to_dict()
    if held_out.confusion is None:
        return document, output.records(held_out.by_unit.rename("rmse"))
    document |= {"recall": held_out.recall.to_dict(), "confusion": held_out.confusion.to_numpy()}
    rows = []
    for name, counts in held_out.confusion.iterrows():
        cells = {f"as {other}": count for other, count in counts.items()}
        if format is Format.table and sum(len(it) + 3 for it in cells) > _WIDEST_MATRIX:
            # Too wide for a terminal, so only the cells above 0 are listed.
            found = counts[counts > 0].sort_values(ascending=False, kind="stable")
            cells = {"predicted as": ", ".join(f"{other}: {n}" for other, n in found.items())}
        size = "rows" if held_out.spells else "cases"
        rows.append({"class": name, size: counts.sum(), "recall": held_out.recall[name], **cells})
    return document, rows
