"""A table from OpenML, downloaded once and read like any other ARFF file."""

import hashlib
import json
import shutil
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

lazy from sklearn.datasets import get_data_home

from metasight.errors import InputError
from metasight.io.read import read_frame
from metasight.io.table import Contents

API = "https://www.openml.org/api/v1/json/data"
TIMEOUT_SECONDS = 60
_TRIES = 3


def fetch(number: int) -> Contents:
    """The table with OpenML's targets, and without the columns that it says to ignore."""
    folder = Path(get_data_home(), "metasight-openml", str(number))
    for tries_left in reversed(range(_TRIES)):
        try:
            if not folder.is_dir():
                _download(number, folder)
            features = json.loads((folder / "features.json").read_bytes())["data_features"][
                "feature"
            ]
            targets, ignored, identifiers = (
                [feature["name"] for feature in features if feature[flag] == "true"]
                for flag in ("is_target", "is_ignore", "is_row_identifier")
            )
            break
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            if not tries_left:
                raise InputError(
                    f"openml:{number} cannot be fetched ({error}). Check the id, or try later."
                ) from None
    contents = read_frame(folder / "table.arff")
    unused = [name for name in (*ignored, *identifiers) if name not in targets]
    frame = contents.frame.drop(columns=unused, errors="ignore")
    return replace(contents, frame=frame, targets=tuple(name for name in targets if name in frame))


def _download(number: int, folder: Path) -> None:
    """`folder` appears only when its files are whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        about = _saved(f"{API}/{number}", draft / "description.json")
        description = json.loads(about.read_bytes())["data_set_description"]
        _saved(f"{API}/features/{number}", draft / "features.json")
        with _saved(description["url"], draft / "table.arff").open("rb") as table:
            if hashlib.file_digest(table, "md5").hexdigest() != description["md5_checksum"]:
                raise ValueError("the download is cut short or altered")
        if not folder.is_dir():  # another build may have fetched it meanwhile
            draft.rename(folder)


def _saved(url: str, path: Path) -> Path:
    if not url.startswith(("https://", "http://")):
        raise ValueError(f"{url!r} is no web address")
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
    return path
