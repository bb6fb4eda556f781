"""The audit's tables as rows of text, for the terminal and the page alike."""

from collections.abc import Iterator
from dataclasses import replace

from poisonbound.core.findings import Finding, Seconds
from poisonbound.core.results import Audit
from poisonbound.families.external.description import ProbedDetector
from poisonbound.report import phrases
from poisonbound.report.formatting import count, rate, share
from poisonbound.report.layout import TextTable
from poisonbound.report.probing import probed_notes, probed_row


def audit_tables(audit: Audit) -> Iterator[TextTable]:
    """The tables that this audit has, led by the weakest window where there are times."""
    if audit.probed:
        yield from _probed(audit, audit.probed)
        return
    if any(finding.history for finding in audit.findings):
        yield _history(audit)
    yield _points(audit)
    if audit.alternatives:
        yield _alternatives(audit)
    if audit.weakest_shares:
        yield _shares(audit)


def _probed(audit: Audit, detector: ProbedDetector) -> Iterator[TextTable]:
    rows = [probed_row(finding, finding.probed) for finding in audit.findings if finding.probed]
    title = f"Records that got the target past {detector.name}, weakest first"
    yield TextTable.of(title, rows, probed_notes(audit, detector))
    hardened = replace(
        audit, findings=audit.findings[len(rows) :], descriptions=audit.descriptions[1:]
    )
    title = "The hardened detector of poisonbound fit, on the same targets and window"
    yield replace(_points(hardened), title=title)


def _names(finding: Finding) -> dict[str, str]:
    return {"policy": finding.policy, "target": phrases.target_name(finding.target)}


def _free_labels(findings: tuple[Finding, ...]) -> dict[str, None]:
    """The labels that need no poison under any policy, if listing them would bury the others."""
    costly = {each.target.label for each in findings if each.points.floor != 0}
    free = {
        label: None for each in findings if (label := each.target.label) and label not in costly
    }
    return free if costly and len(free) > 1 else {}


def _points(audit: Audit) -> TextTable:
    free = _free_labels(audit.findings)
    shown = [finding for finding in audit.findings if finding.target.label not in free]
    rows = [
        _names(finding)
        | {"gap": f"{finding.gap:.2f}" if (finding.gap or 0) < 1e6 else f"{finding.gap:.2e}"}
        | _costs(finding)
        | {"false alarms": rate(audit.false_alarms[finding.policy].rate)}
        | ({"expected": count(finding.points.expected)} if finding.points.expected else {})
        for finding in shown
    ]
    timed = any(finding.history for finding in audit.findings)
    title = (
        "From the last window"
        if timed
        else "Records needed to get the target accepted, weakest first"
    )
    notes = (*_legend(shown, free), *phrases.caveats(audit.findings))
    return TextTable.of(title, rows, notes)


def _costs(finding: Finding) -> dict[str, str]:
    seconds, silent = finding.seconds or Seconds(None, None), finding.points_silent
    costs = {
        "floor": phrases.timed(phrases.floor(finding.points), seconds.floor),
        "attack": phrases.timed(phrases.attack(finding.points), seconds.attack),
    }
    if silent:
        costs |= {"silent floor": phrases.floor(silent), "silent attack": phrases.attack(silent)}
    return costs


def _legend(findings: list[Finding], free: dict[str, None]) -> Iterator[str]:
    if free:
        yield f"Floor and attack are 0 under every policy for {', '.join(free)}."
    expected = any(finding.points.expected for finding in findings)
    yield (
        "The floor is proved: no fewer records can do it. The attack was replayed against the "
        "detector. The gap is how far outside the target lies, in radii."
        + (" The expected cost is a mean, and no floor." if expected else "")
    )


def _history(audit: Audit) -> TextTable:
    rows = [
        _names(finding)
        | {
            "floor": phrases.history_floor(history),
            "attack": phrases.history_attack(history),
            "window ending": phrases.history_time(history),
            "median floor": "-" if history.median is None else count(history.median),
        }
        | (
            {"silent floor": phrases.floor(silent), "silent attack": phrases.attack(silent)}
            if (silent := history.silent)
            else {}
        )
        for finding in audit.findings
        if (history := finding.history)
    ]
    note = "Durations suppose that records keep arriving at the usual pace, all of them hostile."
    return TextTable.of("Records needed from the weakest window, weakest first", rows, (note,))


def _alternatives(audit: Audit) -> TextTable:
    rows = [
        {
            "if it uses": " ".join(each.options),
            "policy": each.policy,
            "floor": phrases.timed(phrases.floor(each.points), each.seconds.floor),
            "attack": phrases.timed(phrases.attack(each.points), each.seconds.attack),
            "from": "weakest state" if each.every_state else "last window",
        }
        for each in audit.alternatives
    ]
    return TextTable.of("If your detector differs in a choice that you left unstated", rows, ())


def _shares(audit: Audit) -> TextTable:
    """The rows with a figure, or failing any, each policy's weakest. Notes explain the rest."""
    shares = [
        (each, each.share) for each in audit.findings if each.share and each.points.floor != 0
    ]
    weakest = [(each, each.share) for each in audit.weakest_shares if each.share]
    telling = [(finding, found) for finding, found in shares if found.floor or found.attack]
    rows = [
        _names(finding)
        | {
            "arrivals": count(found.horizon),
            "proved safe": phrases.share_floor(found),
            "attack wins": phrases.share_attack(found),
        }
        for finding, found in telling or weakest
    ]
    notes = phrases.by_policy((each.policy, found.reason) for each, found in shares if found.reason)
    title = (
        f"Share of the traffic that the attacker must own, at a risk of {share(shares[0][1].risk)}"
    )
    return TextTable.of(title, rows, notes)
