"""The look that all figures share, and how one becomes a small file."""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

NORMAL, HOSTILE, SAFE, GUARD, INK = "#7a8699", "#c62828", "#0072b2", "#00795a", "#222222"
SERIES = ["#0072b2", "#009e73", "#e69f00", "#cc79a7"]
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
}


def save(draw: Callable[[Figure], None], path: Path) -> None:
    """Let `draw` size and fill a figure, and write it as a PNG with a palette."""
    with mpl.rc_context(STYLE):
        figure = Figure(dpi=150, layout="constrained")
        draw(figure)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize().save(path, optimize=True)
