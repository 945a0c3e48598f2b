"""Models on disk: arrays plus versioned JSON, never pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from metasight.errors import InputError, LimitError, StoredFileError
from metasight.outputs import MODEL_HEADER, model_kind, writing

MAX_UNPACKED_BYTES = 4 * 2**30
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    # A header with the wrong contents, or an array that claims an absurd shape.
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError, MemoryError),
)


def save_model(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Write an `.npz` archive that also holds `header.json`. Equal models give equal bytes."""
    text = json.dumps({"format": f"metasight {kind}", "version": version, **header}, indent=1)
    with writing(path, model_kind(kind)) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MODEL_HEADER), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w") as entry:
                np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)


@contextmanager
def open_model(
    path: str | os.PathLike[str], kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays. Check them inside the block: a missing key, or a
    ValueError about a shape or index, becomes a refusal that names the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"{path} unpacks to over 4 GiB, which no model does.")
            header = json.loads(archive.read(MODEL_HEADER))
            if header["format"] != f"metasight {kind}":
                raise StoredFileError(f"{path} holds a {header['format']}, not a metasight {kind}.")
            if header["version"] > version:
                raise StoredFileError(
                    f"{path} has format {header['version']}, and this release reads up to "
                    f"{version}. Upgrade metasight to open it."
                )
            arrays = {}
            for name in set(archive.namelist()) - {MODEL_HEADER}:
                with archive.open(name) as entry:
                    array = np.lib.format.read_array(entry, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = array
        yield header, arrays
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except _DAMAGE as error:
        raise StoredFileError(
            f"{path} is damaged or is not a metasight {kind} ({error}). "
            "Restore it from a copy, or make it again."
        ) from None
