"""A series against the moving threshold of its alerts: under attack, and over its history."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from poisonbound.core.arrays import Counts, Vector
from poisonbound.families.rules.audit.chart_data import Course, attack_course, history_course
from poisonbound.report.drawing import HOSTILE, NORMAL, Chart, chart
from poisonbound.report.formatting import figure
from poisonbound.report.rules.wording import span
from poisonbound.rules.results import SignalAudit

_SHADE, _EDGE = "#fbe9c9", "#e69f00"
_POINTS = 1500


def signal_charts(signal: SignalAudit) -> Iterator[Chart]:
    """The weakest finding's attack, that of the attacker in range if it differs, the history."""
    weakest, series = signal.weakest, signal.series
    unit = signal.signal[:30] + ", per second" * series.is_counter
    attacks = {
        each.lead.attack: each
        for each in reversed(signal.findings)
        if each.target == weakest.target and each.lead.attack is not None
    }
    for lead, finding in sorted(attacks.items()):
        course = attack_course(series, finding)
        who = "Any value" if finding.attacker == "any" else "Within the usual range"
        caption = (
            f"The attacker {finding.strategy}. The alerts' condition holds in the shaded area."
        )
        title = f"{who}: at the target after {span(lead * series.interval, up=True)}"
        title = title if lead else "A step straight to the target"
        yield chart(title, caption, partial(_draw, course, unit, finding.target))
    caption = (
        "The threshold moves with the data. Crossings shorter than an alert waits do not fire it."
    )
    draw = partial(_draw, history_course(series), unit, None)
    yield chart("The history", caption, draw)


def _draw(course: Course, unit: str, target: float | None, axes: Axes) -> None:
    low, high = course.grid[0], course.grid[-1]
    if course.alerting.any():
        region = _days(course.moments), course.grid, course.alerting.astype(float)
        axes.contourf(*region, levels=[0.5, 2], colors=[_SHADE])
        axes.contour(*region, levels=[0.5], colors=[_EDGE], linewidths=0.8)
        axes.fill([], [], facecolor=_SHADE, edgecolor=_EDGE, label="past the threshold")
    known = course.times < course.start
    axes.plot(
        *_thinned(course.times[known], course.levels[known]), c=NORMAL, lw=0.8, label="history"
    )
    if target is not None:
        sent = np.roll(~known, -1) | ~known
        times, levels = course.times[sent], course.levels[sent]
        axes.plot(*_thinned(times, levels.clip(low, high)), c=HOSTILE, lw=1.2, label="attack")
        axes.axhline(target, color="black", lw=0.7, ls=":", label="target")
        _mark_spike(axes, times, levels, low, high)
    if len(course.firing):
        marks = np.unique(course.firing[:: len(course.firing) // _POINTS + 1])
        axes.plot(_days(marks), np.full(len(marks), low), "|", c=HOSTILE, ms=12, label="firing")
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set(ylim=(low, high), xlim=_days(course.moments[[0, -1]]), ylabel=unit, xlabel="UTC")


def _mark_spike(axes: Axes, times: Counts, levels: Vector, low: float, high: float) -> None:
    excess = abs(levels - levels.clip(low, high))
    if excess[at := int(np.argmax(np.nan_to_num(excess)))] > 0:
        place, is_above = (_days(times)[at], levels.clip(low, high)[at]), levels[at] > high
        text, shift = f"spike to {figure(levels[at])}", (-6, -10 if is_above else 4)
        axes.annotate(text, place, shift, textcoords="offset points", ha="right", color=HOSTILE)


def _thinned(times: Counts, levels: Vector) -> tuple[Vector, Vector]:
    """The lowest and highest sample of each stretch, with a break in the line at each gap."""
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > 5 * np.median(steps)) + 1 if len(steps) else steps
    if len(times) > 2 * _POINTS:
        edges = np.union1d(np.arange(0, len(times), len(times) // _POINTS), gaps[:_POINTS])
        extremes = np.fmin.reduceat(levels, edges), np.fmax.reduceat(levels, edges)
        times, levels = times[edges].repeat(2), np.column_stack(extremes).ravel()
        gaps = 2 * np.searchsorted(edges, gaps[:_POINTS])
    return np.insert(_days(times), gaps, np.nan), np.insert(levels, gaps, np.nan)


def _days(times: Counts) -> Vector:
    return np.asarray(date2num(times.astype("datetime64[ms]")))  # type: ignore[no-untyped-call]
