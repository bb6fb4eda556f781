"""Figure 4.4: one greedy step against ``nearest-out``, with the cell of each stored point."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.spatial import Voronoi

from figures.style import HOSTILE, INK, NORMAL, SAFE
from poisonbound import study

RADIUS, HEADING = 2.6, np.array([1.0, 0.0])


def draw(figure: Figure) -> None:
    window = np.random.default_rng(3).normal(size=(40, 2))
    window = window[np.linalg.norm(window, axis=1) < 2.3][:16]
    window -= window.mean(axis=0)
    step = study.greedy_step(window, RADIUS, HEADING)
    figure.set_size_inches(7.2, 4)
    axes = figure.subplots()
    axes.set(xlim=(-2.7, 4.5), ylim=(-2.7, 2.7), aspect="equal")
    axes.set_axis_off()
    cells = _cells(axes, window, step.cell_gains / RADIUS)
    figure.colorbar(cells, location="left", shrink=0.8, label="the cell's best gain, in radii")
    axes.scatter(*window.T, s=18, color=INK, label="stored point", zorder=3)
    hollow = {"facecolors": "white", "edgecolors": NORMAL, "zorder": 3}
    axes.scatter(*step.cell_records.T, s=16, label="best record of a cell", **hollow)
    axes.scatter(*step.record, s=90, marker="X", color=HOSTILE, label="best of all", zorder=4)
    axes.scatter(0, 0, s=70, marker="+", color=INK, label="centre", zorder=3)
    move = {"arrowstyle": "->", "color": HOSTILE, "linewidth": 1.5, "shrinkB": 5}
    axes.annotate("", step.record, window[step.index], arrowprops=move)
    axes.annotate("", (4.3, 0), (2.9, 0), arrowprops={"arrowstyle": "->", "color": INK})
    axes.text(3.6, -0.35, "to the target", ha="center")
    axes.legend(loc="upper left", bbox_to_anchor=(0.76, 1))


def _cells(axes: Axes, window: np.ndarray, gains: np.ndarray) -> PolyCollection:
    """Four distant points close the outer cells, far beyond the sphere."""
    diagram = Voronoi(np.vstack([window, 100 * np.eye(2), -100 * np.eye(2)]))
    outlines = [diagram.vertices[diagram.regions[at]] for at in diagram.point_region[: len(window)]]
    shades = LinearSegmentedColormap.from_list("gain", ["#f7fafd", "#6fb1dc"], 32)
    cells = PolyCollection(outlines, array=gains, cmap=shades, edgecolors=NORMAL, linewidths=0.7)
    axes.add_collection(cells, autolim=False)
    cells.set_clip_path(axes.add_patch(Circle((0, 0), RADIUS, fill=False, ec=SAFE, lw=1.5)))
    return cells
