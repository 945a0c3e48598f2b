"""A metabase as sorted text: one JSON Lines file per table, fit for version control."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

from metasight.errors import InputError, StoredFileError
from metasight.metabase.database import FORMAT_VERSION, SCHEMA, Database, check_version, to_json
from metasight.outputs import text_kind, writing

_MARKER = "metabase.json"
_PART = "part of a metabase's export"
_MARKER_KIND = text_kind(_PART, rb'{\s*"format": "metasight metabase"')
_JSON_COLUMNS = frozenset({"info", "folds", "outputs", "measured"})
_LISTED_CONTENT = "content IN (SELECT content FROM datasets)"
# Results of tables, learners and settings that have since been replaced stay behind.
_CURRENT = {
    "runs": f"{_LISTED_CONTENT} AND (definition, seed) IN (SELECT definition, seed FROM learners)",
    "features": f"{_LISTED_CONTENT} AND settings IN (SELECT settings FROM families)",
}


def write_export(database: Database, folder: Path) -> None:
    """An earlier export there stays whole until all the new files are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot export to the folder {folder}: {error.strerror}.") from None
    counts = {}
    with ExitStack() as drafts:
        for table in SCHEMA:
            columns = database.columns(table)
            condition = _CURRENT.get(table, "1")
            order = ", ".join(columns)
            rows = database.query(f"SELECT * FROM {table} WHERE {condition} ORDER BY {order}")
            counts[table] = len(rows)
            kind = text_kind(_PART, re.escape(to_json(columns).encode()))
            stream = drafts.enter_context(writing(folder / f"{table}.jsonl", kind))
            for row in (columns, *(_exported(columns, row) for row in rows)):
                stream.write(f"{to_json(row)}\n".encode())
            stream.flush()
        # An export that is cut short among the renames then fails its row counts.
        _write_marker(folder, None)
    _write_marker(folder, counts)


def read_export(folder: Path) -> Database:
    database = Database(None)
    try:
        marker = json.loads((folder / _MARKER).read_bytes())
        check_version(marker["version"], folder)
        for table in SCHEMA:
            lines = (folder / f"{table}.jsonl").read_bytes().splitlines()
            columns, *rows = map(json.loads, lines)
            if columns != database.columns(table) or len(rows) != marker["rows"][table]:
                raise ValueError(f"{table}.jsonl is incomplete")
            database.put(**{table: [_stored(columns, row) for row in rows]})
        if damage := database.damage():
            raise ValueError(damage)
    except StoredFileError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StoredFileError(
            f"{folder} is not a whole metabase export ({error}). Export it again."
        ) from None
    return database


def _write_marker(folder: Path, counts: dict[str, int] | None) -> None:
    marker = {"format": "metasight metabase", "version": FORMAT_VERSION, "rows": counts}
    with writing(folder / _MARKER, _MARKER_KIND) as stream:
        stream.write(f"{json.dumps(marker, indent=1)}\n".encode())


def _exported(columns: list[str], row: tuple) -> list[object]:
    # `origin` is a path on the machine that built the metabase.
    return [
        json.loads(value) if name in _JSON_COLUMNS else None if name == "origin" else value
        for name, value in zip(columns, row, strict=True)
    ]


def _stored(columns: list[str], row: list[object]) -> list[object]:
    return [
        to_json(value) if name in _JSON_COLUMNS else value
        for name, value in zip(columns, row, strict=True)
    ]
