"""The sentences and tables of an audit of rules, for the terminal and the page alike."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from poisonbound.core.limits import MAX_MAGNITUDE
from poisonbound.families.rules.audit.exporting import question_of
from poisonbound.families.rules.audit.faults import faults_of
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import sent_levels
from poisonbound.families.rules.audit.shortfalls import FAULT_NAMES, named
from poisonbound.families.rules.question import Fault
from poisonbound.features.durations import format_duration
from poisonbound.report.formatting import figure, moment, plural
from poisonbound.report.layout import TextTable
from poisonbound.rules.results import RulesAudit, SignalAudit

PASSED = "Gate passed."
_SPELLED = {"h": "hour", "min": "minute", "s": "second"}


def span(milliseconds: float, *, up: bool = False) -> str:
    """A duration in its two largest units. A floor is rounded down, and an attack `up`.

    >>> span(3_630_000), span(3_630_000, up=True), span(0)
    ('1 h', '1 h 1 min', '0')
    """
    seconds = milliseconds / 1000
    if up and seconds >= 1:
        sizes = ((365 * 86400, 86400), (86400, 3600), (3600, 60), (0, 1))
        unit = next(small for large, small in sizes if seconds >= large)
        seconds = math.ceil(seconds / unit) * unit
    return format_duration(seconds) if seconds else "0"


def in_words(milliseconds: float, *, up: bool = False) -> str:
    """The same with its units spelled out.

    >>> in_words(3_720_000)
    '1 hour 2 minutes'
    """
    return re.sub(
        r"([\d.]+) (h|min|s)\b",
        lambda part: f"{part[1]} {_SPELLED[part[2]]}{'s' * (part[1] != '1')}",
        span(milliseconds, up=up),
    )


def headline(signal: SignalAudit) -> str:
    """The weakest finding of a series, in one sentence."""
    finding, names = signal.weakest, list(signal.backtest)
    alerts, target, title = _joined(names), level(signal, finding.target), signal.series.title
    floor, attack = signal.times(finding)
    if finding.shortcut:
        lead = in_words(signal.gated_time(finding))
        return (
            f"{alerts} may not withstand {named(finding.shortcut.faults)} in {title}: a walk to "
            f"{target} is then only proved to take {lead}."
        )
    if finding.lead.unreachable:
        return f"No attacker can hold {title} at {target} without firing {_joined(names, 'or')}."
    if finding.lead.attack == 0:
        verb = "does" if len(names) == 1 else "do"
        hold = in_words(finding.hold * signal.series.interval)
        return f"{alerts} {verb} not fire when {title} steps straight to {target} for {hold}."
    if finding.lead.attack is None and not floor:
        return f"Nothing is proved about walking {alerts} to {target}, and no attack was found."
    if finding.lead.attack is None:
        return (
            f"No attacker can walk {alerts} to {target} in under {in_words(floor)} without firing"
            + (
                "; longer attacks were not looked for."
                if finding.lead.is_beyond_search
                else "; no attack was found."
            )
        )
    proved = "faster" if floor == attack else f"in under {in_words(floor)}"
    return f"{alerts} can be walked to {target} in {in_words(attack, up=True)} without firing; " + (
        f"no attacker can do it {proved}." if floor else "a faster attack is not ruled out."
    )


def is_good(audit: RulesAudit) -> bool:
    """Whether the gate passed, or, without one, whether nothing speaks against the rules."""
    if gate := audit.gate:
        return gate.passed
    lead = audit.signals[0].weakest.lead
    is_whole = not audit.doubts and not any(each.required for each in audit.skipped)
    return is_whole and lead.is_beyond_search


def passed(audit: RulesAudit) -> str:
    """The verdict of a gate that passed, with what the user took out of it."""
    settings, left = audit.settings, []
    if settings.starts:
        left.append(f"all but {plural(max(x.starts for x in audit.signals), 'start')}")
    left += [name for fault, name in FAULT_NAMES.items() if fault in settings.rule_out]
    if audit.young:
        left.append(f"{len(audit.young):,} young series")
    said = f"{PASSED} It leaves out {_joined(left, most=5)}." if left else PASSED
    bare = (x for x in audit.signals if all(each.rule.pending for each in x.series.graph.alerts))
    if Fault.GAP not in settings.rule_out and (names := _waiting(bare)):
        said += (
            " It does not cover scrapes that fail during the hold: each restarts the `for` of "
            f"{names}."
        )
    return said


def level(signal: SignalAudit, value: float) -> str:
    """A value of the signal, with its unit if that is a rate."""
    return figure(value, digits=6) + " a second" * signal.series.is_counter


def assumptions(audit: RulesAudit, signal: SignalAudit) -> list[str]:
    """What the findings of a series rest on."""
    series, finding = signal.series, signal.weakest
    every = _joined([span(interval) for interval in series.evaluation_intervals])
    chosen = "increment of this counter" if series.is_counter else "sample"
    starts = (
        f"the weakest of {signal.starts} starts" if signal.starts > 1 else "the end of the data"
    )
    starts = starts if audit.settings.starts else "a point of their choice in the history"
    said = [
        f"Prometheus {audit.version} evaluates the rules every {every}, and "
        f"{series.title} has a sample every {span(series.interval)}.",
        f"The attacker chooses every {chosen} from {starts}, and must then hold the target for "
        f"{span(finding.hold * series.interval)}. A pending alert is not firing.",
        _faults(audit, signal),
    ]
    if names := _waiting([signal]):
        said.append(
            f"The hold is unbroken. One dip, NaN or failed scrape restarts the `for` of {names}, "
            "and an attacker who repeats that is not covered. In place of `for`, a range such as "
            "min_over_time(x[5m]) passes over NaN and failed scrapes."
        )
    if series.signal.is_expression:
        said.append(
            "The expression changes no more often than that. If its inputs are scraped more often, "
            "export it at their pace: a subquery can learn values that no evaluation tests."
        )
    if len(series.history) > 1:
        said.append(
            f"The alerts read {len(series.history) - 1:,} other series. Floors hold whatever those "
            "do. In attacks they follow the data, and then keep their last value."
        )
    if series.signal.is_aggregated:
        said.append("The data holds every series that the rules aggregate with this one.")
    return said


def _faults(audit: RulesAudit, signal: SignalAudit) -> str:
    every = [x for x in FAULT_NAMES if signal.series.is_counter or x is not Fault.RESET]
    covered = faults_of(signal.series, audit.settings)
    said = f"The floors shown are for an attacker who causes no {named(every)}."
    if not audit.gate:
        return f"{said} A gate, set with ‹min_lead›, covers those before the hold."
    if covered:
        said += f" The gate also covers {named(covered, 'and')} before the hold."
    by_range = Fault.NAN not in (*covered, *audit.settings.rule_out)
    return said + " NaN is ruled out by ‹valid›." * by_range


def _waiting(signals: Iterable[SignalAudit]) -> str:
    """The names of the alerts on these series that have a ``for``, or nothing."""
    rules = (alert.rule for signal in signals for alert in signal.series.graph.alerts)
    names = list(dict.fromkeys(rule.name for rule in rules if rule.pending))
    return _joined(names) if names else ""


def findings_table(signal: SignalAudit) -> TextTable:
    """A row for each target and attacker, with what the attack of the weakest does."""
    rows = [
        {
            "attacker": finding.attacker,
            "may send": _range(finding),
            "target": figure(finding.target, digits=6),
            **_leads(signal, finding),
            "start (UTC)": moment(finding.start / 1000),
        }
        for finding in signal.findings
    ]
    notes = [*_shortcuts(signal), *_attack(signal, signal.weakest), *_looseness(signal)]
    notes += _backtest(signal)
    return TextTable.of(f"Time needed before the hold, on {signal.series.title}", rows, notes)


def ranking_table(signals: Sequence[SignalAudit], total: int) -> TextTable:
    """The weakest finding of each of these series."""
    rows = [
        {
            "series": signal.series.title,
            "target": figure(signal.weakest.target, digits=6),
            **_leads(signal, signal.weakest),
            "past alerts": f"{sum(each.episodes for each in signal.backtest.values()):,}",
        }
        for signal in signals
    ]
    more = [f"And {total - len(rows):,} more, in the JSON and the report."] * (total > len(rows))
    return TextTable.of(f"All {total:,} series, weakest first", rows, more, names=1)


def skips(audit: RulesAudit) -> list[str]:
    """Each alert that was not audited, with the reason."""
    return [f"{each.alert}: {each.reason}." for each in audit.skipped]


def _leads(signal: SignalAudit, finding: Finding) -> dict[str, str]:
    floor, attack = signal.times(finding)
    return {
        "proved floor": "unreachable" if math.isinf(floor) else span(floor),
        "attack found": "none" if math.isinf(attack) else span(attack, up=True),
    }


def _range(finding: Finding) -> str:
    low, high = figure(finding.low), figure(finding.high)
    if math.isinf(finding.low):
        return "any value" if math.isinf(finding.high) else f"up to {high}"
    return f"{low} or more" if math.isinf(finding.high) else f"{low} to {high}"


def _shortcuts(signal: SignalAudit) -> Iterator[str]:
    for finding in signal.findings:
        if finding.shortcut:
            yield (
                f"With {named(finding.shortcut.faults)}, the floor for "
                f"{level(signal, finding.target)} is only {span(signal.gated_time(finding))}. The "
                "gate judges that one."
            )


def _attack(signal: SignalAudit, finding: Finding) -> Iterator[str]:
    if finding.lead.attack and finding.values is not None:
        sent = sent_levels(question_of(signal.series, finding), finding.values)[
            : finding.lead.attack
        ]
        low, high = (figure(each) for each in (np.min(sent), np.max(sent)))
        values = f"of {low}" if low == high else f"from {low} to {high}"
        yield f"The attacker {finding.strategy}: {plural(len(sent), 'sample')} {values}."
        if np.abs(sent).max() > MAX_MAGNITUDE:
            yield "Prometheus accepts that. If the metric cannot go so far, ‹valid› rules it out."


def _looseness(signal: SignalAudit) -> Iterator[str]:
    lead = signal.weakest.lead
    if lead.floor is not None and lead.single is not None and lead.floor < 0.8 * lead.single:
        yield (
            "The floor holds from every start, and may be well below the truth. From the starts "
            f"that were tried one by one, it is {span(lead.single * signal.series.interval)}."
        )


def _backtest(signal: SignalAudit) -> Iterator[str]:
    history = span(signal.series.end - int(signal.series.samples.times[0]))
    for name, (firing, episodes, early, _) in signal.backtest.items():
        fired = f"have fired {plural(episodes, 'time')}, for {plural(firing, 'evaluation')}"
        fired += f" ({early:,} of them while its windows were still filling)" if early else ""
        yield f"On {history} of history, {name} would {fired if firing else 'never have fired'}."


def _joined(names: Sequence[str], word: str = "and", most: int = 4) -> str:
    shown = [*names[:3], f"{len(names) - 3} more"] if len(names) > most else names
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
