"""Render any result as HTML, for a file or a notebook."""

import base64
import io
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from metasight.errors import InputError
from metasight.outputs import REPORT, writing
from metasight.report.parts import STYLE, Page

# A result's class -> its module here, whose `page` lays it out.
_LAYOUTS = {
    "Advice": "advice",
    "Checkup": "checkup",
    "Description": "description",
    "Study": "study",
    "Explanation": "events",
    "EventClassifier": "events",
    "EventRegressor": "events",
    "RecordingClassifier": "timeline",
    "RecordingRegressor": "timeline",
}


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    notes: Sequence[str] | None = None,
    **data: Any,
) -> None:
    """Write one page that needs no network. `title` and `notes` replace the result's own.

    A series model also takes `X` and `y` to draw on, and `explanations` and `held_out` to show.
    """
    page = _page(result, **data)
    html = _render("page.html", replace(page, title=title or page.title), result, notes)
    with writing(path, REPORT) as stream:
        stream.write(html.encode(errors="replace"))


def notebook_view(result: Any) -> str:
    return _render("body.html", _page(result), result, None)


def _page(result: Any, **data: Any) -> Page:
    if (layout := _LAYOUTS.get(type(result).__name__)) is None:
        raise InputError(f"There is no report for a {type(result).__name__}.")
    return import_module(f"metasight.report.{layout}").page(result, **data)


def _render(template: str, page: Page, result: Any, notes: Sequence[str] | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metasight.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(image=_image, cell=_cell)
    notes = getattr(result, "notes", ()) if notes is None else notes
    return environment.get_template(template).render(page=page, notes=notes)


def _image(figure: Figure) -> str:
    """An image cannot run script or load anything, whatever text is drawn in it."""
    drawn = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawn, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        if 1 < abs(value) < 1e9 and value.is_integer():
            return f"{value:,.0f}"
        return f"{value:,.3f}" if 0.001 <= abs(value) < 1e6 or value == 0 else f"{value:.3g}"
    return (
        ""
        if value is None or value is pd.NA
        else f"{value:,}"
        if type(value) is int
        else str(value)
    )
