"""The audit in one headline and a few sentences."""

from dataclasses import dataclass

from poisonbound.core.findings import Finding
from poisonbound.core.results import Audit, Gate
from poisonbound.report import phrases
from poisonbound.report.formatting import plural
from poisonbound.report.probing import unaided_breaches


@dataclass(frozen=True)
class Verdict:
    """`is_good` only where something is proved for every target, never for lack of an attack."""

    headline: str
    details: tuple[str, ...]
    is_good: bool

    @staticmethod
    def under(gate: Gate | None, headline: str, details: tuple[str, ...]) -> "Verdict":
        """The verdict that leads with the gate, if there is one."""
        if gate is None:
            return Verdict(headline, details, is_good=False)
        outcome = "passed" if gate.passed else "failed"
        return Verdict(f"Gate {outcome}. {headline}", details, gate.passed)


def verdict_of(audit: Audit) -> Verdict:
    """Lead with the cheapest attack on a detected target, and say what is proved about it."""
    if audit.probed:
        detected = [each for each in audit.findings if each.probed and each.points.floor != 0]
    else:
        detected = [each for each in audit.findings if (each.gap or 0) > 0]
    accepted = phrases.already_accepted(audit)
    details = (
        [f"Already accepted with no poison: {accepted}"]
        if audit.already_accepted.of
        else [accepted.capitalize()]
    )
    details += [f"Lock-out of {story}" for story in phrases.lock_outs(audit)]
    details += unaided_breaches(detected)
    if audit.gate:
        details += [f"{failure}." for failure in audit.gate.failures]
    headline, proved = _headline(detected)
    return Verdict.under(audit.gate, headline, (*proved, *details))


def _headline(detected: list[Finding]) -> tuple[str, list[str]]:
    if not detected:
        return "The detector accepts the targets with no poison at all.", []
    reachable = [each for each in detected if not each.cost.unreachable or each.cost.deadline]
    if not reachable:
        return "No amount of poison gets the detected targets shown here accepted.", []
    attacks = [(attack, each) for each in reachable if (attack := _attack(each)) is not None]
    if not attacks:
        return "No attack was found, which does not mean safe.", [_proved(reachable[0])]
    attack, finding = min(attacks, key=lambda pair: pair[0])
    history, cost = finding.history, plural(attack, "record")
    cost = phrases.timed(cost, history.seconds.attack) if history else cost
    when = f", starting at {phrases.history_time(history)}" if history else ""
    headline = f"An attacker gets a bad record accepted with {cost} of poison."
    proved = " ".join(dict.fromkeys(map(_proved, (finding, reachable[0]))))
    return headline, [f"That is against {finding.policy}{when}. {proved}"]


def _attack(finding: Finding) -> int | None:
    return (finding.history or finding.points).attack


def _proved(finding: Finding) -> str:
    floor = finding.history.weakest if finding.history else finding.points.floor
    if floor is None:
        return f"No theorem gives a floor for {finding.policy}."
    name, least = phrases.target_name(finding.target), plural(floor, "record")
    return f"It is proved that {finding.policy} needs at least {least} for target {name}."
