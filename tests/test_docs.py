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


FIGURE = r"-?\d+(?:\.\d+)?"
# Fourth digits differ between processors, which can turn the third.
TOLERANCE = 0.0015


def differences(shown, printed):
    """The lines of the manual that the command does not print. Seconds depend on the machine."""

    def parts(line):
        row = re.fullmatch(rf"(\S+(?: +{FIGURE}){{3}}) +[\d.,]+", line.strip())
        line = " ".join((row[1] if row else line).split())
        figures = [float(figure) for figure in re.findall(FIGURE, line)]
        return re.sub(rf"{FIGURE}|─+", "0", line), figures

    found = [parts(line) for line in printed.splitlines()]
    return [
        line
        for line in filter(None, shown.splitlines())
        for words, figures in [parts(line)]
        if (words, pytest.approx(figures, abs=TOLERANCE)) not in found
    ]


def test_the_readme_shows_what_the_command_prints(command):
    shown = re.search(r"```text\n(Target:.*?)```", PAGES[0].read_text(encoding="utf-8"), re.S)[1]
    printed = command("advise", ROOT / "examples" / "breast_cancer.csv")[1]
    assert differences(shown, printed) == []


def test_a_wrong_figure_is_seen():
    printed = "Expect AUC 0.996.\nsvm   0.996   0.991   1.000   0.039"
    assert differences("Expect AUC 0.995.\nsvm 0.996 0.991 1.000 1.2", printed) == []
    wrong = ["Expect AUC 0.896.", "svm 0.996 0.981 1.000 0.039", "lr 0.996 0.991 1.000 0.039"]
    assert differences("\n".join(wrong), printed) == wrong


def test_the_reference_names_every_public_name_and_command():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [f"metasight {name}" for name in typer.main.get_command(cli.app).commands]
    assert [n for n in (*ms.__all__, *ms.events.__all__, *commands) if f"`{n}" not in text] == []
