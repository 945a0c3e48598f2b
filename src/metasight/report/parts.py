"""What a page is made of, and the look that all plots share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

INK, MUTED, FAINT, ACCENT, WARM = "#1d2733", "#5f6b7a", "#c9d0d9", "#1b66b1", "#c8551b"
PALETTE = (ACCENT, WARM, "#1e8a66", "#8a56b5", "#b58a00", "#c2457f", "#3aa3c2", "#6b6b6b")
# Narrow enough that the text stays legible when a phone shrinks it.
WIDTH = 5.4

STYLE = {
    "font.size": 10,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "text.color": INK,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    # A name such as $price$ is text, not a formula.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "metasight",
}


class Callout(NamedTuple):
    title: str
    text: str
    urgent: bool


@dataclass(frozen=True)
class Section:
    """`figures` are (description for screen readers, figure). A `folded` table opens on a click."""

    title: str
    text: str = ""
    figures: Sequence[tuple[str, Figure]] = ()
    table: pd.DataFrame | None = None
    items: Sequence[str] = ()
    code: str | None = None
    callouts: Sequence[Callout] = ()
    folded: bool = False


@dataclass(frozen=True)
class Page:
    title: str
    lead: Sequence[str]
    sections: Sequence[Section]


def styled[**Arguments](plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(plot)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            return plot(*args, **kwargs)

    return draw


def shortened(name: object, most: int = 28) -> str:
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
