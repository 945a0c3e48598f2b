"""The SQLite file: its schema, its version, and errors that a user can act on."""

import json
import math
import re
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from metasight.errors import InputError, StoredFileError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x4D534D42  # "MSMB"

SCHEMA = {
    "datasets": """name TEXT PRIMARY KEY, content TEXT, fingerprint TEXT, lineage TEXT NOT NULL,
        info TEXT NOT NULL, origin TEXT""",
    "learners": "name TEXT PRIMARY KEY, definition TEXT NOT NULL, seed INTEGER NOT NULL",
    "metrics": "name TEXT PRIMARY KEY, higher_is_better INTEGER NOT NULL",
    "runs": """content TEXT, definition TEXT, seed INTEGER, status TEXT NOT NULL,
        message TEXT NOT NULL, calibration REAL, folds TEXT NOT NULL,
        PRIMARY KEY (content, definition, seed)""",
    "families": "name TEXT PRIMARY KEY, settings TEXT NOT NULL, outputs TEXT NOT NULL",
    "features": """content TEXT, settings TEXT, measured TEXT NOT NULL,
        PRIMARY KEY (content, settings)""",
    "imported_scores": """dataset TEXT, learner TEXT, metric TEXT, value REAL NOT NULL,
        PRIMARY KEY (dataset, learner, metric)""",
    "imported_features": """dataset TEXT, feature TEXT, value REAL NOT NULL,
        PRIMARY KEY (dataset, feature)""",
}

_NOT_A_NUMBER = "type NOT IN ('real', 'integer', 'null')"
# For each table, what makes a row unreadable. CASE keeps bad JSON from the functions after it.
_DAMAGED = {
    "datasets": "CASE WHEN json_valid(info) THEN json_type(info) != 'object' ELSE 1 END",
    "runs": f"""CASE WHEN json_valid(folds) THEN json_type(folds) != 'object'
        OR typeof(calibration) NOT IN ('real', 'null')
        OR EXISTS (SELECT 1 FROM json_each(folds) WHERE type != 'array')
        OR (SELECT count(DISTINCT json_array_length(value)) FROM json_each(folds)) > 1
        OR EXISTS (SELECT 1 FROM json_tree(folds) WHERE path != '$' AND {_NOT_A_NUMBER})
        ELSE 1 END""",
    "families": """CASE WHEN json_valid(outputs) THEN json_type(outputs) != 'array'
        OR EXISTS (SELECT 1 FROM json_each(outputs) WHERE type != 'text') ELSE 1 END""",
    "features": f"""CASE WHEN json_valid(measured) THEN json_type(measured) != 'array'
        OR EXISTS (SELECT 1 FROM json_each(measured) WHERE {_NOT_A_NUMBER})
        OR json_array_length(measured) != (SELECT json_array_length(outputs) FROM families
            WHERE families.settings = features.settings) ELSE 1 END""",
    "imported_scores": "typeof(value) != 'real'",
    "imported_features": "typeof(value) != 'real'",
}


class Database:
    """One connection. `path` None is a store in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        with self._explained():
            # SQLite takes a file of one byte for an empty database, and writes over it.
            if path and path.is_file() and path.stat().st_size == 1:
                raise sqlite3.DatabaseError("file is not a database")
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
        weakref.finalize(self, self._connection.close)
        if self._is_blank():
            with self.transaction() as connection:
                for table, columns in SCHEMA.items():
                    connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._pragma("application_id") != _APPLICATION_ID:
            raise StoredFileError(f"{path} is another program's database. Choose another path.")
        check_version(self._pragma("user_version"), path)
        if damage := self.damage():
            with self._explained():
                raise sqlite3.DatabaseError(damage)

    def damage(self) -> str | None:
        """What is wrong, found before anything is read or written."""
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            return verdict.splitlines()[-1]
        for table, declared in SCHEMA.items():
            if self.columns(table) != re.findall(r"(\w+) (?:TEXT|INTEGER|REAL)", declared):
                return f"its table {table} is missing or altered"
            condition = _DAMAGED.get(table, "0")
            for (row,) in self.query(f"SELECT rowid FROM {table} WHERE {condition} LIMIT 1"):
                return f"row {row:,} of {table} cannot be read"
        return None

    def query(self, sql: str, *parameters: object) -> list[tuple]:
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def put(self, **tables: Sequence[Sequence[object]]) -> None:
        """Write rows to the named tables: all of them, or none."""
        with self.transaction() as connection:
            for table, rows in tables.items():
                marks = ", ".join("?" * len(self.columns(table)))
                connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)

    def columns(self, table: str) -> list[str]:
        return [name for _, name, *_ in self.query(f"PRAGMA table_info({table})")]

    def _pragma(self, name: str) -> int:
        return self.query(f"PRAGMA {name}")[0][0]

    def _is_blank(self) -> bool:
        marked = self._pragma("application_id") or self._pragma("user_version")
        return not marked and not self.query("SELECT 1 FROM sqlite_master")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(
                f"Cannot use {self.path}: {error}. Finished work is kept; check the folder, its "
                "permissions and free space, then run again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise StoredFileError(
                f"{self.path} is damaged or is not a metabase ({error}). It was left untouched; "
                "restore it from a copy, or choose another path."
            ) from None


def check_version(version: object, path: Path | None) -> None:
    if version != FORMAT_VERSION:
        raise StoredFileError(
            f"{path} has metabase format {version}, and this release reads {FORMAT_VERSION}. "
            "Upgrade metasight to open it."
        )


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def rounded(values: Iterable[float], digits: int) -> list[float | None]:
    """To significant digits, for compact JSON, with None for what is not finite."""
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]
