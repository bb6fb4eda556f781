"""Which series can be audited with the data at hand, and which alerts cannot."""

from collections.abc import Collection
from dataclasses import dataclass

import promql_parser as ast

from poisonbound.families.rules.audit.binding import matching
from poisonbound.families.rules.audit.metrics import Metrics, series_text
from poisonbound.families.rules.audit.results import Skipped
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.graph import Alert
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.catalog import Catalog
from poisonbound.families.rules.promql.pruning import pruned
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.signals.learning import subject_of
from poisonbound.families.rules.signals.plan import Plan
from poisonbound.families.rules.signals.recordings import name_of
from poisonbound.families.rules.signals.syntax import duration
from poisonbound.features.quoting import listed


@dataclass(frozen=True, eq=False)
class Coverage:
    """`doubts` are the ways in which the data may not be what the rules really see."""

    series: list[Series]
    skipped: list[Skipped]
    doubts: list[str]
    notes: list[str]


def coverage_of(plan: Plan, metrics: Metrics, version: int, absent: Collection[str]) -> Coverage:
    """`metrics` are bound to the plan. `absent` names the metrics known to have no series."""
    labels, samples = list(metrics.series), list(metrics.series.values())
    catalog, resolved = Catalog(labels, version), resolve(plan.groups, labels, version)
    reasons = resolved.skipped
    alerts_on: dict[int, list[Alert]] = {}
    for alert in resolved.graph.alerts:
        for at in pruned(resolved.graph, [alert])[1].keys() & resolved.graph.data.keys():
            alerts_on.setdefault(at, []).append(alert)
    found, unwatched = dict[int, Series](), list[int]()
    for signal in plan.signals:
        for at in sorted(set().union(*(matching(catalog, ast.parse(x)) for x in signal.selectors))):
            if not any(alert.rule.name in signal.alerts for alert in alerts_on.get(at, ())):
                unwatched.append(at)
            elif at not in found:
                graph, index = pruned(resolved.graph, alerts_on[at])
                history = {new: samples[old] for old, new in index.items() if new in graph.data}
                found[at] = Series(signal, graph, history, index[at])
    audited = {alert.rule for series in found.values() for alert in series.graph.alerts}
    missing = {rule: _missing(plan, rule, catalog, rule in audited) for rule in plan.reads}
    skipped = [
        Skipped(rule.name, reasons.get(rule) or _no_series(missing[rule]), rule in plan.required)
        for rule in plan.reads
        if rule not in audited
        if rule in plan.required or _reads_signal(plan, rule, found.values())
    ]
    doubts = [
        f"{rule.name} also reads {text}, for which there is no data, so it is taken as absent. "
        f"Export it too, or confirm this with ‹absent={name}›."
        for rule in plan.reads
        for text, name in missing[rule].items()
        if rule in audited and not metrics.complete and name not in absent
    ]
    doubts += dict.fromkeys(filter(None, map(_wrong_step, found.values())))
    left = [series_text(labels[at]) for at in unwatched if at not in found]
    notes = [f"No audited alert tests the series {listed(left)}."] if left else []
    return Coverage(list(found.values()), skipped, doubts, notes)


def _missing(plan: Plan, rule: Rule, catalog: Catalog, is_audited: bool) -> dict[str, str]:
    """The selectors with no data. Rules that learn from whatever has some label need only one."""
    reads = plan.reads[rule]
    return {
        text: subject_of(selector)
        for text, selector in reads.selectors.items()
        if not matching(catalog, selector)
        if name_of(selector) or not is_audited or subject_of(selector) not in reads.learned
    }


def _no_series(missing: Collection[str]) -> str:
    if missing:
        return f"there is no data for {listed(missing)}"
    return "with the labels in the data, it tests no series that an alert learns from"


def _reads_signal(plan: Plan, rule: Rule, series: Collection[Series]) -> bool:
    names = {each.signal.name for each in series}
    return any(name_of(selector) in names for selector in plan.reads[rule].selectors.values())


def _wrong_step(series: Series) -> str | None:
    """Windows over coarser data hold fewer samples, and give the attacker fewer moves."""
    signal = series.signal
    if signal.interval is None or len(series.samples.times) < 2:
        return None
    excess = series.interval / signal.interval - 1
    if (excess if signal.is_expression else abs(excess)) < 0.01:
        return None
    return (
        f"The rules compute {signal.subject} every {duration(signal.interval)}, but its data has a "
        f"sample every {duration(series.interval)}. Export it at the rules' pace, or correct "
        "‹evaluation_interval›."
    )
