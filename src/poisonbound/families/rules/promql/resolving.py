"""Resolve the labels of a set of rules into a graph of plain series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import promql_parser as ast

from poisonbound.core.limits import MAX_RULE_PASSES
from poisonbound.families.rules.graph import Alert, Clock, Graph, Labels, Node, Op
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.alerting import STATES, alert_labels, state_series
from poisonbound.families.rules.promql.catalog import (
    GIVEN,
    Catalog,
    Matcher,
    Selector,
    Stored,
    Unknown,
    matchers_of,
)
from poisonbound.families.rules.promql.labels import NAME, updated
from poisonbound.families.rules.promql.lowering import Lowering, Source
from poisonbound.families.rules.promql.nodes import Nodes, UnsupportedError
from poisonbound.families.rules.promql.operators import Series, merged
from poisonbound.families.rules.promql.parsing import parse
from poisonbound.families.rules.promql.pruning import pruned

_FROM_NOTHING = re.compile(r"\b(?:vector|scalar|absent\w*)\s*\(|\(\s*\)")
_DEPENDS = "it depends on the recording rule"
_READS_ALERTS = "it reads the state of alerts from ALERTS, which is not supported"


@dataclass(frozen=True, eq=False)
class Resolved:
    """The `graph` of the alerts that can be modelled exactly, and why the others are `skipped`.

    `reads` gives, for each rule, the recording rules whose series it selects.
    """

    graph: Graph
    skipped: dict[Rule, str]
    reads: dict[Rule, set[Rule]]


def resolve(groups: Sequence[Group], series: Sequence[Labels], version: int) -> Resolved:
    """Work out which series each rule computes from these. Data node i is ``series[i]``.

    An alert whose selectors match nothing has no instance in the graph, and is not skipped.

    >>> rule = Rule("High", "cpu > 2 * avg_over_time(cpu[1h])", is_alert=True)
    >>> graph = resolve([Group("g", (rule,))], [(("__name__", "cpu"), ("job", "a"))], 3).graph
    >>> [node.op.name for node in graph.nodes]
    ['DATA', 'LATEST', 'NUMBER', 'AVG_OVER_TIME', 'MULTIPLY', 'GREATER', 'WHERE']
    >>> graph.alerts[0].labels
    (('job', 'a'),)
    """
    resolver = _Resolver(groups, series, version)
    # A rule may read series of later rules, which are known only after a pass over them all.
    passes = 1
    while unsettled := resolver.run():
        passes += 1
        for position in unsettled if passes > MAX_RULE_PASSES else ():
            resolver.fail(position, "it reads recording rules that keep making new series")
    return resolver.result()


class _Resolver:
    def __init__(self, groups: Sequence[Group], series: Sequence[Labels], version: int) -> None:
        self.groups, self.series = groups, series
        self.rules = [(at, rule) for at, group in enumerate(groups) for rule in group.rules]
        self.trees = [parse(rule) for _, rule in self.rules]
        self.catalog = Catalog(series, version)
        self.given_names = {dict(labels).get(NAME) for labels in series}
        self.failed: dict[int, str] = {}

    def run(self) -> set[int]:
        """Lower every rule. Return the positions of those that missed a series."""
        self.nodes = Nodes(len(self.series))
        self.alerts: list[Alert] = []
        self.written = {at: at for at in range(len(self.series))}
        self.read_early: set[int] = set()
        self.reads: dict[tuple[int, Selector], list[int]] = {}
        for position in range(len(self.rules)):
            if position not in self.failed:
                try:
                    self._add(position)
                except UnsupportedError as error:
                    self.fail(position, str(error))
        return {
            at for (at, selector), found in self.reads.items() if self._missed(at, selector, found)
        }

    def fail(self, position: int, reason: str) -> None:
        self.failed[position] = reason
        rule = self.rules[position][1]
        if rule.is_alert or rule.name in self.given_names:
            return
        labels = {**rule.labels, NAME: rule.name}
        self.catalog.unknown.append(
            Unknown(labels, self._inherited(position), self._has_input(position))
        )

    def result(self) -> Resolved:
        # A placeholder whose series was never written belongs to a rule that failed.
        nodes = [
            node._replace(range=node.range._replace(source=self.written.get(~node.range.source, 0)))
            if node.range and node.range.source < 0
            else node
            for node in self.nodes.all
        ]
        data = dict(enumerate(self.series))
        whole = Graph(tuple(nodes), data, tuple(self.alerts), self.catalog.version)
        failed = ((self.rules[at][1], reason) for at, reason in sorted(self.failed.items()))
        skipped = {rule: reason for rule, reason in failed if rule.is_alert}
        reads: dict[Rule, set[Rule]] = {rule: set() for _, rule in self.rules}
        for (position, _), found in self.reads.items():
            writers = {self.catalog.stored[stored].writer for stored in found} - {GIVEN}
            reads[self.rules[position][1]].update(self.rules[at][1] for at in writers)
        return Resolved(pruned(whole, whole.alerts, also=data)[0], skipped, reads)

    def _add(self, position: int) -> None:
        at, rule = self.rules[position]
        group, select = self.groups[at], partial(self._select, position)
        clock, version = Clock(group.interval, at), self.catalog.version
        lowering = Lowering(
            self.nodes, select, version, clock, group.query_offset, group.default_step
        )
        value = lowering.lower(self.trees[position])
        if isinstance(value, str):
            raise UnsupportedError("it gives a string, where Prometheus needs a number")
        vector = {(): value} if isinstance(value, int) else value
        if 0 < group.limit < len(vector):
            raise UnsupportedError(
                f"it can give more series than its group's limit of {group.limit}"
            )
        (self._add_alert if rule.is_alert else self._add_record)(position, rule, vector)

    def _add_record(self, position: int, rule: Rule, vector: Series) -> None:
        changes = {NAME: rule.name, **rule.labels}
        named = ((updated(labels, changes), node) for labels, node in vector.items())
        for labels, node in merged(self.nodes, named).items():
            stored = self.catalog.add(Stored(labels, position))
            # Earlier rules must come before what they read early, and `node` may be an old one.
            copy = Node(Op.FIRST, self.nodes.all[node].clock, (node,))
            self.written[stored] = self.nodes.append(copy) if stored in self.read_early else node

    def _add_alert(self, position: int, rule: Rule, vector: Series) -> None:
        labelled = ((alert_labels(rule, labels), node) for labels, node in vector.items())
        for labels, node in merged(self.nodes, labelled).items():
            self.alerts.append(Alert(rule, labels, node))
            for written in state_series(rule, labels):
                self.catalog.add(Stored(written, position))

    def _select(self, position: int, selector: Selector) -> list[Source]:
        if any(Matcher(NAME, state[NAME]) in selector for state in STATES):
            raise UnsupportedError(_READS_ALERTS)
        sources = []
        self.reads[position, selector] = self._found(selector)
        for stored in self.reads[position, selector]:
            labels, writer = self.catalog.stored[stored]
            delay = 0 if writer == GIVEN else self.groups[self.rules[writer][0]].query_offset
            if stored not in self.written:
                self.read_early.add(stored)
            sources.append(Source(labels, self.written.get(stored, ~stored), delay))
        return sources

    def _found(self, selector: Selector) -> list[int]:
        found = self.catalog.select(selector)
        for writer in {self.catalog.stored[stored].writer for stored in found} - {GIVEN}:
            if self.rules[writer][1].is_alert:
                raise UnsupportedError(_READS_ALERTS)
            if writer in self.failed:
                raise UnsupportedError(self._inherited(writer))
        return found

    def _inherited(self, position: int) -> str:
        """Why the readers of a failed recording rule fail. It names the rule first at fault."""
        name, reason = self.rules[position][1].name, self.failed[position]
        if reason.startswith(_DEPENDS):
            return reason
        return f"{_DEPENDS} {name!r}, which cannot be modelled: {reason}"

    def _missed(self, position: int, selector: Selector, found: list[int]) -> bool:
        try:
            return position not in self.failed and self._found(selector) != found
        except UnsupportedError:
            return True

    def _has_input(self, position: int) -> bool:
        """Whether the rule may write anything at all with this data."""
        parts: list[ast.Expr] = []
        ast.walk(self.trees[position], parts.append)
        inner = (p.vector_selector if isinstance(p, ast.MatrixSelector) else p for p in parts)
        selectors = [part for part in inner if isinstance(part, ast.VectorSelector)]
        # Later rules have yet to show what they write.
        later = {None, *(rule.name for _, rule in self.rules[position + 1 :] if not rule.is_alert)}
        if any(selector.name in later for selector in selectors):
            return True
        try:
            is_fed = any(self.catalog.select(matchers_of(selector)) for selector in selectors)
        except UnsupportedError:
            return True
        return is_fed or not selectors or bool(_FROM_NOTHING.search(self.rules[position][1].expr))
