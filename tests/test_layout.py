"""Imports point down the layers, and the command starts without the heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import metasight

SOURCE = Path(metasight.__file__).parent
LAYERS = [
    "cli",
    "report",
    "study",
    "advisor",
    "checkup",
    "metabase",
    "learners",
    "measures",
    "table",
    "events",
    "io",
]


def imported_layers(node):
    """A result's notebook display may load `report`, and nothing else points up."""
    if isinstance(node, ast.FunctionDef) and node.name == "_repr_html_":
        return
    if getattr(node, "is_lazy", 0) and [alias.name for alias in node.names] == ["notebook_view"]:
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        paths = (f"{base}{alias.name}".split(".") for alias in node.names)
        yield from (path[1] for path in paths if path[0] == "metasight" and path[1] in LAYERS)
    for child in ast.iter_child_nodes(node):
        yield from imported_layers(child)


def test_imports_point_down():
    upward = []
    for file in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py", SOURCE / "__main__.py"}:
        own = file.relative_to(SOURCE).parts[0]
        allowed = LAYERS[LAYERS.index(own) :] if own in LAYERS else []
        found = imported_layers(ast.parse(file.read_text(encoding="utf-8")))
        upward += [(file.relative_to(SOURCE), layer) for layer in found if layer not in allowed]
    assert upward == []


def test_every_public_name_loads():
    assert all(getattr(metasight, name) for name in metasight.__all__)


def test_the_command_starts_without_numpy():
    script = "import sys, metasight.cli; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
