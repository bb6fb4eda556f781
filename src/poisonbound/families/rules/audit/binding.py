"""Give each series of the data the name and labels under which the rules read it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import promql_parser as ast

from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.metrics import Metrics, as_labels, series_text
from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.catalog import Catalog, matchers_of
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.promql.nodes import UnsupportedError
from poisonbound.families.rules.promql.parsing import parse
from poisonbound.families.rules.signals.exports import Signal
from poisonbound.families.rules.signals.plan import Plan
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import timeless
from poisonbound.features.quoting import listed, quoted

_MOST_QUERIES = 5


def subjects_in(metrics: Metrics) -> dict[str, str]:
    """The subject that each name in the data spells, which may be an expression."""
    subjects = {name: name for name in map(_name, metrics.series)}
    for name in (name for name in subjects if "(" in name or " " in name):
        with suppress(InputError):
            subjects[name] = timeless(parse(Rule(name, name, is_alert=False)))
    return subjects


def bound(metrics: Metrics, plan: Plan, index: RuleIndex) -> Metrics:
    """The series that the plan's rules read. `index` holds the rules as the user wrote them."""
    selectors = [each for reads in plan.reads.values() for each in reads.selectors.values()]
    names, notes = _new_names(metrics, plan, index), list(metrics.notes)
    series = {}
    for labels, samples in metrics.series.items():
        name = names[_name(labels)]
        implied = _implied_labels(name, selectors, index) if labels in metrics.loose else {}
        # A baseline is computed from the attacked signal, whatever the data holds under its name.
        if name not in plan.index.recorded:
            series[as_labels(implied | dict(labels) | {NAME: name})] = samples
    notes += [
        f"The data {quoted(old)} is taken as {signal.subject}."
        for old, new in names.items()
        for signal in plan.signals
        if old and new == signal.name and old not in (new, signal.subject)
    ]
    catalog = Catalog(list(series), version=3)
    if not any(matching(catalog, ast.parse(x)) for each in plan.signals for x in each.selectors):
        raise InputError(_mismatch(metrics, plan))
    return replace(metrics, series=series, notes=tuple(notes))


def matching(catalog: Catalog, selector: ast.Expr) -> set[int]:
    """The places of the series that a selector finds."""
    assert isinstance(selector, ast.VectorSelector)
    try:
        return catalog.matching(matchers_of(selector))
    except UnsupportedError:  # Resolving skips the alert, and gives this reason.
        return set()


def how_to_export(signals: Iterable[Signal]) -> str:
    """The end of a sentence that asks for data."""
    queries = list(dict.fromkeys(query for signal in signals for query in signal.queries()))
    more = "; `rules check` lists the rest" * (len(queries) > _MOST_QUERIES)
    shown = " and ".join(queries[:_MOST_QUERIES])
    return f"save what Prometheus's /api/v1/query answers to {shown}{more}"


def _name(labels: Labels) -> str:
    return dict(labels).get(NAME, "")


def _new_names(metrics: Metrics, plan: Plan, index: RuleIndex) -> dict[str, str]:
    by_subject = {signal.subject: signal.name for signal in plan.signals if signal.name}
    names = {old: by_subject.get(subject, old) for old, subject in subjects_in(metrics).items()}
    read = {name_of(each) for rule in index.trees for each in index.selectors(rule)}
    unknown = [old for old, new in names.items() if old == new and (not old or old not in read)]
    if len(plan.signals) == len(unknown) == 1 and plan.signals[0].name not in names.values():
        own = (labels for labels in metrics.series if _name(labels) == unknown[0])
        if metrics.loose.issuperset(own):
            names[unknown[0]] = plan.signals[0].name or unknown[0]
    return names


def _implied_labels(
    name: str, selectors: list[ast.VectorSelector], index: RuleIndex
) -> dict[str, str]:
    """The labels that every selector of a metric asks for alike, and that its one rule adds."""
    asked = {
        frozenset((x.name, x.value) for x in each.matchers.matchers if x.op == ast.MatchOp.Equal)
        for each in selectors
        if name_of(each) == name
    }
    rules = index.recorded.get(name, [])
    added = rules[0].labels if len(rules) == 1 else {}
    return {**(dict(*asked) if len(asked) == 1 else {}), **added}


def _mismatch(metrics: Metrics, plan: Plan) -> str:
    if not plan.signals:
        return "no alert in these rules reads a metric, so there is nothing to audit"
    if not metrics.series:
        return f"give the history with ‹prometheus›, or with ‹data›: {how_to_export(plan.signals)}"
    for name in map(_name, metrics.series):
        if name and (signal := plan.hidden.get(name)):
            return (
                f"the rules learn from {signal.subject}, and the data holds only its input "
                f"{quoted(name)}; {how_to_export([signal])}, or give "
                f"‹series={signal.name}› if the data holds those values already"
            )
    wanted = [selector for signal in plan.signals for selector in signal.selectors]
    return (
        f"the data matches no selector: it holds {listed(map(series_text, metrics.series))}, and "
        f"the alerts learn from {', '.join(wanted[:_MOST_QUERIES])}. Give a table's name and "
        f"labels with ‹series›, or {how_to_export(plan.signals)}"
    )
