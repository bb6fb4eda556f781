"""A matplotlib chart as inline SVG, the same bytes each time, with text kept as text."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PALETTE = ("#009e73", "#0072b2", "#cc79a7", "#d55e00", "#e69f00", "#56b4e9", "#000000")
NORMAL, HOSTILE, SAFE = "#7a8699", "#c62828", "#0072b2"
STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # A $ in a column's name is no formula.
    "text.usetex": False,
}


@dataclass(frozen=True)
class Chart:
    """`svg` is markup in which every text is escaped already."""

    title: str
    caption: str
    svg: str


def chart(title: str, caption: str, draw: Callable[[Axes], None], inches: float = 3.1) -> Chart:
    """Let `draw` fill one pair of axes, so many `inches` high."""
    markup = io.StringIO()
    with mpl.rc_context(STYLE | {"svg.hashsalt": title}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, in its own fonts.
        figure = Figure(figsize=(7.6, inches), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper")
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(markup, format="svg", metadata=unsigned)
    svg = markup.getvalue()
    return Chart(title, caption, svg[svg.index("<svg") :])
