"""Figure 4.5: greedy attacks on ``nearest-out``, in 2 to 100 dimensions."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import chi2

from figures.style import INK, NORMAL
from poisonbound import study

WINDOW, WIDTHS = 100, (2, 4, 8, 16, 32, 64, 100)
SENT = np.arange(1, 5 * WINDOW + 1) / WINDOW


def mean_shifts(width: int, runs: int) -> np.ndarray:
    """The shift after each record, from Gaussian windows and a radius that rejects 1 in 1,000."""
    windows = np.random.default_rng(width).normal(size=(runs, WINDOW, width))
    radius, heading = np.sqrt(chi2.ppf(0.999, width)), np.eye(width)[0]
    walks = [study.greedy_walk(window, radius, heading, len(SENT)) for window in windows]
    return np.mean([walk.shifts for walk in walks], axis=0)


def slope(shifts: np.ndarray) -> float:
    """The windows of records that a radius costs, by least squares."""
    return np.polyfit(shifts, SENT, 1)[0]


def draw(figure: Figure, runs: int = 10) -> None:
    figure.set_size_inches(10, 3.3)
    wide, narrow, slopes = figure.subplots(1, 3)
    colours = colormaps["viridis"](np.linspace(0, 0.88, len(WIDTHS)))
    for width, colour in zip(WIDTHS, colours, strict=True):
        shifts = mean_shifts(width, runs)
        (wide if width > 4 else narrow).plot(shifts, SENT, color=colour, label=f"d = {width}")
        slopes.plot(width, slope(shifts), "o", color=colour)
        beside = {"textcoords": "offset points", "ha": "center", "size": 8}
        slopes.annotate(f"{slope(shifts):.2f}", (width, slope(shifts)), (0, 6), **beside)
    gaps = np.linspace(0, 5.5, 100)
    wide.plot(gaps, gaps, "--", color=NORMAL, label="average-out")
    narrow.plot(gaps, np.expm1(gaps), ":", color=INK, label="grow")
    slopes.axhline(1, linestyle="--", color=NORMAL, zorder=0)
    for axes, title, reach in (wide, "(a) Many dimensions", 5.6), (narrow, "(b) Few", 3):
        axes.set(title=title, xlabel="shift, in radii", ylabel="records ÷ window")
        axes.set(xlim=(0, reach), ylim=(0, SENT[-1]))
        axes.legend(loc="lower right")
    slopes.set(title="(c) Cost of a radius", xlabel="dimensions d", ylabel="records ÷ window")
    slopes.set(xscale="log", xlim=(1.5, 130), ylim=(0, 7))
    slopes.set_xticks(WIDTHS, map(str, WIDTHS))
    slopes.minorticks_off()
