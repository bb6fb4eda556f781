"""The report's charts."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Circle
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from poisonbound.core.chart_data import BandWalk, ChartData, CostCurve, PlaneWalk
from poisonbound.core.findings import Finding
from poisonbound.core.results import Audit
from poisonbound.core.trace import Path
from poisonbound.report import phrases
from poisonbound.report.drawing import COLOURS, HOSTILE, NORMAL, SAFE, Chart, chart
from poisonbound.report.formatting import plural, rate
from poisonbound.report.text import printable


def audit_charts(audit: Audit, chart_data: ChartData | None) -> Iterator[Chart]:
    """Every chart that this audit has the numbers for."""
    if audit.probed:
        yield from _probed_charts(audit)
        return
    if chart_data:
        yield chart("The attack", _walk_caption(chart_data.walked), partial(_walk, chart_data))
        yield chart(
            "Cost against gap",
            "Lines are proved floors and dots are attacks, for targets towards the one above.",
            partial(_curves, chart_data.curves),
        )
    if any(each.history for each in audit.weakest):
        yield chart(
            "Cost over time",
            "The floor, had the attack begun then, for each policy's weakest target. "
            "Nothing is drawn where it is unreachable or no theorem applies.",
            partial(_history, audit.weakest),
        )
    if shared := audit.weakest_shares:
        yield chart(
            "Share of the traffic",
            "Up to the blue share, a breach is proved unlikely. From the red one, an attack won.",
            partial(_shares, shared),
        )
    yield chart(
        "False alarms",
        "Each detector run over the normal rows in order, with no attacker.",
        partial(_false_alarms, audit),
    )


def _probed_charts(audit: Audit) -> Iterator[Chart]:
    attacked = (each for each in audit.findings if each.probed and each.probed.course)
    for finding in islice(attacked, 1):
        caption = (
            f"{finding.policy}, target {phrases.target_name(finding.target)}: how near the "
            "accepted poison had come, at each retraining. The detector may give in sooner "
            "than the poison arrives."
        )
        yield chart("The attack", caption, partial(_course, finding))


def _course(finding: Finding, axes: Axes) -> None:
    sent, covered = np.transpose(finding.probed.course if finding.probed else [])
    axes.plot(sent, covered, color=HOSTILE, marker=".", label="accepted poison")
    if finding.points.attack:
        axes.axvline(finding.points.attack, color=NORMAL, linestyle="--", label="target accepted")
    axes.set(xlabel="hostile records sent", ylabel="of the way to the target", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _walk_caption(finding: Finding) -> str:
    what = f"{finding.policy}, target {phrases.target_name(finding.target)}"
    trace = finding.points.trace
    if trace is None:
        return f"{what}: no attack was run, so this is the detector as it stands."
    what += ", from the last window" if finding.history else ""
    ending = "the target is accepted" if trace.succeeded else trace.stopped
    return f"{what}: after {plural(trace.length, 'record')}, {ending}."


def _walk(chart_data: ChartData, axes: Axes) -> None:
    match chart_data.walk:
        case BandWalk() as walk:
            _band(walk, axes)
        case PlaneWalk() as walk:
            _plane(walk, axes)
        case Path() as path:
            axes.plot(path.sent, path.distances, ".-", color=HOSTILE, label="the target")
            axes.axhline(1, color=SAFE, label="accepted below")
            axes.set(xlabel="records sent", ylabel="distance, in radii")


def _band(walk: BandWalk, axes: Axes) -> None:
    before = np.arange(-len(walk.values), 0)
    axes.plot(before, walk.values, color=NORMAL, linewidth=0.8, label="normal traffic")
    axes.fill_between(
        [before[0], 0],
        walk.lows[0],
        walk.highs[0],
        color=SAFE,
        alpha=0.15,
        linewidth=0,
        label="accepted now",
    )
    axes.fill_between(
        walk.sent,
        walk.lows,
        walk.highs,
        color=HOSTILE,
        alpha=0.2,
        linewidth=0,
        label="under attack",
    )
    axes.axhline(walk.target, color=HOSTILE, linestyle="--", label="target")
    axes.set(xlabel="records since the attack began", ylabel=printable(walk.column)[:40])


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
    for moment, colour, label in ((0, SAFE, "accepted now"), (-1, HOSTILE, "after the attack")):
        centre, radius = tuple(walk.centres[moment]), walk.radii[moment]
        if moment == 0 or len(walk.radii) > 1:
            axes.add_patch(Circle(centre, radius, fill=False, color=colour, label=label))
    axes.plot(*walk.centres.T, color=HOSTILE, label="the centroid's walk")
    axes.plot(*walk.target, "X", color="black", markersize=8, label="target")
    reach = 1.15 * walk.radii.max()
    right = max(walk.target[0] + 0.3, walk.centres[:, 0].max() + reach)
    axes.set(xlim=(min(-1.5, walk.centres[-1, 0] - reach), right), ylim=(-reach, reach))
    axes.set(xlabel="towards the target, in radii", ylabel="across")
    axes.set_aspect("equal", adjustable="box" if right < 8 * reach else "datalim")


def _curves(curves: tuple[CostCurve, ...], axes: Axes) -> None:
    for curve in curves:
        colour = COLOURS[curve.policy]
        axes.plot(curve.gaps, curve.floors, color=colour, label=str(curve.policy))
        axes.plot(curve.gaps, curve.attacks, "o", color=colour, markersize=4)
    axes.set(xlabel="gap: radii beyond the edge", ylabel="records")
    _count_axis(
        axes, np.array([each for curve in curves for each in (*curve.floors, *curve.attacks)])
    )


def _history(findings: list[Finding], axes: Axes) -> None:
    drawn = [(each.policy, each.history) for each in findings if each.history]
    for policy, history in drawn:
        times = (history.times * 1000).astype("datetime64[ms]")
        marker = "o" if len(times) == 1 else ""
        axes.plot(
            times,
            history.floors,
            color=COLOURS[policy],
            marker=marker,
            linewidth=1,
            label=str(policy),
        )
    axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set(ylabel="floor, in records")
    _count_axis(axes, np.concatenate([history.floors for _, history in drawn]))


def _count_axis(axes: Axes, counts: np.ndarray) -> None:
    finite = counts[np.isfinite(counts)]
    if not len(finite):
        axes.text(0.5, 0.5, "no finite cost to draw", ha="center", transform=axes.transAxes)
    elif finite.max() > 30 * max(finite.min(), 1):
        axes.set_yscale("log" if finite.min() else "symlog")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.7g}"))


def _shares(findings: list[Finding], axes: Axes) -> None:
    for place, found in enumerate(each.share for each in findings if each.share):
        safe = axes.barh(place, found.floor or 0, 0.5, color=SAFE)
        won = axes.barh(place, 1 - (found.attack or 1), 0.5, left=found.attack or 1, color=HOSTILE)
        words = f"safe: {phrases.share_floor(found)}; attack: {phrases.share_attack(found)}"
        axes.text(0.005, place - 0.3, words, fontsize=8)
    safe.set_label("proved safe")
    won.set_label("attack wins")
    axes.set_yticks(range(len(findings)), [str(each.policy) for each in findings])
    axes.set(xlim=(0, 1), ylim=(len(findings) - 0.5, -0.7), xlabel="hostile share of arrivals")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _false_alarms(audit: Audit, axes: Axes) -> None:
    for policy, alarms in audit.false_alarms.items():
        label = f"{policy}: {rate(alarms.rate)}"
        axes.plot(alarms.course, color=COLOURS[policy], linewidth=1, label=label)
    axes.set(xlabel="per cent of the way through the tested rows", ylabel="alarms")
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
