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
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
PINK = "#cc79a7"
SKY = "#56b4e9"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY)

GREY = "#616e7c"
PALE = "#cbd2d9"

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
    """Apply simtune's matplotlib style to the figures drawn inside this context."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has the fonts, and draws the text
        yield


def new_figure(height: float = 3.4) -> Figure:
    """Return an empty figure as wide as the report and `height` inches high."""
    return Figure(figsize=(WIDTH, height), layout="constrained")


def to_chart(name: str, figure: Figure) -> Chart:
    """Render a figure as SVG, under the file name `name`."""
    svg = io.StringIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return Chart(name, svg.getvalue())


def literal(text: str, longest: int = 40) -> str:
    """Make a user's name safe as a label, and shorten it from the left to `longest` characters.

    Dollars would start mathematics, and XML forbids control characters.
    """
    text = "".join(character if character.isprintable() else " " for character in text)
    if len(text) > longest:
        text = f"…{text[1 - longest :]}"
    return text.replace("$", r"\$")
