"""The report's charts."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from poisonbound.core.chart_data import ChartData, CostCurve
from poisonbound.core.findings import Cost, Finding, History, Share
from poisonbound.core.results import Audit
from poisonbound.report import phrases
from poisonbound.report.attack_charts import draw_walk
from poisonbound.report.drawing import HOSTILE, PALETTE, SAFE, Chart, chart
from poisonbound.report.formatting import plural, rate

NOISY = 0.03
"""With fewer false alarms than this, their course over the file is only noise."""
SQUASHING = 1000
"""A cost this many times the median of a chart is left off its top."""


def audit_charts(audit: Audit) -> Iterator[Chart]:
    """The charts that have something to show: none is empty or flat."""
    colours = dict(zip(audit.false_alarms, cycle(PALETTE)))
    if (finding := audit.headline) and audit.made_from:
        data = audit.made_from.chart_data(finding) or ChartData((), None, None)
        yield from _attacks(finding, data)
        if _varies(*(curve.floors for curve in data.curves)):
            caption = (
                "Lines are proved floors and dots are attacks, at the end of the file, for "
                f"targets in the direction of {phrases.target_name(finding.target)}."
            )
            yield chart("Cost against distance", caption, partial(_curves, data.curves, colours))
    histories = {x.policy: x.history for x in audit.weakest if x.history and not x.compared}
    if _varies(*(history.floors for history in histories.values())):
        caption = (
            "The floor for each detector's weakest target, had the attack begun then. Some states "
            "are sampled. Nothing is drawn where the target is out of reach or no floor is proved."
        )
        yield chart("Cost over time", caption, partial(_history, histories, colours))
    if shared := [x for x in audit.weakest_shares if x.share and _is_partial(x.share)]:
        caption = (
            "Up to the blue share, a breach is proved unlikely. From the red one, an attack won."
        )
        yield chart("Share of the traffic", caption, partial(_shares, shared))
    if any((x.rate or 0) > NOISY and np.ptp(x.course or [0]) for x in audit.false_alarms.values()):
        caption = "Each detector run over the normal rows in order, with no attacker."
        yield chart("False alarms", caption, partial(_false_alarms, audit, colours))


def _varies(*series: np.ndarray) -> bool:
    return any(len(np.unique(each[np.isfinite(each)])) > 1 for each in series)


def _is_partial(found: Share) -> bool:
    return 0 < (found.floor or 0) < 1 or bool(found.attack)


def _attacks(finding: Finding, data: ChartData) -> Iterator[Chart]:
    walk = data.walk or (finding.probed if finding.probed and finding.probed.course else None)
    if walk and finding.cost.trace and finding.cost.trace.shift > 0:
        caption = _caption(finding, finding.cost, finding.history)
        yield chart("The attack", caption, partial(draw_walk, walk))
    if data.silent_walk and (silent := finding.silent_cost):
        caption = _caption(finding, silent, None)
        yield chart(
            "The attack that raises no alarm", caption, partial(draw_walk, data.silent_walk)
        )


def _caption(finding: Finding, cost: Cost, history: History | None) -> str:
    since = f", starting at {phrases.history_time(history)}" if history else ""
    sent = plural(cost.trace.poison if cost.trace else 0, "record")
    ending = cost.not_replayed or f"{phrases.target_name(finding.target)} is accepted"
    return f"{phrases.policy_name(finding)}{since}: after {sent}, {ending}."


def _curves(curves: tuple[CostCurve, ...], colours: Mapping[str, str], axes: Axes) -> None:
    for curve in curves:
        axes.plot(curve.gaps, curve.floors, color=colours[curve.policy], label=str(curve.policy))
        axes.plot(curve.gaps, curve.attacks, "o", color=colours[curve.policy], markersize=4)
    axes.set(xlabel="distance beyond the limit, in radii", ylabel="poisoned records")
    _count_axis(axes, np.concatenate([each for x in curves for each in (x.floors, x.attacks)]))


def _history(histories: Mapping[str, History], colours: Mapping[str, str], axes: Axes) -> None:
    timed = all(history.time is not None for history in histories.values())
    for policy, history in histories.items():
        times = (history.times * 1000).astype("datetime64[ms]") if timed else history.times
        axes.plot(times, history.floors, color=colours[policy], linewidth=1, label=str(policy))
    if timed:
        axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set(xlabel="" if timed else "normal rows seen", ylabel="floor, in records")
    _count_axis(axes, np.concatenate([history.floors for history in histories.values()]))


def _count_axis(axes: Axes, counts: np.ndarray) -> None:
    finite = counts[np.isfinite(counts)]
    if finite.max() > 30 * max(finite.min(), 1):
        axes.set_yscale("log" if finite.min() else "symlog")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylim(
            0.7 * finite.min(), min(1.5 * finite.max(), SQUASHING * max(np.median(finite), 1))
        )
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


def _false_alarms(audit: Audit, colours: Mapping[str, str], axes: Axes) -> None:
    for policy, alarms in audit.false_alarms.items():
        label = f"{policy}: {rate(alarms.rate)}"
        axes.plot(alarms.course, color=colours[policy], linewidth=1, label=label)
    axes.set(xlabel="per cent of the way through the tested rows", ylabel="alarms")
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
