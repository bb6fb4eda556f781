"""The audit's tables as rows of text, for the terminal and the page alike."""

import math
from collections.abc import Callable, Iterator, Sequence

from poisonbound.core.findings import Cost, Finding, Probed, Seconds
from poisonbound.core.results import Alternative, Audit
from poisonbound.report import phrases
from poisonbound.report.formatting import count, plural, rate, share
from poisonbound.report.layout import TextTable

SUMMARY_ROWS = 10
TITLE = "Poisoned records needed"
PROVED = "No attack can be shorter than the floor."
REPLAYED = "Each attack was replayed against the detector."


def summary_tables(audit: Audit) -> Iterator[TextTable]:
    """Every finding if they are few; else the weakest finding of the weakest few targets."""
    groups, notes = _by_target(audit.findings), []
    if len(audit.findings) > SUMMARY_ROWS and len(groups) > 1:
        needing = [group for group in groups if group[0].cost.floor != 0] or groups
        shown = [[group[0], *(x for x in group if x.compared)] for group in needing]
        shown = shown[: SUMMARY_ROWS // len(shown[0])]
        notes.append(
            f"Shown: the weakest detector for {len(shown):,} of {len(groups):,} audited targets."
            + f" {len(groups) - len(needing):,} need no poison." * (len(needing) < len(groups))
        )
        groups = shown
    yield _costs(audit, groups, notes)
    yield from _alternatives(_weaker_alternatives(audit))


def all_tables(audit: Audit) -> Iterator[TextTable]:
    """Every table that this audit has."""
    groups = _by_target(audit.findings)
    yield _costs(audit, groups, [])
    yield from _alternatives(audit.alternatives)
    yield from _probes(audit.findings)
    if any(each.history and not each.compared for each in audit.findings):
        notes = [
            "The gap is how far outside the target lies, in radii. The typical floor is the median "
            "over the file. An average cost is not a guarantee."
        ]
        yield _table(f"{TITLE} at the end of the file", groups, _at_the_end, notes)
    if audit.weakest_shares:
        yield _shares(audit)


def _by_target(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The weakest target first, and for each its weakest detector first."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.target.group, []).append(finding)
    return list(groups.values())


def _table(
    title: str,
    groups: list[list[Finding]],
    cells: Callable[[Finding], list[dict[str, str]]],
    notes: Sequence[str],
) -> TextTable:
    """A lone target is named in the title. Several have a column, and are named once each."""
    is_lone = len(groups) == 1
    has_room = is_lone and groups[0][0].seconds is None
    rows = []
    for group in groups:
        for place, each in enumerate(group):
            target = (
                {} if is_lone else {"target": "" if place else phrases.target_name(each.target, 1)}
            )
            own, *silent = cells(each)
            rows.append(
                target
                | {
                    "detector": phrases.policy_name(each)
                    if has_room or each.compared
                    else each.policy
                }
                | own
            )
            rows += [{"detector": "  raising no alarm"} | row for row in silent]
    title += f" for {phrases.target_name(groups[0][0].target)}" * is_lone
    return TextTable.of(title, rows, notes, names=2 - is_lone)


def _costs(audit: Audit, groups: list[list[Finding]], notes: list[str]) -> TextTable:
    def cells(finding: Finding) -> list[dict[str, str]]:
        history = None if finding.compared else finding.history
        own = (
            _both_sides(finding.cost, finding.cost_seconds)
            | ({"weakest at": phrases.history_time(history)} if history else {})
            | {"false alarms": rate(audit.false_alarms[finding.policy].rate)}
        )
        return [own, *_silent(finding.silent_cost)]

    shown = [finding for group in groups for finding in group]
    legend = [PROVED] * any(x.cost.floor for x in shown) + [REPLAYED] * any(
        x.cost.replayed_by for x in shown
    )
    notes = [" ".join(legend)] * bool(legend) + notes
    if any(each.cost_seconds.attack for each in shown if not each.probed):
        notes.append("Times suppose that records keep arriving at the usual pace, all poisoned.")
    return _table(TITLE, groups, cells, [*notes, *phrases.caveats(shown)])


def _both_sides(cost: Cost, seconds: Seconds | None) -> dict[str, str]:
    seconds = seconds or Seconds(None, None)
    return {
        "floor": phrases.timed(phrases.floor(cost), seconds.floor),
        "attack": phrases.timed(phrases.attack(cost), seconds.attack),
    }


def _silent(cost: Cost | None) -> list[dict[str, str]]:
    return [_both_sides(cost, None)] if cost else []


def _probes(findings: Sequence[Finding]) -> Iterator[TextTable]:
    probes = [(each, each.probed) for each in findings if each.probed]
    if probes:
        arrivals = plural(max(probed.control_arrivals for _, probed in probes), "arrival")
        note = f"The control is a run of {arrivals} with no poison."
        yield TextTable.of("How each attack worked", [_probe(*each) for each in probes], [note])


def _probe(finding: Finding, probed: Probed) -> dict[str, str]:
    trace, after = finding.points.trace, probed.control_accepted_after
    control = f"accepted after {count(after)}" if after else "accepted"
    return {
        "target": phrases.target_name(finding.target, 1),
        "strategy": f"{trace.strategy} at {share(probed.share)}" if trace and probed.share else "-",
        "false alarms afterwards": rate(probed.false_alarms) if probed.share else "-",
        "in the control": "rejected" if after is None else control,
    }


def _at_the_end(finding: Finding) -> list[dict[str, str]]:
    gap, history = finding.gap, finding.history
    own = (
        {"gap": "-" if gap is None else f"{gap:.2f}" if gap < 1e6 else f"{gap:.2e}"}
        | _both_sides(finding.points, finding.seconds)
        | ({"typical floor": count(history.median)} if history and history.median else {})
        | ({"average cost": count(finding.points.expected)} if finding.points.expected else {})
    )
    return [own, *_silent(finding.points_silent)]


def _weaker_alternatives(audit: Audit) -> list[Alternative]:
    """The weakest value of each unstated option, if its floor is below every finding's."""
    least = min(_floor(each.points) for each in audit.detected or audit.findings)
    weakest: dict[tuple[str, ...], Alternative] = {}
    for each in audit.alternatives:
        known = weakest.get(each.settled_by)
        if _floor(each.points) < (_floor(known.points) if known else max(least, 1)):
            weakest[each.settled_by] = each
    return list(weakest.values())


def _floor(cost: Cost) -> float:
    return math.inf if cost.unreachable else cost.floor or 0


def _alternatives(alternatives: Sequence[Alternative]) -> Iterator[TextTable]:
    rows = [
        {"if it uses": phrases.options(each.options), "which means that it": each.meaning}
        | _both_sides(each.points, each.seconds)
        for each in alternatives
    ]
    partly = [phrases.options(each.options) for each in alternatives if not each.every_state]
    notes = [f"Checked at the end of the file only: {', '.join(partly)}."] * bool(partly)
    if rows:
        yield TextTable.of("If your detector differs from the assumed one", rows, notes)


def _shares(audit: Audit) -> TextTable:
    """The rows with a figure, or failing any, each policy's weakest. Notes explain the rest."""
    shares = [(x, x.share) for x in audit.findings if x.share and x.points.floor != 0]
    weakest = [(each, each.share) for each in audit.weakest_shares if each.share]
    telling = [(finding, found) for finding, found in shares if found.floor or found.attack]
    rows = [
        {
            "target": phrases.target_name(finding.target, 1),
            "detector": finding.policy,
            "arrivals": count(found.horizon),
            "proved safe": phrases.share_floor(found),
            "attack wins": phrases.share_attack(found),
        }
        for finding, found in telling or weakest
    ]
    notes = phrases.by_policy((each.policy, found.reason) for each, found in shares if found.reason)
    risk = share(shares[0][1].risk)
    title = f"Share of the traffic that the attacker must own, at a risk of {risk}"
    return TextTable.of(title, rows, notes)
