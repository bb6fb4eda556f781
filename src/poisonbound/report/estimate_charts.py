"""The charts of an estimate's report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from poisonbound.blind.answers import Answer, Estimate, ShareUsed
from poisonbound.core.arrays import Matrix
from poisonbound.report.drawing import NORMAL, PALETTE, SAFE
from poisonbound.report.text import printable

_LONGEST_LABEL = 36


class Compared(NamedTuple):
    """One row of a comparison. Rows with the same `name` differ in their subgroup."""

    label: str
    name: str
    corrected: Estimate
    ignoring: Estimate


def draw_comparison(rows: Sequence[Compared], axes: Axes) -> None:
    """A dot and an interval for each naive value, above those of the corrected one."""
    naive = [(x.corrected.naive, x.ignoring.low, x.ignoring.high) for x in rows]
    ours = [(x.corrected.estimate, x.corrected.low, x.corrected.high) for x in rows]
    figures, edges = _in_view(np.array([naive, ours]))
    kinds = [("naive", NORMAL, -0.17), ("corrected", SAFE, 0.17)]
    for (dots, lows, highs), (label, colour, shift) in zip(figures.mT, kinds, strict=True):
        places = np.arange(len(rows)) + shift
        axes.hlines(places, lows, highs, color=colour, linewidth=2)
        axes.plot(dots, places, "o", color=colour, markersize=4.5, label=label)
    axes.set_yticks(range(len(rows)), [_label(row.label) for row in rows])
    axes.set(xlim=edges, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", color="#e4e8ed")
    axes.set_axisbelow(True)


def draw_course(
    course: Mapping[float, Answer], names: Mapping[int, str], share: ShareUsed, axes: Axes
) -> None:
    """A line and a band for each named estimate, over the shares for which the answer holds."""
    shares = np.array(list(course))
    refuted = np.array([bool(answer.contradictions) for answer in course.values()])
    values = [[answer.estimates[place] for answer in course.values()] for place in names]
    figures, edges = _in_view(np.array([[(x.estimate, x.low, x.high) for x in y] for y in values]))
    for (line, lows, highs), name, colour in zip(figures.mT, names.values(), PALETTE, strict=False):
        axes.fill_between(shares, lows, highs, color=colour, alpha=0.18, linewidth=0)
        axes.plot(
            shares, line, color=colour, label=f" {_label(name)}"
        )  # A leading _ would hide it.
        axes.plot(shares[refuted], line[refuted], "x", color=colour, markersize=5)
    if share.allowed.is_exact:
        axes.axvline(share.allowed.low, color=NORMAL, linestyle="--", label="stated share")
    else:
        label = "stated range" if share.allowed == share.stated else "narrowed range"
        axes.axvspan(share.allowed.low, share.allowed.high, color=NORMAL, alpha=0.15, label=label)
    axes.set(xlabel="injected share", xlim=(0, shares[-1]), ylim=edges)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _in_view(figures: Matrix) -> tuple[Matrix, tuple[float, float]]:
    """The figures and the ends of their axis. An unlimited end runs to the edge."""
    finite = figures[np.isfinite(figures)]
    margin = 0.08 * (np.ptp(finite) or abs(finite[0]) or 1)
    edges = float(finite.min() - margin), float(finite.max() + margin)
    return np.clip(figures, *edges), edges


def _label(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
