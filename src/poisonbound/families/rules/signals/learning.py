"""What an alert learns from: whatever it combines with itself as seen over another time."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import promql_parser as ast

from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.parsing import milliseconds
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import (
    COMPARISONS,
    SET_OPERATORS,
    bare,
    children,
    common_offset,
    timeless,
)

_VALUELESS = (
    *("absent", "absent_over_time", "count_over_time", "present_over_time"),
    *("changes", "resets", "timestamp"),
)
_DIFFERENCES = ("delta", "idelta", "deriv")
_ACROSS_SERIES = ("histogram_quantile", "histogram_fraction")
_PASSES = 4


class View(NamedTuple):
    """How a series is looked at: how far back, over how long, and last through which function."""

    reach: int = 0
    length: int = 0
    function: str = ""


@dataclass(frozen=True)
class Reads:
    """What an expression reads. A subject is a metric's name, or the text of an expression.

    Attributes
    ----------
    views
        The two most different views of each subject. A third would tell nothing more.
    selectors
        The selectors that data must fill, by their text.
    learned
        The subjects that are combined with another view of themselves.
    combines
        Whether the expression itself, apart from recording rules, makes one series out of many.
    aggregates
        Whether it or a recording rule that it reads has an aggregation.
    """

    views: Mapping[str, frozenset[View]] = field(default_factory=dict)
    selectors: Mapping[str, ast.VectorSelector] = field(default_factory=dict)
    learned: frozenset[str] = frozenset()
    combines: bool = False
    aggregates: bool = False

    def later(self, offset: int = 0, length: int = 0, function: str = "") -> "Reads":
        """The same, seen through one more offset, range or function."""
        views = {
            subject: frozenset(
                View(x.reach + offset + length, x.length + length, function or x.function)
                for x in seen
            )
            for subject, seen in self.views.items()
        }
        return replace(self, views=views)

    def with_subject(self, subject: str, offset: int) -> "Reads":
        """The same, now that the expression as a whole is a subject too."""
        return replace(self, views={**self.views, subject: frozenset([View(offset)])})


def merged(parts: Sequence[Reads]) -> Reads:
    """All that any of the parts reads."""
    views, selectors = dict[str, frozenset[View]](), dict[str, ast.VectorSelector]()
    for part in parts:
        for subject, seen in part.views.items():
            both = seen | views.get(subject, seen)
            views[subject] = frozenset([min(both), max(both)])
        selectors |= part.selectors
    learned = frozenset(subject for part in parts for subject in part.learned)
    combines, aggregates = any(x.combines for x in parts), any(x.aggregates for x in parts)
    return Reads(views, selectors, learned, combines, aggregates)


def subject_of(selector: ast.VectorSelector) -> str:
    """A metric is one subject, however its labels are filtered."""
    return name_of(selector) or timeless(selector)


class Learning:
    """What some alerts read, if data stands for each subject in `cut`.

    Attributes
    ----------
    inside
        What each expression or recording rule reads that data could stand for.
    """

    def __init__(self, index: RuleIndex, alerts: Iterable[Rule], cut: Collection[str] = ()) -> None:
        self.index, self.cut = index, cut
        self.reads: dict[Rule, Reads] = {}
        self.inside: dict[str, Reads] = {}
        self._loops: set[tuple[Rule, Rule]] = set()
        rules = index.needed(alerts, cut)
        # What a rule reads through its own past is known only from the pass before.
        for _ in range(_PASSES):
            for self._rule in rules:
                self.reads[self._rule] = self._of(index.trees[self._rule])
            if not self._loops:
                break

    def _of(self, expr: ast.Expr) -> Reads:
        if isinstance(expr := bare(expr), ast.VectorSelector):
            return self._selected(expr).later(milliseconds(expr.offset))
        inner = [self._of(child) for child in children(expr)]
        reads = _applied(expr, inner)
        if isinstance(expr, ast.MatrixSelector | ast.SubqueryExpr) or not reads.views:
            return reads
        subject, offset = timeless(expr), common_offset(expr)
        if subject in self.cut:
            return Reads().with_subject(subject, offset)
        if reads.learned:
            return reads
        is_smoothing = isinstance(expr, ast.Call) and expr.func.name.endswith("_over_time")
        self.inside[subject] = replace(reads, combines=reads.combines and not is_smoothing)
        return reads.with_subject(subject, offset)

    def _selected(self, expr: ast.VectorSelector) -> Reads:
        subject, writers = subject_of(expr), self.index.writers(expr)
        found = [self._recorded(rule) for rule in writers]
        if not writers or not name_of(expr):
            found.append(Reads(selectors={timeless(expr): expr}).with_subject(subject, 0))
        return merged(found)

    def _recorded(self, rule: Rule) -> Reads:
        if rule.name in self.cut:
            return Reads().with_subject(rule.name, 0)
        if rule not in self.reads:
            self._loops.add((self._rule, rule))
        reads = self.reads.get(rule, Reads())
        if (self._rule, rule) in self._loops:
            return replace(reads.later(offset=1), combines=False)
        if reads.views and not reads.learned:
            self.inside[rule.name] = merged([reads, self.inside.get(rule.name, reads)])
            reads = reads.with_subject(rule.name, 0)
        return replace(reads, combines=False)


def _applied(expr: ast.Expr, inner: list[Reads]) -> Reads:
    reads = merged(inner)
    match expr:
        case ast.MatrixSelector():
            return reads.later(length=milliseconds(expr.range))
        case ast.SubqueryExpr():
            return reads.later(milliseconds(expr.offset), milliseconds(expr.range))
        case ast.AggregateExpr() if str(expr.op) in ("count", "group"):
            return replace(reads, views={}, combines=True)
        case ast.AggregateExpr():
            return replace(reads, combines=True, aggregates=True)
        case ast.BinaryExpr() if str(expr.op) not in SET_OPERATORS:
            return _combined(str(expr.op), reads, *inner)
        case ast.Call():
            return _called(expr, reads)
    return reads


def _combined(operator: str, reads: Reads, left: Reads, right: Reads) -> Reads:
    shared = left.views.keys() & right.views.keys()
    learned = {subject for subject in shared if len(reads.views[subject]) > 1}
    differ = bool(left.views and right.views) and left.selectors.keys() != right.selectors.keys()
    combines = reads.combines or (differ and operator not in COMPARISONS)
    return replace(reads, learned=reads.learned | learned, combines=combines)


def _called(expr: ast.Call, reads: Reads) -> Reads:
    name = expr.func.name
    ranges = [
        x for x in map(bare, expr.args) if isinstance(x, ast.MatrixSelector | ast.SubqueryExpr)
    ]
    if name in _VALUELESS:
        return replace(reads, views={})
    if name == "last_over_time":
        return reads.later(length=-milliseconds(ranges[0].range))
    if name in _DIFFERENCES:
        reads = replace(reads, learned=reads.learned.union(reads.views))
    reads = replace(reads, combines=reads.combines or name in _ACROSS_SERIES)
    return reads.later(function=name) if ranges else reads
