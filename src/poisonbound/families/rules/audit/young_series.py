"""Series with less history than their alerts look back on, as any fleet with churn has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.graph import LOOKBACK


def excused(many: Sequence[Series], share: float) -> dict[Series, float]:
    """The young series whose alerts each have at most this `share` of young ones.

    The share is below 1, so an export that is too short as a whole is never excused.
    """
    return {series: own for series, own in _shares(many).items() if own <= share}


def way_through(many: Sequence[Series]) -> dict[Series, str]:
    """For each young series that has older ones beside it, a sentence without its full stop."""
    return {
        series: f". If series come and go, ‹allow_young={_rounded_up(share)}› lets the gate pass "
        "with that share of them unproved"
        for series, share in _shares(many).items()
        if share < 1
    }


def _shares(many: Sequence[Series]) -> dict[Series, float]:
    """For each young series, the greatest share of young ones in any group that it is in."""
    shares = {x: 0.0 for x in many if x.is_too_young or x.needed.whole > x.needed.usable}
    for group in _groups(many) if shares else ():
        young = [series for series in group if series in shares]
        for series in young:
            shares[series] = max(shares[series], len(young) / len(group))
    return shares


def _groups(many: Sequence[Series]) -> Iterator[list[Series]]:
    """An alert's series of one signal, and those of them that are still running.

    Neither another metric nor series that were retired may outweigh the young ones.
    """
    groups = defaultdict[object, list[Series]](list)
    for series in many:
        for rule in {alert.rule for alert in series.graph.alerts}:
            groups[rule, series.signal.subject].append(series)
    for group in groups.values():
        last = max(int(series.samples.times[-1]) for series in group)
        yield from (group, [series for series in group if series.end + LOOKBACK > last])


def _rounded_up(share: float) -> float:
    steps = (min(x / 10**n for x in range(10**n + 1) if x / 10**n >= share) for n in (1, 2))
    return next((each for each in steps if each < 1), share)
