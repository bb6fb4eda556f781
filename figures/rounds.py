"""Figure 4.3: the fewest rounds in which a stock of records covers a gap under ``grow``."""

import numpy as np
from matplotlib.figure import Figure

from figures.style import INK, SERIES
from poisonbound import study

WINDOW = 10
POINTS = (10, 90, 990, 9990)
DEADLINES = (1, 2, 3, 5, 10, 20, 50, 100)


def draw(figure: Figure, samples: int = 300) -> None:
    figure.set_size_inches(8, 3.4)
    axes = figure.subplots()
    for points, colour in zip(POINTS, SERIES, strict=True):
        wall = np.log1p(points / WINDOW)
        gaps = wall * (1 - np.geomspace(0.99, 1e-3, samples))
        floors = [study.rounds_floor(WINDOW, points, gap).value for gap in gaps]
        axes.plot(gaps, floors, color=colour, label=f"N/(M+N) = {WINDOW / (WINDOW + points):g}")
        axes.axvline(wall, color=colour, linestyle=":", linewidth=1)
        deadlines = [rounds for rounds in DEADLINES if rounds <= points]
        shifts = [float(study.best_schedule(WINDOW, points, rounds).shift) for rounds in deadlines]
        axes.plot(shifts, deadlines, "o", color=colour, markersize=4, clip_on=False)
    axes.plot([], [], "o", color=INK, markersize=4, label=f"best whole schedule, N = {WINDOW}")
    axes.plot([], [], ":", color=INK, linewidth=1, label="impossible from here")
    axes.set(xlabel="gap D, in radii", ylabel="floor on the rounds T", yscale="log")
    axes.set(xlim=(0, 7.2), ylim=(0.8, 200))
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper")
