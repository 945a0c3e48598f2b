"""Nested dataclasses of arrays, to and from the flat form of a model file."""

from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

_ARRAYS = tuple[np.ndarray, ...]


def flatten(part: Any, prefix: str = "") -> dict[str, np.ndarray]:
    if isinstance(part, np.ndarray):
        return {prefix.rstrip("."): part}
    if isinstance(part, tuple):
        members = {str(at): member for at, member in enumerate(part)}
    else:
        members = {field.name: getattr(part, field.name) for field in fields(part)}
    return {
        key: array
        for name, member in members.items()
        for key, array in flatten(member, f"{prefix}{name}.").items()
    }


def restore(kind: Any, arrays: dict[str, np.ndarray], prefix: str = "") -> Any:
    if kind == _ARRAYS:
        return tuple(
            arrays[f"{prefix}{at}"] for at in range(sum(k.startswith(prefix) for k in arrays))
        )
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return arrays[prefix.rstrip(".")]
    hints = get_type_hints(kind)
    return kind(*(restore(hints[f.name], arrays, f"{prefix}{f.name}.") for f in fields(kind)))
