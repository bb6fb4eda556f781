"""Why the floors of a series may be true, and still no assurance. Each doubt fails a gate."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import ANY, Series
from poisonbound.families.rules.backtest import AlertHistory
from poisonbound.families.rules.graph import LOOKBACK, Op
from poisonbound.families.rules.signals.syntax import duration

_RECENT = 20
"""The last samples, whose spacing shows how often the series is scraped now."""


def doubts_of(
    series: Series, findings: Iterable[Finding], past: Sequence[AlertHistory]
) -> tuple[str, ...]:
    """`past` is the backtest of its alerts."""
    judged = [finding for finding in findings if finding.attacker == ANY]
    firing = [*_constant_alarms(series, past)] or [*_blocked(series, judged)]
    others = *_outside_range(series, judged[0]), *_faster_now(series), *_expiring_records(series)
    return tuple(dict.fromkeys([*firing, *others]))


def _constant_alarms(series: Series, past: Iterable[AlertHistory]) -> Iterator[str]:
    """An alert may be unable to fire until its windows are full, so that time is left out."""
    first = min(int(samples.times[0]) for samples in series.history.values())
    for each in past:
        name, firing = each.alert.rule.name, each.firing[each.ticks >= first + series.needed.usable]
        if not len(firing):
            yield (
                f"The history of {series.title} only just fills the windows of {name}, so nothing "
                "shows that it is quiet on ordinary traffic. Export a longer history."
            )
        elif firing.mean() > 0.5:
            yield (
                f"{name} fires on most of the history of {series.title}, so its firing during an "
                "attack would tell nobody anything."
            )


def _blocked(series: Series, findings: Iterable[Finding]) -> Iterator[str]:
    if any(finding.lead.blocked for finding in findings):
        yield (
            f"From every start tried, an alert on {series.title} fires whatever is sent, so its "
            "firing says nothing about an attack. Use a quieter history."
        )


def _outside_range(series: Series, finding: Finding) -> Iterator[str]:
    levels = series.levels[~np.isnan(series.levels)]
    finite = levels.clip(-1e300, 1e300)
    # A counter's rates are rounded.
    slack = series.is_counter * 1e-6 * np.abs(finite)
    excess = np.maximum(finding.low - finite, finite - finding.high) - slack
    if excess.max() > 0:
        yield (
            f"The history of {series.title} holds the {'rate' if series.is_counter else 'value'} "
            f"{levels[excess.argmax()]:.10g}, which ‹valid› says cannot be sent. Widen ‹valid›."
        )


def _faster_now(series: Series) -> Iterator[str]:
    """More samples give the attacker more moves, and some that no evaluation tests."""
    recent = int(np.median(np.diff(series.samples.times[-_RECENT:])))
    if recent < 0.9 * series.interval:
        yield (
            f"{series.title} now has a sample every {duration(recent)}, but the floors are for its "
            f"usual {duration(series.interval)}. Use only the history since that changed."
        )


def _expiring_records(series: Series) -> Iterator[str]:
    """Floors take an evaluation to be instant, but a result is stored only once it is computed."""
    nodes = series.graph.nodes
    for node in nodes:
        if node.op is Op.LATEST and node.range and not node.range.offset:
            source = nodes[node.range.source].clock
            is_other_group = source and source.group is not None and source != node.clock
            if source and is_other_group and source.interval == LOOKBACK:
                yield (
                    f"An alert on {series.title} depends on a series that another group records "
                    "every 5m, which is when Prometheus lets a sample expire. While that group is "
                    "running, the series is absent and the alert cannot fire. The floors leave "
                    "that gap out. Set the group's interval to 4m or less."
                )
