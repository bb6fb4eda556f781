"""One panel of the paper's curves: our floor, our estimator, and the bound as printed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures.style import HOSTILE, INK, SAFE
from poisonbound import blind

CONSTANT = 0.1
"""Propositions 1 and 2 leave their constant open. A smaller one is beaten with more records."""


@dataclass(frozen=True)
class Errors:
    """Squared errors at one size and share. `basis` says how the achieved one is known."""

    floor: float
    achieved: float
    printed: float
    basis: str

    @staticmethod
    def of(problem: blind.Problem, records: int, printed: float) -> "Errors":
        found = blind.limits(problem, records)
        return Errors(found.floor.value, found.achieved.value, printed, found.achieved.basis)


def counts(low: float, high: float, samples: int) -> list[int]:
    """Whole numbers, evenly spread on a logarithmic axis."""
    return [round(count) for count in np.geomspace(low, high, samples)]


def panel(axes: Axes, places: Sequence[float], errors_at: Callable[[float], Errors]) -> None:
    """Draw the three curves, and shade where the printed floor lies above an achieved error."""
    rows = [errors_at(place) for place in places]
    achieved, printed = np.array([(row.achieved, row.printed) for row in rows]).T
    axes.set_yscale("log")
    axes.plot(places, [row.floor for row in rows], color=SAFE, label="our floor")
    for basis in dict.fromkeys(row.basis for row in rows):
        shown = np.where([row.basis == basis for row in rows], achieved, np.nan)
        face = "white" if basis == "asymptotic" else INK
        axes.plot(places, shown, "o", color=INK, mfc=face, ms=3.5, label=f"our estimator, {basis}")
    axes.plot(places, printed, "--", color=HOSTILE, label="the floor as printed")
    shade = {"color": HOSTILE, "alpha": 0.12, "linewidth": 0, "label": "where it is beaten"}
    axes.fill_between(places, achieved, printed, where=achieved < printed, **shade)


def finish(figure: Figure) -> None:
    """Give the panels their size, one label for the error, and one legend."""
    figure.set_size_inches(10, 3.4)
    figure.axes[0].set_ylabel("worst-case squared error")
    entries = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))
