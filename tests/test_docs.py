"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import metasight as ms
from metasight import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """A page's Python blocks, but for those marked `<!-- takes minutes -->`."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"(?<!<!-- takes minutes -->\n)^```python\n(.*?)^```", text, re.M | re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n".join(examples(page)), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_readme_shows_what_the_command_prints(command):
    printed = command("advise", ROOT / "examples" / "breast_cancer.csv")[1]
    # Last digits differ between processors.
    shape = [re.sub(r"[\d.]+", "0", line) for line in printed.splitlines()[:2]]
    assert "\n".join(shape) in re.sub(r"[\d.]+", "0", PAGES[0].read_text(encoding="utf-8"))


def test_the_reference_names_every_public_name_and_command():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [f"metasight {name}" for name in typer.main.get_command(cli.app).commands]
    assert [n for n in (*ms.__all__, *ms.events.__all__, *commands) if f"`{n}" not in text] == []
