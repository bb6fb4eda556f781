"""All the series that an audit of some alerts reads, from a server.

A selector with no data is then taken to match nothing. So every selector of every alert on a
signal must be asked for: an ``unless`` that was left out would make an alert look stricter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import promql_parser as ast

from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.binding import matching
from poisonbound.families.rules.audit.metrics import Metrics, as_labels
from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.catalog import Catalog
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.promql.parsing import milliseconds
from poisonbound.families.rules.server.pages import Pager, Query
from poisonbound.families.rules.signals.exports import usual_history, widest
from poisonbound.families.rules.signals.plan import Plan
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import children, duration, selector_text
from poisonbound.families.rules.timeline import Samples
from poisonbound.features.quoting import listed


@dataclass
class History:
    """The fetch for one plan. `index` holds the rules as the user wrote them.

    Attributes
    ----------
    scrape_interval
        An expression is fetched at this step, or at its rules' interval if that is shorter.
    """

    pager: Pager
    plan: Plan
    index: RuleIndex
    scrape_interval: int | None
    series: dict[Labels, Samples] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fetch(self, length: int | None) -> tuple[Metrics, list[Rule]]:
        """The series of the last `length`, and the rules that they were fetched for."""
        rules, done = list[Rule](), set[tuple[Query, int]]()
        more = list(self.plan.required)
        while more:  # Only the data shows which other alerts read a signal.
            rules = self.plan.index.needed([*rules, *more])
            span = length or usual_history(look_back(self.plan.index, rules))
            for query in self._queries(rules):
                if (query, span) not in done:
                    self.series |= self.pager.fetch(query, span) or self._unrecorded(query, span)
                    done.add((query, span))
            more = [rule for rule in self._involved(span) if rule not in rules]
        notes = tuple(dict.fromkeys([*self.pager.client.notes, *self.notes]))
        series, complete = dict(sorted(self.series.items())), self._is_complete(rules)
        return Metrics(series, notes=notes, complete=complete), rules

    def _queries(self, rules: Sequence[Rule]) -> Iterator[Query]:
        """What the recording rules compute from a signal is left to the audit."""
        expressions = {signal.name: signal for signal in self.plan.signals if signal.is_expression}
        for selector in widest(x for rule in rules for x in self.plan.index.selectors(rule)):
            name = name_of(selector)
            if (signal := expressions.get(name)) and signal.interval:
                step = min(signal.interval, self.scrape_interval or signal.interval)
                yield Query(signal.subject, step, ((NAME, name),))
            elif name not in self.plan.index.recorded:
                yield Query(selector_text(selector), name=name)

    def _unrecorded(self, query: Query, length: int) -> dict[Labels, Samples]:
        """A signal's recording rule that is not deployed yet is evaluated over the past."""
        rules, found = self.index.recorded.get(query.name, []), dict[Labels, Samples]()
        if self.index.needed(rules) == rules:
            for rule in rules:
                labels = as_labels({**rule.labels, NAME: rule.name})
                step = self.index.group_of[rule].interval
                found |= self.pager.fetch(Query(rule.expr, step, labels), length)
        if found:
            self.notes.append(
                f"The server has not recorded {query.text}, so its history was computed from the "
                "rule's expression."
            )
        return found

    def _involved(self, length: int) -> Iterator[Rule]:
        """The alerts that may read a signal, and the recording rules whose series were fetched."""
        catalog = Catalog(list(self.series), version=3)
        texts = [text for signal in self.plan.signals for text in signal.selectors]
        signals = set[int]().union(*(matching(catalog, ast.parse(text)) for text in texts))
        if texts and not signals:
            raise self._nothing_found(length)
        for alert, reads in self.plan.reads.items():
            if any(
                not name_of(x) or matching(catalog, x) & signals for x in reads.selectors.values()
            ):
                yield alert
        for name in dict.fromkeys(dict(labels).get(NAME, "") for labels in self.series):
            yield from self.plan.index.recorded.get(name, ())

    def _is_complete(self, rules: Sequence[Rule]) -> bool:
        """Not if a rule reads a series that rules elsewhere may write, and that was not fetched."""
        index, signals = self.plan.index, {signal.name for signal in self.plan.signals}
        written = {name_of(x) for rule in self.index.trees for x in self.index.selectors(rule)}
        return not any(
            not index.writers(selector) if name in index.recorded else name not in written | signals
            for rule in rules
            for selector in index.selectors(rule)
            if (name := name_of(selector))
        )

    def _nothing_found(self, length: int) -> InputError:
        wanted = [
            text
            for signal in self.plan.signals
            for text in ([signal.subject] if signal.is_expression else signal.selectors)
        ]
        end = datetime.fromtimestamp(self.pager.end // 1000, UTC)
        return InputError(
            f"{self.pager.client.login.url} has no samples of {listed(wanted)} in the "
            f"{duration(length)} up to {end:%Y-%m-%dT%H:%M:%SZ}; check the names and labels, ‹end› "
            "and ‹history›"
        )


def look_back(index: RuleIndex, rules: Sequence[Rule]) -> int:
    """How far back these rules read. Each comes after its inputs, and a loop is followed once."""
    by_rule: dict[Rule, int] = {}
    for rule in rules:
        by_rule[rule] = index.group_of[rule].query_offset + _back(index, index.trees[rule], by_rule)
    return max(by_rule.values(), default=0)


def _back(index: RuleIndex, expr: ast.Expr, by_rule: Mapping[Rule, int]) -> int:
    own = milliseconds(getattr(expr, "offset", None)) + milliseconds(getattr(expr, "range", None))
    if isinstance(expr, ast.VectorSelector):
        return own + max((by_rule.get(rule, 0) for rule in index.writers(expr)), default=0)
    return own + max((_back(index, child, by_rule) for child in children(expr)), default=0)
