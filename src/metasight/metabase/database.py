"""The SQLite file: its schema, its version, and errors that a user can act on."""

import json
import math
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
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            with self._explained():
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])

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
        return not self.query("SELECT 1 FROM sqlite_master") and not self._pragma("application_id")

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
