"""The rule for every file that we write: replace only one of its own kind, and never an input."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple
lazy import json
lazy import uuid
lazy import zipfile
lazy import zlib

from metasight.errors import InputError

type Location = str | os.PathLike[str]

MODEL_HEADER = "header.json"
_START_BYTES = 4096


class Kind(NamedTuple):
    """What an output is called in a message, and whether an existing file is one."""

    name: str
    holds: Callable[[Path], bool]


def text_kind(name: str, start: bytes) -> Kind:
    """Files whose first bytes match the pattern `start`."""

    def holds(path: Path) -> bool:
        with path.open("rb") as stream:
            return bool(re.match(start, stream.read(_START_BYTES), re.DOTALL))

    return Kind(name, holds)


def model_kind(name: str) -> Kind:
    """Model files that `save_model` wrote under this name, in any version."""

    def holds(path: Path) -> bool:
        damaged = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
        with suppress(*damaged, LookupError, TypeError, ValueError), zipfile.ZipFile(path) as file:
            return json.loads(file.read(MODEL_HEADER))["format"] == f"metasight {name}"
        return False

    return Kind(f"a model of this kind ({name})", holds)


REPORT = text_kind("a metasight report", rb"<!doctype html>.*default-src 'none'; img-src data:")


def check_output(path: Location | None, kind: Kind, inputs: Iterable[Location | None] = ()) -> None:
    """Refuse a path that cannot be written, or where writing would lose something.

    `writing` checks again. A command calls this before any work, with all that it reads.
    """
    if path is None:
        return
    with _explained(path):
        if _is_stream(Path(path)):
            return
        real = Path(path).resolve()
        if real.is_dir() or not real.parent.is_dir():
            raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
        if not all(os.access(part, os.W_OK) for part in (real.parent, real) if part.exists()):
            raise InputError(f"Cannot write {path}: it or its folder is read-only.")
        if real.exists() and real.stat().st_size and not kind.holds(real):
            raise InputError(
                f"{path} exists and is not {kind.name}. Remove it, or choose another name."
            )
        if any(given is not None and same_file(given, path) for given in inputs):
            raise InputError(f"{path} is also this command's input or output. Choose another name.")


@contextmanager
def writing(path: Location, kind: Kind) -> Iterator[BinaryIO]:
    """The old file stays whole until the new one is, and keeps its mode and symbolic links."""
    check_output(path, kind)
    with _explained(path):
        if _is_stream(Path(path)):
            sys.stdout.flush()
            own = os.dup(sys.stdout.fileno()) if _is_open_as(path, sys.stdout) else path
            with open(own, "wb") as stream:  # noqa: PTH123 (may be a descriptor)
                yield stream
            return
        real = Path(path).resolve()
        draft = real.with_name(f".metasight-{uuid.uuid4().hex[:8]}.part")
        # A private file's new contents must not be readable while they are written.
        draft.touch(0o600 if real.exists() else 0o666, exist_ok=False)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def same_file(given: Location, path: Location) -> bool:
    """Under any name or link. `given` may be "-", for the file on standard input."""
    if os.fspath(given) == "-":
        return _is_open_as(path, sys.stdin)
    try:
        return Path(given).samefile(path)
    except OSError:
        return Path(given).resolve() == Path(path).resolve()


def _is_stream(path: Path) -> bool:
    """A pipe, a device or our standard output, which a rename would cut off from its reader."""
    special = path.exists() and not (path.is_file() or path.is_dir())
    return special or (path.is_relative_to("/dev") and _is_open_as(path, sys.stdout))


def _is_open_as(path: Location, stream: IO[str]) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samestat(Path(path).stat(), os.fstat(stream.fileno()))
    return False


@contextmanager
def _explained(path: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the folder and its free space."
        ) from None
