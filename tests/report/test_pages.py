"""Every report in a real browser. CI installs Chromium; elsewhere these skip without it."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.ensemble import RandomForestRegressor

import metasight as ms
from metasight.study import experiment, fold

MARKUP = "<img src=x onerror=alert(1)>$a^$"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visible_text(browser):
    """Open a page at phone width, check that it behaves, and give the text that it shows."""

    def open_(path, images):
        page, problems, requests = browser.new_page(viewport={"width": 380, "height": 700}), [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert problems == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * images
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        return page.inner_text("body")

    return open_


@pytest.mark.parametrize(("name", "images"), [("advise", 3), ("describe", 1), ("check", 4)])
def test_table_reports(name, images, command, visible_text, mixed, tmp_path):
    X, y = mixed
    file = tmp_path / "<b>loans.csv"
    X.assign(**{MARKUP: None, "outcome": y}).to_csv(file, index=False)
    assert command(name, file, "--report", tmp_path / "page.html")[0] == 0
    text = visible_text(tmp_path / "page.html", images)
    assert file.name in text
    assert MARKUP in text


def test_the_study_report(command, visible_text, tmp_path, monkeypatch):
    models = fold.paper_models() | {"rf": RandomForestRegressor(3)}
    monkeypatch.setattr(experiment, "paper_models", lambda: models)
    features = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=[MARKUP, "other"])
    base = ms.MetaBase(tmp_path / "base.db")
    base.import_features(features)
    base.import_scores(features**2, metric="auc", higher_is_better=True)
    assert command("study", base.path, "--repeats", 1, "--report", tmp_path / "page.html")[0] == 0
    assert MARKUP in visible_text(tmp_path / "page.html", 3)


def test_the_series_report(command, visible_text, tmp_path):
    data, file, model = ms.events.make_cbf(8), tmp_path / "long.csv", tmp_path / "model.npz"
    cases = [series.assign(label=f"{MARKUP}{y}") for series, y in zip(data.X, data.y, strict=True)]
    pd.concat(cases, keys=range(24), names=["id", "time"]).rename(columns={"x": MARKUP}).to_csv(
        file
    )
    assert command("events", "fit", file, "--max-conditions", 2, "--out", model)[0] == 0
    options = ["--case", 0, "--report", tmp_path / "page.html"]
    assert command("events", "explain", model, file, *options)[0] == 0
    assert f"Why case 0 is in class {MARKUP}cylinder" in visible_text(tmp_path / "page.html", 5)


def test_results_display_in_a_notebook(mixed):
    advice = ms.advise(*mixed)
    assert advice.headline[0] in advice._repr_html_()
    assert "Number of rows." in ms.describe(*mixed, families=["general"])._repr_html_()
