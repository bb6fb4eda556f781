"""The answer of an audit in a few sentences: what gets in, how fast, and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass

from poisonbound.core.findings import Finding
from poisonbound.core.results import Advice, Audit, Gate
from poisonbound.report import phrases
from poisonbound.report.formatting import count, plural, rate

MUCH_CHEAPER = 0.5
"""The verdict mentions another detector if it falls to less than this share of the poison."""
DEPLOY = "poisonbound fit takes the same options, and builds a detector that enforces them."


@dataclass(frozen=True)
class Verdict:
    """`is_good` only where a gate passed, never for lack of an attack."""

    headline: str
    details: tuple[str, ...]
    is_good: bool

    @staticmethod
    def under(gate: Gate | None, headline: str, details: tuple[str, ...]) -> "Verdict":
        """The verdict that leads with the gate, if there is one."""
        if gate is None:
            return Verdict(headline, details, is_good=False)
        outcome = "passed" if gate.passed else "failed"
        return Verdict(f"Gate {outcome}. {headline}", (*gate.notes, *details), gate.passed)


def verdict_of(audit: Audit) -> Verdict:
    """Lead with the cheapest attack on a detected target, and say what is proved about it."""
    details = (
        *_proved(audit),
        *_guarded(audit),
        *_already_accepted(audit),
        *_other_detector(audit),
        *_unaided(audit),
        *phrases.lock_outs(audit),
    )
    return Verdict.under(audit.gate, _headline(audit), details)


def fixes(audit: Audit) -> Iterator[tuple[str, str]]:
    """Each remedy, in words and as the options that apply it."""
    actions = [advice.action for advice in audit.advice]
    for place, advice in enumerate(audit.advice):
        action = f"{advice.action.capitalize()}. " * (advice.action not in actions[:place])
        effect = f"This {advice.effect[0].lower()}{advice.effect[1:]} {_price(audit, advice)}"
        yield f"{action}{effect}", f"{'or ' * bool(place)}{phrases.options(advice.options)}"


def _price(audit: Audit, advice: Advice) -> str:
    """With several policies, the rate is that of the noisiest."""
    if len(audit.false_alarms) == 1:
        most, lost = "", ", with a lock-out"
    else:
        most, lost = "up to ", f", with a lock-out of {', '.join(advice.locked_out)}"
    return (
        f"False alarms are then {most}{rate(advice.false_alarms)}{lost * bool(advice.locked_out)}."
    )


def _headline(audit: Audit) -> str:
    finding = audit.headline
    if not audit.detected:
        return "The detector accepts the targets already, with no poison at all."
    if finding is None:
        names = {phrases.target_name(each.target) for each in audit.detected}
        what = names.pop() if len(names) == 1 else "the detected targets shown here"
        return f"No amount of poison gets {what} accepted. That is proved."
    cost, name = finding.cost, phrases.target_name(finding.target)
    if cost.attack is None:
        return f"No attack was found that gets {name} accepted, which does not mean safe."
    if cost.attack == 0 and finding.history:
        when = phrases.history_time(finding.history)
        return f"No poison is needed: at {when}, {_which(audit, finding)} accepts {name} by itself."
    poison = f"{count(cost.attack, up=True)} poisoned record{'s' * (cost.attack > 1)}"
    within = phrases.duration(finding.cost_seconds.attack)
    return (
        f"An attacker can make {_which(audit, finding)} accept {name} by sending {poison}"
        f"{f', which takes {within}' if within else ''}."
    )


def _which(audit: Audit, finding: Finding) -> str:
    """The detector, by its way of retraining if several were audited."""
    if len({each.policy for each in audit.findings if not each.compared}) == 1:
        return "the detector"
    return f"the {finding.policy} detector ({finding.policy_meaning})"


def _proved(audit: Audit) -> Iterator[str]:
    if not (finding := audit.headline) or finding.cost.attack == 0:
        return
    cost = finding.cost
    if cost.deadline:
        yield f"It is out of reach in {plural(cost.deadline, 'round')}, but maybe not in more."
    elif cost.floor is None:
        yield "No floor is proved for this detector, so a cheaper attack may exist."
    elif cost.floor > 1:
        yield f"It is proved that no attack on it can take fewer than {count(cost.floor)}."
    if finding.history and (rounds := finding.points.deadline):
        yield f"It is unreachable in {plural(rounds, 'round')}, but an attacker can wait for more."
    if (silent := finding.silent_cost) and silent.attack:
        yield (
            "That attack may raise alarms. One that raises none takes "
            f"{plural(silent.attack, 'record')} (proved floor: {phrases.floor(silent)})."
        )


def _guarded(audit: Audit) -> Iterator[str]:
    if audit.probed and (guard := audit.probed.guard) and guard.out_of_reach.of:
        beyond = guard.out_of_reach
        yield (
            f"The guard is proved to keep {beyond.count:,} of "
            f"{plural(beyond.of, 'detected target')} out of reach."
        )
        if not guard.given:
            yield "That holds once you deploy poisonbound.guard, anchored on these normal rows."


def _already_accepted(audit: Audit) -> Iterator[str]:
    accepted = audit.already_accepted
    if not accepted.of:
        yield "You gave no targets, so these are made up. Name real ones with ‹target› or ‹label›."
    elif accepted.count and accepted.of > 1:
        yield f"Already accepted with no poison: {phrases.already_accepted(audit)}"


def _other_detector(audit: Audit) -> Iterator[str]:
    cost = audit.headline.cost.attack if audit.headline else None
    limit = float("inf") if cost is None else MUCH_CHEAPER * cost
    found = [
        x for x in audit.alternatives if x.points.attack is not None and x.points.attack < limit
    ]
    if audit.detected and found:
        poison = plural(found[0].points.attack or 0, "record")
        other = f"{found[0].meaning} ({phrases.options(found[0].options)})"
        yield f"If your detector {other}, it takes only {poison}."


def _unaided(audit: Audit) -> Iterator[str]:
    for finding in audit.detected:
        if finding.probed and (after := finding.probed.control_accepted_after):
            yield (
                f"{phrases.target_name(finding.target)} needs no poison: retraining on normal "
                f"traffic alone let it in after {plural(after, 'arrival')}."
            )
