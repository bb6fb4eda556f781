"""Which recording rules a selector reads, as far as that can be told with no data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import promql_parser as ast

from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.catalog import Selector, matchers_of
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.promql.nodes import UnsupportedError
from poisonbound.families.rules.promql.parsing import parse
from poisonbound.families.rules.signals.syntax import parts

_VERSION = 3


class RuleIndex:
    """The syntax tree and the group of each rule, and the recording rules by name."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = groups
        self.group_of = {rule: group for group in groups for rule in group.rules}
        self.trees = {rule: parse(rule) for rule in self.group_of}
        self.alerts = [rule for rule in self.trees if rule.is_alert]
        self.recorded: dict[str, list[Rule]] = defaultdict(list)
        for rule in self.trees:
            if not rule.is_alert:
                self.recorded[rule.name].append(rule)
        self._writers: dict[Selector, list[Rule]] = {}

    def writers(self, expr: ast.VectorSelector) -> list[Rule]:
        """The recording rules whose series the selector may read.

        A rule passes on labels that only the data can tell. So a selector without a name is taken
        to read a rule only if the rule's own labels satisfy it.
        """
        try:
            selector, name = matchers_of(expr), name_of(expr)
            if selector not in self._writers:
                rules = self.recorded.get(name, ()) if name else self.trees
                self._writers[selector] = [x for x in rules if _writes(x, selector, bool(name))]
        except UnsupportedError:
            return []
        return self._writers[selector]

    def needed(self, rules: Iterable[Rule], given: Iterable[str] = ()) -> list[Rule]:
        """These rules and all that they read, each after its inputs where there is no loop.

        Recording rules with a `given` name are left out, and so are their inputs.
        """
        order, seen, names = list[Rule](), set[Rule](), set(given)
        waiting = [(rule, False) for rule in rules][::-1]
        while waiting:
            rule, is_ready = waiting.pop()
            if is_ready:
                order.append(rule)
            elif rule not in seen:
                seen.add(rule)
                inputs = (x for part in self.selectors(rule) for x in self.writers(part))
                waiting += [(rule, True), *((x, False) for x in inputs if x.name not in names)]
        return order

    def selectors(self, rule: Rule) -> list[ast.VectorSelector]:
        """The selectors in the rule's own expression."""
        return [part for part in parts(self.trees[rule]) if isinstance(part, ast.VectorSelector)]


def name_of(expr: ast.VectorSelector) -> str:
    """The one metric that a selector names, or nothing."""
    exact = (x for x in expr.matchers.matchers if x.name == NAME and x.op == ast.MatchOp.Equal)
    return expr.name or next((each.value for each in exact), "")


def _writes(rule: Rule, selector: Selector, is_named: bool) -> bool:
    known = {**rule.labels, NAME: rule.name}
    tested = (each for each in selector if each.name in known or not is_named)
    return not rule.is_alert and all(x.accepts(known.get(x.name, ""), _VERSION) for x in tested)
