"""A metabase: datasets, their meta-features, and each learner's scores on them."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from metasight.errors import InputError, unknown_name
from metasight.folds import FOLDS
from metasight.learners.scoring import summarise
from metasight.metabase import importing
from metasight.metabase.database import SCHEMA, Database
from metasight.metabase.export import read_export, write_export
from metasight.metrics import CLASSIFICATION, REGRESSION

BUNDLED = {
    CLASSIFICATION: Path(__file__).with_name("bundled"),
    REGRESSION: Path(__file__).with_name("bundled_regression"),
}

_RUNS = """FROM datasets JOIN runs USING (content) JOIN learners USING (definition, seed)
    ORDER BY datasets.name, learners.name"""


class MetaBase:
    """A SQLite file, made if it is absent; or an exported folder, read into memory.

    The frames are indexed by dataset, and are read afresh on each use.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self.path = Path(path)
        if not create and not self.path.exists():
            raise InputError(f"There is no metabase at {path}. Make one with `metasight build`.")
        self.database = read_export(self.path) if self.path.is_dir() else Database(self.path)

    @classmethod
    def bundled(cls, task: str = CLASSIFICATION) -> MetaBase:
        """The task's metabase that ships with metasight. To extend it, `copy` it first."""
        if task not in BUNDLED:
            raise unknown_name("task", task, BUNDLED)
        return cls(BUNDLED[task], create=False)

    def __repr__(self) -> str:
        return f"MetaBase({self.path.name!r}: {len(self._names())} datasets)"

    @property
    def datasets(self) -> pd.DataFrame:
        """Lineage, size, fingerprint, and whatever the manifest said."""
        rows = self.database.query("SELECT lineage, info, fingerprint FROM datasets ORDER BY name")
        records = [
            {"lineage": lineage, **json.loads(info), "fingerprint": fingerprint}
            for lineage, info, fingerprint in rows
        ]
        return pd.DataFrame(records or {"lineage": [], "fingerprint": []}, index=self._names())

    @property
    def features(self) -> pd.DataFrame:
        names = self._names()
        frames = [pd.DataFrame(index=names)]
        for settings, outputs in self.database.query("SELECT settings, outputs FROM families"):
            rows = self.database.query(
                "SELECT name, measured FROM datasets JOIN features USING (content) "
                "WHERE settings = ?",
                settings,
            )
            found = [json.loads(measured) for _, measured in rows]
            index = [name for name, _ in rows]
            frames.append(pd.DataFrame(found, index, json.loads(outputs), dtype=float))
        measured = pd.concat(frames, axis=1)
        imported = self._wide(self.database.query("SELECT * FROM imported_features"))
        return self._overlaid(measured, imported).sort_index(axis=1)

    @property
    def metrics(self) -> dict[str, bool]:
        """Each stored metric, and whether higher is better."""
        rows = self.database.query("SELECT * FROM metrics ORDER BY name")
        return {name: bool(higher) for name, higher in rows}

    @property
    def main_metric(self) -> str:
        """AUC, else R², unless the metabase has only other metrics."""
        stored = self.metrics
        return next((name for name in ("auc", "r2", *stored) if name in stored), "auc")

    @property
    def scores(self) -> pd.DataFrame:
        """The main metric, with a column per learner and NaN where a run failed."""
        return self.metric(self.main_metric)

    @property
    def runs(self) -> pd.DataFrame:
        """One row per (dataset, learner): status, message, calibration, mean metrics, seconds."""
        return self._runs(None)

    @property
    def folds(self) -> pd.DataFrame:
        """One row per (dataset, learner, fold), with every metric and CPU seconds."""
        records = []
        rows = self.database.query(f"SELECT datasets.name, learners.name, folds {_RUNS}")
        for dataset, learner, text in rows:
            folds = json.loads(text)
            for fold, values in enumerate(zip(*folds.values(), strict=True)):
                where = {"dataset": dataset, "learner": learner, "fold": fold}
                records.append(where | dict(zip(folds, values, strict=True)))
        return pd.DataFrame(records)

    def metric(self, name: str, *, single_run: bool = False) -> pd.DataFrame:
        """A stored metric with a column per learner, or "seconds" or "calibration" likewise.

        `single_run` uses only the first of a small table's repeats, as `evaluate` would.
        """
        if self.metrics and name not in (*self.metrics, "seconds", "calibration"):
            raise unknown_name("metric", name, self.metrics)
        runs = self._runs(FOLDS if single_run else None)
        measured = self._wide([])
        if name in runs:
            measured = self._wide(runs[["dataset", "learner", name]].to_numpy().tolist())
        imported = self.database.query(
            "SELECT dataset, learner, value FROM imported_scores WHERE metric = ?", name
        )
        return self._overlaid(measured, self._wide(imported)).rename_axis(columns="learner")

    def import_scores(
        self,
        scores: importing.Matrix,
        *,
        metric: str,
        higher_is_better: bool,
        on: str | None = None,
    ) -> tuple[str, ...]:
        """Add a dataset-by-learner DataFrame or file, and return notes.

        Rows are matched by name, or by the dataset property `on`, such as "openml_id".
        """
        if self.metrics.get(metric, higher_is_better) != higher_is_better:
            better = "higher" if self.metrics[metric] else "lower"
            raise InputError(f"Here {better} {metric} is better. Give these scores another name.")
        frame, datasets, notes = self._matched(scores, on)
        rows = [(name, learner, metric, value) for name, learner, value in importing.cells(frame)]
        self.database.put(
            datasets=datasets, metrics=[(metric, higher_is_better)], imported_scores=rows
        )
        return (*notes, f"Imported {len(rows):,} scores of {frame.shape[1]:,} learners.")

    def import_features(
        self, features: importing.Matrix, *, on: str | None = None
    ) -> tuple[str, ...]:
        """Add a dataset-by-feature DataFrame or file, and return notes."""
        frame, datasets, notes = self._matched(features, on)
        rows = importing.cells(frame)
        self.database.put(datasets=datasets, imported_features=rows)
        return (*notes, f"Imported {len(rows):,} values of {frame.shape[1]:,} meta-features.")

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write sorted text files, which `MetaBase(folder)` opens."""
        write_export(self.database, Path(folder))

    def copy(self, path: str | os.PathLike[str]) -> MetaBase:
        """A new SQLite metabase with this one's contents."""
        if Path(path).exists():
            raise InputError(f"{path} exists already. Copy to a new file.")
        copy = MetaBase(path)
        copy.database.put(**{name: self.database.query(f"SELECT * FROM {name}") for name in SCHEMA})
        return copy

    def check_writable(self) -> None:
        if self.database.path is None:
            raise InputError(
                f"{self.path} is a folder, and exports are read-only. Name a file such as base.db; "
                "to start from an export, copy it (`metasight copy`)."
            )

    def _runs(self, most_folds: int | None) -> pd.DataFrame:
        heads = ["dataset", "learner", "status", "message", "calibration"]
        rows = self.database.query(
            f"SELECT datasets.name, learners.name, status, message, calibration, folds {_RUNS}"
        )
        means = [
            summarise({name: values[:most_folds] for name, values in json.loads(row[-1]).items()})
            for row in rows
        ]
        return pd.DataFrame([row[:-1] for row in rows], columns=heads).join(pd.DataFrame(means))

    def _names(self) -> pd.Index:
        rows = self.database.query("SELECT name FROM datasets ORDER BY name")
        return pd.Index([name for (name,) in rows], name="dataset", dtype=str)

    def _wide(self, cells: list) -> pd.DataFrame:
        long = pd.DataFrame(cells, columns=["dataset", "column", "value"])
        wide = long.pivot(index="dataset", columns="column", values="value")
        return wide.astype(float).rename_axis(columns=None)

    def _overlaid(self, measured: pd.DataFrame, imported: pd.DataFrame) -> pd.DataFrame:
        names, columns = self._names(), measured.columns.union(imported.columns)
        under, over = (frame.reindex(names, columns=columns) for frame in (measured, imported))
        values = np.where(over.isna(), under, over).astype(float)
        return pd.DataFrame(values, names, columns.astype(str))

    def _matched(
        self, source: importing.Matrix, on: str | None
    ) -> tuple[pd.DataFrame, list[tuple], list[str]]:
        """The numbers to import, the dataset rows that they add or change, and notes."""
        self.check_writable()
        frame, lineages, notes = importing.matched(source, self.datasets, on)
        known = {row[0]: row for row in self.database.query("SELECT * FROM datasets")}
        datasets = []
        for name in frame.index:
            _, content, fingerprint, lineage, *rest = known.get(
                name, (name, None, None, name, "{}", None)
            )
            datasets.append((name, content, fingerprint, lineages.get(name, lineage), *rest))
        if known and (new := len(frame.index.difference(list(known)))):
            notes.append(f"{new:,} row(s) name no dataset here, and were added as new datasets.")
        return frame, datasets, notes
