"""The course of one attack, drawn."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter

from poisonbound.core.chart_data import BandWalk, PlaneWalk
from poisonbound.core.findings import Probed
from poisonbound.core.trace import Path
from poisonbound.report.drawing import HOSTILE, NORMAL, SAFE
from poisonbound.report.text import printable

SENT = "poisoned records sent"


def draw_walk(walk: BandWalk | PlaneWalk | Path | Probed, axes: Axes) -> None:
    """Draw whichever view of the attack the detector's family gave."""
    match walk:
        case BandWalk():
            _band(walk, axes)
        case PlaneWalk():
            _plane(walk, axes)
        case Path():
            axes.plot(walk.sent, walk.distances, ".-", color=HOSTILE, label="the target")
            axes.axhline(1, color=SAFE, label="accepted below")
            axes.set(xlabel=SENT, ylabel="distance, in radii")
        case Probed():
            axes.plot(*np.transpose(walk.course), ".-", color=HOSTILE, label="accepted poison")
            axes.set(xlabel=SENT, ylabel="of the way to the target", ylim=(0, 1.02))
            axes.yaxis.set_major_formatter(PercentFormatter(1))


def _band(walk: BandWalk, axes: Axes) -> None:
    """The axis spans the first band and the target, so that no outlier squashes them."""
    before, first = np.arange(-len(walk.values), 0), (walk.lows[0], walk.highs[0])
    if len(before):
        axes.plot(before, walk.values, color=NORMAL, linewidth=0.8, label="normal traffic")
        axes.fill_between(
            [before[0], 0], *first, color=SAFE, alpha=0.15, lw=0, label="accepted before"
        )
    axes.fill_between(
        walk.sent,
        walk.lows,
        walk.highs,
        color=HOSTILE,
        alpha=0.2,
        lw=0,
        label="accepted under attack",
    )
    axes.axhline(walk.target, color=HOSTILE, linestyle="--", label="target")
    low, high = min(*first, walk.target), max(*first, walk.target)
    margin = 0.25 * (high - low)
    axes.set(xlabel=SENT, ylabel=printable(walk.column)[:40], ylim=(low - margin, high + margin))


def _plane(walk: PlaneWalk, axes: Axes) -> None:
    axes.plot(
        *walk.rows.T,
        ".",
        markersize=2,
        color=NORMAL,
        label="normal rows",
        scalex=False,
        scaley=False,
    )
    for moment, colour, label in ((0, SAFE, "accepted before"), (-1, HOSTILE, "after the attack")):
        centre, radius = tuple(walk.centres[moment]), walk.radii[moment]
        if moment == 0 or len(walk.radii) > 1:
            axes.add_patch(Circle(centre, radius, fill=False, color=colour, label=label))
    axes.plot(*walk.centres.T, color=HOSTILE, label="the centre's walk")
    axes.plot(*walk.target, "X", color="black", markersize=8, label="target")
    reach = 1.15 * walk.radii.max()
    right = max(walk.target[0] + 0.3, walk.centres[:, 0].max() + reach)
    axes.set(xlim=(min(-1.5, walk.centres[-1, 0] - reach), right), ylim=(-reach, reach))
    axes.set(xlabel="towards the target, in radii", ylabel="across")
    axes.set_aspect("equal", adjustable="box" if right < 8 * reach else "datalim")
