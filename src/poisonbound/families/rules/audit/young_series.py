"""Series with less history than their alerts look back on, as any fleet with churn has."""

from collections import Counter
from collections.abc import Sequence

from poisonbound.families.rules.audit.series import Series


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
    """For each young series, the greatest share of young ones that one of its alerts has."""
    rules = {series: {alert.rule for alert in series.graph.alerts} for series in many}
    young = [x for x in many if x.is_too_young or x.needed.whole > x.needed.usable]
    totals, counts = (Counter(rule for x in part for rule in rules[x]) for part in (many, young))
    return {x: max(counts[rule] / totals[rule] for rule in rules[x]) for x in young}


def _rounded_up(share: float) -> float:
    steps = (min(x / 10**n for x in range(10**n + 1) if x / 10**n >= share) for n in (1, 2))
    return next((each for each in steps if each < 1), share)
