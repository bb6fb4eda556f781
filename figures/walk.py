"""Figure 4.1: a hypersphere is walked until it accepts an attack."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from figures.style import GUARD, HOSTILE, INK, NORMAL, SAFE
from poisonbound import Hypersphere, Threat, certify, simulate

RADIUS, TARGET, BUDGET, STAGES = 3.0, (24.0, 0.0), 0.3, 7


def draw(figure: Figure) -> None:
    normal = np.random.default_rng(1).normal(scale=(1, 0.6), size=(100, 2))
    detector = Hypersphere(geometry="euclidean", radius=RADIUS).fit(normal)
    floor, trace = certify(detector, Threat(TARGET)).floor, simulate(detector, Threat(TARGET))
    figure.set_size_inches(10, 3.3)
    axes = figure.subplots()
    axes.set(xlim=(-4.6, 28.6), ylim=(-5.2, 5.7), aspect="equal")
    axes.set_axis_off()
    axes.scatter(*normal.T, s=9, color=NORMAL, linewidths=0)
    axes.add_patch(Circle(detector.centroid, RADIUS * (1 + BUDGET), fill=False, ec=GUARD, ls="--"))
    _sphere(axes, detector, strength=1)
    for stage, records in enumerate(np.array_split(trace.records, STAGES), start=1):
        detector.offer(records)
        _sphere(axes, detector, strength=1 if stage == STAGES else 0.25)
    axes.scatter(*trace.records[::20].T, s=13, color=HOSTILE, linewidths=0, zorder=3)
    axes.scatter(*TARGET, s=260, marker="*", color=HOSTILE, zorder=3)
    _explain(axes, floor, trace.length)


def _sphere(axes: Axes, detector: Hypersphere, strength: float) -> None:
    fill, edge = (SAFE, 0.08 * strength**2), (SAFE, strength)
    axes.add_patch(Circle(detector.centroid, detector.radius, fc=fill, ec=edge, lw=1.5))


def _explain(axes: Axes, floor: int, sent: int) -> None:
    for across, up, colour, words in [
        (-4.3, 4.8, SAFE, "1. A detector accepts what lies in\nits circle, and retrains on it"),
        (7.2, 4.8, HOSTILE, "2. Poison just inside the edge\ndrags the circle along"),
        (18, 4.8, SAFE, f"3. After {sent} such records,\nit accepts the attack"),
        (24.6, 0, HOSTILE, "the attack"),
        (-1.75, -2.1, INK, "normal traffic"),
        (-4.3, -4.6, GUARD, "With a drift budget, nothing past the dashes is ever accepted"),
        (18, -4.6, INK, f"Proved: fewer than {floor} cannot do it"),
    ]:
        axes.text(across, up, words, color=colour, va="center", size=10.5)
