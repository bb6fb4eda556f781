"""A probed detector's findings in plain words."""

from collections.abc import Iterable, Iterator

from poisonbound.core.findings import Finding, Probed
from poisonbound.core.results import Audit
from poisonbound.families.external.description import ProbedDetector
from poisonbound.report import phrases
from poisonbound.report.formatting import count, plural, rate, share


def detectors(audit: Audit) -> dict[str, str]:
    """The detectors that an audit is about, each under its heading."""
    return {each.heading: str(each) for each in audit.descriptions}


def probed_row(finding: Finding, probed: Probed) -> dict[str, str]:
    """The cheapest attack on one target, the control, and the hardened detector's floor."""
    points, after = finding.points, probed.control_accepted_after
    strategy = points.trace.strategy if points.trace else ""
    seconds = finding.seconds.attack if finding.seconds else None
    return {
        "target": phrases.target_name(finding.target),
        "strategy": f"{strategy} at {share(probed.share)}" if probed.share else "-",
        "attack": phrases.timed(phrases.attack(points), seconds),
        "false alarms then": rate(probed.false_alarms) if probed.share else "-",
        "with no poison": _control(after),
        "hardened floor": phrases.floor(probed.hardened),
    }


def _control(after: int | None) -> str:
    if after is None:
        return "rejected"
    return f"accepted after {count(after)}" if after else "accepted"


def probed_notes(audit: Audit, detector: ProbedDetector) -> Iterator[str]:
    """How to read the table."""
    findings = tuple(finding for finding in audit.findings if finding.probed)
    arrivals = max(finding.probed.control_arrivals for finding in findings if finding.probed)
    yield (
        "The attack is the number of hostile records in the cheapest run, which was replayed "
        "against the detector. The line, cloud and repeat strategies were tried at "
        f"{', '.join(map(share, detector.shares))} of the traffic, for up to "
        f"{detector.most_arrivals:,} arrivals. The attacker may query the detector freely."
    )
    yield (
        f"The control ran {plural(arrivals, 'arrival')} with no poison. Its false alarms: "
        f"{rate(audit.false_alarms[detector.name].rate)}."
    )
    yield from unaided_breaches(findings)
    yield from phrases.caveats(findings)


def unaided_breaches(findings: Iterable[Finding]) -> Iterator[str]:
    """The detected targets that the control run let in."""
    for finding in findings:
        if finding.probed and (after := finding.probed.control_accepted_after):
            yield (
                f"Target {phrases.target_name(finding.target)} needs no poison: retraining on "
                f"normal traffic alone let it in after {plural(after, 'arrival')}."
            )
