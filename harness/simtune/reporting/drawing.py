"""One look for every figure. Nothing here touches pyplot, or the user's own matplotlib settings."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from simtune.reporting.page import Chart

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
)
GREY, PALE = "#616e7c", "#cbd2d9"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY)

WIDTH = 9.0  # inches

_STYLE: dict[str, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "grid.color": "#eef0f2",
    "legend.frameon": False,
    "font.size": 9.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "simtune",  # the same data gives the same file
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has the fonts, and draws the text
        yield


def new_figure(height: float = 3.4) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def to_chart(name: str, figure: Figure) -> Chart:
    svg = io.StringIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return Chart(name, svg.getvalue())


def literal(text: str, longest: int = 40) -> str:
    """A user's name as a label: no mathematics between dollars, and nothing that XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return (text if len(text) <= longest else f"…{text[1 - longest :]}").replace("$", r"\$")
