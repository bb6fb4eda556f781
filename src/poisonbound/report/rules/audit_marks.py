"""The findings of an audit, each on the alert that it is about."""

from collections import defaultdict
from collections.abc import Iterator

from poisonbound.families.rules.groups import Rule
from poisonbound.report.formatting import plural
from poisonbound.report.rules import wording
from poisonbound.report.rules.marks import Level, Mark
from poisonbound.rules.results import RulesAudit, SignalAudit


def audit_marks(audit: RulesAudit) -> list[Mark]:
    """Errors for what fails the gate. With no gate, warnings for what speaks against the rules."""
    level: Level = "error" if audit.gate else "warning"
    found = [*_short_leads(audit), *_not_audited(audit)]
    first = _alerts(audit.signals[0])[0]
    found += [("doubtful-audit", first, doubt) for doubt in audit.doubts]
    return [Mark(kind, level, rule.name, rule.file, rule.line, text) for kind, rule, text in found]


def _short_leads(audit: RulesAudit) -> Iterator[tuple[str, Rule, str]]:
    """One for each alert, however many series it has."""
    weak, min_lead = defaultdict[Rule, list[SignalAudit]](list), audit.settings.min_lead
    for signal in audit.signals:
        finding = signal.weakest
        if audit.is_short(signal, finding) if min_lead else not finding.lead.is_beyond_search:
            for rule in _alerts(signal):
                weak[rule].append(signal)
    for rule, (weakest, *others) in weak.items():
        text = f"{wording.headline(weakest)} The series is {weakest.series.title}"
        text += f", the weakest of {len(others) + 1:,} like it." if others else "."
        gate = f" The gate asks for {wording.in_words(min_lead, up=True)}." if min_lead else ""
        yield "short-lead", rule, text + gate


def _not_audited(audit: RulesAudit) -> Iterator[tuple[str, Rule, str]]:
    reasons = defaultdict[str, list[str]](list)
    for each in audit.skipped:
        if each.required:
            reasons[each.alert].append(each.reason)
    for rule in (rule for group in audit.groups for rule in group.rules if rule.is_alert):
        if own := reasons.get(rule.name):
            more = f" The JSON lists {plural(len(own) - 1, 'more reason')}." * (len(own) > 1)
            yield "not-audited", rule, f"{rule.name} was not audited: {own[0]}.{more}"


def _alerts(signal: SignalAudit) -> list[Rule]:
    """Those that learn from the series, or if none does, those that read it."""
    rules = list(dict.fromkeys(alert.rule for alert in signal.series.graph.alerts))
    return [rule for rule in rules if rule.name in signal.series.signal.alerts] or rules
