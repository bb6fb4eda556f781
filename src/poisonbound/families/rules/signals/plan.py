"""The signals of a set of alerts, and the rules rewritten so that exported data can fill them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import promql_parser as ast

from poisonbound.core.errors import InputError
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.signals.exports import Signal, signals_of
from poisonbound.families.rules.signals.learning import Learning, Reads
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import (
    Printer,
    common_offset,
    offset_text,
    timeless,
)
from poisonbound.features.quoting import listed, quoted

_NO_INSTANT = (ast.VectorSelector, ast.MatrixSelector, ast.SubqueryExpr, ast.ParenExpr)


@dataclass(frozen=True, eq=False)
class Plan:
    """What an audit of some alerts needs.

    Attributes
    ----------
    groups
        The rules to evaluate, in which a selector stands for each signal that is an expression.
    index, reads
        Those rules parsed, and what each alert among them reads.
    required
        The alerts that must be audited for a gate to pass.
    hidden
        The metrics that a signal is computed from, each with that signal.
    given
        The subjects that the data has.
    """

    groups: tuple[Group, ...]
    index: RuleIndex
    reads: Mapping[Rule, Reads]
    signals: tuple[Signal, ...]
    required: tuple[Rule, ...]
    hidden: Mapping[str, Signal]
    given: Collection[str]


def plan_of(index: RuleIndex, named: Sequence[str] = (), given: Collection[str] = ()) -> Plan:
    """Plan for the `named` alerts, or for all. `given` holds the subjects that the data has."""
    alerts = _chosen(index, named)
    cuts = _cuts(index, alerts, given)
    names = _names(index, cuts)
    groups = _rewritten(index, alerts, names)
    rewritten = RuleIndex(groups)
    reads = Learning(rewritten, rewritten.alerts).reads
    reads = {alert: reads[alert] for alert in rewritten.alerts}
    learning = [alert for alert in reads if reads[alert].learned]
    signals = signals_of(index, {x: reads[x] for x in learning or reads}, names)
    by_subject = {signal.subject: signal for signal in signals}
    hidden = {
        name_of(selector): by_subject[subject]
        for subject, (_, inside) in cuts.items()
        for selector in (inside.selectors.values() if subject in by_subject else ())
    }
    required = tuple(reads if named or not learning else learning)
    return Plan(groups, rewritten, reads, signals, required, hidden, given)


def _chosen(index: RuleIndex, named: Sequence[str]) -> list[Rule]:
    names = dict.fromkeys(alert.name for alert in index.alerts)
    for name in named:
        if name not in names:
            raise InputError(f"there is no alert {quoted(name)}; the alerts are {listed(names)}")
    return [alert for alert in index.alerts if alert.name in named or not named]


def _cuts(
    index: RuleIndex, alerts: list[Rule], given: Collection[str]
) -> dict[str, tuple[Rule, Reads]]:
    """The subjects that data stands for, each with an alert that reads it and with its inputs."""
    whole, cuts = Learning(index, alerts), dict[str, tuple[Rule, Reads]]()
    for alert in alerts:
        reads, own = whole.reads[alert], list[str]()
        inside = {x: whole.inside[x] for x in reads.views if x in whole.inside}
        for subject in sorted(inside, key=lambda x: (-len(inside[x].views), x in index.recorded)):
            inputs = inside[subject].views.keys() - {subject}
            # Data never replaces a baseline that the audit can compute, and so poison.
            is_given = subject in given and inputs.isdisjoint(given)
            if subject in reads.views and (
                is_given or (subject in reads.learned and inside[subject].combines)
            ):
                after = Learning(index, [alert], [*own, subject]).reads[alert]
                if is_given or (subject in after.learned and inputs.isdisjoint(after.learned)):
                    reads, own = after, [*own, subject]
                    cuts.setdefault(subject, (alert, inside[subject]))
    return cuts


def _names(index: RuleIndex, cuts: Mapping[str, tuple[Rule, Reads]]) -> dict[str, str]:
    """A recording rule keeps its name, and an expression is named after its alert."""
    names: dict[str, str] = {}
    for subject, (alert, _) in cuts.items():
        stem = "signal:" + re.sub(r"\W", "_", alert.name, flags=re.ASCII)
        free = (stem + f":{count}" * (count > 1) for count in range(1, len(cuts) + 1))
        unused = next(name for name in free if name not in names.values())
        names[subject] = subject if subject in index.recorded else unused
    return names


def _rewritten(index: RuleIndex, alerts: list[Rule], names: Mapping[str, str]) -> tuple[Group, ...]:
    def selector(expr: ast.Expr) -> str | None:
        name = None if isinstance(expr, _NO_INSTANT) or not names else names.get(timeless(expr))
        return name and name + offset_text(common_offset(expr))

    def rewritten(rule: Rule) -> Rule:
        text = Printer(selector).text(index.trees[rule])
        return rule if text == Printer().text(index.trees[rule]) else replace(rule, expr=text)

    # A recording rule may reach an alert through labels that only the data shows, so all stay.
    kept = {*alerts, *(x for x in index.trees if not x.is_alert and x.name not in names)}
    return tuple(
        replace(group, rules=tuple(rewritten(rule) for rule in group.rules if rule in kept))
        for group in index.groups
    )
