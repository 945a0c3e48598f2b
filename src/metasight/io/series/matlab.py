"""A MATLAB file's signals as a table: a column for each vector, or for each column of a matrix."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.io import matlab

from metasight.errors import InputError, listing
from metasight.io.series.hints import by_name
from metasight.io.table import Contents

_RATE = re.compile(r"(?i)(.*\.)?(fs|sr|srate|sfreq|sampl(e|ing)_?(rate|freq(uency)?))")
# Some archives number each file's variables, as in X118_DE_time.
_FILE_NUMBER = re.compile(r"^[A-Za-z]\d{2,}_")


def read_mat(path: Path) -> Contents:
    try:
        variables = dict(_arrays(matlab.loadmat(path, simplify_cells=True)))
    except NotImplementedError:
        raise InputError("It is a MATLAB 7.3 file. Save it again with save(..., '-v7').") from None
    except (matlab.MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise InputError(f"It is damaged or not a MATLAB file ({error}).") from None
    if (trials := _trials(variables)) is not None:
        return trials
    lengths = Counter(max(a.shape) for a in variables.values() if a.ndim in (1, 2) and a.size > 1)
    if not lengths:
        raise InputError("It holds no vector or matrix of numbers. Save one recording per file.")
    rows = max(lengths)
    signals = {n: a for n, a in variables.items() if a.ndim in (1, 2) and rows in a.shape}
    numbers = {found[0] if (found := _FILE_NUMBER.match(name)) else "" for name in signals}
    prefix = numbers.pop() if len(numbers) == 1 else ""
    columns = {}
    for name, array in signals.items():
        name = name.removeprefix(prefix)
        if array.ndim == 1:
            columns[name] = array
        else:
            channels = array.T if len(array) == rows else array
            columns |= {f"{name}_{number}": it for number, it in enumerate(channels, 1)}
    rest = [name for name in variables if name not in signals]
    notes = []
    for name in filter(_RATE.fullmatch, rest):
        if variables[name].size == 1 and variables[name] > 0 and not by_name("time", columns):
            columns = {"time": np.arange(rows) / float(variables[name]), **columns}
            notes.append(f"Took {name!r} as the sampling rate.")
            rest.remove(name)
            break
    if rest:
        notes.append(f"Left out {listing(rest)}, without a value for each row.")
    return Contents(pd.DataFrame(columns), tuple(notes))


def _trials(variables: dict[str, np.ndarray]) -> Contents | None:
    """A 3-D array as cases, along the side that the labels fit. Time is the longer other side."""
    name = max(variables, key=lambda name: variables[name].size, default=None)
    if name is None or (block := variables[name]).ndim != 3:
        return None
    fitting = [n for n, it in variables.items() if it.ndim == 1 and len(it) in block.shape]
    label = by_name("target", fitting) or next((n for n in fitting if n.lower() == "y"), None)
    if label is None:
        raise InputError(f"{name!r} has three dimensions. Add a label for each case, named y.")
    block = np.moveaxis(block, block.shape.index(len(variables[label])), 0)
    block = block if block.shape[1] >= block.shape[2] else block.swapaxes(1, 2)
    cases, frames, channels = block.shape
    names = [f"{name}_{number + 1}" for number in range(channels)]
    table = pd.DataFrame(block.reshape(-1, channels), columns=names)
    table.insert(0, "case", np.repeat(np.arange(cases) + 1, frames))
    note = f"Read {name!r} as {cases:,} cases of {channels:,} channel(s) and {frames:,} frames."
    return Contents(table.assign(label=np.repeat(variables[label], frames)), (note,))


def _arrays(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "fiub":
            array = np.asarray(value)
            yield prefix + name, array.astype(array.dtype.newbyteorder("="), copy=False)
        elif isinstance(value, np.ndarray) and all(isinstance(it, str) for it in value.flat):
            yield prefix + name, np.char.strip(value.astype(str))
