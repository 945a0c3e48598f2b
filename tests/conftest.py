import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from tables import synthetic

import metasight as ms
from metasight import cli

settings.register_profile("project", derandomize=True, deadline=None, database=None)
settings.load_profile("project")


@pytest.fixture
def mixed():
    """A table with numbers, text, booleans and gaps, whose class follows two of its columns."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": random.normal(50, 10, 200),
            "age": random.integers(18, 70, 200),
            "region": random.choice(["north", "south", "east"], 200),
            "owner": random.random(200) < 0.4,
        }
    )
    risk = (X["income"] - 50) / 10 + (X["region"] == "south") + random.normal(0, 0.7, 200)
    X.loc[::17, "income"] = np.nan
    X.loc[::23, "region"] = None
    return X, pd.Series(np.where(risk > 0.3, "repaid", "defaulted"), name="outcome")


@pytest.fixture(scope="session")
def table_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for seed in range(9):
        X, y = synthetic(seed, rows=60 + 10 * seed, signal=0.3 * seed)
        X.assign(label=y).to_csv(folder / f"t{seed}.csv", index=False)
    (folder / "manifest.csv").write_text(
        "name,lineage,openml_id,credit,synthetic\n"
        "t0,pair,10,A. Donor,False\nt1,pair,11,,yes\nt2,alone,12,,\n"
    )
    return folder


@pytest.fixture(scope="session")
def small_base(tmp_path_factory, table_folder):
    """Shared between tests: copy it before writing."""
    path = tmp_path_factory.mktemp("base") / "base.db"
    ms.build(
        path, table_folder, learners=["lr", "nb", "dt"], families=["general", "probe"], n_jobs=1
    )
    return ms.MetaBase(path)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command in this process; gives its exit status, output and error output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["metasight", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return (stopped.value.code, *capsys.readouterr())

    return run
